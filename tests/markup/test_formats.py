"""The same note in each format, and what is particular to each."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebank_core.context.topics import parts_of
from lorebank_core.errors import UnreadableFileError
from lorebank_core.markup.chunker import ROUGH_WINDOW, chunk_text
from lorebank_core.markup.formats import rst
from lorebank_core.markup.statuses import retired_parts
from lorebank_core.text import split_lines
from lorebank_server.dashboard.rendering import render_markdown

NOTES = {
    "queue.rst": """\
======
Queues
======

:tags: jobs, ops

Decision
--------

Use **one** ``job_queue``, as `the plan <plan.rst>`_ says.

.. code-block:: ini

   Example
   -------

Limits
~~~~~~

===== ====
Queue Size
===== ====
mail  200
===== ====
""",
    "queue.adoc": """\
= Queues
:toc: left
:keywords: jobs, ops

[[decision]]
== Decision

Use *one* `job_queue`, as xref:plan.adoc[the plan] says.

[source,ini]
----
== Example
----

=== Limits

[cols="2*"]
|===
|Queue
|Size

|mail
|200
|===
""",
    "queue.org": """\
#+filetags: :jobs:ops:
#+STARTUP: overview
* Queues
** Decision
:PROPERTIES:
:ID: 12345
:END:
Use *one* ~job_queue~, as [[file:plan.org][the plan]] says.
#+begin_src ini
,* Example
#+end_src
*** Limits
| Queue | Size |
|-------+------|
| mail  | 200  |
""",
    "queue.md": """\
tags:: [[jobs]], ops

