"""What both databases must do alike. Every query of the tables is run here."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.store.database import ConstraintError
from lorebank_core.store.record_query import AnyTag, RecordQuery
from lorebank_core.store.snapshots import SessionKey
from lorebank_core.store.store import open_store
from lorebank_core.store.visits import Visit
from lorebank_core.transfer.ids import ImportedIds
from lorebank_core.values.conversations import Forgotten, Outcome
from lorebank_core.values.export_lines import SnapshotLine
from lorebank_core.values.flags import Dismissal
from lorebank_core.values.projects import Project
from lorebank_core.values.records import LARGEST_ID, Body, ChangeInfo, State
from lorebank_core.values.times import Period, timestamp
from tests.store.filling import AWKWARD, LATER, SCOPE, add, fill, part, revise
from tests.support.postgres import settings_for


def ids(records):
    return [each.id for each in records]


def test_any_text_comes_back_as_it_was_and_can_be_looked_up(store):
    fill(store)
    [snapshot] = store.snapshots.latest([SCOPE], 5)
    assert snapshot.summary == store.dismissals.of("p1")[0].description == AWKWARD
    assert store.log.of_record(1)[0].body.content == AWKWARD
    store.projects.add_identity_keys("p1", [AWKWARD], take_over=True)
    assert store.projects.owner_of_key(AWKWARD) == "p1"
    assert store.records.ids(RecordQuery([SCOPE], tags=AnyTag(("部署 %s",)))) == {1}
    assert store.records.top_tags([SCOPE], 5) == [("部署 %s", 1)]
    assert store.changes.between(SCOPE, 1, LARGEST_ID, 5)[0] == {"changed": 1, "added": 1}


def test_a_write_is_whole_or_absent(store, other):
    def add_and_fail():
        with store.write():
            add(store, "lost")
            assert other.log.head() == 0
            for _ in range(2):
                store.projects.insert(Project("p", "twice"))

    with pytest.raises(ConstraintError):
        add_and_fail()
    assert (store.log.head(), store.records.scopes(), store.projects.count()) == (0, [], 0)


def test_a_read_block_sees_one_state(store, other):
    first = add(store, "one")
    with store.read():
        assert store.log.head() == first.seq
        second = add(other, "two")
        assert store.log.head() == first.seq
    assert store.log.head() == second.seq


def test_a_writer_that_must_wait_too_long_is_told_so_and_readers_never_wait(store, other):
    with store.write():
        add(store, "held")
        with pytest.raises(StoreUnavailableError, match="Nothing was changed"), other.write(0.1):
            pass
        assert other.log.head() == 0
    assert add(other, "later").id == 2


def test_who_follows_the_log_skips_nothing_however_slow_writers_overlap(store, data_dir):
    def write(number):
        with closing(open_store(settings_for(data_dir))) as own:
            for step in range(10):
                with own.write():
                    add(own, f"{number} {step}")
                    threading.Event().wait(0.01 * (step % 2) * number)

    seen, position = [], 0
    with ThreadPoolExecutor(4) as threads:
        writers = [threads.submit(write, number) for number in range(4)]
        while True:
            is_last = all(each.done() for each in writers)
            for record in store.records.at_positions(store.records.positions_following(position, 99)):
                seen.append(record.body.content)
                position = record.seq
            if is_last:
                break
            threading.Event().wait(0.002)
    assert [each.result() for each in writers] == [None] * 4
    assert sorted(seen) == [f"{number} {step}" for number in range(4) for step in range(10)]


def test_processes_that_start_together_make_one_store(each_database, data_dir):
    together = threading.Barrier(6)

    def start(_):
        together.wait()
        with closing(open_store(settings_for(data_dir))) as store:
            return store.meta.store_id()

    with ThreadPoolExecutor(6) as threads:
        [store_id] = set(threads.map(start, range(6)))
    assert len(store_id) == 16


def test_a_named_lock_has_one_holder(store, other):
    with store.exclusive("reindex") as first, other.exclusive("reindex") as second:
        assert (first, second) == (True, False)
    with other.exclusive("reindex") as later:
        assert later


def test_records_are_listed_and_counted(store):
    records, everything = store.records, RecordQuery([SCOPE, "global"])
    old, bug, shared = (
        add(store, "old", tags=("A",)),
        add(store, "bug", kind="bug"),
        add(store, "all", "global"),
    )
    new = add(store, "new", supersedes=old.id)
    revise(store, old.id, replace(old.body, content="\0", state=State.SUPERSEDED, superseded_by=new.id))
    expired = add(store, "expired", kind="handoff", expires_at="2000-01-01")
    assert ids(records.newest(everything)) == [new.id, shared.id, bug.id]
    assert ids(records.last_changed(everything, 1, 1)) == [shared.id]
    assert records.newest(everything, offset=LARGEST_ID) == records.newest(RecordQuery([])) == []
    assert ids(records.newest(RecordQuery([SCOPE], corrections_only=True))) == [new.id]
    assert records.ids(RecordQuery([SCOPE], ids=[bug.id, 10**30], since="2000", until=LATER)) == {bug.id}
    assert records.changed_in(everything, Period.between("2000-01-01", None), 9)[-1] in (bug.id, shared.id)
    assert records.counts([SCOPE]) == {(SCOPE, "bug"): 1, (SCOPE, "memory"): 1}
    assert records.count(RecordQuery([SCOPE], ["handoff"])) == 0
    assert records.superseded_by_each() == {new.id: {old.id}}
    assert ids(records.in_scopes([SCOPE], inactive_only=True)) == [old.id, expired.id]
    assert ids(records.repeats_of(SCOPE, "bob", Body("bug", "bug"))) == [bug.id]
    assert records.searchable_following(0, 9, None) == [bug.seq, shared.seq, new.seq]
    assert records.searchable_following(0, 9, ["global"]) == [shared.seq]
    assert records.count_searchable_following(bug.seq, [SCOPE]) == 1
    assert records.positions_following(0, 1) == list(records.current_among([bug.seq, old.seq])) == [bug.seq]
    assert ids(records.changed_since(SCOPE, new.seq)) == [old.id, expired.id]
    assert ids(records.with_ids([old.id, bug.id])) == [bug.id, old.id]
    assert sum(store.log.changes_per_day([SCOPE], "2000").values()) == 5

    records.add_accesses({bug.id: 2})
    records.raise_accesses(bug.id, 1)
    records.raise_accesses(new.id, 5)
    assert [each.access_count for each in records.most_used(everything, 5)] == [5, 2]
    records.move(bug.id, "global")
    records.move_scope(SCOPE, "global")
    assert (records.scopes(), records.count(everything)) == (["global"], 3)


def test_the_log_keeps_every_revision_until_a_purge(store):
    record = add(store, "first")
    later = revise(store, record.id, Body("memory", "second"))
    assert store.log.body_at(record.id, record.seq).content == "first"
    assert later.seq > store.log.seq_of(store.log.uid_at(record.seq)) == record.seq
    store.log.purge(record.id, ChangeInfo("ann", "test", timestamp()))
    store.erase_free_pages()
    assert {each.body.content for each in store.log.of_record(record.id)} == {""}
    assert store.records.get(record.id) is None


def test_an_id_is_never_given_out_twice(store):
    imported = ImportedIds(store, "records")
    taken = add(store, "here").id
    for wanted in (taken, 40, 7):
        imported.ask_for(wanted)
    assert [imported[wanted] for wanted in (taken, 40, 7)] == [41, 40, 7]
    with store.write():
        revise(store, store.log.begin_record(SCOPE, "ann", timestamp(), "uid", 40), Body("memory", "kept"))
    assert add(store, "new").id == 42
    assert store.rows.find_record("uid") == store.records.by_uid("uid").id == 40


def test_a_session_belongs_to_its_branch_and_becomes_a_snapshot(store):
    table, now = store.snapshots, timestamp()
    main, none = SessionKey(SCOPE, "ann", "test", "main"), SessionKey(SCOPE, "ann", "test", None)
    first, second = table.extend_session(main, now, LATER), table.extend_session(none, now, LATER)
    assert (table.extend_session(main, now, LATER), table.extend_session(none, now, LATER)) == (first, second)
    record = add(store, "x", snapshot_id=first)
    table.set_position(first, record.seq)
    assert (table.get(first).in_progress, table.get(first).summary) == (True, "1 updated")
    assert ids(store.records.changed_by(first)) == [each.record_id for each in store.log.of_snapshot(first)]
    table.end_session(main, now)
    table.take(second, 0, "done", ["a"])
    assert [table.count_taken(SCOPE, branch) for branch in (None, "main", "other")] == [2, 2, 1]
    assert [table.nth_taken(SCOPE, 1, branch).id for branch in (None, "other")] == [first, second]
    assert store.visits.last("p1", "ann") == Visit(now, "")
    store.erasures.erase_summaries(SCOPE, LATER)
    table.move_scope(SCOPE, "global")
    assert (table.scopes(), table.get(second).files) == (["global"], [])
    line = next(each for each in store.rows.lines(["global"]) if isinstance(each, SnapshotLine))
    store.rows.save_snapshot(line.id, replace(line, at=LATER))
    assert store.rows.find_snapshot(line.uid) == (first, LATER)


def test_projects_keep_their_names_keys_and_sources_through_a_merge(store):
    fill(store)
    projects, sources = store.projects, store.sources
    assert [each.name for each in projects.all()] == ["api", "Shop"]
    assert (projects.parents(), projects.origin_of("p2")) == ({"p2": "p1"}, "p1")
    projects.set_origin("p2", "p1", is_part=False)
    projects.add_identity_keys("p2", ["remote:Shop"], take_over=False)
    assert (projects.parents(), projects.owner_of_key("remote:Shop")) == ({}, "p1")
    projects.add_identity_keys("p2", ["remote:Shop"], take_over=True)
    assert projects.owners_of_keys_like("remote:") == {"p2"}
    projects.remove_identity_key("p2", "remote:Shop")
    sources.save("s2", "p1", "again", "", "")
    sources.save_identity("s2", "other", "remote")
    sources.delete("s1")
    assert [each.identity for each in sources.all()] == [("repository", ""), ("other", "remote")]
    sources.move("s3", "p2")
    store.dismissals.add("p2", Dismissal("key", "the same flag", "bob", LATER))
    for head in ("one", "two"):
        store.visits.note("p2", "ann", Visit(LATER, head))

    projects.merge("p1", "p2")
    projects.rename("p2", "Store")
    projects.remove_alias(Project("p2", "Store"), "API")
    assert projects.all() == [Project("p2", "Store", ("Shop",))]
    assert {projects.find("shop"), sources.get("s2").project, *sources.projects().values()} == {
        Project("p2", "Store")
    }
    assert (projects.exists("p1"), projects.identity_keys("p2")) == (False, ["remote:api"])
    assert (store.visits.last("p2", "ann").head, store.conversations.counts("ann")) == ("abc", {"p2": 1})
    store.dismissals.remove("p2", "key")
    assert store.dismissals.of("p2") == []


def test_conversations_grow_and_stay_forgotten(store):
    fill(store)
    table, head = store.conversations, store.exchanges.head()
    table.put("ann", "p1", part("c1", AWKWARD, "changed", "third"))
    table.put("ann", "p1", part("agent", "sub", parent="c1", at=2000))
    table.put("bob", "p1", part("c1", "his", branch=""))
    stored = table.get("ann", "c1")
    assert [row.exchange.prompt for row in table.exchanges(stored)] == [AWKWARD, "second", "changed", "third"]
    assert table.exchange(stored, 3).exchange.at == 1000.25
    logged = store.exchanges.at_positions(store.exchanges.following(head, 9, ["conversations:ann:p1"]))
    assert [each.exchange.prompt for each in logged] == ["changed", "third", "sub"]
    assert store.exchanges.count_following(head, None) == 3
    assert [each.conversation.id for each in table.latest("ann", ["p1"], 5)] == ["agent", "c1"]
    assert [len(table.latest_on("ann", "p1", branch, 5)) for branch in (None, "main", "other")] == [1, 1, 0]
    assert len(table.active_in("ann", "p1", 1500, float("inf"), 5)) == 1
    assert len(table.forget(Forgotten("ann", "c1")).erased) == 2
    assert table.put("ann", "p1", part("c1", "again")).outcome is Outcome.FORGOTTEN
    assert [each.owner for each in table.every()] == ["bob"]
    assert (len(table.forgotten()), list(store.transcripts.of("ann"))) == (3, ["file"])


def test_a_sign_in_leads_to_its_token_until_it_ends(store):
    assert not store.tokens.has_any()
    fill(store)
    for cookie, expiry in (("old", "2000"), ("new", LATER)):
        store.tokens.add_sign_in(cookie, "h1", expiry)
    assert store.tokens.signed_in_with("new") == "h1"
    assert [store.tokens.by_hash("h1")] == store.tokens.all()
    assert (store.tokens.signed_in_with("old"), store.tokens.all()[0].state) == (None, "revoked")
    store.tokens.delete_sign_in("new")
    assert store.tokens.signed_in_with("new") is None
