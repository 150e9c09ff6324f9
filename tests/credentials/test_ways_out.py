"""A secret in each kind of text is in no reply, and in no byte of the index."""

import json
import re
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from lorebank_core.analysis.analyser import query_words
from lorebank_core.store.store import open_store
from lorebank_core.values.conversations import Conversation, Exchange, Part
from lorebank_server.tools.tool import Effect
from lorebank_server.tools.toolsets import select_tools
from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, repository
from tests.support.hits import hits
from tests.support.postgres import settings_for
from tests.support.processes import gateway, processes_with, run, run_json
from tests.support.secret_sets import filled
from tests.support.team import field_of, new_token, web
from tests.support.transcripts import Turn, codex

pytestmark = pytest.mark.slow

GIT = shutil.which("git")
SECRET = filled("zq{lower:34}")
TOKEN = f"ghp_{SECRET}"
KEY_LINE = filled("{alnum:64}")
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", KEY_LINE, KEY_LINE, "-----END " + "PRIVATE KEY-----"])
SAID = f"Deploy the kiosk firmware with {TOKEN} from src/pay.py"


@pytest.fixture
def shop(tmp_path, home, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    (home / "bin").mkdir()
    (home / "bin/git").symlink_to(GIT)
    commit(folder := repository(tmp_path / "code/shop"), {"src/pay.py": "", "README.md": "# Shop"})
    return folder


@pytest.fixture
def old_record(shop):
    """Stored when its secret was allowed, or was not recognised."""
    with stdio(shop, "--allow-secrets", "--toolsets", "all") as agent:
        details = {"context": SAID, "alternatives": [SAID]}
        saved = agent.call("update_context", summary=SAID, decisions=[{"decision": SAID, **details}]).json
        agent.call("handoff_write", content=SAID)
        assert agent.finds(TOKEN)
    return SimpleNamespace(id=saved["decisions"][0], snapshot=saved["snapshot"])


def hook(shop, name, **event):
    event |= {"cwd": str(shop), "hook_event_name": name, "session_id": name}
    return run("hook", shop, "--conversations", input=json.dumps(event)).stdout


def everything_said(agent, shop, addresses):
    """By each reading tool of every toolset, each resource and each hook."""
    known = {"query": "deploy the kiosk firmware", "task_hint": "kiosk", "projectPath": str(shop)}
    said = {}
    for tool in select_tools(["all"], read_only=False, debug=False).values():
        properties = tool.arguments.input_schema()["properties"]
        for address in addresses if tool.effect is Effect.READS else ():
            arguments = known | {"filePath": address, "project": "shop"}
            answer = agent.attempt(
                tool.name, **{name: arguments[name] for name in properties.keys() & arguments}
            )
            said[f"{tool.name} {address}" if "filePath" in properties else tool.name] = (
                answer.text + answer.notices
            )
    for page in agent.run(agent.client.list_resources).resources:
        said[page.name] = agent.run(agent.client.read_resource, page.uri).contents[0].text
    reading = {"tool_name": "Read", "tool_input": {"file_path": str(shop / "src/pay.py")}}
    said["start hook"] = hook(shop, "SessionStart")
    said["prompt hook"] = hook(shop, "UserPromptSubmit", prompt="How do we deploy the kiosk firmware?")
    said["file hook"] = hook(shop, "PostToolUse", **reading)
    return said


def assert_hidden(agent, shop, addresses, showing_the_marker):
    eventually(lambda: agent.finds("kiosk") and agent.is_settled())
    said = everything_said(agent, shop, addresses)
    assert not [way for way, text in said.items() if SECRET in text or KEY_LINE in text]
    marked = {way for way, text in said.items() if "[redacted]" in text}
    assert marked >= {"search_memory_bank", *showing_the_marker}
    assert marked >= {f"get_memory_file {each}" for each in addresses}


def assert_not_indexed(data_dir, but=()):
    """Keywords are stored as numbers, which the word `kiosk` shows this to find."""
    # The processes that outlast a client remove their databases' logs as they end.
    eventually(lambda: not processes_with(data_dir))
    files = [each for each in data_dir.rglob("*") if each.is_file() and not each.name.startswith(but)]
    content = b"".join(each.read_bytes().strip(b"\0") for each in files)

    def has_term(word):
        return query_words(word)[0].whole.to_bytes(4, "big") in content

    assert has_term("kiosk")
    assert not has_term(TOKEN)
    assert not [each for each in (SECRET, KEY_LINE, KEY_LINE.lower()) if each.encode() in content]


def test_a_note_is_served_without_its_secrets_at_its_own_line_numbers(shop, data_dir):
    rule = f"---\ntitle: {TOKEN} for the kiosk\napplyTo: src/pay.py\ntags: [{TOKEN}]\n---\n{SAID}\n"
    brief = f"# Kiosk {TOKEN}\n\n{SAID}\n\n```\n{KEY}\n```\n\n# Later\n\nThe zqlast line.\n"
    notes = {"rules/pay.md": rule, "memory-bank/projectbrief.md": brief}
    commit(shop, notes)
    with stdio(shop, "--toolsets", "all") as agent:
        ways = {"get_context", "start hook", "prompt hook", "file hook"}
        assert_hidden(agent, shop, [str(shop / name) for name in notes], ways)
        lines = agent.call("get_memory_file", filePath="memory-bank/projectbrief.md").text.split("\n")
        assert lines.index("The zqlast line.") == brief.split("\n").index("The zqlast line.")
    assert_not_indexed(data_dir)
    assert {name: (shop / name).read_text() for name in notes} == notes


def test_a_line_with_a_secret_keeps_its_date_when_its_note_is_edited(shop):
    note = f"# Kiosk\n\n{SAID}\n\n# Tea\n\n{'It is brewed for three minutes. ' * 60}\n"
    commit(shop, {"notes.md": note}, on="2021-03-04")
    write(shop, {"notes.md": f"{note}\n# Milk\n\nNone.\n"})
    with stdio(shop) as agent:
        eventually(lambda: agent.finds("kiosk") and agent.is_settled())
        assert hits(agent.search("kiosk firmware", kinds=["file"]))[0]["Changed"].startswith("2021-03-04")


def test_a_commit_is_served_without_its_secrets(shop, data_dir):
    id_ = commit(shop, {"src/pay.py": "x"}, f"{SAID}\n\n{KEY}")
    with stdio(shop, "--toolsets", "all") as agent:
        assert_hidden(agent, shop, [f"lorebank://commits/{id_}"], {"get_context"})
    assert_not_indexed(data_dir)


def test_a_conversation_is_stored_without_its_secrets(shop, home, data_dir):
    codex(home, shop, [Turn(SAID, f"{SAID}\n{KEY}", command=f"deploy {TOKEN}")])
    with stdio(shop, "--toolsets", "all", "--conversations") as agent:
        assert_hidden(agent, shop, ["lorebank://conversations/c1/1"], {"prompt hook"})
    assert_not_indexed(data_dir)


def test_a_conversation_that_was_stored_with_a_secret_is_whole_only_in_an_export(
    shop, home, data_dir, tmp_path
):
    codex(home, shop, [Turn("Hello", "Hello.")])
    run("index", shop, "--conversations")
    with closing(open_store(settings_for(data_dir))) as store:
        [known] = store.conversations.every()
        old = Conversation("old", "codex", title=SAID, started_at=1.7e9, ended_at=1.7e9)
        exchange = Exchange(SAID, (f"{SAID}\n{KEY}",), commands=(f"deploy {TOKEN}",))
        store.conversations.put(known.owner, known.project_id, Part(old, 0, [exchange], True))
    with stdio(shop, "--toolsets", "all", "--conversations", "--allow-secrets") as agent:
        assert_hidden(agent, shop, ["lorebank://conversations/old", "lorebank://conversations/old/1"], ())
    assert_not_indexed(data_dir, but="lorebank.db")
    assert TOKEN in exported(tmp_path)


def exported(tmp_path):
    run("export", tmp_path / "export.jsonl", "--private")
    return (tmp_path / "export.jsonl").read_text()


def test_a_record_is_refused_for_a_secret_in_any_field(shop, data_dir):
    with stdio(shop, "--toolsets", "all") as agent:
        id_ = agent.call("memory_write", content="The kiosk's limit is MAX_TOKEN=4096").json["id"]
        for tool, arguments in [
            ("memory_write", {"content": f"AWS_SECRET_ACCESS_KEY={SECRET}"}),
            ("memory_write", {"content": "Deploy", "tags": [TOKEN]}),
            ("log_bug", {"description": "Deploy", "solution": f"Authorization: Bearer {SECRET}"}),
            ("memory_update", {"id": id_, "context": SAID}),
            ("handoff_write", {"content": SAID}),
        ]:
            refusal = agent.refusal(tool, **arguments)
            assert "--allow-secrets" in refusal
            assert SECRET not in refusal
    assert_not_indexed(data_dir)


def test_an_imported_record_is_whole_in_the_store_and_marked_elsewhere(
    shop, old_record, tmp_path, monkeypatch
):
    assert TOKEN in exported(tmp_path)
    monkeypatch.setenv("LOREBANK_DATA_DIR", str(other := tmp_path / "other"))
    run("index", shop)
    run("import", tmp_path / "export.jsonl")
    with stdio(shop, "--toolsets", "all") as agent:
        ways = {"get_context", "memory_list", "handoff_list", "start hook", "file hook"}
        assert_hidden(agent, shop, [f"lorebank://records/{old_record.id}"], ways)
    for command in (["list"], ["history"], ["rollback", old_record.snapshot, "--dry-run"]):
        output = run(*command).stdout
        assert "[redacted]" in output
        assert SECRET not in output
    assert_not_indexed(other, but="lorebank.db")
    assert TOKEN in exported(tmp_path)


def test_no_change_to_such_a_record_stores_the_marker(shop, old_record, tmp_path):
    with stdio(shop, "--toolsets", "all") as agent:
        for change in ({"tags": ["kiosk"]}, {"content": SAID.replace(TOKEN, "[redacted]")}):
            answer = agent.call("memory_update", id=old_record.id, **change)
            assert SECRET not in answer.text + answer.notices
        agent.call("memory_delete", id=old_record.id)
    run("rollback", "--record", old_record.id, "--yes")
    write(other := tmp_path / "code/blog", {"memory-bank/a.md": "# Blog"})
    run("index", other)
    run("project", "merge", "shop", "blog")
    assert [each["id"] for each in run_json("list")] == [old_record.id]
    assert "[redacted]" not in exported(tmp_path)


def test_the_dashboard_shows_the_marker_and_its_form_keeps_the_text(shop, old_record, data_dir, tmp_path):
    id_ = commit(shop, {"notes.md": f"# {SAID}\n\n{KEY}"}, SAID)
    record = f"/dashboard/records/{old_record.id}"
    pages = [
        record,
        "/dashboard/records",
        "/dashboard/handoffs",
        "/dashboard/history?project=shop",
        f"/dashboard/history/{old_record.snapshot}/rollback",
        "/dashboard/project?project=shop",
        "/dashboard/search?q=kiosk",
        f"/dashboard/file?path={shop / 'notes.md'}",
        f"/dashboard/commits/{id_}",
        "/api/dashboard/memories",
    ]
    with gateway(shop) as url, web(url, new_token(data_dir, "ann", "admin")) as browser:
        for page in pages:
            eventually(lambda page=page: "[redacted]" in browser.get(page).text, 20)
            assert not re.search(f"{SECRET}|{KEY_LINE}", browser.get(page).text), page
        shown, form = SAID.replace(TOKEN, "[redacted]"), browser.get(record)
        fields = {name: field_of(form, name) for name in ("csrf", "revision")}
        fields |= {"content": shown, "context": shown, "alternatives": shown, "tags": "new"}
        assert browser.post(record, data=fields).status_code == 303
    assert '"tags":["new"]' in exported(tmp_path)
    assert "[redacted]" not in exported(tmp_path)


def test_a_watched_file_is_shown_without_its_secrets(shop):
    write(shop, {"notes.md": f"{SAID}\n{KEY}"})
    with stdio(shop, "--toolsets", "monitor") as agent:
        text = agent.call("watch_file", path=str(shop / "notes.md"), pattern="kiosk").text
    assert "with [redacted] from" in text
    assert KEY_LINE not in text