- # Queues
\t- ## Decision
\t  id:: 12345
\t\t- Use **one** `job_queue`, as [the plan](plan.md) says.
\t\t  ```ini
\t\t  - # Example
\t\t  ```
\t\t- ### Limits
\t\t\t- | Queue | Size |
\t\t\t  |---|---|
\t\t\t  | mail | 200 |
""",
}
each_format = pytest.mark.parametrize("name", NOTES)


def chunked(text, name):
    return chunk_text(text, ROUGH_WINDOW, name)


def paths(text, name):
    return [" > ".join(heading.path) for heading in chunked(text, name).headings]


def words(text, name):
    return " ".join(" ".join(chunk.embedded for chunk in chunked(text, name).chunks).split())


def line_of(word, text):
    return text[: text.index(word)].count("\n") + 1


@each_format
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_sections_have_their_titles_and_lines(name, line_end):
    text = NOTES[name].replace("\n", line_end)
    result = chunked(text, name)
    assert paths(text, name) == ["Queues", "Queues > Decision", "Queues > Decision > Limits"]
    _, decision, limits = result.headings
    assert (decision.start_line, limits.start_line) == (line_of("Decision", text), line_of("Limits", text))
    assert decision.end_line == text.count("\n")
    assert (result.front_matter.tags, result.warning) == (("jobs", "ops"), None)


@each_format
def test_the_model_reads_words_and_a_link_is_found_by_its_address(name):
    assert "Use one job_queue, as the plan says." in words(NOTES[name], name)
    assert not re.search("12345|toc|STARTUP|begin_src|code-block|cols|===", words(NOTES[name], name))
    assert any(f"plan{Path(name).suffix}" in chunk.keywords for chunk in chunked(NOTES[name], name).chunks)


@each_format
def test_the_dashboard_formats_it_and_marks_the_hit(name):
    line = line_of("Use ", NOTES[name])
    html = render_markdown(NOTES[name], Path("/notes", name), range(line, line + 1))
    for part in ("<h2>Decision</h2>", "<strong>one</strong> <code>job_queue</code>", "<td>200</td>", "<pre>"):
        assert part in html
    assert re.search(r'href="/dashboard/file\?path=[^"]*notes[^"]*plan\.', html)
    assert re.search(r'id="hit">(?:</?\w+>|\s)*Use ', html)


@each_format
def test_a_briefing_quotes_a_section_from_below_its_title(name):
    lines = split_lines(NOTES[name])
    [part] = [each for each in parts_of(lines, name) if each.path[-1:] == ("Limits",)]
    assert not re.search("Limits|~~~", "\n".join(lines[part.text_line - 1 : part.end_line]))


@pytest.mark.parametrize(
    ("name", "text", "successor"),
    [
        ("a.rst", "Cache\n=====\n\nStatus\n------\n\nSuperseded by :doc:`0007-new`\n", "0007-new.rst"),
        ("a.rst", "Cache\n=====\n\n:Status: Superseded by ADR-7\n\nText.\n", "ADR-7"),
        ("a.rst", "Cache\n=====\n\n.. list-table::\n\n   * - Status\n     - Rejected\n", ""),
        ("a.rst", "Cache (deprecated)\n==================\n\nText.\n", ""),
        ("a.adoc", "= Cache\n:status: deprecated\n\nText.\n", ""),
        ("a.adoc", "= Cache\n\nStatus:: Rejected\n", ""),
        ("a.adoc", '= Cache\n\n[cols="1,3"]\n|===\n|*status*\n|superseded by xref:b.adoc[B]\n|===', "b.adoc"),
        ("a.org", "#+title: Cache\n#+status: Superseded by [[file:b.org][B]]\n* Why\nText.\n", "b.org"),
        ("a.org", "* Cache\n:PROPERTIES:\n:STATUS: rejected\n:END:\nText.\n", ""),
        ("a.org", "* REJECTED Cache\nText.\n", ""),
        ("a.md", "status:: [[Deprecated]]\n\n- Text.\n", ""),
        ("README", "CACHE\n\nStatus: obsolete\n", ""),
    ],
)
def test_a_status_retires_its_note(name, text, successor):
    lines = text.rstrip().split("\n")
    [status] = retired_parts(lines, name)
    assert (status.start_line, status.end_line, status.successor) == (1, len(lines), successor)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "Cache\n=====\n\nWrite::\n\n   Status: deprecated\n\n.. deprecated:: 2.0\n   Use another."),
        ("a.rst", "Cache\n=====\n\n..\n   Status: rejected\n"),
        ("a.adoc", "= Cache\n\n== Status\n\n// rejected\nAccepted\n\n----\nStatus: deprecated\n----\n"),
        ("a.org", "* Cache\n#+begin_example\nStatus: deprecated\n#+end_example\n"),
    ],
)
def test_an_example_or_a_comment_retires_nothing(name, text):
    assert retired_parts(text.split("\n"), name) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", ".. include:: {0}\n\n.. raw:: html\n   :file: {0}\n\n.. csv-table::\n   :file: {0}\n"),
        ("a.rst", ".. raw:: html\n\n   <script>x</script>\n\n`a <javascript:x>`_ <img src=x>"),
        ("a.adoc", "include::{0}[]\n\n++++\n<script>x</script>\n++++\n\npass:[<img>] link:javascript:x[a]"),
        ("a.org", '#+INCLUDE: "{0}"\n#+begin_export html\n<script>\n#+end_export\n@@html:<img src=x>@@'),
        ("README", "<script>x</script> [a](javascript:x) ![a](http://localhost/a.png)"),
    ],
)
def test_no_file_is_included_and_no_html_gets_through(tmp_path, name, text):
    (tmp_path / "other").write_text("zqincluded")
    text = text.format(tmp_path / "other")
    html = render_markdown(text, tmp_path / name)
    assert "zqincluded" not in html + words(text, name)
    assert not re.search('<script|<img|href="javascript', html)


def test_unknown_directives_and_roles_keep_their_text():
    text = ".. confval:: max_age\n   :type: int\n\n   See :py:meth:`~Cart.total` and :ref:`the rules <x>`.\n"
    assert words(text, "a.rst") == "confval: max_age type: int See Cart.total and the rules."
    assert "See <code>Cart.total</code> and the rules." in render_markdown(text, Path("a.rst"))


def test_a_title_that_skips_a_level_or_has_a_short_line_still_counts():
    text = "A\n===\n\nB\n---\n\nC\n~~~\n\nAnother\n=====\n\nD\n~~~\n\nText.\n"
    assert paths(text, "a.rst") == ["A", "A > B", "A > B > C", "Another", "Another > D"]


def test_line_numbers_hold_across_the_pieces_of_a_long_note():
    text = "".join(f"Part {n}\n=========\n\n- An item.\n\n" for n in range(500))
    assert [each.start_line for each in chunked(text, "a.rst").headings] == list(range(1, 2500, 5))


def test_what_the_parser_has_no_time_for_is_read_as_text(monkeypatch):
    monkeypatch.setattr(rst, "_MOST_SECONDS", -1)
    result = chunked("Late\n====\n\nThe word is zqlate.\n", "a.rst")
    assert "zqlate" in result.chunks[0].keywords
    assert "read as plain text" in result.warning


@pytest.mark.parametrize(
    ("name", "text"), [("a.adoc", "= A\n\n----\ncode\n\n== B\n"), ("a.org", "* A\n\n#+begin_src\ncode\n** B")]
)
def test_a_block_that_is_never_closed_hides_no_section(name, text):
    assert paths(text, name) == ["A", "A > B"]
    assert chunked(text, name).warning == "the block on line 3 is never closed"


def test_an_org_headline_is_found_by_its_tags():
    [chunk] = chunked("* [#A] Queues  :zqtag:\nText.\n", "a.org").chunks
    assert chunk.headings == ("Queues",)
    assert "zqtag" in chunk.keywords


def test_in_an_outline_a_parent_heads_its_children_and_nothing_after_them():
    text = "- Use Mongo\n  status:: rejected\n\t- It lacks joins.\n- We meet on Mondays.\n"
    found = [(chunk.headings, chunk.start_line, chunk.end_line) for chunk in chunked(text, "a.md").chunks]
    assert found == [(("Use Mongo",), 1, 3), ((), 4, 4)]
    assert paths(text, "a.md") == ["Use Mongo"]
    assert [(each.start_line, each.end_line) for each in retired_parts(text.split("\n"), "a.md")] == [(1, 3)]


@pytest.mark.parametrize(
    "text",
    ["# Log\n\n- One\n\t- Two\n", "- One\n  - Two\n", "due:: today\n\nA paragraph.\n\n- One\n\t- Two\n"],
)
def test_an_ordinary_list_is_no_outline(text):
    assert chunked(text, "a.md") == chunked(text, "")


def test_a_stray_line_does_not_unmake_a_long_outline():
    assert paths("- ## Fixes\n" + "\t- One more.\n" * 60 + "A stray line.\n", "a.md") == ["Fixes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tool\n====\n\nIt works.\n\nSetup\n-----\n\n    # make\n", ["Tool", "Tool > Setup"]),
        ("SETTING UP\n\nRun it.\n\nMAX_AGE\n\nKNOWN BUGS\n\nNone.\n", ["SETTING UP", "KNOWN BUGS"]),
        ("# Tool\n\n## Setup\n\nRun it.\n", ["Tool", "Tool > Setup"]),
        ("====\nTool\n====\n\n.. note:: Hello.\n\nSetup\n=====\n", ["Tool", "Tool > Setup"]),
    ],
)
def test_plain_text_has_the_titles_that_people_type(text, expected):
    assert paths(text, "README") == expected


_PIECES = [
    *("", "", "Title", "=====", "----", "====", "== ", "* ", "- ", "\t- ", "   ", ".. ", ".. note::", "::"),
    *(".. list-table::", ".. _a: b", ":status: rejected", "+--+--+", "| a| b|", "== ==", "|===", "|", "+"),
    *("#+title: t", "# ", "k:: v", "`", "``", "*", "_", ">>> ", "-a  x", "1. ", "漢字", "\x0c", "--", "//"),
    " zqword ",
]
_LINES = st.lists(st.lists(st.sampled_from(_PIECES), max_size=3).map("".join), max_size=12)


@pytest.mark.parametrize("name", [*NOTES, "README"])
@given(lines=_LINES)
def test_any_text_is_cut_into_its_own_lines_and_loses_no_word(name, lines):
    text = "\n".join(lines)
    chunks = chunked(text, name).chunks
    assert all(chunk.text == "\n".join(lines[chunk.start_line - 1 : chunk.end_line]) for chunk in chunks)
    assert sum(chunk.keywords.count("zqword") for chunk in chunks) >= text.count("zqword")
    assert all(1 <= each.start_line <= each.end_line <= len(lines) for each in retired_parts(lines, name))
    assert "<script" not in render_markdown(text + "<script>", Path(name))


@pytest.mark.parametrize("name", [*NOTES, "README"])
def test_marks_that_never_close_and_deep_nesting_take_little_time(name):
    unclosed = "\n\n".join(f"  x {mark * 1500}" for mark in ("*a ", "`a ", "[[a", "<<a ", "=a ", "a-", "|"))
    nested = "".join(f"{'  ' * depth}- a\n\n" for depth in range(200))
    repeated = f"  .. _a: http://{'x' * 5000}\n  :a: {'x' * 5000}\n\n" + "  a_ {a}\n" * 1000
    started = time.process_time()
    assert "zqend" in words(f"- k:: v\n\n{unclosed}\n\n{repeated}\n{nested}- zqend", name)
    assert time.process_time() - started < 10


def test_a_note_that_is_too_long_to_translate_is_refused():
    with pytest.raises(UnreadableFileError, match="2,000,000 characters"):
        chunked("a" * 2_000_001, "a.org")


def test_markdown_loads_neither_docutils_nor_the_detector_of_encodings():
    program = (
        "import sys, lorebank_core.app.facade, lorebank_worker.file_job\n"
        "from lorebank_core.markup.chunker import ROUGH_WINDOW, chunk_text\n"
        "from lorebank_core.system.reading import decode\n"
        "chunk_text(decode('# Café'.encode()).text, ROUGH_WINDOW, 'a.md')\n"
        "print({'docutils', 'chardet'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
