"""What the indexer does for an event, a rescan and a poll: work is counted, never timed."""

import logging
import os
import shutil
import subprocess
import sys
import time
from itertools import product
from types import SimpleNamespace

import pytest
import watchfiles

from lorebank_core.progress import Progress
from lorebank_core.settings import Settings
from lorebank_core.stack.progress_channel import ProgressPublisher, RemoteIndexer
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer import folder_tree, indexer, pace, watch_plan
from lorebank_indexer.indexer import Indexer
from tests.support import LOREBANK, eventually, write
from tests.support.clients import stdio
from tests.support.git import git, repository, worktree
from tests.support.processes import run
from tests.support.rig import ManualQueue

pytestmark = pytest.mark.slow

CODE = {f"p{a}/src/m{b}/code.js": "" for a, b in product(range(5), range(5))}


class StandInWatcher:
    problem = None

    def __init__(self, on_events, on_other_events):
        self.send = on_events

    def watch(self, roots, folders):
        self.folders = folders


class Watching:
    """An indexer whose events come from the test, with a note of every folder that is listed."""

    def __init__(self, index, monkeypatch):
        self._index = index
        self.listed = []
        scandir = os.scandir
        monkeypatch.setattr(os, "scandir", lambda path: self.listed.append(path) or scandir(path))
        monkeypatch.setattr(folder_tree, "_TIMESTAMP_MARGIN_NS", -1)
        monkeypatch.setattr(watch_plan, "MAX_OTHER_FOLDERS", 6)
        for name, value in {"Watcher": StandInWatcher, "_REPLAN_SECONDS": 0, "_LISTED_IN_TURN": 0}.items():
            monkeypatch.setattr(indexer, name, value)

    def start(self, folder):
        settings = Settings(directory=folder, rescan_seconds=3600)
        self.folder, self.sources = folder, SourceSet.from_settings(settings)
        self.indexer = Indexer(settings, self.sources, self._index, ManualQueue())
        self.watcher = self.indexer._watcher
        self.step()
        time.sleep(0.02)  # The file system's clock must tick before the next change.

    def step(self):
        self.listed.clear()
        self.indexer.step()

    def events(self, *paths):
        self.watcher.send({str(self.folder / path) for path in paths})
        self.step()

    def poll(self):
        self.indexer._polls.due_at = self.indexer._note_polls.due_at = 0
        self.step()

    @property
    def notes(self):
        return sum(state.files for state in self.indexer.progress().sources.values())

    @property
    def watched(self):
        return {os.path.relpath(path, self.folder) for path, _ in self.watcher.folders}


@pytest.fixture
def watching(edge_index, monkeypatch):
    return Watching(edge_index, monkeypatch)


@pytest.fixture
def monorepo(tmp_path, watching):
    files = CODE | {"p4/src/m4/note.md": "text", ".gitignore": "made/\n"}
    folder = write(repository(tmp_path / "monorepo", files=files), {"made/note.md": "text"})
    watching.start(folder)
    return folder


def test_the_watches_are_the_folders_with_notes_and_a_few_shallow_others(monorepo, watching):
    assert watching.watched == {
        ".",
        "p4",
        "p4/src",
        "p4/src/m4",
        "p0",
        "p1",
        "p2",
        "p3",
        "p4/src/m0",
        "p4/src/m1",
    }


def test_a_builds_files_cost_no_listing_and_no_look_at_the_index(monorepo, watching, edge_index, monkeypatch):
    built = {f"p0/{number}.js": "" for number in range(50)}
    write(monorepo, built)
    watching.indexer._dispatcher = None
    monkeypatch.setattr(edge_index, "scan", lambda *_: pytest.fail("the index was asked"))
    watching.events(*built)
    assert watching.listed == []


def test_a_new_folder_costs_its_own_subtree_and_is_watched(monorepo, watching):
    watching.poll()
    write(monorepo, {"p0/new/inner/note.md": "text", "p0/new/empty/code.js": ""})
    watching.events("p0/new")
    listed = [os.path.relpath(path, monorepo) for path in watching.listed]
    assert listed == ["p0", "p0/new", "p0/new/empty", "p0/new/inner"]
    assert watching.notes == 2
    assert {"p0/new/inner", "p0/new/empty"} <= watching.watched


def test_a_folder_that_is_made_anew_gets_a_new_watch(monorepo, watching):
    before = watching.watcher.folders
    shutil.rmtree(monorepo / "p4/src/m4")
    write(monorepo, {"p4/src/m4/note.md": "other"})
    watching.events("p4/src/m4")
    assert str(monorepo / "p4/src/m4") in {path for path, _ in watching.watcher.folders - before}


def test_a_rescan_lists_only_what_has_changed_and_finds_a_note_anywhere(monorepo, watching):
    write(monorepo, {"p1/src/m3/far.md": "text"})
    watching.indexer.rescan()
    watching.step()
    assert watching.notes == 2
    assert "p1/src/m3" in watching.watched
    deep = {path for path in map(str, watching.listed) if "/src/m" in path}
    assert len(deep - {str(monorepo / "p1/src/m3")}) <= 1  # One is listed in its turn.


