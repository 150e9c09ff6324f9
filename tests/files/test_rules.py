import os

import pytest

from lorebank_core.workspace.rules import is_included
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from tests.support import write

FILES = {
    "README.md": True,
    "docs/NOTES.MD": True,
    "docs/personal/about-personal-data.md": True,
    "docs/keep.tmp.md": True,
    "memory-bank/progress.md": True,
    "memory-bank/build/notes.md": True,
    ".kilocode/rules/memory-bank/brief.md": True,
    "🐘.md": True,
    "[.md": True,
    "code.py": False,
    ".git/x.md": False,
    "node_modules/a/README.md": False,
    "build/x.md": False,
    "personal/x.md": False,
    "memory-bank/Personal/x.md": False,
    "memory-bank/scratch.tmp.md": False,
    "generated/x.md": False,
    "docs/other.tmp.md": False,
    "docs/drafts/x.md": False,
    ".kilocode/rules/other.md": False,
}


@pytest.fixture
def source(tmp_path):
    write(tmp_path / "p", dict.fromkeys(FILES, "text"))
    ignores = {
        ".gitignore": "generated/\nmemory-bank/\n.kilocode\n*.tmp.md\n",
        "docs/.gitignore": "!keep.tmp.md",
    }
    return Source.at(write(tmp_path / "p", ignores), ("**/drafts/**",))


def test_the_walk_and_the_guard_agree_on_what_counts(source):
    assert sorted(walk(source).files) == sorted(path for path, counts in FILES.items() if counts)
    assert {path: is_included(source, path) for path in FILES} == FILES


def test_a_link_in_a_circle_or_out_of_the_source_adds_nothing(source, tmp_path):
    before = walk(source).files
    (source.folder / "loop").symlink_to(source.folder)
    (source.folder / "out.md").symlink_to(write(tmp_path, {"secret.md": "x"}) / "secret.md")
    assert walk(source).files == before


def test_a_name_that_is_not_unicode_is_reported(source):
    (source.folder / os.fsdecode(b"caf\xe9.md")).write_text("x")
    assert list(walk(source).failures) == ["caf\\xe9.md"]
