"""The review queue: in the terminal, on the dashboard, and in the prompt `tidy-memory`."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest

from lorebank_core.values.records import Body, ChangeInfo
from lorebank_core.values.times import timestamp
from tests.publishing.clones import FILES
from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, git, repository
from tests.support.processes import gateway, run, run_json
from tests.support.team import field_of, web
from tests.support.transcripts import Turn, claude_code

AS_ANN = ("--author", "ann")


def stored(store, content, days_ago, author="ann"):
    [scope] = [each for each in store.records.scopes() if each.startswith("project:")]
    at = timestamp(datetime.now(UTC) - timedelta(days=days_ago))
    with store.write():
        id_ = store.log.begin_record(scope, author, at)
        return store.log.append(id_, Body("memory", content), "created", ChangeInfo(author, "test", at)).id


@pytest.fixture
def shop(tmp_path):
    files = FILES | {"AGENTS.md": "# Agents\n\nCall `reserve_stock` first.\n"}
    return repository(tmp_path / "shop", files=files)


@pytest.fixture
def agent(shop):
    with stdio(*AS_ANN, cwd=shop) as agent:
        yield agent


@pytest.fixture
def ids(shop, agent, store):
    """A store with one case of each reason, and one record that needs no look."""

    def saved(text, kind="memory"):
        return agent.call("memory_write", content=text, tags=[f"type:{kind}"]).json["id"]

    ids = {
        "fine": saved("Releases go out on Tuesdays."),
        "flagged": saved("Stock is held by `reserve_stock`."),
        "changed": saved("`CART_TIMEOUT` is 30."),
        "doubled": saved("The staging database is reset every night."),
        "doubled too": saved("The staging database gets reset every night."),
        "conflicting": saved("We use PostgreSQL for the orders database.", "decision"),
        "conflicting too": saved("We use MongoDB for the orders database.", "decision"),
        "unused": stored(store, "The office closes at six.", 40),
        "new": stored(store, "Invoices are numbered by year.", 2, "bob"),
    }
    git(shop, "switch", "--create", "spike")
    ids["abandoned"] = saved("The API is GraphQL.")
    commit(shop, {"schema.py": "pass\n"}, "Add a schema")
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "spike")
    commit(shop, {"src/cart.py": "CART_TIMEOUT = 90\n"})
    return ids


def queue(shop, *flags):
    items = run_json("review", *flags, *AS_ANN, cwd=shop)
    return {each["id"] or each["path"].rpartition("/")[2]: each["reasons"] for each in items}


def test_each_reason_is_listed_and_settled_in_one_snapshot(shop, ids):
    expected = {id_: [name.removesuffix(" too")] for name, id_ in ids.items() if name != "fine"}
    assert queue(shop) == expected | {"AGENTS.md": ["flagged"]}
    assert list(queue(shop, "--reason", "new", "--reason", "unused")) == [ids["new"], ids["unused"]]
    assert "`reserve_stock` was removed" in run("review", *AS_ANN, cwd=shop).stdout

    assert "no record 99" in run("review", "retire", ids["new"], 99, cwd=shop, status=1).stderr
    assert "is a note" in run("review", "retire", "AGENTS.md", cwd=shop, status=1).stderr
    assert "--yes" in run("review", "retire", "--reason", "doubled", cwd=shop, status=1).stderr
    done = run_json("review", "confirm", *expected, "AGENTS.md", *AS_ANN, cwd=shop)
    assert queue(shop) == {}
    run("rollback", *done["snapshots"], "--yes", *AS_ANN, cwd=shop)
    assert queue(shop) == expected

    run("review", "retire", "--reason", "abandoned", "--yes", cwd=shop)
    run("review", "publish", ids["unused"], "--yes", cwd=shop)
    deleted = run("delete", ids["doubled"], ids["conflicting too"], cwd=shop).stdout
    assert set(queue(shop)) == {ids["flagged"], ids["changed"], ids["new"]}
    run("rollback", re.search(r"rollback (\d+)", deleted)[1], "--yes", cwd=shop)
    assert ids["doubled"] in queue(shop)


def test_a_record_is_edited_in_the_users_editor(shop, agent, tmp_path, monkeypatch):
    id_ = agent.call("log_bug", description="It hangs", cause="A lock", file="a.py").json["id"]
    script = "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
    script += (
        "file.write_text(file.read_text().replace('A lock', 'Two locks') + '--- solution ---\\nOrder them')\n"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} {write(tmp_path, {'editor.py': script}) / 'editor.py'}")
    run("review", "edit", id_, cwd=shop)
    [item] = run_json("list", cwd=shop)
    assert [item[key] for key in ("content", "cause", "file", "solution", "status")] == [
        *("It hangs", "Two locks", "a.py", "Order them", "fixed")
    ]


def test_the_dashboard_filters_pages_and_settles_many_at_once(shop, agent, store):
    agent.call("memory_write", content="Releases go out on Tuesdays.")
    unused = [stored(store, f"Room {number} has <b>{number}</b> chairs.", 40) for number in range(35)]
    new = stored(store, "Invoices are numbered by year.", 2, "bob")
    with gateway(shop, *AS_ANN) as url, web(url) as http:

        def listed(query=""):
            return list(
                map(
                    int, re.findall(r'name="item" value="(\d+)"', http.get(f"/dashboard/review?{query}").text)
                )
            )

        assert listed("reason=unused") + listed("reason=unused&page=2") == unused
        assert listed("author=bob") == [new]
        page = http.get("/dashboard/review")
        assert "<b>" not in page.text
        form = {"csrf": field_of(page, "csrf"), "project": "shop", "item": unused[:30]}
        assert (
            f"lorebank publish {unused[0]} "
            in http.post("/dashboard/review", data=form | {"action": "publish"}).text
        )
        assert http.post("/dashboard/review", data=form | {"action": f"confirm {new}"}).status_code == 303
        assert http.post("/dashboard/review", data=form | {"action": "retire"}).status_code == 303
        assert listed() == unused[30:]
    assert git(shop, "status", "--porcelain") == ""


def test_the_prompt_has_the_queue_and_corrections_and_its_pass_is_one_snapshot(shop, agent, ids, tmp_path):
    turns = [
        Turn("Add the price column", "Added.", command="npm install"),
        Turn("No, use pnpm, not npm.", "Yes."),
    ]
    turns += [Turn("Now add the tax column", "Added.")]
    run(
        "conversation",
        "import",
        claude_code(tmp_path / "home", shop, turns, time=timestamp()),
        *AS_ANN,
        cwd=shop,
    )
    agent.call("memory_write", content="Saved just before the pass.")
    agent.call("memory_write", content="zqprivate is held by `reserve_stock`.", private=True)
    eventually(agent.is_settled)
    before = json.dumps([(each["id"], each["content"]) for each in run_json("list", *AS_ANN, cwd=shop)])

    text = agent.run(agent.client.get_prompt, "tidy-memory").messages[0].content.text
    assert all(f" {id_} (" in text for name, id_ in ids.items() if name != "fine")
    assert "after you ran `npm install`" in text
    assert "> No, use pnpm, not npm." in text
    assert not any(each in text for each in ("tax column", "zqprivate", "Tuesdays"))

    agent.call("memory_delete", id=ids["abandoned"], project="shop")
    agent.call("memory_update", id=ids["changed"], content="`CART_TIMEOUT` is 90.", project="shop")
    agent.call("memory_write", content="Use pnpm.", commands=["npm install"], project="shop")
    snapshot = agent.call("update_context", summary="Tidied memory", project="shop").json["snapshot"]
    run("rollback", snapshot, "--yes", *AS_ANN, cwd=shop)
    assert (
        json.dumps([(each["id"], each["content"]) for each in run_json("list", *AS_ANN, cwd=shop)]) == before
    )


@pytest.mark.parametrize("flags", [("--read-only",), ("--toolsets", "context-bridge")])
def test_the_prompt_is_offered_only_with_the_tools_that_it_needs(shop, flags):
    with stdio(*flags, cwd=shop) as agent:
        assert [each.name for each in agent.run(agent.client.list_prompts).prompts] == ["resume-session"]
