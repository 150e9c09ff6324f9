"""What only Gemini CLI does to its logs, in the way of its recording service."""

import hashlib
import json
from datetime import UTC, datetime
from itertools import count

import pytest

from lorebank_core.values.conversations import HASHED_FOLDER
from tests.support import write
from tests.support.transcripts import NOISE, appended, jsonl

ATTACHED = [{"text": "\n--- Content from referenced files ---"}, {"text": f"\nContent from @a.py:\n{NOISE}"}]


class Log:
    def __init__(self, project, **header):
        name = "session-2026-03-04T10-00-abcd1234.jsonl"
        first = {"sessionId": "abcd1234-5", "projectHash": "ab", **header}
        self.path = write(project / "chats", {name: jsonl([first])}) / name
        self.history, self._numbers = [], count(1_772_618_400)

    def message(self, kind, content, **more):
        number = next(self._numbers)
        time = datetime.fromtimestamp(number, UTC).isoformat()
        return {"id": f"m{number}", "timestamp": time, "type": kind, "content": content, **more}

    def write(self, *records):
        appended(self.path, jsonl(records))

    def turn(self, prompt, *calls):
        typed = [{"text": prompt}]
        messages = [
            self.message("user", [*typed, *ATTACHED], displayContent=typed),
            self.message("gemini", "", model="m", toolCalls=[{"name": "read_file"}, *calls]),
            self.message("user", [{"functionResponse": {"name": "read_file"}}, {"text": NOISE}]),
            self.message("gemini", f"On {prompt}", model="m"),
        ]
        self.write(*messages)
        self.history += messages

    def copies(self, messages):
        def parts(content):
            return [{"text": content}] if isinstance(content, str) else content

        return [self.message(each["type"], parts(each["content"])) for each in messages]

    def set(self, messages):
        self.history = messages
        self.write({"$set": {"messages": messages}})

    def mask(self):
        self.write(*(copies := self.copies(self.history)))
        self.set(copies)

    def set_only(self):
        self.set(self.copies(self.history))

    def compress(self):
        snapshot = f"<state_snapshot>Up to {self.history[-1]['id']}.</state_snapshot>"
        summary = self.message("user", [{"text": snapshot}])
        thanks = self.message("gemini", [{"text": "Got it. Thanks for the additional context!"}])
        self.set([summary, thanks, *self.copies(self.history[-4:])])

    def drop_the_oldest(self):
        self.set(self.history[4:])


@pytest.fixture
def log(home, shop):
    return Log(write(home / ".gemini/tmp/shop", {".project_root": str(shop)}))


def said(found):
    return [(each.prompt, *each.replies) for each in found.collect().only if not each.is_summary]


@pytest.mark.parametrize("first", [Log.mask, Log.set_only, Log.compress, Log.drop_the_oldest])
@pytest.mark.parametrize("second", [Log.mask, Log.set_only, Log.compress])
def test_rewriting_the_history_loses_and_doubles_nothing(log, new_destination, first, second):
    prompts, followed = ["one", "yes", "two", "yes"], new_destination()
    for rewrite in (first, second):
        for prompt in prompts:
            log.turn(prompt)
        followed.collect()
        rewrite(log)
        followed.collect()
    log.turn("yes")
    expected = [(each, f"On {each}") for each in [*prompts, *prompts, "yes"]]
    assert said(followed) == said(new_destination()) == expected
    assert sum(each.is_summary for each in followed.only) == [first, second].count(Log.compress)
    assert NOISE not in repr(followed.parts)


def test_a_rewrite_that_is_under_way_doubles_nothing(log, found):
    log.turn("one")
    log.turn("two")
    log.write(*log.copies(log.history)[:5])
    assert said(found) == [("one", "On one"), ("two", "On two")]


def test_a_copy_whose_original_is_gone_is_cut_before_its_files(log, found):
    log.turn("one")
    log.path.write_text("")
    write(log.path.parent.parent, {"logs.json": json.dumps([{"sessionId": "abcd1234-5"}])})
    log.mask()
    assert said(found) == [("one", "On one")]
    assert list(found.conversations) == ["abcd1234-5"]


@pytest.mark.parametrize("is_masked", [False, True])
def test_a_rewind_takes_back_what_was_stored(log, found, is_masked):
    for prompt in ("one", "two", "three"):
        log.turn(prompt)
    found.collect()
    if is_masked:
        log.mask()
    log.write({"$rewindTo": log.history[4]["id"]}, {"$rewindTo": "unknown"})
    log.set(log.history[:4])
    log.turn("two")
    assert said(found) == [("one", "On one"), ("two", "On two")]


def test_answers_and_refusals_are_the_users_words_and_the_clients_are_not(log, found):
    def call(name, output, **arguments):
        response = {"name": name, "response": {"output": output}}
        return {"name": name, "args": arguments, "result": [{"functionResponse": response}]}

    asking = call("ask_user", '{"answers": {"0": "Redis"}}', questions=[{"question": "Which?"}])
    log.turn("one", asking, call("exit_plan_mode", "Plan rejected. User feedback: less\nRevise the plan."))
    for words in ("Please continue.", f"Here is the user's editor context as a JSON object. {NOISE}"):
        log.write(log.message("user", [{"text": words}]))
    assert said(found) == [("one", "Which?"), ("Redis",), ("less", "On one")]


@pytest.mark.parametrize("names_a_file", [False, True])
def test_a_hashed_folder_is_found_among_the_paths_or_left_to_be_matched(home, found, names_a_file):
    digest = hashlib.sha256(b"/gone/my shop").hexdigest()
    call = {"name": "read_file", "args": {"absolute_path": "/gone/my shop/src/pay.py"}}
    Log(home / ".gemini/tmp" / digest).turn("one", *[call] * names_a_file)
    [conversation] = found.collect().conversations.values()
    assert conversation.folder == ("/gone/my shop" if names_a_file else HASHED_FOLDER + digest)
