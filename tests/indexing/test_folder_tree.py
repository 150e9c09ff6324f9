"""The indexer's picture of a source: it equals a fresh walk, and only what has changed is listed again."""

import os
import random
import shutil

import pytest

from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from lorebank_indexer import folder_tree
from lorebank_indexer.folder_tree import FolderTree
from tests.support import write

FOLDERS = ["a", "b", "docs", "build", "personal", "memory-bank", "node_modules"]
FILES = ["x.md", "y.md", "code.js", "projectbrief.md", "pyvenv.cfg", ".git/HEAD"]
IGNORES = ["", "a/", "x.md", "*\n!*/\n!y.md", "/b", "docs"]


def disturb(root, chance):
    folders = [root, *sorted(path for path in root.rglob("*") if path.is_dir() and not path.is_symlink())]
    folder, other = chance.choice(folders), chance.choice(folders)
    new = other / chance.choice(FOLDERS)
    action = chance.choice(["file"] * 4 + ["folder"] * 3 + ["ignore", "delete", "move", "drop", "link"])
    if action == "file":
        write(folder, {chance.choices(FILES, [9, 9, 3, 2, 1, 1])[0]: "text"})
    elif action == "ignore":
        write(folder, {".gitignore": chance.choice(IGNORES)})
    elif action == "delete":
        for path in folder.iterdir():
            if path.is_symlink() or path.is_file():
                path.unlink()
    elif action == "drop" and folder != root:
        shutil.rmtree(folder)
    elif not os.path.lexists(new):
        if action == "link":
            new.symlink_to(folder)
        elif action == "move" and not new.is_relative_to(folder):
            folder.rename(new)
        else:
            new.mkdir()


def summary(listing):
    return sorted(listing.files), listing.skipped.keys(), sorted(listing.repositories), listing.failures


@pytest.fixture
def exact_clock(monkeypatch):
    """Stamps that change with every change and are trusted at once, so that no test has to wait."""
    stamp_of = folder_tree._stamp_of

    def exact(path):
        if not (stamp := stamp_of(path)):
            return stamp
        return (*stamp, hash(frozenset(os.listdir(path))) if os.path.isdir(path) else 0)

    monkeypatch.setattr(folder_tree, "_stamp_of", exact)
    monkeypatch.setattr(folder_tree, "_TIMESTAMP_MARGIN_NS", -1)


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_the_tree_equals_a_fresh_walk(bank, exact_clock, monkeypatch, seed):
    chance, source = random.Random(seed), Source.at(write(bank, {"x.md": "text"}))
    tree, visit = FolderTree(source), FolderTree._visit

    def visit_amid_changes(*arguments):
        if chance.random() < 0.2:
            disturb(bank, chance)
        return visit(*arguments)

    for _ in range(40):
        disturb(bank, chance)
        with monkeypatch.context() as patch:
            patch.setattr(FolderTree, "_visit", visit_amid_changes)
            tree.update(tree.changed_folders())
        tree.update(tree.changed_folders())
        assert summary(tree.listing) == summary(walk(source))


def test_where_folders_keep_no_times_each_is_listed_in_its_turn(bank, monkeypatch):
    monkeypatch.setattr(folder_tree, "_stamp_of", lambda _: (1, 0, 0, 0))
    tree = FolderTree(Source.at(write(bank, {f"{name}/code.js": "" for name in "abc"})))
    tree.update([""])
    write(bank, {"b/new.md": "text"})
    assert tree.changed_folders() == {""}
    for _ in range(2):
        tree.update(tree.next_in_turn(2))
    assert tree.listing.files == ["b/new.md"]


def test_a_folder_that_changed_a_moment_ago_is_not_trusted(bank, monkeypatch):
    monkeypatch.setattr(folder_tree, "_TIMESTAMP_MARGIN_NS", 3600 * 10**9)
    tree = FolderTree(Source.at(write(bank, {"a/code.js": ""})))
    tree.update([""])
    assert "a/" in tree.changed_folders()
