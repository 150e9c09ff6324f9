"""Random histories of clones, worktrees, renames and remotes: nothing reaches an unrelated project."""

import itertools
import json
import os
import random
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.hooks import RECALL_TOOL
from lorebank_core.values.mode import Mode
from lorebank_server.catalog import ToolCatalog
from lorebank_server.messages import Request
from lorebank_server.tools.toolsets import select_tools
from lorebank_server.tools.unlisted import UNLISTED
from tests.support import write
from tests.support.git import git, repository, set_remote, worktree

pytestmark = pytest.mark.slow

NAMES = ("api", "web", "shop")
OWNERS = ("", "acme", "globex")
SEEDS = int(os.environ.get("LAYOUT_SEEDS", 8))
STEPS = 16
NOTE = {"README.md": "# Pricing\n\nOur pricing plan is in this note."}


@dataclass(eq=False)
class Clone:
    """What the test knows of a clone. Those of one family are the same project."""

    folder: Path
    family: int
    remote: str | None
    worktrees: list = field(default_factory=list)
    inherited: list = field(default_factory=list)
    """What its family had written before it left."""
    written: list = field(default_factory=list)
    """What it must still see."""

    @property
    def folders(self):
        return [self.folder, *self.worktrees]


@dataclass(eq=False)
class Written:
    mark: str
    """By which it is recognised: its scope, or a word in its text."""
    family: int
    ids: tuple = ()


class Disk:
    """A folder of repositories, and the changes that people make to one."""

    def __init__(self, root, seed):
        self.root = root
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.clones = []
        self.records = []
        self.history = []

    def change(self):
        changes = [self.create, self.clone, self.add_worktree, self.rename, self.change_remote]
        changes += [self.change_host, self.remove_worktree, self.remove]
        change = self.random.choices(changes, [3, 3, 2, 2, 3, 1, 1, 1])[0] if self.clones else self.create
        chosen = self.random.choice(self.clones) if self.clones else None
        before = chosen and chosen.folder
        change(chosen)
        self.history.append(f"{change.__name__} {before}: {self.clones}")

    def create(self, _):
        family, folder = next(self.numbers), self.free_place()
        remote = self.random.choice([None, f"https://one.example/team{family}/{folder.name}"])
        self.clones.append(Clone(repository(folder, remote, NOTE), family, remote))

    def clone(self, other):
        if other.remote:
            folder = repository(self.free_place(), other.remote, NOTE)
            self.clones.append(Clone(folder, other.family, other.remote, inherited=list(other.inherited)))

    def add_worktree(self, clone):
        branch = f"branch{next(self.numbers)}"
        place = self.random.choice([self.free_place(), clone.folder / ".claude/worktrees" / branch])
        clone.worktrees.append(worktree(clone.folder, place, branch))

    def remove_worktree(self, clone):
        if clone.worktrees:
            git(clone.folder, "worktree", "remove", "--force", clone.worktrees.pop())

    def rename(self, clone):
        if not clone.worktrees:
            (place := self.free_place()).parent.mkdir(exist_ok=True)
            clone.folder = clone.folder.rename(place)

    def change_remote(self, clone):
        relatives = [each for each in self.clones if each.family == clone.family]
        clone.remote = f"https://one.example/team{next(self.numbers)}/{clone.folder.name}"
        set_remote(clone.folder, clone.remote)
        if len(relatives) > 1:
            # The records stay with one side, and either may be the one.
            clone.inherited += [record for record in self.records if record.family == clone.family]
            clone.family = next(self.numbers)
            for each in relatives:
                each.written.clear()

    def change_host(self, clone):
        for each in self.clones:
            if each.family == clone.family and each.remote:
                each.remote = each.remote.replace("one.example", "two.example")
                set_remote(each.folder, each.remote)

    def remove(self, clone):
        self.clones.remove(clone)
        for folder in reversed(clone.folders):
            shutil.rmtree(folder)

    def free_place(self):
        while True:
            name = self.random.choice(NAMES) + self.random.choice(["", "", str(next(self.numbers))])
            place = self.root / self.random.choice(OWNERS) / name
            if not place.exists():
                return place


