import shutil

import pytest

from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.files.indexed_files import IndexedFiles
from lorebank_core.index.protocol import Delete, Filter
from lorebank_core.jobs import Job, Priority
from lorebank_worker import file_job
from tests.support import many_notes, write
from tests.support.rig import Rig, expected_passages, stored_passages

SECTIONS = "".join(f"# Part {n}\n\nWords about part {n}.\n\n" for n in range(5))


def is_current(rig):
    expected = expected_passages(rig.source, rig.embedder)
    assert expected
    return stored_passages(rig.index, rig.source) == expected


def test_only_what_changed_is_embedded_again(rig, bank):
    write(bank, {"old/a.md": SECTIONS})
    rig.settle()
    rig.embedder.embedded.clear()
    write(bank, {"old/a.md": "New first line\n\n" + SECTIONS.replace("about part 3", "on the third")})
    rig.settle()
    (bank / "old").rename(bank / "new")
    rig.settle()
    rig.restart()
    rig.settle()
    assert rig.embedder.embedded == ["New first line", "Part 3\nWords on the third."]
    assert is_current(rig)


def test_force_embeds_everything_once(rig, bank):
    write(bank, {"a.md": SECTIONS})
    rig.settle()
    rig.restart(force=True)
    rig.settle()
    assert len(rig.embedder.embedded) == 10


def test_many_new_files_get_keywords_first_and_an_edit_goes_ahead(rig, bank):
    write(bank, many_notes(20))
    rig.indexer.step()
    assert rig.progress.pending == 20
    rig.work()
    rig.indexer.step()
    assert rig.progress.pending == 0
    assert rig.progress.awaiting_vectors == 20
    assert rig.embedder.embedded == []
    write(bank, {"notes/7.md": "Edited"})
    rig.indexer.rescan()
    rig.indexer.step()
    assert [job.path for job in rig.queue.jobs.values() if job.priority is Priority.FRESH] == ["notes/7.md"]


def test_an_edit_during_its_job_ends_with_the_current_passages(rig, bank):
    write(bank, {"a.md": SECTIONS})
    other_worker = file_job.FileWorker(rig.index, rig.embedder._model)
    job = Job(rig.source, "a.md", Priority.FRESH)

    def edit_and_overtake():
        rig.embedder.before_embedding = lambda: None
        write(bank, {"a.md": "# Short now"})
        other_worker.work(job)

    rig.embedder.before_embedding = edit_and_overtake
    rig.worker.work(job)
    assert (bank / "a.md").read_text() == "# Short now"
    assert is_current(rig)


def test_lost_jobs_are_made_good(rig, bank):
    write(bank, {"a.md": SECTIONS})
    rig.indexer.step()
    assert rig.queue.jobs
    rig.queue.jobs.clear()
    rig.restart()
    rig.settle()
    assert is_current(rig)


def test_a_lost_passage_is_made_good(rig, bank):
    write(bank, {"a.md": SECTIONS})
    rig.settle()
    passages = rig.index.scan(Filter(none_of={"scope": [f"entries:{rig.source.id}"]}))
    rig.index.apply([Delete(Filter(ids=[passages[0].id]))])
    assert not is_current(rig)
    rig.settle()
    assert is_current(rig)


@pytest.mark.parametrize("left_empty", [False, True])
def test_a_source_that_vanishes_is_reported_and_kept(rig, bank, left_empty):
    write(bank, {"a.md": SECTIONS})
    rig.settle()
    shutil.rmtree(bank)
    if left_empty:
        bank.mkdir()
    assert ("suddenly empty" if left_empty else "missing") in rig.settle().problem
    write(bank, {"a.md": SECTIONS})
    assert rig.settle().problem is None
    assert len(rig.embedder.embedded) == 5


def test_bad_files_are_named_and_stop_nothing(rig, bank):
    write(
        bank,
        {"binary.md": b"\0\1\2\0\0\xff", "huge.md": "x" * (11 << 20), "odd.md": "---\na: *b*\n---\nText"},
    )
    progress = rig.settle()
    assert sorted(progress.failures) == ["binary.md", "huge.md"]
    assert list(progress.warnings) == ["odd.md"]
    assert progress.indexed_files == 1
    assert progress.backlog == 0


def test_a_file_that_keeps_failing_is_retried_recorded_and_tried_again_after_a_restart(
    rig, bank, monkeypatch
):
    tries = []

    def fail():
        tries.append(1)
        raise ZeroDivisionError

    monkeypatch.setattr(file_job, "RETRY_DELAYS", (0, 0))
    rig.embedder.before_embedding = fail
    write(bank, {"a.md": "Text"})
    assert "ZeroDivisionError" in rig.settle().failures["a.md"]
    rig.settle()
    assert len(tries) == 3
    rig.embedder.before_embedding = lambda: None
    rig.restart()
    assert rig.settle().failures == {}


def test_without_the_model_keywords_go_in_and_vectors_follow(bank, index, model, tmp_path):
    write(bank, {"a.md": SECTIONS})
    assert Rig(bank, index, MiniLM(tmp_path, tmp_path / "absent")).settle().awaiting_vectors == 1
    rig = Rig(bank, index, model)
    assert rig.settle().backlog == 0
    assert is_current(rig)


def test_a_forgotten_source_leaves_nothing(rig, bank):
    write(bank, {"a.md": SECTIONS})
    rig.settle()
    assert is_current(rig)
    IndexedFiles(rig.index, rig.source.id).remove_all()
    assert rig.index.count(Filter()) == 0


@pytest.mark.slow
def test_edits_and_rescans_leave_nothing_behind(rig, bank, model):
    for edit in range(50):
        parts = [f"# Part {n}\n\nEdit {edit if n == 0 else 0}.\n\n" for n in range(10 - edit // 6)]
        write(bank, {"a.md": "".join(parts)})
        rig.indexer.request_check(rig.source.id, "a.md")
        rig.settle()
    embedded = len(rig.embedder.embedded)
    for _ in range(20):
        rig.restart()
        rig.settle()
    assert stored_passages(rig.index, rig.source) == expected_passages(rig.source, model)
    assert rig.index.count(Filter()) == 3
    assert len(rig.embedder.embedded) == embedded
