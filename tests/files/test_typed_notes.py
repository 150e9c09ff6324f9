"""ADRs and other typed notes are treated as records of their type."""

import pytest

from lorebank_core.files.living import Profile
from tests.support.clients import stdio
from tests.support.git import repository
from tests.support.hits import best, hits, working_in
from tests.support.processes import run


def nygard(title, status, decision):
    return (
        f"# {title}\n\nDate: 2021-03-04\n\n## Status\n\n{status}\n\n## Context\n\n"
        f"We must choose.\n\n## Decision\n\n{decision}\n"
    )


ADRS = {
    "docs/adr/0001-search.md": (
        "# Use Lunr for search\n\n- Status: accepted\n- Date: 2020-11-03\n\n"
        "## Context and Problem Statement\n\nPages are static.\n\n"
        "## Considered Options\n\n- Option 1: Fuse.js\n- Option 2: Lunr\n\n"
        '## Decision Outcome\n\nChosen option: "Option 2: Lunr", because it stems.\n'
    ),
    "docs/adr/0002-mail-by-cron.md": (
        "| Status | Date | Author |\n|---|---|---|\n| Superseded | 2021-01-01 | Ann |\n\n"
        "## Context\n\nMail is slow.\n\n## Decision\n\nMail is sent by a cron job.\n"
    ),
    "docs/adr/0003-outbox.rst": (
        "3. An outbox\n============\n\nStatus\n------\n\nAccepted\n\nContext\n-------\n\nSome is lost.\n\n"
        "Decision\n--------\n\nA worker sends the mail from an outbox table.\n"
    ),
    "docs/adr/0004-network.md": nygard("4. One network", "Partly superseded", "All hosts share one network."),
    "docs/adr/0005-ids.adoc": (
        "= Numeric ids\n\n== Status\n\nAccepted\n\n== Context\n\nLinks need ids.\n\n"
        "== Decision\n\nPages have numeric ids.\n"
    ),
    "docs/adr/0006-slugs.md": nygard(
        "6. Slugs", "Accepted\n\nSupersedes [5](0005-ids.adoc)", "Pages are known by slugs."
    ),
    "docs/adr/0007-sharding.org": (
        "#+title: Sharding\n* Status\nProposed\n* Context\nIt grows.\n* Decision\n"
        "Orders are sharded by year.\n"
    ),
    "notes/money.md": "---\ntype: convention\n---\n# Money\n\nAmounts are whole cents.\n",
}
NO_ADRS = {
    "docs/adr/template.md": nygard("Title", "Accepted", "What we will do."),
    "docs/adr/0000-blank.md": nygard("{short title}", "{proposed | accepted}", "What we will do."),
    "docs/adr/README.md": "# Decisions\n\nAll accepted decisions are listed here.\n",
    "tests/fixtures/adr/0001-first.md": nygard("First", "Accepted", "A fixture."),
    "decisionLog.md": "# Log\n\n## One\n\n### Decision\n\nA.\n\n## Two\n\n### Decision\n\nB.\n",
    "backlog/tasks/task-1.md": "---\ntype: bug\nstatus: To Do\n---\nIt crashes.\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("code") / "shop", files=ADRS | NO_ADRS)


@pytest.fixture(scope="module")
def agent(shop, shared_store):
    with working_in(shop, "--data-dir", shared_store) as agent:
        yield agent


def test_an_adr_is_read_with_its_outcome_and_what_it_turned_down():
    path = "docs/adr/0001-search.md"
    typed = Profile.of(ADRS[path].split("\n"), path).typed
    assert (typed.title, typed.status, typed.day) == ("Use Lunr for search", "accepted", "2020-11-03")
    assert (typed.text, typed.alternatives) == ('"Lunr", because it stems.', ("Fuse.js",))


def test_a_list_of_decisions_has_every_adr_with_its_status_and_no_template(agent, shop, shared_store):
    notes = agent.call("memory_list", type="decision").json["notes"]
    assert {
        each["source"].rpartition("/")[2][:4]: (each["status"], each.get("outdated")) for each in notes
    } == {
        "0001": ("accepted", None),
        "0002": ("Superseded", "marked Superseded"),
        "0003": ("Accepted", None),
        "0004": ("Partly superseded", "marked Partly superseded"),
        "0005": ("Accepted", "superseded by 0006-slugs.md"),
        "0006": ("Accepted", None),
        "0007": ("Proposed", None),
    }
    assert (
        "Use Lunr for search"
        in run("list", "--type", "decision", "--data-dir", shared_store, cwd=shop).stdout
    )


def test_the_briefing_has_those_in_force_even_before_they_are_indexed(shop):
    with stdio(shop, cwd=shop) as agent:
        context = agent.call("lorebank/start", client="codex").text
    assert "[docs/adr/0001-search.md, accepted, 2020-11-03] Use Lunr for search" in context
    assert "0007-sharding.org, Proposed" in context
    assert not any(word in context for word in ("cron", "numeric", "template", "fixture"))


def test_a_typed_note_is_among_the_records_of_its_type(agent):
    assert (
        "whole cents"
        in agent.call("get_context").text.partition("## Preferences and conventions")[2].partition("##")[0]
    )


def test_asking_for_all_accepted_decisions_gives_just_those(agent):
    answer = agent.search("List all accepted decisions", topK=2)
    told = answer.text + answer.notices
    assert [number for number in range(8) if f"adr/000{number}" in told] == [1, 3, 4, 6]
    assert "template" not in told


def test_a_superseded_adr_yields_to_the_one_in_force(agent):
    first, second = hits(agent.search("how is mail sent?", kinds=["file"]))[:2]
    assert (first["name"], first["Status"]) == ("0003-outbox.rst", "Accepted")
    assert (second["name"], second["Outdated"]) == ("0002-mail-by-cron.md", "marked Superseded")
    assert best(agent, "do pages have numeric ids?")["name"] == "0006-slugs.md"


def test_a_partly_superseded_adr_is_not_to_be_thrown_away(agent):
    advice = {
        each["path"].rpartition("/")[2][:4]: each["suggestion"]
        for each in agent.call("validate_context").json["findings"]
    }
    assert advice["0002"] == "Do not rely on it."
    assert advice["0004"].startswith("Part of it still holds")


def test_a_decision_that_contradicts_an_adr_is_told_so(shop):
    with working_in(shop) as agent:
        assert "0001-search.md" in agent.call("add_decision", decision="Use Elasticsearch for search").notices
        assert not agent.call("add_decision", decision="Use Ruff for linting").notices
        [conflict] = [
            each for each in agent.call("validate_context").json["findings"] if each["kind"] == "conflict"
        ]
    assert (conflict["ids"], conflict["path"]) == ([1], str(shop / "docs/adr/0001-search.md"))
