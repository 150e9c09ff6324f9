"""What only Claude Code does to its transcripts. The shapes are those that version 2.1.358 writes."""

from itertools import count

import pytest

from lorebank_core.conversations.transcripts import clients as transcripts
from tests.support.transcripts import NOISE, appended, jsonl, text, tool_use

ID = "5e551011-0000-4000-8000-000000000001"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:"


class Session:
    """Each record follows the last, unless it is told which. Every method returns its record's id."""

    def __init__(self, path, folder):
        self.path, self.last, self.records = path, None, []
        self._folder, self._numbers = str(folder), count(1)
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, kind, content=None, **more):
        number = next(self._numbers)
        record = {"type": kind, "uuid": f"r{number}", "parentUuid": self.last, "sessionId": ID}
        record |= {"cwd": self._folder, "entrypoint": "cli", "timestamp": f"2026-03-04T10:{number:02}:00Z"}
        record |= {"message": {"role": kind, "content": content}, **more}
        self.records.append(record)
        appended(self.path, jsonl([record]))
        self.last = record["uuid"]
        return self.last

    def turn(self, prompt, **more):
        self.add("user", prompt, **more)
        self.add("assistant", [text(f"On {prompt}")])
        return self.add("system", subtype="turn_duration")

    def result(self, content, is_error=False, **more):
        return self.add("user", [{"type": "tool_result", "content": content, "is_error": is_error}], **more)


@pytest.fixture
def session(home, shop):
    return Session(home / f".claude/projects/shop/{ID}.jsonl", shop)


@pytest.fixture(params=["at the end", "after each step"])
def read(request, found, session, monkeypatch):
    """Gives the stored prompts. The outcome must not depend on when the file is read."""
    if request.param == "after each step":
        add = session.add
        monkeypatch.setattr(session, "add", lambda *given, **more: (add(*given, **more), found.collect())[0])
    return lambda: [each.prompt for each in found.collect().only if each.prompt]


def test_a_rewind_takes_back_the_turns_that_the_next_prompt_leaves_out(session, read):
    kept = session.turn("one")
    session.turn("two")
    session.turn("three")
    session.turn("two again", parentUuid=kept)
    session.turn("two at last", parentUuid=kept)
    assert read() == ["one", "two at last"]


def test_a_rewind_is_seen_behind_what_the_client_adds_before_the_prompt(session, read):
    kept = session.turn("one")
    session.turn("two")
    session.add("attachment", parentUuid=kept, attachment={"type": "date"})
    session.turn("two again")
    assert read() == ["one", "two again"]


def test_an_edited_first_prompt_and_one_that_was_stopped_before_its_reply_go(session, read):
    session.turn("one")
    kept = session.turn("one again", parentUuid=None)
    session.add("user", "tow")
    session.turn("two", parentUuid=kept)
    assert read() == ["one again", "two"]


def test_a_rewind_that_is_recorded_needs_no_further_prompt(session, read):
    kept = session.turn("one")
    session.turn("two")
    appended(session.path, jsonl([{"type": "last-prompt", "leafUuid": kept, "rewound": True}]))
    assert read() == ["one"]


def parallel_tools(session, fork):
    call = session.add("assistant", [tool_use("Read")])
    first = session.result(NOISE)
    session.result(NOISE, parentUuid=call)
    session.add("user", "[Request interrupted by user]")
    session.last = first


def compaction(session, fork):
    session.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=fork)
    session.add("user", "So far.", isCompactSummary=True)


def summary_from_here(session, fork):
    session.add("user", "So far.", isCompactSummary=True, parentUuid=fork)


def sidechain(session, fork):
    last = session.last
    session.turn(NOISE, parentUuid=fork, isSidechain=True)
    session.records[-2]["isSidechain"] = True
    session.last = last


def stale_leaf(session, fork):
    session.records.insert(3, session.records[2] | {"type": "progress", "uuid": "leaf", "parentUuid": fork})
    session.path.write_text(jsonl(session.records))
    session.last = "leaf"


def idle_terminal_is_closed(session, fork):
    last = session.last
    session.add("user", "<command-name>/exit</command-name>", parentUuid=fork)
    session.last = last


def history_is_not_found(session, fork):
    session.last = None


