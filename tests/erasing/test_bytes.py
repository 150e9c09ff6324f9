"""After each erasing command, with a client open, no byte of the data folder tells of the thing."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.files.indexed_files import source_scope
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Filter
from lorebank_core.jobs import Job, Priority
from lorebank_core.records.points import of_ids
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from lorebank_worker.file_job import FileWorker
from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, git, repository, worktree
from tests.support.processes import run, run_json
from tests.support.remains import found_in, point_traces, word_traces
from tests.support.rig import parts_of
from tests.support.transcripts import Turn, claude_code, codex

pytestmark = pytest.mark.slow

SECRET = [
    Turn("Where is the zqvault key hidden?", "Under the zqflowerpot behind the old garden shed."),
    Turn("And then?", "It opens zqcellar."),
]
OWN = Turn("What does the numbat eat?", "Termites, by the thousand, all through the day.")


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "code/shop", files={"README.md": "# Shop\n\nThe quokka sells tea."})


def points_in(data_dir, where):
    [folder] = (data_dir / "index").glob("*-a2")
    with closing(EdgeIndex(data_dir, folder.name, 384)) as index:
        return index.scan(where, dense=True)


def traces_on_disk(data_dir, words, points):
    """The traces, once the scan has proved that it finds each."""
    traces = point_traces(points)
    assert any(name.startswith("word vectors") for name in traces)
    for word in words:
        traces |= word_traces(word)
    assert found_in(data_dir, traces).keys() == traces.keys()
    return traces


@contextmanager
def searching(agent):
    """A block during which every search must go on finding the note."""
    is_over = threading.Event()

    def search():
        while not is_over.wait(0.05):
            assert agent.finds("quokka", project="shop")

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(search)
        try:
            yield
        finally:
            is_over.set()
        result.result()


def test_a_purge_leaves_nothing_and_nothing_brings_it_back(shop, data_dir, tmp_path):
    with stdio(shop, "--toolsets", "all") as agent:
        agent.call("memory_write", content="Keep the wombat.")
        first = "The zqvault key lies under the third flowerpot."
        memory = agent.call("memory_write", content=first, tags=["zqtag"]).json["id"]
        points = points_in(data_dir, of_ids([memory]))
        agent.call("memory_update", id=memory, content="The zqcellar is flooded again. " * 300)
        agent.call("update_context", summary="Hid something in the zqvault", files_changed=["zqcellar.txt"])
        agent.call("update_context", summary=f"As noted: {first}")
        agent.call("update_context", summary="Fed the numbat")
        eventually(agent.is_settled)
        points += points_in(data_dir, of_ids([memory]))
        for command, file in (("export", "old.jsonl"), ("backup", "old.db"), ("backup", "data/backups/a.db")):
            run(command, tmp_path / file)
        run("restore", tmp_path / "old.db", "--yes")
        eventually(agent.is_settled)
        traces = traces_on_disk(data_dir, ["zqvault", "zqcellar", "zqtag"], points)
        with searching(agent):
            assert run_json("purge", memory, "--yes") == {"purged": [memory]}
        assert found_in(data_dir, traces) == {}

        [previous] = data_dir.glob("before-restore-*")
        for backup in (tmp_path / "old.db", data_dir / "backups/a.db", previous):
            run("restore", backup, "--yes")
            run("import", tmp_path / "old.jsonl")
            eventually(lambda: agent.is_settled() and agent.finds("wombat"))
            assert found_in(data_dir, traces) == {}
        assert "no record" in run("history", "--record", memory, status=1).stderr
        assert "Fed the numbat" in run("history").stdout


def test_forgetting_leaves_nothing_of_a_conversation_in_it_or_in_its_forks(home, shop, data_dir, tmp_path):
    claude_code(home, shop, SECRET, "original")
    claude_code(home, shop, [*SECRET, OWN], "fork", time="2026-05-01T10:00:00Z")
    codex(home, shop, [Turn("Is the zqattic dry?", "It has been dry since the roof was mended.")], "other")
    with stdio(shop, "--conversations", "--rescan-seconds", 1) as agent:
        eventually(lambda: len(run_json("conversation", "list")["conversations"]) == 3 and agent.is_settled())
        points = [
            each
            for each in points_in(data_dir, Filter(between={"part": (1, 2)}))
            if each.payload["lines"][0] < 6  # The files and commands are those of every exchange.
        ]
        for command, file in (("export", "old.jsonl"), ("backup", "old.db"), ("backup", "data/backups/a.db")):
            run(command, tmp_path / file)
        traces = traces_on_disk(data_dir, ["zqvault", "zqflowerpot", "zqcellar", "zqattic"], points)
        with searching(agent):
            done = run("conversation", "forget", "original", "other", "--yes")
        assert "from 1 other conversation" in done.stderr
        assert found_in(data_dir, traces) == {}
        assert agent.search("What does the numbat eat?").sources[0] == "lorebank://conversations/fork/3"

        claude_code(home, shop, [*SECRET, OWN, Turn("And the bilby?", "Seeds.")], "fork")
        claude_code(
            home, shop, [*SECRET, Turn("And the dingo?", "Meat.")], "later", time="2026-06-01T10:00:00Z"
        )
        eventually(lambda: agent.finds("bilby") and agent.finds("dingo") and agent.is_settled())
        assert found_in(data_dir, traces) == {}
        run("restore", tmp_path / "old.db", "--yes")
        run("import", tmp_path / "old.jsonl")
        eventually(lambda: agent.finds("bilby") and agent.is_settled())
        assert found_in(data_dir, traces) == {}


def test_a_forgotten_source_leaves_nothing_until_a_server_is_started_on_it(shop, data_dir, tmp_path):
    blog = repository(shop.with_name("blog"), files={"zqdiary.md": "# Plans\n\nThe zqvault opens at dawn."})
    commit(blog, {"a.py": "pass"}, "Flood the zqcellar before the inspector comes")
    for number in range(20):  # Only a long history is worth keeping in the cache.
        git(blog, "commit", "--allow-empty", "-m", f"Step {number}")
    with stdio(shop.parent, "--rescan-seconds", 1) as agent:
        eventually(lambda: agent.finds("zqcellar", project="blog") and agent.is_settled())
        [source] = [each["id"] for each in run_json("source", "list") if each["project"] == "blog"]
        points = points_in(data_dir, Filter({"scope": [source_scope(source)]}))
        points += [each for each in points_in(data_dir, Filter()) if "zqcellar" in str(each.payload)]
        run("backup", tmp_path / "old.db")
        traces = traces_on_disk(data_dir, ["zqvault", "zqcellar", "zqdiary"], points)
        assert found_in(data_dir / "cache", traces)
        with searching(agent):
            assert "is still there" in run("source", "forget", blog).stderr
        assert found_in(data_dir, traces) == {}

        run("restore", tmp_path / "old.db", "--yes")
        commit(blog, {"zqdiary.md": "# Plans\n\nThe zqvault opens at noon."})
        for word in ("wombat", "numbat"):
            write(shop.with_name(word), {"memory-bank/a.md": word})  # Finding it takes a new discovery.
            eventually(lambda word=word: agent.finds(word))
        assert found_in(data_dir, traces) == {}
        assert source not in [each["id"] for each in run_json("source", "list")]
    run("reindex")
    assert found_in(data_dir, traces) == {}
    run("index", blog)
    assert "zqvault" in run("search", "zqvault", "--project", "blog").stdout


def test_a_worktree_keeps_the_commits_of_its_forgotten_clone(shop, data_dir):
    commit(shop, {"a.py": "pass"}, "Flood the zqcellar")
    branch = worktree(shop, shop.with_name("branch"))
    run("index", shop.parent)
    run("source", "forget", shop)
    assert found_in(data_dir / "index", word_traces("zqcellar"))
    run("source", "forget", branch)
    assert found_in(data_dir, word_traces("zqcellar")) == {}


@pytest.mark.parametrize("kind", ["record", "conversation", "source"])
@pytest.mark.parametrize("is_index_lost", [False, True])
def test_a_writer_that_is_overtaken_puts_nothing_back(kind, is_index_lost, home, shop, data_dir, monkeypatch):
    """The erasure comes between the writer's last look at the store and its request to the index."""
    write(shop, {"a.md": "# Plans\n\nThe zqvault opens at dawn."})
    with command_call(Settings(data_dir=data_dir, directory=shop), Mode.INSPECT) as (app, call):
        parts, erased = parts_of(app), []
        run("index", write(home / "notes", {"a.md": "A note."}))  # It stores the spec of the index.
        commands = {
            "record": ("purge", 1, "--yes"),
            "conversation": ("conversation", "forget", "c1", "--yes"),
        }
        without_erased = parts.index._without_erased

        def overtaken(changes):
            kept = without_erased(changes)
            if not erased and any(each.terms for change in kept for each in getattr(change, "points", ())):
                erased.append(run(*commands.get(kind, ("source", "forget", shop))))
                if is_index_lost:
                    shutil.rmtree(data_dir / "index")
            return kept

        monkeypatch.setattr(parts.index, "_without_erased", overtaken)
        if kind == "record":
            app.memories.add(call, Draft("The zqvault opens at dawn."))
        elif kind == "conversation":
            run("conversation", "import", codex(home, shop, SECRET))
            parts.conversations.step()
        else:
            [source] = parts.workspace.sources(call.caller)
            FileWorker(parts.index, parts.embedder).work(Job(source, "a.md", Priority.KEYWORDS))
        assert erased
        parts.index.count(Filter())
        # Closing a file would end this process's locks on it, so the database is scanned afterwards.
        assert found_in(data_dir / "index", word_traces("zqvault")) == {}
    assert found_in(data_dir, word_traces("zqvault")) == {}
