"""The records' part of the index: it heals itself, and no search waits for another caller's embedding."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.backends import providers
from lorebank_core.index.protocol import Delete, Filter
from lorebank_core.records.points import of_ids
from lorebank_core.settings import Settings
from lorebank_core.sync import cursor, sync
from lorebank_core.values.caller import Caller
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from tests.support.rig import CountingEmbedder, parts_of

EVERY_RECORD = Filter({"log": ["record"]})


@pytest.fixture
def embedder(model, monkeypatch):
    counting = CountingEmbedder(model)
    monkeypatch.setattr(providers, "open_embedder", lambda *_: counting)
    return counting


@pytest.fixture
def server(data_dir, embedder):
    """Lorebank with its index, but with no background thread: the test takes that one's steps."""
    with command_call(Settings(data_dir=data_dir), Mode.INSPECT) as (app, _):
        yield app


def found(app, call, word):
    matches = app.search.records(call, word, RecordFilter(), 100).matches
    return [record.id for record, _ in matches if word in record.body.content]


@contextmanager
def held_in_embedding(embedder, work):
    """A block during which `work` is in the middle of its first embedding, on another thread."""
    has_begun, may_go_on = threading.Event(), threading.Event()

    def hold():
        embedder.before_embedding = lambda: None
        has_begun.set()
        may_go_on.wait(60)

    embedder.before_embedding = hold
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(work)
        try:
            assert has_begun.wait(60)
            yield
            assert not result.done()
        finally:
            may_go_on.set()
        result.result()


@pytest.mark.parametrize("is_searched_meanwhile", [False, True])
def test_all_is_found_after_a_restore_during_an_embedding(
    server, app, call, embedder, tmp_path, is_searched_meanwhile
):
    ids = [each.id for each in server.memories.add_all(call, [Draft(f"quokka {n}") for n in range(10)])]
    app.transfer.back_up(call, tmp_path / "backup")
    for id_ in ids[1:]:
        server.memories.delete(call, id_)
    with held_in_embedding(embedder, lambda: server.memories.add(call, Draft("numbat", supersedes=ids[:1]))):
        app.transfer.restore(call, tmp_path / "backup")
        if is_searched_meanwhile:
            assert sorted(found(server, call, "quokka")) == ids
    assert sorted(found(server, call, "quokka")) == ids


def test_a_restore_undoes_a_deletion_that_was_indexed_ahead_of_the_cursor(server, app, call, tmp_path):
    server.memories.add(call, Draft("quokka"))
    app.transfer.back_up(call, tmp_path / "backup")
    app.memories.add(call, Draft("Not indexed, so the cursor stays before it"))
    server.memories.delete(call, 1)
    app.transfer.restore(call, tmp_path / "backup")
    assert found(server, call, "quokka") == [1]


def test_callers_leave_the_dropping_of_many_old_points_to_the_background(
    server, app, call, tmp_path, monkeypatch
):
    monkeypatch.setattr(cursor, "_QUICKLY_DROPPED", 1)
    server.memories.add_all(call, [Draft("quokka"), Draft("numbat")])
    app.transfer.back_up(call, tmp_path / "backup")
    app.transfer.restore(call, tmp_path / "backup")
    server.memories.add(call, Draft("bilby"))
    assert found(server, call, "quokka") == [1]
    assert "being rebuilt" in call.notices[0]
    assert "3 records still pending" in call.notices[1]
    server.indexing.catch_up(call)
    assert found(server, call, "bilby") == [3]


def test_a_record_that_is_purged_during_its_embedding_leaves_no_point(
    server, app, call, embedder, monkeypatch
):
    monkeypatch.setattr(sync, "_WRITER_BATCH", sync._Limit(64, 20_000))
    server.memories.add_all(call, [Draft(f"wombat {n}. " + "Filler text. " * 400) for n in range(13)])
    with held_in_embedding(embedder, parts_of(server).records.step):
        app.history.purge(call, app.history.plan_purge(call, list(range(1, 14))))
    assert parts_of(server).index.count(EVERY_RECORD) == 0


def test_a_project_writes_and_searches_beside_anothers_large_batch(server, embedder, monkeypatch):
    monkeypatch.setattr(sync, "_WRITER_BATCH", sync._Limit(64, 20_000))
    shop, blog = (server.resolve(Caller(), name) for name in ("shop", "blog"))
    server.memories.add_all(shop, [Draft(f"wombat {n}. " + "Filler text. " * 400) for n in range(13)])
    assert embedder.embedded == []
    with held_in_embedding(embedder, parts_of(server).records.step):
        id_ = server.memories.add(blog, Draft("quokka")).id
        blog, shop = (server.resolve(Caller(), name) for name in ("blog", "shop"))
        assert found(server, blog, "quokka") == [id_]
        assert not [notice for notice in blog.notices if "pending" in notice]
        assert len(found(server, shop, "wombat")) == 13
        assert "13 records searched by keyword only" in shop.notices[0]
    server.indexing.catch_up(shop)
    assert embedder.embedded.count("quokka") == 1
    assert server.health.status(shop).pending_records == 0


def lose_points(index):
    index.apply([Delete(of_ids([2]))])


def lose_one_chunk(index):
    index.apply([Delete(Filter(ids=[index.scan(of_ids([2]))[0].id]))])


@pytest.mark.parametrize("damage", [lose_points, lose_one_chunk])
def test_status_counts_a_record_that_the_index_has_lost_and_it_is_put_in_again(server, call, damage):
    server.memories.add_all(call, [Draft("numbat"), Draft("A quokka sat here. " * 150), Draft("bilby")])
    index = parts_of(server).index
    points = index.count(EVERY_RECORD)
    damage(index)
    assert server.health.status(call).pending_records == 1
    assert found(server, call, "quokka") == [2]
    assert index.count(EVERY_RECORD) == points


def test_the_background_finds_a_lost_record_by_itself(server, call):
    server.memories.add_all(call, [Draft("numbat"), Draft("quokka")])
    parts = parts_of(server)
    lose_points(parts.index)
    parts.records.audit.step()
    while parts.records.step():
        pass
    assert parts.index.count(of_ids([2])) == 1


def test_memory_status_has_a_problem_while_many_records_cannot_be_found(server, app, call):
    app.memories.add_all(call, [Draft(f"Item {n}") for n in range(70)])
    assert "70 records cannot be found" in server.health.record_problems(call)["records"]
    parts_of(server).records.step()
    assert server.health.record_problems(call) == {}


@pytest.mark.parametrize(
    "text", ["#", "---", "---\na: b\n---", "<!-- -->", "```", "| |", "![](a.png)", "\u200b"]
)
def test_a_record_without_words_is_not_missed_for_ever(server, call, text):
    server.memories.add(call, Draft(text))
    assert server.health.status(call).pending_records == 0


def test_a_second_check_for_conflicts_embeds_only_what_is_new(server, embedder):
    shop = server.resolve(Caller(), "shop")
    server.memories.add_all(
        shop, [Draft(f"Use {name} for orders", kind="decision") for name in ("MySQL", "Redis")]
    )
    shop = server.resolve(Caller(), "shop")
    assert server.context.validate(shop).findings
    embedder.embedded.clear()
    assert server.context.validate(shop).findings
    assert embedder.embedded == []
