"""Telling what the user typed from what surrounds it."""

import pytest

from lorebank_core.conversations.transcripts.tags import own_words

NAME_FIRST = (
    "<command-name>/{}</command-name>\n<command-message>x</command-message>\n<command-args>{}</command-args>"
)
MESSAGE_FIRST = "<command-message>{0}</command-message>\n<command-name>/{0}</command-name>"
IDE = "# Context from my IDE setup:\n\n## Open tabs:\n- pay.py\n\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NAME_FIRST.format("fix-ticket", "SHOP-4711"), "/fix-ticket SHOP-4711"),
        (NAME_FIRST.format("plan", "the refunds"), "/plan the refunds"),
        (MESSAGE_FIRST.format("review"), "/review"),
        (NAME_FIRST.format("compact", "keep the plan"), "/compact keep the plan"),
        (NAME_FIRST.format("model", "opus"), ""),
        (NAME_FIRST.format("rename", "a much longer title"), ""),
        (NAME_FIRST.format("a-new-setting", ""), ""),
        ("/clear", ""),
        (f"<system-reminder>{NAME_FIRST.format('fix', 'this')}</system-reminder>Why?", "Why?"),
        (f"{IDE}## My request for Codex:\nWhy?", "Why?"),
        (f"{IDE}## Active selection:\n## My request for Codex:\nold\n## My request for Codex:\nWhy?", "Why?"),
        ("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nWhy?", "Why?"),
        (
            "# Diff comments:\n\n## Comment 1\nFile: a\nComment:\nRename.\n\n## My request:\nGo.",
            "Rename.\nGo.",
        ),
        ("[Request interrupted by user for tool use]", ""),
    ],
)
def test_only_the_users_words_are_left(text, words):
    assert own_words(text) == words


@pytest.mark.parametrize(
    "text",
    [
        "/model returns 404 since Monday",
        "/fix-ticket SHOP-4711",
        "Why does it cut at\n## My request for Codex:\nand not later?",
        "# Refunds\nThey are late.\n## My request:\nFix them.",
    ],
)
def test_what_only_resembles_a_clients_words_stays(text):
    assert own_words(text) == text
