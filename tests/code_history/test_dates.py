"""When a hit last changed, and what follows from that."""

import os
from datetime import datetime

import pytest

from lorebank_core.code_history.hashes import wording_of
from tests.support import eventually, write
from tests.support.git import commit, git
from tests.support.hits import best, hits, working_in

NOTES = """# Notes

## Quokka

The quokka queue holds the orders that wait for a courier, and it is drained
once a minute by the night job.

* Status: open

## Wombat

The wombat cache keeps prices.

* Status: open

## Numbat

The numbat report is printed weekly.

* Status: done
"""


def today():
    return datetime.now().astimezone().date().isoformat()


def new_repository(folder):
    git(folder, "init", "--initial-branch", "main")
    return folder


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A fresh clone of a history with an edit, a reformatting, a move and a merge."""
    origin = new_repository(tmp_path_factory.mktemp("origin"))
    commit(origin, {"notes.md": NOTES}, on="2020-01-10")
    text = NOTES.replace("prices.\n\n* Status: open", "prices.\n\n* Status: done")
    commit(origin, {"notes.md": text}, on="2021-02-20")
    text = text.replace("* ", "- ").replace("courier, and it is drained\n", "courier,\nand it is drained ")
    commit(origin, {"notes.md": None, "docs/notes.md": text}, on="2022-03-30")
    git(origin, "checkout", "-b", "side")
    commit(origin, {"docs/notes.md": f"{text}\n## Bilby\n\nThe bilby flag hides prices.\n"}, on="2023-04-04")
    git(origin, "checkout", "main")
    commit(
        origin,
        {"docs/notes.md": text.replace("# Notes\n", "# Notes\n\n## Dingo\n\nThe dingo job barks.\n")},
        on="2023-05-05",
    )
    git(origin, "merge", "--no-edit", "side")
    folder = tmp_path_factory.mktemp("clones") / "shop"
    git(origin, "clone", "--config", "core.autocrlf=true", origin, folder)
    return folder


@pytest.fixture(scope="module")
def agent(clone, shared_store):
    with working_in(clone, "--data-dir", shared_store) as agent:
        yield agent


@pytest.mark.parametrize(
    ("word", "day"),
    [
        ("quokka", "2020-01-10"),
        ("wombat", "2021-02-20"),
        ("numbat", "2020-01-10"),
        ("bilby", "2023-04-04"),
        ("dingo", "2023-05-05"),
    ],
)
def test_a_passage_is_as_old_as_its_own_lines(agent, word, day):
    assert best(agent, word)["Changed"] == day


def test_since_and_until_filter_by_passage(agent):
    def sections(**period):
        answer = agent.search("quokka wombat numbat bilby dingo", kinds="file", topK=10, **period)
        return {hit["Section"].rpartition(" ")[2] for hit in hits(answer)}

    assert sections(since="2021-02-20", until="2023-04-04") == {"Wombat", "Bilby"}
    assert sections(until="2020-12-31") == {"Quokka", "Numbat"}
    assert sections(since="2024-01-01") == set()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"since": "last week"}, "not a date"),
        ({"since": "2024-01-01", "until": "2023-01-01"}, "later than"),
        ({"kinds": ["diffs"]}, "Choose from: commit, conversation, file, record"),
    ],
)
def test_a_bad_filter_is_explained(agent, arguments, problem):
    assert problem in agent.refusal("search_memory_bank", query="quokka", **arguments)


def test_what_changed_recently_is_answered_by_date(agent):
    found = hits(agent.search("What changed recently?"))
    assert [hit["Changed"] for hit in found] == sorted((hit["Changed"] for hit in found), reverse=True)
    assert "dingo" in next(hit for hit in found if hit["name"] == "notes.md")["text"]


def test_lines_that_are_not_committed_have_the_files_time(tmp_path):
    shop = new_repository(tmp_path / "shop")
    commit(shop, {"notes.md": NOTES}, on="2020-01-10")
    write(
        shop, {"notes.md": f"Intro.\n\n{NOTES}".replace("weekly", "daily"), "loose.md": "The bilby is loose."}
    )
    os.utime(shop / "loose.md", (0, datetime(2019, 6, 6, 12).astimezone().timestamp()))
    with working_in(shop) as agent:
        days = [best(agent, word)["Changed"] for word in ("quokka", "numbat", "bilby")]
    assert days == ["2020-01-10", today(), "2019-06-06"]


def test_a_note_whose_lines_end_in_carriage_returns_is_dated(tmp_path):
    shop = new_repository(tmp_path / "shop")
    commit(shop, {"notes.md": NOTES.replace("\n", "\r")}, on="2020-01-10")
    with working_in(shop) as agent:
        assert best(agent, "numbat")["Changed"] == "2020-01-10"


def test_the_fix_comes_before_the_note_that_says_it_is_not_fixed(tmp_path):
    shop = new_repository(tmp_path / "shop")
    bug = "# Login loop\n\nNOT FIXED: login loops after a password reset, as the session cookie is kept."
    commit(shop, {"bugs.md": bug}, on="2020-01-10")
    commit(
        shop,
        {"log.md": "Fixed the loop after a password reset: the session cookie is cleared now."},
        on="2020-03-01",
    )
    timeout = "# Time-outs\n\nThe time-out of a payment request is 30 seconds."
    commit(shop, {"payments.md": timeout}, on="2020-03-01")
    with working_in(shop) as agent:
        assert best(agent, "login loops after a password reset")["name"] == "log.md"
        assert best(agent, "time-outs of a payment request")["name"] == "payments.md"
        agent.call("memory_write", content="We raised the payment request time-out to 90 seconds.")
        assert best(agent, "time-outs of a payment request")["Source"] == "lorebank://records/1"


def test_age_alone_demotes_nothing(tmp_path):
    shop = new_repository(tmp_path / "shop")
    commit(shop, {"old.md": "# Refunds\n\nA refund goes back to the card that paid."}, on="2012-01-10")
    commit(shop, {"new.md": "# Cards\n\nGift cards are printed in blue, and cannot be given as a refund."})
    with working_in(shop) as agent:
        assert best(agent, "where does a refund go?")["name"] == "old.md"


def test_the_latest_decision_is_the_last_to_be_made(tmp_path):
    shop = new_repository(tmp_path / "shop")
    for number, name in enumerate(["queue", "cache", "mail"], start=1):
        text = f"# The {name}\n\n## Context\n\nWe need a {name}.\n\n## Decision\n\nWe rent a {name}.\n"
        commit(shop, {f"docs/adr/000{number}-{name}.md": text}, on=f"2020-0{number}-01")
    first = shop / "docs/adr/0001-queue.md"
    commit(shop, {"docs/adr/0001-queue.md": first.read_text().replace("rent", "hire")}, on="2021-01-01")
    with working_in(shop) as agent:
        assert agent.search("the latest decision").names[:3] == [
            "0003-mail.md",
            "0002-cache.md",
            "0001-queue.md",
        ]
        agent.call("add_decision", decision="Invoices are numbered by year")
        agent.call("memory_write", content="The office plant is a fern.")
        eventually(lambda: agent.search("what was the latest decision?").sources[0] == "lorebank://records/1")


@pytest.mark.parametrize(("old", "new"), [("1.5 s", "15 s"), ("n < 3", "n > 3"), ("get_user", "getUser")])
def test_a_small_edit_is_no_reformatting(old, new):
    assert wording_of(f"- Use {old}.") != wording_of(f"- Use {new}.")
    assert wording_of(f"- Use {old}.") == wording_of(f"2. __Use__ `{old}`")