def parent_is_lost(session, fork):
    session.last = "unknown"


def history_is_replayed(session, fork):
    appended(session.path, jsonl(session.records))


@pytest.mark.parametrize(
    "branching",
    [parallel_tools, compaction, summary_from_here, sidechain, stale_leaf, idle_terminal_is_closed,
     history_is_not_found, parent_is_lost, history_is_replayed],
)  # fmt: skip
def test_other_branches_take_nothing_back(session, read, branching):
    fork = session.turn("one")
    session.turn("two")
    branching(session, fork)
    session.turn("three")
    assert read() == ["one", "two", "three"]


def test_prompts_that_were_queued_together_all_stay(session, read):
    fork = session.turn("one")
    session.add("user", "two", promptSource="queued")
    session.turn("three", parentUuid=fork, promptSource="queued")
    assert read() == ["one", "two", "three"]


def test_two_terminals_keep_what_both_said(session, read):
    fork = session.turn("one")
    left = session.turn("left")
    right = session.turn("right", parentUuid=fork)
    session.turn("left again", parentUuid=left)
    session.turn("right again", parentUuid=right)
    assert read() == ["one", "left", "right", "left again", "right again"]


def test_an_idle_terminal_takes_nothing_from_the_one_that_resumed_its_session(session, read):
    fork = session.turn("one")
    session.add("attachment", attachment={"type": "hook_success", "hookEvent": "SessionStart"})
    session.turn("elsewhere")
    session.turn("here", parentUuid=fork)
    assert read() == ["one", "elsewhere", "here"]


def test_an_ordinary_turn_is_read_from_the_checkpoint(session, found, monkeypatch):
    session.turn("one")
    session.turn("two")
    found.collect()
    starts, read = [], transcripts._READERS["claude-code"]
    monkeypatch.setitem(
        transcripts._READERS, "claude-code", lambda path, start: starts.append(start) or read(path, start)
    )
    for step in (parallel_tools, compaction):
        step(session, session.last)
        session.turn(step.__name__)
        found.collect()
    assert len(starts) == 2
    assert all(starts)


def test_answers_and_refusals_are_the_users_words(session, found):
    session.turn("one")
    outcome = {"questions": [], "answers": {"Which?": "Redis"}, "annotations": {"Which?": {"notes": "v7"}}}
    session.result(NOISE, toolUseResult=outcome)
    session.result('User has answered your questions: "Now?"="Yes", "Why?"="Speed". You can now continue.')
    session.result(f"{REFUSAL}\nuse the other file", is_error=True)
    session.result(f"{REFUSAL}\n{NOISE}")  # A file that a tool has read.
    assert [(each.prompt, each.replies) for each in found.collect().only] == [
        ("one", ("On one", "Which?")),
        ("Redis\nv7", ("Now?",)),
        ("Yes", ("Why?",)),
        ("Speed", ()),
        ("use the other file", ()),
    ]


def test_what_agents_and_the_client_send_is_no_prompt(session, found):
    session.turn("one")
    session.add("user", f'<teammate-message teammate_id="bo">{NOISE}</teammate-message>')
    session.add("user", f"A session wrote: {NOISE}", origin={"kind": "peer"})
    session.add("assistant", [text(NOISE), tool_use("Bash", command="make")], isSidechain=True)
    for more in ({"commandMode": "task-notification"}, {"origin": {"kind": "peer"}}):
        session.add("attachment", attachment={"type": "queued_command", "prompt": NOISE, **more})
    [exchange] = found.collect().only
    assert (exchange.prompt, exchange.replies, exchange.commands) == ("one", ("On one",), ("make",))


@pytest.mark.parametrize(
    ("entrypoints", "is_unattended"),
    [(["cli"], False), (["claude-vscode"], False), ([""], False), (["sdk-cli"], True), (["sdk-py"], True),
     (["mcp"], True), (["cli", "sdk-cli"], False), (["sdk-ts", "cli"], False)],
)  # fmt: skip
def test_who_held_it(session, found, entrypoints, is_unattended):
    for each in entrypoints:
        session.turn(f"By {each}", entrypoint=each)
    assert found.collect().conversations[ID].is_unattended == is_unattended