def test_what_happened_before_the_watches_were_in_place_is_found(monorepo, watching):
    write(monorepo, {"p2/note.md": "text"})
    watching.watcher.send(None)
    watching.step()
    assert watching.notes == 2


def test_a_change_of_the_ignore_file_or_of_what_git_tracks_shows_without_a_rescan(monorepo, watching):
    git(monorepo, "add", "--force", "made/note.md")
    watching.poll()
    assert watching.notes == 2
    git(monorepo, "rm", "--cached", "made/note.md")
    watching.poll()
    assert watching.notes == 1
    write(monorepo, {".gitignore": ""})
    watching.events(".gitignore")
    assert watching.notes == 2


def test_without_events_polling_finds_notes_and_projects(tmp_path, watching):
    code = tmp_path / "code"
    shop = repository(code / "shop", files={"a.md": "text"})
    watching.start(code)
    watching.watcher.problem = "No events."
    write(code, {"shop/b.md": "text", "blog/c.md": "text"})
    worktree(shop, shop / ".claude/worktrees/fix")
    watching.poll()
    assert {source.folder.name for source in watching.sources.current} == {"shop", "blog", "fix"}
    assert watching.notes == 4


def test_a_repository_that_comes_between_discovery_and_the_scan_is_found(tmp_path, watching, monkeypatch):
    code = write(tmp_path / "code", {"shop/a.md": "text"})
    watching.start(code)
    refresh = watching.sources.refresh

    def refresh_too_early():
        monkeypatch.setattr(watching.sources, "refresh", refresh)
        found = refresh()
        repository(code / "acme/api", files={"b.md": "text"})
        return found

    monkeypatch.setattr(watching.sources, "refresh", refresh_too_early)
    (code / "acme").mkdir()
    watching.events("acme")
    watching.poll()
    assert {source.folder.name for source in watching.sources.current} == {"shop", "api"}


def test_files_with_too_many_patterns_are_named(bank, watching):
    many = "".join(f"  - p{number}\n" for number in range(10_001))
    watching.start(write(bank, {".gitignore": many, "MemoryExchangeManagement.md": f"```yaml\na:\n{many}"}))
    [state] = watching.indexer.progress().sources.values()
    named = {os.path.basename(path) for path, why in state.warnings.items() if "first 10,000" in why}
    assert named == {".gitignore", "MemoryExchangeManagement.md"}


@pytest.mark.parametrize(("cost", "pause"), [(0.001, 2), (0.5, 50)])
def test_costly_polling_is_done_less_often(monkeypatch, cost, pause):
    polls = pace.Pace(2, 0.01)
    with monkeypatch.context() as patch:
        patch.setattr(pace, "time", type("Clock", (), {"monotonic": int, "thread_time": [cost, 0].pop}))
        with polls.measuring():
            pass
    assert polls.due_at == pause


def test_failing_events_are_a_warning_until_they_work_again(bank, edge_index, monkeypatch, caplog):
    def at_the_limit(*_, **__):
        raise OSError(f"OS file watch limit reached. about [{bank}]")

    settings = Settings(directory=write(bank, {"a.md": "text"}))
    serving, inspecting = (
        Indexer(settings, SourceSet.from_settings(settings), edge_index, queue)
        for queue in (ManualQueue(), None)
    )
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    try:
        with monkeypatch.context() as patch, caplog.at_level(logging.WARNING):
            patch.setattr(watchfiles, "watch", at_the_limit)
            serving.start()
            eventually(lambda: inspecting.progress().polling)
            sent = serving.progress()
        assert "max_user_watches" in sent.polling
        assert str(bank) not in sent.polling
        assert not sent.problems
        assert caplog.text.count("max_user_watches") == 1
        eventually(lambda: not inspecting.progress().polling)
    finally:
        serving.stop()


def test_at_the_real_limit_it_polls_and_says_so(bank):
    # A user namespace has a limit of its own, so the machine's stays as it is.
    script = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
    limited = ["--user", "--map-root-user", "sh", "-c", script, "sh"]
    if (
        sys.platform != "linux"
        or subprocess.run(["unshare", *limited, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs a user namespace")
    write(bank, {"a.md": "text", "docs/b.md": "text"})
    flags = ["--rescan-seconds", 3600, "--debug"]
    with stdio(*limited, LOREBANK, bank, *flags, command="unshare") as agent:
        eventually(lambda: "**Warning:** The limit on file watches" in agent.call("get_index_status").text)
        write(bank, {"docs/c.md": "The word is bilby."})
        eventually(lambda: agent.finds("bilby") and agent.is_settled())
        assert "Warning: The limit on file watches" in run("status", bank).stdout


def test_in_the_stack_the_warning_reaches_the_gateway(link):
    publisher = ProgressPublisher(
        link, SimpleNamespace(progress=lambda: Progress(polling="No events."), timeline=None)
    )
    gateway = RemoteIndexer(link, SourceSet(list))
    publisher._publish()
    gateway._poll()
    assert gateway.progress().polling == "No events."
