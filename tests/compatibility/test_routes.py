"""The public HTTP routes, the prompt and the resources, on a released gateway and on today's."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.compatibility.breaks import (
    DEFAULT_LISTS_TEN,
    ONLY_OFFERED_TOOLS_NAMED,
    UNASSIGNED_IN_LISTS,
    unexplained,
)
from tests.compatibility.replies import JSON, hits_under, mentioning
from tests.compatibility.sandbox import Sandbox, web
from tests.compatibility.shapes import Among, differences
from tests.support import LOREBANK
from tests.support.clients import connect_with

MCP_ADDRESSES = [
    *("/mcp", "/mcp/", "/sse"),
    *("/mcp?project=forecast&toolsets=lean&read_only=true", "/sse?project=shop&toolsets=memexa"),
]
JSON_ADDRESSES = {
    "/health": JSON,
    "/serving": JSON,
    "/ready": JSON,
    "/api/dashboard/stats": JSON,
    "/api/dashboard/handoffs": JSON,
    "/api/dashboard/memories": JSON,
    "/api/dashboard/memories?page=2&pageSize=3&project=shop": JSON,
    "/api/dashboard/memories?tag=weekly": JSON,
    "/api/dashboard/memories?q=lemur+driver&pageSize=1": hits_under("items"),
    "/api/dashboard/memories?page=last": JSON,
}
BREAKS = {"/api/dashboard/memories?page=2&pageSize=3&project=shop": [UNASSIGNED_IN_LISTS]}


@contextmanager
def serving(folder, program, model_cache, store):
    sandbox = Sandbox(folder, program, model_cache).create().with_copy_of(store.data)
    with sandbox.gateway(store.projects, token=store.tokens["admin"]) as url:
        yield url
    sandbox.wait_until_closed()


@pytest.fixture(scope="module")
def gateways(tmp_path_factory, release, model_cache, store):
    """The released one's address, then today's. No test here writes."""
    with (
        serving(tmp_path_factory.mktemp("old"), release.environment.program, model_cache, store) as released,
        serving(tmp_path_factory.mktemp("today"), LOREBANK, model_cache, store) as current,
    ):
        yield released, current


def get(url, address, token=None):
    with web(url, token) as http:
        return http.get(address)


def ask(url, store, method, address="/mcp", **params):
    """As a client of an earlier protocol version does."""
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
    with web(url, store.tokens["admin"]) as http:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return http.post(address, json=request, headers=headers).json()["result"]


def metrics_of(url, store):
    """Each metric's type and each series's labels. Some appear only after a call or a refusal."""
    ask(url, store, "tools/call", name="memory_status", arguments={})
    get(url, "/metrics")
    text = get(url, "/metrics", store.tokens["admin"]).text
    series = re.findall(r"^(\w+)(?:\{(.*)\})? ", text, re.MULTILINE)
    return {
        "types": dict(re.findall(r"^# TYPE (\w+) (\w+)$", text, re.MULTILINE)),
        "labels": {name: dict.fromkeys(re.findall(r'(\w+)="', labels)) for name, labels in series},
    }


def test_the_recorded_addresses_cover_every_released_route_but_the_pages(old):
    recorded = {address.partition("?")[0] for address in [*MCP_ADDRESSES, *JSON_ADDRESSES, "/metrics"]}
    recorded.add("/messages")  # Where a client of /sse posts.
    assert {route for route in old.declared("routes") if not route.startswith("/dashboard")} == recorded


@pytest.mark.parametrize("address", MCP_ADDRESSES)
def test_an_mcp_address_still_serves_what_it_chose(gateways, store, address):
    def served(url):
        with connect_with(store.tokens["admin"], url + address) as agent:
            context = agent.call("get_context", **({} if "project=" in address else {"project": "shop"})).text
            tools = agent.tools()
        return {
            "tools": dict.fromkeys(tools),
            "writes": "update_context" in tools,
            "is_narrowed": "memory_delete" not in tools,
            "is_of_forecast": "barometer" in context,
            "is_of_shop": "Totals drift" in context,
        }

    declared = [] if "toolsets=" in address else [DEFAULT_LISTS_TEN]
    assert unexplained(differences(*map(served, gateways)), *declared) == []


@pytest.mark.parametrize("address", JSON_ADDRESSES)
def test_a_json_route_answers_in_its_released_shape(gateways, store, address):
    released, current = (get(url, address, store.tokens["admin"]) for url in gateways)
    assert current.status_code == released.status_code
    assert current.headers["content-type"] == released.headers["content-type"]
    found = JSON_ADDRESSES[address].differences(released.text, current.text)
    assert unexplained(found, *BREAKS.get(address, ())) == []


def test_the_same_routes_are_open_without_a_token(gateways):
    addresses = ["/mcp", "/sse", "/metrics", *JSON_ADDRESSES]
    released, current = ({each: get(url, each).status_code for each in addresses} for url in gateways)
    assert current == released


def test_every_metric_keeps_its_name_type_and_labels(gateways, store):
    released, current = (metrics_of(url, store) for url in gateways)
    assert "status" in released["labels"]["lorebank_refusals_total"]
    assert differences(released, current) == []


def test_a_structured_result_keeps_its_fields(gateways, store):
    def structured(url):
        result = ask(url, store, "tools/call", "/mcp?toolsets=all", name="memory_stats", arguments={})
        return {key: type(value).__name__ for key, value in result["structuredContent"].items()}

    assert differences(*map(structured, gateways)) == []


def test_every_prompt_keeps_its_arguments_and_gains_no_required_one(gateways, store):
    released, current = (
        {
            prompt["name"]: {each["name"]: bool(each.get("required")) for each in prompt["arguments"]}
            for prompt in ask(url, store, "prompts/list")["prompts"]
        }
        for url in gateways
    )
    assert released.keys() == {"resume-session"}
    assert differences(released, current) == []
    assert not any(current["resume-session"].values())


def test_the_prompt_still_names_its_tools_and_project(gateways, store):
    released, current = (
        json.dumps(ask(url, store, "prompts/get", name="resume-session", arguments={"project": "shop"}))
        for url in gateways
    )
    form = mentioning('"role": "user"', "handoff_list", "handoff_acknowledge", "shop")
    assert unexplained(form.differences(released, current), ONLY_OFFERED_TOOLS_NAMED) == []


def test_every_resource_is_still_listed_and_tells_of_the_same_records(gateways, store):
    released, current = (ask(url, store, "resources/list")["resources"] for url in gateways)
    promised = [{key: each[key] for key in ("uri", "name", "mimeType")} for each in released]
    assert differences(Among(promised), current) == []
    pages = [
        [ask(url, store, "resources/read", uri=each["uri"])["contents"][0] for each in released]
        for url in gateways
    ]
    facts = ("Deploy on Wednesdays", "Totals drift", "Vouchers", "barometer", "imperative", "Prefers pytest")
    told = [[page | {"text": [f for f in facts if f in page["text"]]} for page in side] for side in pages]
    assert {fact for page in told[0] for fact in page["text"]} == set(facts)
    assert differences(*told) == []
