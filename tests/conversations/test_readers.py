"""Reading each client's files. The store is real, and a function stands in for the workspace."""

import json
import os
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lorebank_core.conversations.transcripts import cleaning, json_files
from lorebank_core.conversations.transcripts.collector import import_from
from lorebank_core.values.hooks import HOOK_OPENING
from tests.support import transcripts
from tests.support.collecting import Collected
from tests.support.transcripts import NOISE, WRITERS, Turn, appended, claude_code, claude_lines, jsonl

TURNS = [
    Turn("Why two charges? 数据", "The retry had no key."),
    Turn("Fix it.", "Done.", "src/retry.py", "make test"),
]
WITHOUT_TIMES = (transcripts.cursor, transcripts.cursor_text)
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("writer", WRITERS)
def test_words_files_and_commands_are_kept_and_nothing_else(home, new_destination, shop, writer):
    path = writer(home, shop, TURNS)
    before = sorted(path.parent.iterdir())
    found = new_destination().collect()
    expected = [(each.prompt, (each.reply,), (each.file,), (each.command,), False) for each in TURNS]
    assert [
        (each.prompt, each.replies, each.files, each.commands, each.is_unfinished) for each in found.only
    ] == expected
    [conversation], [state] = found.conversations.values(), found.known.values()
    assert conversation.folder == str(shop)
    assert writer in WITHOUT_TIMES or conversation.started_at == transcripts.MILLISECONDS / 1000
    assert (state.unreadable, state.seems_changed) == (0, False)
    assert NOISE not in repr(found.parts)
    assert sorted(path.parent.iterdir()) == before

    imported = new_destination()
    assert import_from(home, imported).conversations == 1
    assert (imported.conversations, imported.exchanges) == (found.conversations, found.exchanges)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_secret_in_any_field_is_redacted(home, new_destination, shop, writer):
    secrets = ["hunter2", "s3cr3tpw", "correcthorse", "YW5uOnB3"]
    command = f"PGPASSWORD={secrets[0]} curl -u ann:{secrets[1]} --password {secrets[2]}"
    command += f" -H 'Authorization: Basic {secrets[3]}'"
    options = {"branch": TOKEN} if writer is claude_code else {}
    writer(home, shop, [Turn(f"Use {TOKEN}", f"Set {TOKEN}.", f"keys/{TOKEN}", command)], **options)
    found = new_destination().collect()
    assert found.only[0].prompt == "Use [redacted]"
    assert not [each for each in (TOKEN, *secrets) if each in repr([found.parts, found.known])]


def test_a_long_message_is_cut_and_says_so_but_no_reply_is_lost(home, new_destination, shop):
    path = claude_code(home, shop, [Turn("x " * 9985 + TOKEN + " y" * 9000, "First.")], "s1")
    replies = [f"{number} " + "word " * 3000 for number in range(20)]
    appended(path, jsonl(claude_lines(shop, Turn("", each), "s1")[-1] for each in replies))
    found = new_destination().collect()
    assert found.only[0].prompt.endswith("too long to keep]")
    assert len(found.only[0].prompt) == cleaning.LONGEST_MESSAGE
    assert "ghp_" not in found.only[0].prompt
    assert [reply for each in found.only for reply in each.replies][1:] == [each.strip() for each in replies]
    assert len(found.parts) > 1


def test_summaries_queued_prompts_and_sub_agents(home, new_destination, shop):
    path = claude_code(home, shop, TURNS[:1])
    [*_, line] = claude_lines(shop, TURNS[0], path.stem)
    summary = line | {"type": "user", "isCompactSummary": True, "message": {"content": "So far: keys."}}
    queued = {
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": f"And refunds? {HOOK_OPENING} {NOISE}"},
    }
    appended(path, jsonl([summary, queued, {"type": "ai-title", "aiTitle": "Double charges"}]))
    (helpers := path.with_suffix("") / "subagents").mkdir(parents=True)
    (helpers / "agent-7.jsonl").write_text(jsonl(claude_lines(shop, TURNS[1], path.stem)))
    found = new_destination().collect()
    assert [(each.prompt, each.is_summary) for each in found.exchanges[path.stem][1:]] == [
        ("", True),
        ("And refunds?", False),
    ]
    assert found.conversations[path.stem].title == "Double charges"
    assert found.conversations[f"{path.stem}.agent-7"].parent == path.stem


def test_a_growing_file_is_read_from_its_last_exchange_and_a_half_line_waits(home, new_destination, shop):
    path, found = claude_code(home, shop, TURNS, "s1"), new_destination().collect()
    more = jsonl(claude_lines(shop, Turn("Third?", "Yes."), "s1"))
    appended(path, more[:-20])
    assert found.collect().only[2].is_unfinished
    appended(path, more[-20:])
    assert found.collect().only == new_destination().collect().only
    assert [part.skipped for part in found.parts] == [0, 1, 2]
    assert [(state.unreadable, state.records) for state in found.known.values()] == [(0, 24)]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_rewritten_file_only_adds(home, new_destination, shop, writer):
    options = {"id_": "s1"} if writer is claude_code else {}
    writer(home, shop, TURNS, **options)
    found = new_destination().collect()
    longer = [Turn("Anew, and at length?", "Yes."), *TURNS]
    for turns in (longer, TURNS[1:]):
        writer(home, shop, turns, **options)
        assert [each.prompt for each in found.collect().only] == [each.prompt for each in longer]


