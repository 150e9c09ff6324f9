"""What an earlier release stored is cleaned where the transcript is still there, and kept where it is not."""

from datetime import UTC, datetime

import pytest

from lorebank_core.values.conversations import Conversation, Exchange, Part, Whereabouts
from tests.support.collecting import OWNER
from tests.support.transcripts import Turn, claude_lines, jsonl

START = 1.77e9
WHY = Turn("Why are customers billed twice?", "The retry in the payment worker had no idempotency key.")
FIX = Turn("Fix it.", "Done.")


def said(turn, minute, prompt=None, replies=None):
    return Exchange(prompt or turn.prompt, replies or (turn.reply,), at=START + 60 * minute)


def store_unchecked(found, *exchanges, title=""):
    """As the migration leaves them."""
    conversation = Conversation("s1", "claude-code", title=title, started_at=START, ended_at=exchanges[-1].at)
    project = found.project_of(Whereabouts(str(found.folder)))
    found.store.conversations.put(
        OWNER, project, Part(conversation, 0, list(exchanges), True), is_checked=False
    )


def transcript(home, *turns):
    """Of turns with their minutes and folders."""
    lines = [
        line
        for turn, minute, folder in turns
        for line in claude_lines(
            folder, turn, "s1", time=datetime.fromtimestamp(START + 60 * minute, UTC).isoformat()
        )
    ]
    (path := home / ".claude/projects/shop/s1.jsonl").parent.mkdir(parents=True)
    path.write_text(jsonl(lines))


def words(found, id_="s1"):
    return [(each.prompt, *each.replies) for each in found.exchanges[id_]]


@pytest.fixture
def found(new_destination, tmp_path):
    for name in ("shop", "blog", "diary"):
        (tmp_path / name).mkdir()
    found = new_destination({str(tmp_path / name): name for name in ("shop", "blog")}.get)
    found.folder = tmp_path / "shop"
    return found


CLEAN = [(WHY.prompt, WHY.reply), (FIX.prompt, FIX.reply)]


def test_doubles_and_what_clients_had_added_go(home, found):
    attached = f"{WHY.prompt}\n--- Content from referenced files ---\nzqattached"
    padded = f"## Open tabs:\nzqtab\n## My request:\n{FIX.prompt}"
    store_unchecked(
        found,
        said(WHY, 0, attached),
        said(FIX, 1, padded),
        said(WHY, 5, attached),
        said(FIX, 5),
        title=attached,
    )
    transcript(home, (WHY, 0, found.folder), (FIX, 1, found.folder))
    assert words(found.collect()) == CLEAN
    assert found.conversations["s1"].title == WHY.prompt


def test_what_the_transcript_has_lost_stays(home, found):
    lost = [said(Turn("Look at the wombat.", "Done."), 2), Exchange("And the numbat?", at=START + 180)]
    store_unchecked(found, said(WHY, 0), said(FIX, 1, replies=("Done.", "And tested.")), *lost)
    transcript(home, (FIX, 1, found.folder))
    assert words(found.collect()) == [
        *CLEAN,
        ("", "And tested."),
        ("Look at the wombat.", "Done."),
        ("And the numbat?",),
    ]


def test_a_reply_goes_to_the_prompt_that_had_been_dropped(home, found):
    store_unchecked(found, said(WHY, 0, replies=(WHY.reply, FIX.reply)))
    transcript(home, (WHY, 0, found.folder), (FIX, 1, found.folder))
    assert words(found.collect()) == CLEAN


def test_a_prompt_that_was_nobodys_goes(home, found):
    store_unchecked(found, said(WHY, 0), said(FIX, 1, "<notice>zqnotice</notice>"))
    transcript(
        home,
        (WHY, 0, found.folder),
        (Turn("<task-notification>x</task-notification>", "Done."), 1, found.folder),
    )
    assert words(found.collect()) == [(WHY.prompt, WHY.reply, "Done.")]


def test_words_that_had_been_taken_for_a_secret_come_back(home, found):
    turn = Turn("Set MAX_TOKEN=4096 there.", "MAX_TOKEN=4096 is set.")
    store_unchecked(
        found, said(turn, 0, "Set MAX_TOKEN=[redacted] there.", ("MAX_TOKEN=[redacted] is set.",))
    )
    transcript(home, (turn, 0, found.folder))
    assert words(found.collect()) == [(turn.prompt, turn.reply)]


def test_exchanges_go_to_their_own_projects_unless_their_folder_is_gone(home, found, tmp_path):
    turns = [Turn(f"About the {name}?", f"It is the {name}.") for name in ("shop", "blog", "diary", "gone")]
    store_unchecked(found, *(said(turn, minute) for minute, turn in enumerate(turns)))
    transcript(home, *((turn, at, tmp_path / turn.prompt[10:-1]) for at, turn in enumerate(turns)))
    table = found.collect().store.conversations
    assert {
        each.project_id: [one[0] for one in words(found, each.conversation.id)] for each in table.every()
    } == {
        "shop": ["About the shop?", "About the gone?"],
        "blog": ["About the blog?"],
    }
