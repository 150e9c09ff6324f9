"""Rows for every table."""

import msgspec

from lorebank_core.store.snapshots import SessionKey
from lorebank_core.store.visits import Visit
from lorebank_core.values.caller import Role
from lorebank_core.values.conversations import Conversation, Exchange, Forgotten, Part, TranscriptState
from lorebank_core.values.flags import Dismissal
from lorebank_core.values.projects import Project
from lorebank_core.values.records import Body, ChangeInfo
from lorebank_core.values.times import timestamp
from lorebank_core.values.tokens import Token
from lorebank_core.workspace.sources import Source

SCOPE = "project:p1"
LATER = "2999-01-01T00:00:00.000Z"
AWKWARD = "nul \0, \\u0000, \uffff0, 'quote', ? :name $1 %s, tab\t, \\N, 部署 🎉"


def add(store, content, scope=SCOPE, kind="memory", snapshot_id=None, **fields):
    with store.write():
        id_ = store.log.begin_record(scope, "ann", timestamp())
        return revise(store, id_, Body(kind, content, **fields), snapshot_id)


def revise(store, id_, body, snapshot_id=None):
    return store.log.append(id_, body, "updated", ChangeInfo("ann", "test", timestamp(), snapshot_id))


def part(id_, *prompts, parent="", branch="main", at=1000.25):
    conversation = Conversation(
        id=id_, client="codex", parent=parent, branch=branch, started_at=at, ended_at=at
    )
    return Part(conversation, 0, [Exchange(prompt=prompt, at=at) for prompt in prompts], True)


def fill(store):
    for id_, name in (("p1", "Shop"), ("p2", "api")):
        store.projects.insert(Project(id_, name))
        store.projects.add_identity_keys(id_, [f"remote:{name}"], take_over=False)
    store.projects.set_origin("p2", "p1", is_part=True)
    for id_ in ("s2", "s1", "s3"):
        store.sources.save(
            id_, "p1", msgspec.json.encode(Source(id_, id_, f"/nowhere/{id_}")).decode(), "repository", ""
        )
    session = store.snapshots.extend_session(SessionKey(SCOPE, "ann", "test", "main"), timestamp(), LATER)
    first = add(store, AWKWARD, tags=(AWKWARD, "B"), snapshot_id=session)
    revise(store, first.id, Body("memory", "corrected", tags=("部署 %s",)), session)
    add(store, "next", kind="handoff", expires_at=LATER)
    store.snapshots.take(session, store.log.head(), AWKWARD, ["a.py"])
    store.records.add_accesses({first.id: 3})
    store.rows.reserve_id("records", 500)
    store.dismissals.add("p1", Dismissal("key", AWKWARD, "ann", timestamp()))
    store.deliveries.add("ann", "p1", "file", {"/code/shop/rules.md": 40, "": 500})
    store.visits.note("p1", "ann", Visit(timestamp(), "abc"))
    store.tokens.insert(Token("h1", "ann", Role.WRITE, frozenset({"p1"}), timestamp(), LATER, None, "author"))
    store.tokens.revoke("h1")
    store.conversations.put("ann", "p1", part("c1", AWKWARD, "second"))
    store.erasures.purge_records([add(store, "purged").id], ChangeInfo("ann", "test", timestamp()))
    store.sources.note_forgotten("s4", "commits:s4")
    store.conversations.forget(Forgotten("ann", "gone"))
    store.transcripts.note("ann", "file", TranscriptState(path=AWKWARD, signature=""))
