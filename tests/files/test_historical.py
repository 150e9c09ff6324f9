"""History names old things on purpose: it stays searchable, says what it is, and yields no findings."""

import pytest

from tests.support import eventually, write
from tests.support.clients import connect
from tests.support.git import commit, repository
from tests.support.hits import best, working_in
from tests.support.processes import gateway, run
from tests.support.team import web

NAMES = "It calls `round_price` in `src/prices.py`."
NOTES = {
    "CHANGES.rst": ("Changes\n=======\n\n- zqword {}\n", "a changelog"),
    "backlog/tasks/task-1.md": ("---\nstatus: Done\n---\nzqword {}\n", "a finished task"),
    "backlog/tasks/task-2.md": ("---\nstatus: To Do\n---\nzqword {}\n", None),
    "plans/rounding-plan.md": (
        "# Plan\n\nzqword {}\n\n- [x] One\n- [x] Two\n- [x] Three\n",
        "a finished task",
    ),
    "docs/archive/rounding.md": ("# Rounding\n\nzqword {}\n", "archived"),
    "notes/2020-02-02.md": ("zqword {}\n", "a dated note"),
    "journals/first.org": ("* Monday\nzqword {}\n", "a journal"),
    "progress.md": ("# Progress\n\n## Recent changes\n\nzqword {}\n\n## Next\n\nMore.\n", "finished work"),
    "docs/adr/0001-cents.md": (
        "# Cents\n\n## Status\n\nAccepted\n\n## Context\n\nzqword {}\n\n## Decision\n\n"
        "Prices are in cents.\n",
        "the context of a decision",
    ),
    "story.md": ("---\nhistorical: true\n---\nzqword {}\n", "marked as historical"),
    "docs/archive/how.md": ("---\nhistorical: false\n---\nzqword {}\n", None),
    "guide.md": ("# Guide\n\nzqword {}\n", None),
}
NOT_ACTED_ON = {
    "sample.md": "# Sample\n\n```python\ntotal = round_price(3)\n```\n",
    "task.md": "# Task\n\nRemove `round_price`.\n",
    "about.md": "# About\n\nUse shop.md from a terminal, and pass `src/api.py` or any other file.\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    notes = {
        path: text.replace("zqword", f"zq{at}x").format(NAMES)
        for at, (path, (text, _)) in enumerate(NOTES.items())
    }
    code = {"src/prices.py": "def round_price(): ...\n", "lib/api.py": "pass\n", "docs/shop.md": "Old.\n"}
    shop = repository(tmp_path_factory.mktemp("code") / "shop.md", files=code | notes | NOT_ACTED_ON)
    # A bundle that nobody has built again does not keep the name alive.
    commit(shop, {"src/prices.py": None, "docs/shop.md": None, "dist/bundle.min.js": "round_price()"})
    return shop


@pytest.fixture(scope="module")
def agent(shop, shared_store):
    with working_in(shop, "--data-dir", shared_store) as agent:
        yield agent


@pytest.mark.parametrize("path", NOTES)
def test_a_hit_is_either_history_or_outdated(agent, path):
    hit, label = best(agent, f"zq{list(NOTES).index(path)}x"), NOTES[path][1]
    assert (hit["Source"], hit.get("History")) == (path, label)
    assert ("`round_price` was removed" in hit.get("Outdated", "")) == (label is None)


def test_only_living_notes_yield_findings(agent, shop):
    paths = {each["path"] for each in agent.call("validate_context").json["findings"]}
    assert paths == {str(shop / path) for path, (_, label) in NOTES.items() if label is None}


def test_findings_come_in_pages_and_each_once(tmp_path):
    names = [f"old_name_{number}" for number in range(130)]
    files = {"src/old.py": "\n".join(f"{name} = 1" for name in names), "src/new.py": "pass\n"}
    shop = repository(
        tmp_path / "shop", files=files | {"guide.md": "\n".join(f"Use `{name}`." for name in names)}
    )
    with gateway(shop) as url, connect(f"{url}/mcp") as agent, web(url) as browser:
        agent.call("memory_write", content="The names are in src/old.py")
        commit(shop, {"src/old.py": None})
        eventually(lambda: agent.call("validate_context").json["counts"] == {"outdated": 131})
        messages, page = [], 1
        while (answer := agent.call("validate_context", page=page)).json["findings"]:
            messages += [each["message"] for each in answer.json["findings"]]
            page += 1
            assert (f"page {page}" in answer.notices) == (len(messages) < 131)
        assert len(set(messages)) == len(messages) == 131
        assert "was removed in" in browser.get("/dashboard/review?project=shop").text


def test_the_current_focus_is_the_newest_entry_of_a_log(tmp_path):
    entries = "".join(
        f"### 2025-{month:02}-{day:02}\n\nWork on part {month}x{day}.\n\n"
        for month in (1, 2, 3)
        for day in range(1, 29)
    )
    shop = write(
        tmp_path / "shop", {"memory-bank/activeContext.md": f"# Context\n\n## Current focus\n\n{entries}"}
    )
    with working_in(shop) as agent:
        focus = agent.call("get_context").text.partition("## Current focus")[2]
    assert focus.index("part 3x28") < focus.index("part 3x27")
    assert "part 1x1." not in focus


def test_a_committed_export_does_not_outlive_its_records(tmp_path):
    shop = repository(tmp_path / "shop", files={"notes.md": "# Notes\n\nQueues are fine.\n"})
    with working_in(shop) as agent:
        agent.call("add_decision", decision="The queue is RabbitMQ")
        run("export", "--markdown", shop / "memory")
        assert "RabbitMQ" in "".join(each.read_text() for each in shop.rglob("decisions.md"))
        agent.call("add_decision", decision="The queue is Redis", supersedes=[1])
        write(shop, {"later.md": "zqlater"})
        eventually(lambda: agent.finds("zqlater") and agent.is_settled())
        assert agent.misses("RabbitMQ", topK=9)
