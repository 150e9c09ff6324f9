"""A file that was found to be included is left out as soon as the rules say so."""

import pytest

from lorebank_core.files import freshness
from lorebank_core.system import reading
from lorebank_core.workspace.sources import Source
from tests.support import eventually, write
from tests.support.git import git, repository

NOTES = ("docs/team/plan.md", "kept/plan.md")


def link_away(root):
    (root / "docs/team").rename(root.parent / "elsewhere")
    (root / "docs/team").symlink_to(root.parent / "elsewhere")


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda root: write(root, {"docs/.gitignore": "team/"}), 0),
        (lambda root: write(root, {".gitignore": "kept/\nplan.md"}), 0),
        (lambda root: write(root, {".git/info/exclude": "docs"}), 0),
        (lambda root: write(root, {"docs/team/pyvenv.cfg": ""}), 0),
        (lambda root: repository(root / "docs/team"), 0),
        (link_away, 0),
        (lambda root: git(root, "rm", "--cached", NOTES[1]), 1),
    ],
    ids=["new ignore file", "edited one", "git's own", "environment", "clone", "link", "untracked"],
)
def test_a_change_of_the_rules_shows_at_once(tmp_path, monkeypatch, change, note):
    monkeypatch.setattr(reading, "_TIMESTAMP_MARGIN_NS", 50_000_000)
    root = tmp_path / "shop"
    repository(root, files={".gitignore": "kept/", NOTES[1]: "# Tracked"})
    source = Source.at(write(root, {NOTES[0]: "# Plan"}))
    digest = reading.digest_of((root / NOTES[note]).read_bytes())

    def is_included():
        return freshness.FreshnessCheck(print, for_owner=True).note_of(source, NOTES[note], digest)

    eventually(lambda: is_included() and freshness._inclusions.get((source, NOTES[note], True)))
    change(root)
    assert not is_included()
