"""Texts that are made to be costly. Where the work cannot be counted, a relapse would never end."""

import sys
import unicodedata
from types import SimpleNamespace

import pytest

from lorebank_core.analysis.analyser import passage_terms, query_terms
from lorebank_core.context import file_checks
from lorebank_core.markup.chunker import ROUGH_WINDOW, Window, chunk_text
from lorebank_core.markup.front_matter import parse_front_matter
from lorebank_core.markup.linear_parser import linear_parser
from lorebank_core.replies import excerpt
from lorebank_server.dashboard import rendering
from lorebank_server.dashboard.rendering import render_markdown


def calls_made(action, *arguments):
    calls, before = [], sys.getprofile()
    sys.setprofile(lambda _, event, __: calls.append(event))
    try:
        action(*arguments)
    finally:
        sys.setprofile(before)
    return len(calls)


def chunks_of(text):
    return chunk_text(text, ROUGH_WINDOW).chunks


@pytest.mark.parametrize("read", [chunks_of, render_markdown, file_checks._links])
@pytest.mark.parametrize("lines", ["> # a\nb\n", "> ```\nb\n"])
def test_quotes_that_end_early_cost_in_proportion(read, lines):
    assert calls_made(read, lines * 120) < 4 * calls_made(read, lines * 40)


def test_a_quote_still_goes_on_in_a_line_without_its_mark():
    assert "a\nb</p>\n</blockquote>" in render_markdown("> > a\nb")


@pytest.mark.parametrize(("lines", "is_reference"), [(3, True), (200, False)])
def test_the_title_of_a_reference_has_a_limit(lines, is_reference):
    found = {}
    linear_parser().parse("[a]: b '" + "title\n" * lines + "'", found)
    assert ("references" in found) is is_reference


def test_an_enormous_heading_is_not_read_again_for_each_section():
    counted = []
    window = Window(254, lambda texts: counted.extend(texts) or ROUGH_WINDOW.count(texts))
    text = "# " + "word " * 2000 + "\n" + "## a\nb\n" * 200
    chunk_text(text, window)
    assert sum(map(len, counted)) < 10 * len(text)


def test_aliases_do_not_multiply_a_text():
    aliases = ", ".join(["*a"] * 200)
    lines = ["---", "a: &a " + "word " * 100, f"title: [{aliases}]", f"globs: [{aliases}]", "---"]
    front_matter = parse_front_matter(lines)
    assert front_matter.title.count("word") == 100
    assert len(front_matter.apply_to) == 1


def test_tags_past_the_limit_are_named_and_can_still_be_found():
    chunked = chunk_text(f"---\ntags: {','.join(f't{n}' for n in range(300))}\n---\nText", ROUGH_WINDOW)
    assert len(chunked.front_matter.tags) == 256
    assert "too many tags" in chunked.warning
    assert any("t299" in chunk.text for chunk in chunked.chunks)


@pytest.mark.parametrize(
    "text",
    ["[a]: " + "b" * 10_000 + "\n\n" + "[a] " * 200, "|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250],
    ids=["references", "table"],
)
def test_a_short_text_that_stands_for_a_vast_page_is_shown_as_text(monkeypatch, text):
    monkeypatch.setattr(rendering, "_MAX_BLOCK_TOKENS", 1000)
    assert len(render_markdown(text)) < 2 * len(text)


def test_a_repeated_reference_is_resolved_once(monkeypatch):
    asked = []
    monkeypatch.setattr(file_checks, "linked_path", lambda address: asked.append(address) or address)
    assert file_checks._links("[a]: b.md\n\n" + "[a] " * 50) == {"b.md": 3}
    assert asked.count("b.md") == 1


def test_a_long_run_of_what_looks_like_line_numbers_is_passed_over():
    assert file_checks._LINE_SUFFIX.sub("", "a.py:12:3") == "a.py"
    assert not file_checks._LINE_SUFFIX.search(":1" * 100_000 + "x")


@pytest.mark.parametrize("marks", ["\u0316\u0301", "\u0f73", "\uff9e\u0301"], ids=ascii)
def test_a_long_run_of_marks_is_normalised_in_pieces(monkeypatch, marks):
    normalize, runs = unicodedata.normalize, []
    with monkeypatch.context() as patch:
        patch.setattr(unicodedata, "normalize", lambda form, text: runs.append(text) or normalize(form, text))
        terms = passage_terms(f"café {marks * 500}")
    assert query_terms("cafe")[0] in terms
    assert max(map(len, runs[0].split("\u034f"))) < 40


def test_many_words_with_one_term_do_not_each_search_the_text(monkeypatch):
    searched = []
    monkeypatch.setattr(
        excerpt, "_occurrences", lambda piece, text: searched.append(piece) or [text.find(piece)]
    )
    query = SimpleNamespace(text="port", terms=query_terms("port"), language="english")
    text = "öther " * 200 + " ".join(f"port-{number}" for number in range(500))
    assert "port-0" in excerpt.excerpt(text, query, 200)
    assert len(searched) == 100
