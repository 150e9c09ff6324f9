"""Conversations on a team server: sent only when that is on, and private to their author."""

import json
import os
from dataclasses import replace

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.errors import RefusedError
from lorebank_core.settings import load_settings
from lorebank_core.values.caller import Caller, Role, local_author_id
from lorebank_core.values.conversations import SENDING_TOOL
from lorebank_core.values.mode import Mode
from tests.support import eventually
from tests.support.clients import connect_with, stdio
from tests.support.git import repository
from tests.support.processes import gateway, run, run_json
from tests.support.team import field_of, new_token, web
from tests.support.transcripts import Turn, claude_code, codex

pytestmark = pytest.mark.slow

SOLVED = [Turn("Why is <b>the wombat</b> slow?", "Its burrow had no index. <script>alert(1)</script>")]


@pytest.fixture
def laptop(tmp_path, home):
    """Another clone of the shop, and a repository that the server does not have."""
    clone = repository(tmp_path / "laptop/work", "git@example.com:acme/shop.git")
    claude_code(home, clone, SOLVED, "s1")
    codex(
        home,
        repository(tmp_path / "laptop/diary", "https://example.com/ann/diary"),
        [Turn("Numbat?", "Yes.")],
    )
    return clone


def sent(name="ann"):
    [author] = {each["author_id"] for each in run_json("token", "list") if each["name"] == name}
    return [each["id"] for each in run_json("conversation", "list", "--author", author)["conversations"]]


def test_the_bridge_sends_them_when_told_to_and_nobody_else_sees_them(shop, laptop, data_dir):
    ann, admin = new_token(data_dir, "ann"), new_token(data_dir, "root-of-all", "admin")
    with gateway(shop) as url, web(url, ann) as anns, web(url, admin) as admins:
        with stdio("--url", url, "--token", ann) as bridge:
            bridge.search("tea")
        assert sent() == []
        with stdio("--url", url, "--token", ann, "--conversations") as bridge:
            eventually(lambda: bridge.finds("burrow"))
        assert sent() == ["s1"]
        assert b"diary" not in b"".join(each.read_bytes() for each in data_dir.glob("lorebank.db*"))

        with connect_with(admin, f"{url}/mcp?toolsets=all") as other:
            assert other.misses("burrow")
            assert "No note mentions burrow" in other.search("burrow").notices
            assert "no conversation" in other.refusal(
                "get_memory_file", filePath="lorebank://conversations/s1"
            )
            assert "wombat" not in other.call("get_context").text
            assert other.call(SENDING_TOOL, message='{"type": "states"}').json == {}
        for path in ("", "/conversations", "/search?q=burrow", "/conversations/s1"):
            assert "wombat" not in admins.get(f"/dashboard{path}").text
        assert admins.post("/dashboard/conversations/s1/forget").status_code == 404

        assert "wombat" in anns.get("/dashboard/conversations").text
        assert "/dashboard/conversations/s1/1" in anns.get("/dashboard/search?q=burrow").text
        page = anns.get("/dashboard/conversations/s1/1")
        assert "<script>" not in page.text
        assert "<b>" not in page.text
        shared = {
            "project": field_of(page, "project"),
            "content": "A burrow needs an index.",
            "type": "lesson",
        }
        anns.post("/dashboard/records/new", data=shared)
        assert "needs an index" in admins.get("/dashboard/search?q=burrow").text
        anns.post("/dashboard/conversations/s1/forget")
        assert sent() == []


def test_the_hook_and_import_send_them_too_but_not_with_a_token_that_only_reads(
    shop, laptop, data_dir, home, monkeypatch
):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    tokens = {name: new_token(data_dir, name, role) for name, role in (("ann", "write"), ("bob", "read"))}
    with gateway(shop) as url:
        flags = {name: ("--url", url, "--token", token) for name, token in tokens.items()}
        event = json.dumps({"cwd": str(laptop)})
        assert "burrow" not in run("hook", *flags["ann"], input=event).stdout
        assert "burrow" in run("hook", *flags["ann"], "--conversations", input=event).stdout
        assert "may only read" in run("hook", *flags["bob"], "--conversations", input=event).stdout
        run("conversation", "import", home / ".codex", "--project", "diary", *flags["ann"])
    assert (sorted(sent()), sent("bob")) == (["c1", "s1"], [])


def test_the_server_redacts_again_and_keeps_a_limited_token_to_its_projects(shop, data_dir):
    def put(folder, id_="x"):
        exchange = {"prompt": "ghp_" + "a1B2" * 9, "replies": ["Yes."]}
        part = {
            "conversation": {"id": id_, "client": "codex", "folder": str(folder)},
            "skipped": 0,
            "exchanges": [exchange],
            "is_last": True,
        }
        return agent.attempt(
            SENDING_TOOL, message=json.dumps({"type": "part", "part": part, "is_named": True})
        )

    blog = repository(shop.with_name("blog"), files={"a.md": "A blog."})
    run("index", shop.parent)
    with (
        gateway(shop.parent) as url,
        connect_with(new_token(data_dir, "ann", project="blog"), f"{url}/mcp") as agent,
    ):
        assert [put(shop).json["outcome"], put(blog).json["outcome"]] == ["not served", "stored"]
        assert put(blog, "../x").is_error
        assert "> [redacted]" in agent.call("get_memory_file", filePath="lorebank://conversations/x").text


def test_a_token_that_an_admin_makes_in_anothers_name_gets_none_of_theirs(shop, home):
    codex(home, shop, SOLVED)
    run("index", shop, "--conversations", "--author", "ann")
    with command_call(load_settings({}), Mode.INSPECT) as (app, local):
        admin = replace(local, caller=Caller(author="boss"))
        app.tokens.create(local, "boss", Role.ADMIN)
        with pytest.raises(RefusedError):
            app.tokens.create(admin, "ann", Role.WRITE, author_id=local_author_id("ann"))
        for maker, author_id, count in (
            (admin, None, 0),
            (local, None, 0),
            (local, local_author_id("ann"), 1),
        ):
            made = app.tokens.create(maker, "ann", Role.WRITE, author_id=author_id)
            caller = app.tokens.by_secret(made.secret).caller()
            assert len(app.conversations.latest(replace(local, caller=caller), 10)) == count
            app.tokens.revoke(local, "ann")


def test_a_folder_that_only_has_a_projects_name_is_not_sent(shop, home, tmp_path, data_dir):
    claude_code(home, tmp_path / "personal" / shop.name, SOLVED)
    with gateway(shop) as url:
        assert "without a token" in run("conversation", "import", home, "--url", url, status=1).stderr
        owner = {**os.environ, "LOREBANK_TOKEN": run("token", "owner").stdout.strip()}
        done = run("conversation", "import", home, "--url", url, "--json", env=owner, status=1)
    assert json.loads(done.stdout)["without_project"] == 1
