"""What only Codex does to its rollouts. The shapes are those that version 0.169 writes."""

import json
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.support import write
from tests.support.transcripts import NOISE, appended, jsonl, text

THREAD, OTHER, EDIT, LATER_EDIT = (f"01a2c37c-0000-7000-8000-00000000000{each}" for each in range(4))
_SECONDS = count(1_772_618_400)


class Rollout:
    def __init__(self, home, folder, id_=THREAD, edit="", **meta):
        name = f"rollout-2026-03-04T10-00-00-{id_}{edit and f'_{edit}'}.jsonl"
        self.path = write(home / ".codex/sessions/2026/03/04", {name: ""}) / name
        self.add("session_meta", **{"id": id_, "cwd": str(folder), "source": "cli", **meta})

    @property
    def size(self):
        return self.path.stat().st_size

    def add(self, kind, **payload):
        time = datetime.fromtimestamp(next(_SECONDS), UTC).isoformat()
        appended(self.path, jsonl([{"timestamp": time, "type": kind, "payload": payload}]))

    def say(self, role, *texts, **more):
        self.add("response_item", type="message", role=role, content=list(map(text, texts)), **more)

    def turns(self, *prompts):
        """Returns the offset at which the last begins."""
        for prompt in prompts:
            offset = self.size
            self.add("event_msg", type="task_started", turn_id=f"turn {prompt}")
            self.say("user", f"<environment_context>{NOISE}</environment_context>")
            self.say("user", prompt)
            self.say("assistant", f"On {prompt}")
        return offset


def base(id_, offset):
    return {"thread_id": id_, "end_ordinal_exclusive": 5, "end_byte_offset": offset}


def prompts(found, id_=THREAD):
    return [each.prompt for each in found.collect().exchanges[id_]]


@pytest.fixture
def rollout(home, shop):
    return Rollout(home, shop, git={"branch": "main"})


@pytest.mark.parametrize("is_followed", [False, True])
def test_a_rollback_takes_back_its_turns(rollout, found, is_followed):
    rollout.turns("one", "two", "three")
    rollout.say("user", "")  # An image is a turn too.
    if is_followed:
        found.collect()
    rollout.add("event_msg", type="thread_rolled_back", num_turns=2)
    assert prompts(found) == ["one", "two"]
    rollout.turns("four")
    rollout.add("event_msg", type="thread_rolled_back", num_turns=2)
    rollout.turns("five")
    assert prompts(found) == ["one", "five"]


@pytest.mark.parametrize("is_followed", [False, True])
@pytest.mark.parametrize("is_archived", [False, True])
def test_an_edit_keeps_both_halves_without_what_was_edited(
    home, shop, rollout, found, is_followed, is_archived
):
    offset = rollout.turns("one", "two")
    rollout.turns("three")
    if is_archived:
        (archive := home / ".codex/archived_sessions").mkdir()
        rollout.path.rename(archive / rollout.path.name)
    Rollout(home, shop, edit=EDIT, history_base=base(THREAD, offset)).turns("two again")
    if is_followed:
        assert prompts(found) == ["one", "two again"]
    Rollout(home, shop, edit=LATER_EDIT, history_base=base(THREAD, offset)).turns("two at last")
    assert prompts(found) == ["one", "two at last"]


def test_an_edit_of_an_edit(home, shop, rollout, found):
    edit = Rollout(home, shop, edit=EDIT, history_base=base(THREAD, rollout.turns("one", "two")))
    offset = edit.turns("two again", "three")
    Rollout(home, shop, edit=LATER_EDIT, history_base=base(EDIT, offset)).turns("three again")
    assert prompts(found) == ["one", "two again", "three again"]


@pytest.mark.parametrize("offset", [0, 7, 10**9, None])
def test_an_offset_that_begins_no_line_takes_nothing_back(home, shop, rollout, found, offset):
    rollout.turns("one", "two")
    Rollout(home, shop, edit=EDIT, history_base=base(THREAD, offset)).turns("three")
    assert prompts(found) == ["one", "two", "three"]


def test_a_fork_takes_nothing_from_its_parent(home, shop, rollout, found):
    kept = base(THREAD, rollout.turns("one", "two"))
    Rollout(home, shop, OTHER, forked_from_id=THREAD, history_base=kept).turns("three")
    assert (prompts(found), prompts(found, OTHER)) == (["one", "two"], ["three"])


