"""Every tool, recorded from the released server and replayed on today's."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.compatibility import breaks, tool_calls
from tests.compatibility.breaks import unexplained
from tests.compatibility.schemas import narrowings
from tests.compatibility.shapes import Like, differences
from tests.support.clients import connect, connect_with

TOOLSETS = [
    *("default", "lean", "all", "monitor"),
    *("memory-exchange", "memory-bank", "context-bridge", "memexa", "copilot-memory"),
]
EVERY_TOOL = ("--toolsets", ",".join(TOOLSETS), "--debug")
BREAKS = {
    tool_calls.reading_files: [breaks.SHORT_REPLY],
    tool_calls.reading_records: [breaks.UNASSIGNED_IN_LISTS],
    tool_calls.writing_memories: [breaks.RETIRED_NAMED],
}


@pytest.fixture
def healthy_url():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"healthy")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def answers_of(agent, calls, store, sandbox):
    answers = [agent.attempt(call.tool, **call.arguments) for call in calls]
    return [(answer.is_error, store.comparable(answer.text, sandbox)) for answer in answers]


def over_http(sandbox, store, calls):
    token = store.tokens["admin"]
    with (
        sandbox.with_copy_of(store.data).gateway(store.projects, *EVERY_TOOL, token=token) as url,
        connect_with(token, f"{url}/mcp") as agent,
    ):
        return answers_of(agent, calls, store, sandbox)


def over_stdio(sandbox, store, calls):
    with sandbox.with_copy_of(store.data).stdio(store.projects, *EVERY_TOOL) as agent:
        return answers_of(agent, calls, store, sandbox)


def changes_in(calls, recorded, replayed):
    found = []
    for call, (was_error, released), (is_error, current) in zip(calls, recorded, replayed, strict=True):
        at = f"{call.tool}({', '.join(call.arguments)})"
        assert was_error == call.is_error, f"the recorded {at}: {released}"
        if is_error == was_error:
            found += call.form.differences(released, current, at)
        else:
            found.append(f"{at}: isError is {is_error}: {current}")
    return found


def declared_in(schema, at):
    yield at
    for name, inner in schema.get("items", schema).get("properties", {}).items():
        yield from declared_in(inner, f"{at}.{name}")


def given_in(value, at):
    yield at
    for item in value if isinstance(value, list) else [value]:
        for name, inner in item.items() if isinstance(item, dict) else ():
            yield from given_in(inner, f"{at}.{name}")


def tools_of(sandbox, *flags):
    with sandbox.stdio(*flags) as agent:
        return agent.tools()


def test_the_recorded_calls_cover_every_released_tool_and_argument(old, store):
    calls = [call for scenario in tool_calls.READING + tool_calls.WRITING for call in scenario(store)]
    calls += tool_calls.monitoring(store, "")
    given = {name for call in calls if not call.is_error for name in given_in(call.arguments, call.tool)}
    tools = tools_of(old, *EVERY_TOOL).values()
    declared = {name for tool in tools for name in declared_in(tool.input_schema, tool.name)}
    assert "update_context.bugs.cause" in declared
    assert declared - given == set()


def test_the_listed_toolsets_cover_the_released_ones(old):
    refusal = old.run("--toolsets", "absent", status=1).stderr
    assert set(re.findall(r"[\w-]+", refusal.partition("Choose from:")[2])) == set(TOOLSETS)


def test_every_tool_still_admits_its_released_arguments_and_declares_its_output(old, today):
    released, current = (tools_of(sandbox, *EVERY_TOOL) for sandbox in (old, today))
    assert released.keys() - current.keys() == set()
    found = []
    for name, tool in released.items():
        found += narrowings(tool.input_schema, current[name].input_schema, name)
        outputs = tool.output_schema["properties"] if tool.output_schema else Like(None)
        found += differences(outputs, (current[name].output_schema or {}).get("properties"), f"{name} output")
    assert unexplained(found, breaks.SUPERSEDES_AS_LIST) == []


def test_every_toolset_of_a_gateway_still_has_its_tools(old, today):
    def offered(sandbox):
        toolsets = {}
        with sandbox.gateway() as url:
            for name in TOOLSETS:
                with connect(f"{url}/mcp?toolsets={name}") as agent:
                    toolsets[name] = dict.fromkeys(agent.tools())
        return toolsets

    assert unexplained(differences(offered(old), offered(today)), breaks.DEFAULT_LISTS_TEN) == []


def test_full_lists_what_the_released_default_did(old, today):
    assert list(tools_of(today, "--toolsets", "full")) == list(tools_of(old))


# Only on stdio do the last two have the monitors.
@pytest.mark.parametrize("flags", ["", "--read-only", "--toolsets=monitor", "--toolsets=copilot-memory"])
def test_a_stdio_server_still_offers_its_tools(old, today, flags):
    released, current = (tools_of(sandbox, *flags.split()) for sandbox in (old, today))
    assert released
    gone = [f"{name}: is gone" for name in released.keys() - current.keys()]
    assert unexplained(gone, *([] if "toolsets" in flags else [breaks.DEFAULT_LISTS_TEN])) == []


@pytest.mark.parametrize("scenario", tool_calls.READING)
def test_reads_are_answered_in_their_released_shape(old, today, store, scenario):
    calls = scenario(store)
    found = changes_in(calls, over_http(old, store, calls), over_http(today, store, calls))
    assert unexplained(found, *BREAKS.get(scenario, ())) == []


@pytest.mark.parametrize("scenario", tool_calls.WRITING)
def test_writes_are_answered_in_their_released_shape_and_have_the_same_effect(old, today, store, scenario):
    calls = scenario(store)
    found = changes_in(calls, over_stdio(old, store, calls), over_stdio(today, store, calls))
    assert unexplained(found, *BREAKS.get(scenario, ())) == []


def test_monitors_report_in_their_released_shape(old, today, store, healthy_url):
    calls = tool_calls.monitoring(store, healthy_url)
    assert changes_in(calls, over_stdio(old, store, calls), over_stdio(today, store, calls)) == []
