"""A long file goes in by batches and by turns, and a search does not wait for it twice."""

import pytest

from lorebank_core.files import backlog
from lorebank_core.index.protocol import Upsert
from lorebank_core.jobs import Job, Priority
from lorebank_core.progress import Progress, SourceProgress
from lorebank_core.system import cancellation
from lorebank_core.system.cancellation import Patience
from lorebank_core.workspace.sources import Source
from lorebank_worker import file_job, passage_writer
from tests.support import write
from tests.support.rig import Rig, expected_passages, stored_passages

SECTIONS = [f"# Part {number}\n\nShelf {number}.\n" for number in range(22)]


@pytest.fixture
def rig(bank, edge_index, model, monkeypatch):
    """Each job embeds one batch of five passages."""
    monkeypatch.setattr(passage_writer, "BATCH_SIZE", 5)
    monkeypatch.setattr(file_job, "_TURN_SECONDS", 0)
    monkeypatch.setattr(file_job, "_TURN_FACTOR", 0)
    return Rig(write(bank, {"long.md": "".join(SECTIONS)}), edge_index, model)


def test_one_job_makes_all_of_it_searchable_and_later_ones_add_the_vectors(rig, model, monkeypatch):
    sizes, apply = [], rig.index.apply

    def noting(changes):
        sizes.append(sum(len(each.points) for each in changes if isinstance(each, Upsert)))
        apply(changes)

    monkeypatch.setattr(rig.index, "apply", noting)
    rig.worker.work(Job(rig.source, "long.md", Priority.FRESH))
    has_vector = [passage[3] for passage in stored_passages(rig.index, rig.source)]
    assert (len(has_vector), sum(has_vector)) == (22, 5)
    assert rig.settle().backlog == 0
    assert stored_passages(rig.index, rig.source) == expected_passages(rig.source, model)
    assert len(rig.embedder.embedded) == 22
    assert max(sizes) == 5 + 1


def test_an_edit_embeds_only_its_own_passage(rig, bank, model):
    rig.settle()
    rig.embedder.embedded.clear()
    write(bank, {"long.md": "".join(SECTIONS[1:]) + "# New\n\nA quokka.\n"})
    rig.settle()
    assert rig.embedder.embedded == ["New\nA quokka."]
    assert stored_passages(rig.index, rig.source) == expected_passages(rig.source, model)


def test_a_search_waits_for_a_slow_file_once_and_for_the_next_edit_again(bank, monkeypatch):
    source, state, looks = Source.at(bank), SourceProgress(pending=1), []

    class StuckIndexer:
        """A stand-in for the indexer."""

        def progress(self):
            looks.append(None)
            return Progress({source.id: state})

    def waits():
        looks.clear()
        waiting.wait(Patience(), [source], for_vectors=True)
        return len(looks) > 1

    monkeypatch.setattr(cancellation, "_PATIENCE_SECONDS", 0.3)
    waiting = backlog.Backlog(StuckIndexer())
    assert [waits(), waits()] == [True, False]
    state.pending = 2
    assert waits()