def check(disk, served):
    for clone in disk.clones:
        related = [folder for each in disk.clones if each.family == clone.family for folder in each.folders]
        for folder in clone.folders:
            call = served.call_from(folder)
            assert call.project, folder
            visible = served.scopes.covered(call.for_search())
            for record in disk.records:
                if record.mark in visible:
                    assert record.family == clone.family or record in clone.inherited, folder
            assert all(record.mark in visible for record in clone.written), folder
            assert served.files_of(call) == [folder / "README.md"]
            token = served.limited_to(call.project.name)
            assert {source.folder for source in served.workspace.sources(token) if source.is_here()} <= set(
                related
            )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_record_or_file_reaches_an_unrelated_project(serve, store, code, seed):
    disk, served = Disk(write(code, {"loose.md": "x"}), seed), serve(code)
    for _ in range(STEPS):
        disk.change()
        seen_by = disk.random.choice(["the watcher", "a restart", "nobody yet"])
        disk.history.append(f"seen by {seen_by}")
        if seen_by == "nobody yet":
            continue
        if seen_by == "a restart":
            served = serve(code)
        served.refresh()
        for clone in disk.clones:
            with store.write():
                scope = served.scopes.for_writing(served.call_from(disk.random.choice(clone.folders)))
            disk.records.append(Written(scope, clone.family))
            clone.written.append(disk.records[-1])
        try:
            check(disk, served)
        except AssertionError as error:
            error.add_note("\n".join(disk.history))
            raise


class Client:
    """The real tools and index, as a client in a folder calls them."""

    def __init__(self, app, folder):
        tools = select_tools(["all"], read_only=False, debug=False)
        self.catalog = ToolCatalog(tools, lambda: app, unlisted=UNLISTED)
        self.caller = Caller(local=True, folder=ClientFolder(str(folder)))

    def call(self, tool, fails=False, **arguments):
        result = self.catalog.answer(
            self.caller, Request("tools/call", {"name": tool, "arguments": arguments})
        )
        assert result["isError"] == fails, result
        return result["content"][0]["text"]


def check_tools(disk, app):
    question = "What is our pricing plan for src/pay.py?"
    for clone in disk.clones:
        folder = disk.random.choice(clone.folders)
        client = Client(app, folder)
        own = [each for each in disk.records if each.family == clone.family or each in clone.inherited]
        lists = [client.call("memory_list", pageSize=1000), client.call("handoff_list")]
        replies = [
            client.call("search_memory_bank", query=question, topK=10),
            client.call("search_memory_bank", query="what changed recently"),
            *(
                client.call(tool, query=question)
                for tool in ("memory_search", "search_memory", "recall_memories")
            ),
            *(client.call(tool) for tool in ("memory_stats", "get_project_status", "compare_sessions")),
            client.call("get_context", task_hint=question),
            client.call(RECALL_TOOL, prompt=question),
            client.call(RECALL_TOOL, file=str(folder / "src/pay.py")),
        ]
        for reply in lists + replies:
            assert set(re.findall(r"zq\d+", reply)) <= {each.mark for each in own}, (folder, reply)
            assert set(re.findall(r"/\S*/README.md", reply)) <= {str(folder / "README.md")}, (folder, reply)
        assert all(each.mark + "." in reply for each in clone.written for reply in lists), folder
        assert not clone.written or all("zq" in replies[at] for at in (0, 2, -1)), folder
        for decision, handoff in (each.ids for each in disk.records if each not in own):
            client.call("add_decision", fails=True, decision="It is free.", supersedes=[decision])
            client.call("memory_update", fails=True, id=decision, content="It is free.")
            client.call("handoff_acknowledge", fails=True, id=handoff)


@pytest.mark.parametrize("seed", range(max(SEEDS // 8, 1)))
def test_no_search_list_hook_or_correction_reaches_an_unrelated_project(code, data_dir, seed):
    disk = Disk(write(code, {"loose.md": "x"}), seed)
    for _ in range(STEPS // 2):
        disk.change()
        with open_app(Settings(directory=code, data_dir=data_dir), Mode.INDEX) as app:
            app.indexing.catch_up(app.resolve(Caller(local=True)))
            for clone in disk.clones:
                client, word = Client(app, disk.random.choice(clone.folders)), f"zq{len(disk.records)}"
                text = f"Our pricing plan for src/pay.py is {word}."
                made = client.call("add_decision", decision=text), client.call("handoff_write", content=text)
                disk.records.append(
                    Written(word, clone.family, tuple(json.loads(each)["id"] for each in made))
                )
                clone.written.append(disk.records[-1])
            try:
                check_tools(disk, app)
            except AssertionError as error:
                error.add_note("\n".join(disk.history))
                raise