def test_an_unchanged_file_is_not_opened_and_one_of_another_folder_only_when_that_is_served(
    home, new_destination, shop, monkeypatch
):
    served = {str(shop)}
    claude_code(home, shop, TURNS)
    claude_code(home, "/elsewhere", [Turn("Private?", "Very.")], "other")
    found = new_destination(lambda folder: folder in served and "shop").collect()
    assert "Private" not in repr([found.parts, found.known])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_, **__: pytest.fail("a file was read"))
        found.collect()
    served.add("/elsewhere")
    assert found.collect().exchanges["other"][0].prompt == "Private?"


def test_damage_is_skipped_and_counted_and_another_format_is_noticed(
    home, new_destination, shop, monkeypatch
):
    monkeypatch.setattr(json_files, "LONGEST_LINE_BYTES", 5000)
    path = claude_code(home, shop, TURNS[:1], "s1")
    half_character = jsonl(claude_lines(shop, Turn("Cut \ud83d", "Yes."), "s1"))
    appended(
        path, f'{{"type": "us\n\0\0\n[1]\n{{"type": "new"}}\n{{"big": "{"x" * 9000}"}}\n{half_character}'
    )
    path.with_name("new.jsonl").write_text(
        jsonl({"type": "turn", "cwd": str(shop), "said": "Hello"} for _ in range(5))
    )
    if sys.platform != "win32":
        os.mkfifo(path.with_name("pipe.jsonl"))
    found = new_destination().collect()
    states = found.known
    assert [each.prompt for each in found.only] == [TURNS[0].prompt, "Cut ?"]
    assert (states["s1.jsonl"].unreadable, states["s1.jsonl"].seems_changed) == (5, False)
    assert states["new.jsonl"].seems_changed


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "text", "k", "v", "id"]), inner, max_size=3)
    ),
    max_leaves=5,
)


def mutated(value, data):
    """With some other JSON in one place."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 4)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = mutated(value[key], data)
        return value
    return data.draw(ANY_JSON)


@pytest.mark.parametrize("writer", WRITERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_damage_breaks_a_reader(home, found, tmp_path, writer, data):
    path = writer(home, tmp_path, TURNS, **({"id_": "s1"} if writer is claude_code else {}))
    content = path.read_bytes()
    if path.suffix in (".json", ".jsonl") and data.draw(st.integers(0, 3)):
        records = list(map(json.loads, content.splitlines()))
        for at in data.draw(st.lists(st.sampled_from(range(len(records))), min_size=1, max_size=6)):
            records[at] = mutated(records[at], data)
        content = jsonl(records).encode()
    else:
        at = data.draw(st.integers(0, len(content)))
        content = (
            content[:at] + data.draw(st.binary(max_size=8)) + content[at + data.draw(st.integers(0, 400)) :]
        )
    path.write_bytes(content)
    assert len(found.collect().known) == 1
    assert msgspec.json.encode(found.known)


@pytest.mark.parametrize(
    "form",
    [
        'DB_PASSWORD   = "%s staple"', '{"password": "%s"}', "password: %s2", "SECRET_KEY = 'django-%s'",
        "export OPENAI_KEY=%s09", "aws configure set aws_secret_access_key %s09", "docker login -u ann -p %s",
        "redis-cli -a %s", "az login --client-secret %s", "https://%s09@example.com/a", "WITH PASSWORD '%s'",
        "**Password:** `%s`", "Cookie: session=%s", "https://hooks.slack.com/services/T0/B0/%s",
    ],
)  # fmt: skip
def test_the_usual_ways_of_writing_a_secret_are_redacted(form):
    cleaned = cleaning.clean_message(form % "CorrectHorseBattery")
    assert "[redacted]" in cleaned
    assert "Horse" not in cleaned
    assert "staple" not in cleaned


@pytest.mark.parametrize(
    "text",
    [
        "password: str",
        "password = form.get('password')",
        'api_key="${KEY}"',
        "sort_key = by_name",
        "The secret's out",
    ],
)
def test_code_about_secrets_stays(text):
    assert cleaning.clean_message(text) == text


def test_half_a_character_costs_no_conversation(home, new_destination, shop):
    transcripts.gemini_older(home, shop, [TURNS[1], Turn("Cut \ude00", "Yes."), TURNS[1]])
    assert len(new_destination().collect().only) == 3


def test_a_file_that_could_not_be_opened_is_tried_again(home, new_destination, shop, monkeypatch):
    def refuse(*_):
        raise PermissionError

    claude_code(home, shop, TURNS)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        found = new_destination().collect()
    assert not found.exchanges
    assert not any(state.seems_changed for state in found.known.values())
    assert len(found.collect().only) == 2


def test_a_process_with_other_sources_leaves_a_checkpoint_alone(home, new_destination, shop):
    path, found = claude_code(home, shop, TURNS, "s1"), new_destination().collect()
    other = Collected(found.store, lambda _: None)
    appended(path, jsonl(claude_lines(shop, Turn("Third?", "Yes."), "s1")))
    other.collect()
    assert [part.skipped for part in found.collect().parts] == [0, 1]
