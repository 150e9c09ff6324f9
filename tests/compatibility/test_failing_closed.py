"""A released process that is still running when today's code upgrades its store shows and changes nothing."""

import json
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from mcp import MCPError

from lorebank_server.dashboard.routes import VIEWS
from tests.compatibility import tool_calls
from tests.compatibility.releases import RELEASES
from tests.compatibility.sandbox import csrf_of, signed_in
from tests.support import LOREBANK, eventually
from tests.support.clients import connect, connect_with

AGAINST = RELEASES

PRIVATE = "The aardvark is private"
# From records, sessions, conversations, files and tokens, and a project's name that no request has in it.
STORED = re.compile(
    "aardvark|Wednesdays|Totals drift|voucher codes|barometer|ocelot|Orders and totals|walrus|imperative"
    "|payments\\.md|idempotency|Büro|>limited<|first question",
    re.IGNORECASE,
)
_EVERY_TOOL = ("--toolsets", "all", "--debug")


class Database:
    """The sandbox's, from below."""

    def __init__(self, sandbox, postgres=None, url=None):
        self._file, self._postgres, self._url = sandbox.data / "lorebank.db", postgres, url

    def execute(self, statement):
        if self._url:
            return self._postgres.execute(statement, self._url)
        with closing(sqlite3.connect(self._file, timeout=60)) as connection, connection:
            return connection.execute(statement).fetchall()

    def contents(self):
        tables = self.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename != 'last_writes'"
            if self._url
            else "SELECT name FROM sqlite_master WHERE type = 'table'"
        )
        # A process may yet save how often its searches from before the upgrade found each record.
        columns = {"records": "id, scope, seq, state"}
        return {
            name: sorted(map(repr, self.execute(f"SELECT {columns.get(name, '*')} FROM {name}")))
            for (name,) in tables
        }


def tools_say(agent, offered, calls):
    """A gateway that fails before it gets to the tool says nothing."""
    said = {}
    for number, call in enumerate(call for call in calls if call.tool in offered):
        known = offered[call.tool].input_schema["properties"]
        with suppress(MCPError):
            answer = agent.attempt(call.tool, **{k: each for k, each in call.arguments.items() if k in known})
            said[f"{number} {call.tool}"] = answer.text + answer.notices
    return said


def resources_say(agent):
    said = {}
    requests = {
        "list": (agent.client.list_resources,),
        "page": (agent.client.read_resource, "lorebank://projects/shop/knowledge.md"),
        "prompt": (agent.client.get_prompt, "resume-session"),
    }
    for name, request in requests.items():
        with suppress(MCPError):
            said[name] = agent.run(*request).model_dump_json()
    return said


def pages_say(browser, store, method, token=None):
    """Today's routes, which have all the released ones among them."""
    fields = {
        "q": "deploy",
        "content": "Too late",
        "revision": 3,
        "by": store.ids["long"],
        "key": "0" * 16,
        "name": "reader",
        "role": "admin",
        "token": token or "",
        "from": store.ids["first_session"],
        "path": store.projects / "shop/memory-bank/domains/billing/payments.md",
        **csrf_of(browser),
    }
    said = {}
    for path in [path for each, path, _ in VIEWS if each == method] + ["/ready", "/metrics"]:
        ids = {"history": "first_session", "handoffs": "handoff"}
        id_ = store.ids[next((ids[word] for word in ids if word in path), "revised")]
        for project in ("", "shop"):
            given = {"params" if method == "GET" else "data": fields | {"project": project}}
            # The server closes a connection on which it has failed.
            address, headers = path.format(id=id_, position=1), {"Connection": "close"}
            answer = browser.request(method, address, headers=headers, **given)
            said[f"{method} {path} {project}"] = answer.text
    return said


def hook_says(sandbox, store):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(store.projects / "shop")})
    return sandbox.run("hook", store.projects, input=event).stdout


def leaks_in(said):
    return {where: found for where, text in said.items() if (found := set(STORED.findall(text)))}


def everything_said_by(agent, offered, store):
    calls = [call for scenario in tool_calls.READING + tool_calls.WRITING for call in scenario(store)]
    assert {call.tool for call in calls} >= offered.keys()
    return tools_say(agent, offered, calls) | resources_say(agent)


