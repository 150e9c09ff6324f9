"""Notes that are not markdown, through running servers."""

from types import SimpleNamespace

import pytest

from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, repository
from tests.support.processes import gateway, run_json
from tests.support.team import web

NOTES = {
    "docs/limits.rst": "Limits\n======\n\nCarts\n-----\n\nA wombat may fill :func:`~basket` to the top.\n",
    "docs/limits.adoc": "= Limits\n\n== Carts\n\nA numbat may fill `+basket+` to the top.\n",
    "docs/limits.org": "* Limits\n** Carts\nA quokka may fill ~basket~ to the top.\n",
    "docs/limits.txt": "Limits\n======\n\nCarts\n-----\n\nA bilby may fill `basket` to the top.\n",
    "pages/limits.md": "- # Limits\n\t- ## Carts\n\t\t- A dingo may fill `basket` to the top.\n",
}
WORDS = dict(zip(NOTES, ("wombat", "numbat", "quokka", "bilby", "dingo"), strict=True))
OTHERS = {
    "README.rst": "Shop\n====\n\nA shop for teas.\n",
    "docs/cities.txt": "zqparis\nzqrome\n",
    "requirements.txt": "zqflask\n",
    "adr/0001-mongo.rst": "Use Mongo\n=========\n\n:Status: Superseded by ADR-2\n\nOrders are in Mongo.\n",
    "adr/0002-postgres.rst": "Use Postgres\n============\n\n:Status: Accepted\n\nWe need joins.\n",
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("formats")
    shop = repository(root / "shop")
    commit(shop, NOTES | OTHERS | {"cart.py": "def basket(): pass"}, on="2020-01-01")
    commit(shop, {"cart.py": "pass"}, on="2021-01-01")
    flags = (shop, "--data-dir", root / "data", "--rescan-seconds", 3600)
    with stdio(*flags, cwd=shop) as agent:
        eventually(agent.is_settled)
        yield SimpleNamespace(agent=agent, shop=shop, flags=flags)


@pytest.mark.parametrize("path", NOTES)
def test_a_hit_has_its_date_and_its_flag(served, path):
    answer = served.agent.search(WORDS[path], topK=1)
    assert path in answer.sources[0]
    assert "2020-01-01" in answer.text
    assert "`basket` was removed in commit" in answer.text


@pytest.mark.parametrize("path", NOTES)
def test_a_note_is_read_by_outline_and_by_section(served, path):
    assert "\n## Carts (lines " in served.agent.call("get_memory_file", filePath=path, outline=True).text
    section = served.agent.call("get_memory_file", filePath=path, section="carts").text
    assert WORDS[path] in section
    assert "Limits" not in section


def test_a_superseded_decision_is_marked_and_its_successor_comes_first(served):
    answer = served.agent.search("are orders in Mongo?", kinds=["file"])
    assert "0002-postgres.rst" in answer.sources[0]
    assert "marked Superseded by ADR-2" in answer.text


def test_a_briefing_draws_on_the_readme(served):
    assert "A shop for teas." in served.agent.call("get_context").text


def test_data_is_neither_found_nor_served(served):
    assert not served.agent.finds("zqparis")
    assert not served.agent.finds("zqflask")
    assert "data and not prose" in served.agent.refusal("get_memory_file", filePath="docs/cities.txt")
    assert "only those are served" in served.agent.refusal("get_memory_file", filePath="requirements.txt")


def test_an_edit_is_followed(served):
    write(served.shop, {"docs/new.txt": "The word of the day is zqfirst.\n"})
    eventually(lambda: served.agent.finds("zqfirst"))
    write(served.shop, {"docs/new.txt": "The word of the day is zqsecond.\n"})
    eventually(lambda: served.agent.finds("zqsecond"))
    (served.shop / "docs/new.txt").unlink()
    eventually(lambda: not served.agent.finds("zqsecond") and served.agent.is_settled())


@pytest.mark.parametrize("path", ["docs/plan.docx", "docs/broken.rst"])
def test_unread_prose_is_named_and_nothing_is_said_to_be_unmentioned(served, path):
    def claims_no_mention():
        answer = served.agent.search("do carts use Memcached?")
        return "No note mentions" in answer.text + answer.notices

    eventually(claims_no_mention)
    write(served.shop, {path: b"PK\3\4\0\0\1"})
    eventually(lambda: not claims_no_mention())
    status = run_json("status", *served.flags[:3])
    assert [each["path"].endswith(path) for each in status["skipped"] + status["failures"]] == [True]
    (served.shop / path).unlink()
    eventually(claims_no_mention)


def test_an_original_sees_markdown_alone(served):
    with stdio(*served.flags, "--toolsets", "memory-exchange", "--debug") as agent:
        eventually(agent.is_settled)
        answer = agent.search("Wombat carts")
        assert answer.names == ["limits.md"]
        assert "No note mentions" not in answer.notices
        assert "not a markdown file" in agent.refusal("get_memory_file", filePath="docs/limits.rst")
        assert "**Indexed files:** 1\n" in agent.call("get_index_status").text


def test_the_dashboard_shows_hits_and_files_formatted(served):
    with gateway(*served.flags) as url, web(url) as browser:
        eventually(lambda: "<code>basket</code>" in browser.get("/dashboard/search?q=wombat").text)
        assert ":func:" not in browser.get("/dashboard/search?q=wombat").text
        page = browser.get("/dashboard/file", params={"path": str(served.shop / "docs/limits.adoc")})
        assert "<h2>Carts</h2>" in page.text


def test_a_bank_is_checked_for_broken_links_in_any_format(tmp_path):
    links = "Links\n=====\n\nSee `this <plan.org>`_.\n\nAnd :doc:`gone`.\n"
    write(tmp_path / "shop", {"memory-bank/links.rst": links, "memory-bank/plan.org": "* Plan"})
    with stdio(tmp_path / "shop") as agent:
        findings = agent.call("validate_context").text
    assert "The link to gone.rst leads nowhere" in findings
    assert "plan.org" not in findings
