"""Reading what the real clients write, and telling one what the other has solved."""

import json
import sys
from pathlib import Path

import pytest

from tests.clients.claude_code import ClaudeCode
from tests.clients.codex import SETTINGS
from tests.clients.conftest import CLIENTS
from tests.clients.home import INSIDE, SHOP, Home
from tests.clients.isolation import run_isolated
from tests.clients.runs import strings_in
from tests.support import LOREBANK, write

pytestmark = pytest.mark.timeout(600)

PROBLEM = "Why are customers billed twice after a payment timeout?"
SOLUTION = "The retry had no idempotency key, so the second payment request charged the customer again."
RULE = "Amounts are whole cents, and never floats."


def text_of(request):
    return "\n".join(strings_in(request))


def test_the_other_client_gets_the_solution_unasked(client, model_cache, tmp_path):
    [other] = [kind() for kind in CLIENTS.values() if not isinstance(client, kind)]
    home = Home(tmp_path, client, model_cache, flags=["--conversations"], others=[other])
    shop = write(
        tmp_path / SHOP.path, {"pay.py": "cents = 1", "rules.md": f"---\napplyTo: pay.py\n---\n{RULE}\n"}
    )
    before, after = client.ask_with_hooks(home, shop, PROBLEM, [client.reading(shop / "pay.py"), SOLUTION])
    assert (RULE in text_of(before), RULE in text_of(after)) == (False, True)

    # On another branch the briefing does not have it, so only the prompt can bring it.
    elsewhere = tmp_path / INSIDE.path
    [asked] = other.ask_with_hooks(
        home, elsewhere, "Customers are billed twice when the payment times out", []
    )
    assert text_of(asked).count(SOLUTION) == 1
    assert "last conversation stopped" not in text_of(asked)
    [unrelated] = other.ask_with_hooks(home, shop, "Rename the logo file to brand.svg", [])
    # A script held the first conversation, so it is nobody's last.
    assert "last conversation stopped" not in text_of(unrelated)
    assert SOLUTION not in text_of(unrelated)

    lines = home.exported()
    assert not [line for line in lines if line["type"] == "record"]
    parts = [line["part"] for line in lines if line["type"] == "conversation"]
    [[solved]] = [part["exchanges"] for part in parts if SOLUTION in json.dumps(part)]
    assert (solved["prompt"], solved["replies"]) == (PROBLEM, [SOLUTION])
    assert "pay.py" in json.dumps([solved.get("files"), solved.get("commands")])
    assert not [each for each in ("Lorebank", RULE) if each in json.dumps(parts)]
    status = home.status()["conversations"]
    assert (status["unreadable_records"], status["warnings"]) == (0, [])


def stored(home, transcripts):
    """Each conversation's prompts and replies, after its client's files have been read once more."""
    home.command(LOREBANK, "conversation", "import", home.folder / transcripts, "--project", SHOP.project)
    status = home.status()["conversations"]
    assert (status["unreadable_records"], status["warnings"]) == (0, [])
    said = {}
    for part in (line["part"] for line in home.exported() if line["type"] == "conversation"):
        said.setdefault(part["conversation"]["id"], []).extend(
            "summary" if each.get("is_summary") else (each.get("prompt"), *each.get("replies", ()))
            for each in part["exchanges"]
        )
    return sorted(said.values(), key=str)


def test_resuming_forking_and_compacting_lose_and_double_nothing(client, model_cache, tmp_path):
    home, is_claude = (
        Home(tmp_path, client, model_cache, flags=["--conversations"]),
        isinstance(client, ClaudeCode),
    )
    transcripts = ".claude/projects" if is_claude else ".codex/sessions"
    one, two, three, forked = [(each, f"On {each}.") for each in ("one", "two", "three", "forked")]

    def say(prompt, *options):
        client.ask_with_hooks(home, tmp_path / SHOP.path, prompt, [f"On {prompt}."], *options)
        return stored(home, transcripts)

    assert say("one") == [[one]]
    [id_] = [line["part"]["conversation"]["id"] for line in home.exported() if line["type"] == "conversation"]
    resuming = ("--resume", id_) if is_claude else ("resume", id_)
    assert say("two", *resuming) == [[one, two]]
    # Only Claude Code's fork has a copy of what came before.
    fork = [one, two, forked] if is_claude else [forked]
    forking = (*resuming, "--fork-session") if is_claude else ("fork", id_)
    assert say("forked", *forking) == sorted([[one, two], fork], key=str)
    if is_claude:
        say("/compact", *resuming)
    compacting = () if is_claude else ("--config=model_auto_compact_token_limit=500",)
    assert say("three", *compacting, *resuming) == sorted([[one, two, "summary", three], fork], key=str)


@pytest.mark.parametrize("client", ["claude-code"], indirect=True)
def test_claude_code_goes_back_to_an_earlier_reply(client, model_cache, tmp_path):
    home, shop = Home(tmp_path, client, model_cache, flags=["--conversations"]), tmp_path / SHOP.path
    write(shop, {".claude/commands/fix-ticket.md": "Look up $ARGUMENTS in the tracker."})
    client.ask_with_hooks(home, shop, "/fix-ticket SHOP-4711", ["Fixed."])
    [path] = tmp_path.glob(".claude/projects/*/*.jsonl")
    [reply] = [each for each in map(json.loads, path.read_text().splitlines()) if each["type"] == "assistant"]
    first = ("/fix-ticket SHOP-4711", "Fixed.")
    client.ask_with_hooks(home, shop, "Drop the table.", ["Dropped."], "--continue")
    assert stored(home, ".claude/projects") == [[first, ("Drop the table.", "Dropped.")]]
    going_back = ("--resume", path.stem, "--resume-session-at", reply["uuid"])
    client.ask_with_hooks(home, shop, "Keep the table.", ["Kept."], *going_back)
    assert stored(home, ".claude/projects") == [[first, ("Keep the table.", "Kept.")]]


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_codex_edits_a_prompt_twice(client, model_cache, tmp_path):
    home, shop = Home(tmp_path, client, model_cache, flags=["--conversations"]), tmp_path / SHOP.path
    editor = [sys.executable, Path(__file__).with_name("codex_editor.py")]
    server = [client.program, "app-server", *(f"--config={setting}" for setting in SETTINGS)]
    run_isolated([*editor, *server], shop, home.environment(shop) | {"KEY": "dummy"}, ["Done."])
    assert len(list(tmp_path.glob(".codex/sessions/**/*.jsonl"))) == 3
    assert stored(home, ".codex/sessions") == [[("one", "Done."), ("two at last", "Done.")]]
