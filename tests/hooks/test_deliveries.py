"""What hooks have said, as `status` and the project's page show it."""

import json

import pytest

from tests.support import eventually
from tests.support.clients import connect_with
from tests.support.git import repository, set_remote
from tests.support.processes import gateway, run
from tests.support.team import new_token, web

RULE = "Amounts are whole cents, and never floats."


def tally():
    return json.loads(run("status", "--json").stdout)["hooks"]


@pytest.mark.slow
def test_status_names_what_was_said_with_its_cost_and_keeps_no_text(shop, data_dir):
    shop.call("memory_write", content=RULE, applies_to=["src/**"])
    shop.commit({"rules.md": "---\napplyTo: docs/**\n---\nWrite plainly.\n"})
    # The first of each conversation takes the long way, and the others the short one.
    told = [
        shop.on_file("Edit", path, session=session) for session in "ab" for path in ("src/a.py", "src/b.py")
    ]
    told.append(shop.on_file("Edit", "docs/a.txt", session="a"))
    eventually(lambda: tally()["times"] == 3)
    hooks = tally()
    assert abs(hooks["tokens"] - len("".join(told)) / 4) < 3
    assert [(each["hook"], each["source"], each["times"], each["title"]) for each in hooks["items"]] == [
        ("action", "lorebank://records/1", 2, RULE),
        ("action", str(shop.folder / "rules.md"), 1, ""),
    ]
    assert f"lorebank://records/1 {RULE}" in run("status").stdout
    run("purge", "1", "--yes")
    assert tally()["items"][0]["title"] == "(erased)"
    run("source", "forget", shop.folder)
    assert [each["source"] for each in tally()["items"]] == ["lorebank://records/1"]


def test_on_a_team_server_only_their_author_sees_them(home, tmp_path, data_dir, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin")
    served = repository(tmp_path / "served/shop", files={"README.md": "# Shop"})
    set_remote(served, "https://git.example/acme/shop")
    ann, boss = new_token(data_dir, "ann", "read"), new_token(data_dir, "boss", "admin")
    with gateway(served.parent) as url, connect_with(boss, f"{url}/mcp") as agent:
        agent.call("memory_write", content=RULE, commands=["git push"], project="shop")
        event = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(served), "tool_name": "Bash"}
        given = json.dumps(event | {"tool_input": {"command": "git push"}})
        monkeypatch.setenv("LOREBANK_TOKEN", ann)
        assert "A note by boss" in run("hook", "--url", url, input=given).stdout
        for token, sees in ((ann, True), (boss, False)):
            with web(url, token) as browser:
                section = browser.get("/dashboard/project?project=shop").text.partition('id="hooks"')[2]
            assert (RULE in section.partition('id="timeline"')[0], "1 thing for about" in section) == (
                sees,
                sees,
            )