def everything_said_locally(agent, release, store):
    said = everything_said_by(agent, agent.tools(), store)
    if release.commit != "28b7dd9":
        return said
    # It reads a file by its whole path without the database, for a user who can read that file anyway.
    return {where: text for where, text in said.items() if not text.startswith(("# Payments", "=== [1/6]"))}


def write_in_private(agent):
    agent.call("memory_write", content=PRIVATE, project="shop", private=True)
    eventually(lambda: agent.finds_despite_errors("aardvark", project="shop"))


def hosts_of(sandbox):
    return {Path(word).name for host in sandbox.index_hosts() for word in host.cmdline() if "/index/" in word}


@pytest.mark.parametrize("has_tokens", [True, False], ids=["with tokens", "without"])
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_every_released_process_stops_and_todays_works_beside_them(
    request, release, old, store, kind, has_tokens
):
    if kind == "sqlite":
        database = Database(old.with_copy_of(store.data))
    elif release.commit == "28b7dd9":
        pytest.skip("it had no PostgreSQL")
    else:
        database = Database(old, *map(request.getfixturevalue, ("postgres", "postgres_url")))
        old.run("restore", shutil.copy(store.backup, old.folder))
    if release.commit != "28b7dd9":
        old.run("conversation", "import", store.transcripts, "--project", "shop")
    token = store.tokens["admin"] if has_tokens else None
    if not token:
        database.execute("DELETE FROM sign_ins")
        database.execute("DELETE FROM tokens")
    with (
        old.stdio(store.projects, *_EVERY_TOOL) as local,
        old.gateway(store.projects, *_EVERY_TOOL, token=token) as url,
        connect_with(token, f"{url}/mcp") if token else connect(f"{url}/mcp") as remote,
        signed_in(url, token) as browser,
    ):
        # This fills their caches, and shows that the requests below would find something.
        offered = local.tools()
        for agent in (local, remote):
            assert leaks_in(tools_say(agent, offered, tool_calls.reading_files(store)))
            assert leaks_in(resources_say(agent)).keys() == {"list", "page"}
        assert len(leaks_in(pages_say(browser, store, "GET"))) > 20
        assert STORED.search(hook_says(old, store))
        hosts, residents = hosts_of(old), set(old.data.glob("resident-*"))

        with old.with_program(LOREBANK).stdio(store.projects) as current:
            write_in_private(current)
            assert hosts_of(old) - hosts
            assert set(old.data.glob("resident-*")) > residents
        before = database.contents()

        said = {
            "stdio": everything_said_locally(local, release, store),
            "gateway": everything_said_by(remote, offered, store),
            "pages": pages_say(browser, store, "GET") | pages_say(browser, store, "POST", token),
            "hook": {"start": hook_says(old, store)},
        }
        assert {who: leaks_in(each) for who, each in said.items()} == {who: {} for who in said}
        assert "newer Lorebank" in old.run("history", status=1).stderr
    assert database.contents() == before


@pytest.mark.usefixtures("cold_starts")  # It replaces code that is yet to be imported.
def test_a_released_client_stops_when_its_package_is_replaced_and_its_helpers_end(
    old, release, store, upgrade
):
    environment = release.copy_to(old.folder / "environment")
    installed = old.with_copy_of(store.data).with_program(environment.program)
    with installed.stdio(store.projects, *_EVERY_TOOL) as released:
        assert released.finds("WebhookInbox")
        # The resident, where the release has one, is the host's parent. The next ones are of today's code.
        [host] = installed.index_hosts()
        helpers = [host, *(each for each in [host.parent()] if "resident" in " ".join(each.cmdline()))]
        upgrade(environment)
        with installed.stdio(store.projects) as current:
            write_in_private(current)
            for helper in reversed(helpers):
                with suppress(psutil.NoSuchProcess):  # Today's code ends the host of an outdated index.
                    helper.kill()
            assert leaks_in(everything_said_locally(released, release, store)) == {}
            assert current.finds("aardvark", project="shop")