@pytest.mark.parametrize("link", ["forked_from_id", "parent_thread_id"])
def test_a_child_keeps_its_branch_and_not_its_copy_of_the_parent(home, shop, rollout, found, link):
    rollout.turns("one", "two")
    child = Rollout(home, shop, OTHER, git={"branch": "own"}, **{link: THREAD})
    child.add("session_meta", id=THREAD, cwd=str(shop), git={"branch": "main"})
    child.turns("one", "two", "three")
    assert [(each.prompt, each.branch) for each in found.collect().exchanges[OTHER]] == [("three", "own")]


def test_a_file_without_its_first_line_is_known_by_its_name(shop, rollout, found):
    rollout.path.write_text("")
    rollout.add("turn_context", cwd=str(shop))
    rollout.turns("one")
    assert prompts(found) == ["one"]
    assert found.conversations[THREAD].folder == str(shop)


@pytest.mark.parametrize(
    "meta",
    [{"source": {"subagent": {"other": "guardian"}}}, {"source": {"internal": "memory_consolidation"}},
     {"thread_source": "guardian_review"}],
)  # fmt: skip
def test_what_codex_holds_for_itself_is_skipped(home, shop, found, meta):
    Rollout(home, shop, **meta).turns(NOISE)
    assert not found.collect().parts


@pytest.mark.parametrize(
    ("meta", "is_unattended"),
    [({}, False), ({"source": "vscode"}, False), ({"source": "exec"}, True), ({"source": "mcp"}, True),
     ({"source": "vscode", "thread_source": "automation"}, True), ({"originator": "codex_sdk_ts"}, True)],
)  # fmt: skip
def test_who_held_it(home, shop, found, meta, is_unattended):
    Rollout(home, shop, **meta).turns("one")
    assert found.collect().conversations[THREAD].is_unattended == is_unattended


def test_code_mode_lists_what_ran_in_the_project(tmp_path, shop, rollout, new_destination):
    rollout.say("user", "one")
    rollout.add("response_item", type="custom_tool_call", name="exec", input=f"await tools.run('{NOISE}')")
    for item in (
        {"type": "CommandExecution", "command": ["bash", "-lc", "make"], "cwd": shop.as_uri()},
        {"type": "CommandExecution", "command": ["cat", NOISE], "cwd": tmp_path.as_uri()},
        {"type": "FileChange", "changes": {f"{shop}/src/pay.py": {"unified_diff": NOISE}}},
    ):
        rollout.add("event_msg", type="item_completed", item=item)
    [exchange] = new_destination({str(shop): "shop"}.get).collect().only
    assert (exchange.files, exchange.commands) == (("src/pay.py",), ("make",))


def test_answers_are_the_users_words_and_what_codex_adds_is_not(rollout, found):
    kinds = {"content_item_kinds": ["plugins.new_notice", "user.text"]}
    rollout.say("user", NOISE, "one", internal_chat_message_metadata_passthrough=kinds)
    asked = [{"id": "a", "question": "Which?"}, {"id": "b", "question": "Key?", "isSecret": True}]
    call = {"name": "request_user_input", "arguments": json.dumps({"questions": asked})}
    rollout.add("response_item", type="function_call", call_id="c", **call)
    found.collect()
    given = {"a": {"answers": ["Redis", "user_note: v7"]}, "b": {"answers": [NOISE]}}
    rollout.add(
        "response_item", type="function_call_output", call_id="c", output=json.dumps({"answers": given})
    )
    found.collect()
    late = json.dumps([{"question": "Now?", "answer": "Yes", "questionItemId": NOISE}])
    rollout.say("user", f"<send_user_message_question_reply>\n{late}\n</send_user_message_question_reply>")
    assert [(each.prompt, each.replies) for each in found.collect().only] == [
        ("one", ("Which?",)),
        ("Redis\nv7", ("Now?",)),
        ("Yes", ()),
    ]


def test_a_summary_is_not_a_reply_too(rollout, found):
    rollout.turns("one")
    rollout.say("assistant", "So far.")
    rollout.add("event_msg", type="token_count")
    rollout.add("compacted", message="Summary:\nSo far.")
    assert [each.replies for each in found.collect().only] == [("On one",), ("Summary:\nSo far.",)]
