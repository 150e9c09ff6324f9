"""A client is started in each checkout in turn, and its model names neither a project nor a branch."""

import re
from dataclasses import dataclass

import pytest

from tests.clients.home import BLOG, CHECKOUTS, PATTERNS, SHOP
from tests.clients.runs import Run, call
from tests.support import eventually

# The first test also waits for the download and for all of a client's runs.
pytestmark = pytest.mark.timeout(600)
in_each_checkout = pytest.mark.parametrize("checkout", CHECKOUTS, ids=lambda checkout: checkout.name)


@dataclass
class Visit:
    run: Run
    context: str
    hits: str
    receipt: str
    later_context: str


def handoff_of(checkout):
    return f"Stopped halfway through the work on {checkout.branch}."


def focuses_in(text):
    return [checkout.focus for checkout in CHECKOUTS if checkout.focus in text]


def is_whole(hits):
    return not re.search("not indexed yet|incomplete", hits)


@pytest.fixture(scope="module")
def visits(home):
    def visit(checkout):
        run = home.run(
            checkout,
            call("get_context"),
            call("search_memory_bank", query=PATTERNS[checkout.project]),
            call("handoff_write", content=handoff_of(checkout)),
            call("get_context"),
        )
        return Visit(run, *run.answers)

    return {checkout: visit(checkout) for checkout in CHECKOUTS}


@pytest.fixture(scope="module")
def agent(home, visits):
    """Started after the visits, so that the clients are the first to open the store."""
    with home.agent() as agent:
        yield agent


def test_the_model_is_offered_every_tool(visits, agent):
    assert visits[SHOP].run.tools == set(agent.tools())


def test_the_model_is_given_the_block_that_configure_wrote(home, visits):
    written = (home.folder / home.client.instructions).read_text()
    # Claude Code drops the comments that mark the block.
    block = re.search(r"<!-- lorebank:begin -->(.+)<!-- lorebank:end -->", written, re.DOTALL)[1]
    assert block.strip() in visits[SHOP].run.opening


def test_the_model_is_given_the_servers_instructions(visits, agent):
    assert agent.client.instructions in visits[SHOP].run.opening


@in_each_checkout
@pytest.mark.parametrize("client", ["claude-code"], indirect=True)
def test_the_hook_gives_the_context_of_the_checkout(visits, checkout):
    opening = visits[checkout].run.opening
    assert re.findall(r"^# Context of (\S+)", opening, re.MULTILINE) == [checkout.project]
    assert focuses_in(opening) == [checkout.focus]


@in_each_checkout
def test_get_context_gives_the_context_of_the_checkout(visits, checkout):
    context = visits[checkout].context
    assert f"# Context of {checkout.project}" in context
    assert focuses_in(context) == [checkout.focus]


@in_each_checkout
def test_a_search_shows_a_passage_once_and_from_the_checkout(home, visits, checkout):
    def search_again():
        [hits] = home.run(checkout, call("search_memory_bank", query=passage)).answers
        return is_whole(hits) and hits

    passage = PATTERNS[checkout.project]
    hits = visits[checkout].hits
    # On a busy machine, a search may come before the files are indexed, and says so.
    hits = hits if is_whole(hits) else eventually(search_again)
    sources = [re.match(".*", hit)[0] for hit in hits.split("\nSource: ")[1:] if passage in hit]
    assert sources == ["memory-bank/systemPatterns.md"], hits


@in_each_checkout
def test_a_handoff_is_stored_with_the_project_branch_and_commit(home, visits, agent, checkout):
    handoffs = agent.call("handoff_list", project="*").json
    stored = [handoff for handoff in handoffs if handoff["content"] == handoff_of(checkout)]
    assert len(stored) == 1, visits[checkout].receipt
    assert (stored[0]["project"], stored[0]["branch"]) == (checkout.project, checkout.branch)
    # In full or abbreviated, as git abbreviates.
    assert len(stored[0]["commit"]) >= 7
    assert home.commit_of(checkout).startswith(stored[0]["commit"])


def test_a_handoff_is_absent_from_the_context_of_another_project(visits):
    assert handoff_of(SHOP) in visits[SHOP].later_context
    # The blog was visited last.
    shown = [checkout for checkout in CHECKOUTS if handoff_of(checkout) in visits[BLOG].later_context]
    assert shown == [BLOG]
