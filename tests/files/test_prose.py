"""Which plain text is a note, and which files are named as unread."""

import pytest

from lorebank_core.workspace.prose import holds_data
from lorebank_core.workspace.skipped import unread
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from tests.support import write

PROSE = "We keep the queue in memory, because the disk is slow.\n"
NOTES = [
    *("README", "src/Readme.txt", "tests/README", "CHANGES", "NOTES.txt", "docs/queue.txt", "doc/a/b.txt"),
    *("design-docs/queue.txt", "memory-bank/plan.txt", "a.RST", "b.adoc", "c.asciidoc", "d.org"),
]
UNREAD = ["docs/plan.docx", "docs/a/spec.pdf", "guide.textile", "README.html", "thoughts.txt"]
NEITHER = [
    "test_output.txt",
    *("requirements.txt", "docs/requirements-dev.txt", "LICENSE", "docs/LICENSE.txt", "CMakeLists.txt"),
    *("docs/robots.txt", "docs/passwords.txt", "tests/fixtures/README", "tests/docs/a.txt", "data/a.txt"),
    *("docs/_static/logo.pdf", "docs/_sources/a.rst.txt", "web/index.html", "invoice.pdf", "bin/install"),
    *("docs/~$plan.docx", "docs/conf.py", "docs/.#a.org", "node_modules/a/README", "docs/ignored.pdf"),
]


def test_a_walk_takes_prose_and_names_what_it_cannot_read(tmp_path):
    write(tmp_path, dict.fromkeys(NOTES + UNREAD + NEITHER, PROSE))
    write(
        tmp_path,
        {".gitignore": "ignored.pdf", "ports.txt": "80\n443\n", "header.txt": f"Copyright Ann. {PROSE}"},
    )
    listing = walk(Source.at(tmp_path))
    assert (sorted(listing.files), sorted(listing.unread)) == (sorted(NOTES), sorted(UNREAD))


def test_a_source_may_be_the_folder_of_documents_itself(tmp_path):
    assert walk(Source.at(write(tmp_path / "docs", {"queue.txt": PROSE}))).files == ["queue.txt"]


def test_of_many_unread_files_the_rest_are_counted():
    named = unread("/repo", [f"docs/{n}.pdf" for n in range(50)])
    assert len(named) == 20
    assert "30 more files" in named[-1].reason


@pytest.mark.parametrize(
    ("name", "text", "is_data"),
    [
        ("a.txt", PROSE, False),
        ("a.txt", PROSE.replace(" ", "\N{NO-BREAK SPACE}"), False),
        ("a.txt", "我们把队列放在内存里，因为磁盘太慢。\n", False),
        ("a.txt", "Очередь хранится в памяти.\n", False),
        ("a.txt", "alpha\nbeta\ngamma\n", True),
        ("a.txt", "id,name,city\n1,Ann Lee,New York\n", True),
        ("a.txt", "2025-01-01 10:00:00 INFO the server has started\n", True),
        ("README", "v2\n", False),
        ("example.org", "server {\n  listen 80;\n  server_name example.org;\n}\n", True),
        ("a.org", "* One\n", False),
    ],
)
def test_data_is_told_from_prose(name, text, is_data):
    assert holds_data(f"docs/{name}", text) is is_data
