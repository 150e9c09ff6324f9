"""Whatever the markup, a word that can be seen in a file can be searched for, and its excerpt shows it."""

import unicodedata

import pytest

from lorebank_core.analysis.analyser import passage_terms, query_terms
from lorebank_core.markup.chunker import ROUGH_WINDOW, chunk_text
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.values.search import Query

FINDS = {
    "[[Deploy Guide|how we ship]]": "Deploy Guide",
    "[[a#Heading]][[other]] ![[diagram-v2.png]]": "other diagram-v2.png",
    "![sketch](data:image/png;base64,AAAA)": "sketch",
    '<img alt=topology><a name="anchor"></a><div data-testid="checkout">': "topology anchor checkout",
    "the <details> element, <Callout> and <!-- quokka -->": "details Callout quokka",
    "if x<i then quokka>y": "quokka",
    "2**retries, **bold**text and **数据**库": "retries bold 数据库",
    "[see](#install-steps) [a](my%20notes.md)": "install-steps notes",
    "caf&eacute; load\\_user\\_cfg": "cafe load_user_cfg",
    "/".join(["segments"] * 31) + "/quokka": "quokka",
    "Ver\u00adsicherung zero\u200bwidth ADR\u20110042": "Versicherung zerowidth ADR-0042",
    "Straße Łódź søster œuvre İstanbul ışık Đà Nẵng": "strasse lodz soster oeuvre istanbul isik da nang",
    unicodedata.normalize("NFD", "한국어를 データベース новый ёж café"): "한국어 データ новый еж café",
    "ﾃﾞｰﾀ ＡＰＩ 東京タワーへ 𠮷野家 使用Redis缓存": "データ api 東京 𠮷野 redis",
    "Настройки за\u0301мок שָׁלוֹם كِتَاب": "настройка замок שלום كتاب",
    "---\ntitle: {a: quokka}\n---\nx": "quokka",
    "---\ntags:\n  - a: quokka\n---\nx": "quokka",
    "---\ntitle: a # quokka\n---\nx": "quokka",
    '+++\ntitle = "quokka"\n+++\nx': "quokka",
}


def chunked(text):
    return chunk_text(text, ROUGH_WINDOW)


@pytest.mark.parametrize(("text", "words"), FINDS.items(), ids=range(len(FINDS)))
def test_it_is_found_and_shown(text, words):
    terms = {term for chunk in chunked(text).chunks for term in passage_terms(chunk.keywords)}
    for word in words.split():
        assert set(query_terms(word)) <= terms, word
        padded = f"{'Before it. ' * 80}{text}{' After it.' * 80}"
        shown = excerpt(padded, Query(word, query_terms(word), None), 500)
        assert any(part[-20:] in shown for part in text.split() if len(part) > 2), word


@pytest.mark.parametrize(
    ("middle", "warning"),
    [
        ("".join("  " * depth + "- a\n" for depth in range(200)), None),
        (">" * 5000 + " a", None),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n---", None),
        ("![x](data:image/png;base64," + "aB3+" * 100_000 + ")", None),
        ("~~~sh\n# a comment\nls", "the code fence on line 3 is never closed"),
    ],
    ids=["deep list", "deep quote", "table", "image", "unclosed fence"],
)
def test_what_follows_keeps_its_heading(middle, warning):
    result = chunked(
        f"# A\n\n{middle}\n\nB\n=\n\n# C\n\nlast" if not warning else f"# A\n\n{middle}\n\n# C\n\nlast"
    )
    assert (result.chunks[-1].headings, result.chunks[-1].text, result.warning) == (
        ("C",),
        "# C\n\nlast",
        warning,
    )
    assert {chunk.headings for chunk in result.chunks} <= {("A",), ("B",), ("C",)}
    assert len(result.chunks) < 30


def test_front_matter_that_is_never_closed_swallows_no_headings_before_a_rule():
    result = chunked("---\ntitle: T\n\n## A\nnote: x\n\n---\n\ny")
    assert (result.chunks[-1].headings, "not closed" in result.warning) == (("A",), True)


def test_odd_keys_and_types_are_kept_as_written():
    front_matter = chunked('---\n"title": 2026-05-26\nfirst name: Ann\ntags: no\n---\nx').front_matter
    assert (front_matter.title, front_matter.tags) == ("2026-05-26", ("no",))
