"""What comes first, how much of it is shown, and what is said when the notes do not know."""

import re

import pytest

from tests.support import eventually, write
from tests.support.clients import stdio

FILLER = "The quarterly review also covered hiring, the office move and the holiday rota."
DECISIONS = "# Decisions\n\n" + "".join(
    f"## ADR-{n:03}: {title}\n\n### Status\n\nAccepted\n\n### Reasons\n\n{reason}\n\n"
    for n, title, reason in [
        (7, "Queue jobs in Redis", "We run it already. Unlike ADR-072 this is cheap."),
        (72, "Keep invoices in object storage", "The database had grown past its backup window."),
        (73, "Sign webhooks", "See ADR-072, ADR-072 again, and the notes on ADR-072."),
    ]
)
RUNBOOK = "# Runbook\n\n## Failover\n\n" + "\n\n".join(
    f"Step {n}. {FILLER} " * 3 + ("Promote the quokka replica." if n in (20, 23) else "") for n in range(40)
)
LIMITS = "# Limits\n\n| Service | Port | Owner |\n| --- | --- | --- |\n" + "".join(
    f"| {'wombat' if n == 150 else f'service{n}'} | {8000 + n} | team {n} |\n" for n in range(200)
)
NOTES = {
    "decisions.md": DECISIONS,
    "mentions.md": "# ADR reading list\n\nADR-072, ADR-072 and ADR-072 matter. Read activeContext.md too.\n",
    "adr/0009-use-uuids.md": "# Use UUIDs as keys\n\nThey can be made offline.\n",
    "issues.md": "# Issues\n\n- KI-4: Uploads time out.\n- Logins loop, like KI-5.\n",
    "more-issues.md": "# Others\n\nKI-4 and KI-4 came up, as did KI-4.\n",
    "activeContext.md": "# Now\n\nWe are moving the invoices.\n",
    "runbook.md": RUNBOOK,
    "limits.md": LIMITS,
    "phrase.md": f"# Misc\n\n{FILLER} Always drain the\n**old pool** first. {FILLER}\n",
    **{f"pools/{n}.md": f"# Pool {n}\n\nThe old drain: pool drain, old pool, drain old." for n in range(70)},
    "zh/pool.md": "# 配置\n\n数据库连接池配置\n",
    "zh/battery.md": "# 配置\n\n接线池连着电池\n",
    "ar.md": "# ملاحظات\n\nتم نقل الخادم إلى مركز جديد\n",
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    write(folder / "shop/memory-bank", NOTES)
    with stdio(folder / "shop", "--data-dir", folder / "data") as agent:
        eventually(agent.is_settled)
        yield agent


def first_of(answer):
    return answer.text.partition("--- Result 2 ---")[0]


@pytest.mark.parametrize("query", ["ADR-072", "adr 72", "what did ADR-72 decide, and why did we do that?"])
def test_an_id_finds_its_own_entry_whole_and_only_that(agent, query):
    first = first_of(agent.search(query))
    assert "## ADR-072" in first
    assert "past its backup window" in first
    assert "Sign webhooks" not in first


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("ADR-9", "0009-use-uuids.md"),
        ("KI-4", "issues.md"),
        ("activeContext.md", "activeContext.md"),
        ("what is in activeContext.md?", "activeContext.md"),
        ('"drain the old pool"', "phrase.md"),
        ("连接池 优惠券", "pool.md"),
        ("خادم", "ar.md"),
    ],
)
def test_exact_things_come_first(agent, query, name):
    assert agent.search(query).names[0] == name


def test_a_long_section_gives_its_matching_part_once_and_its_range(agent):
    answer = agent.search("promote the quokka replica", topK=3, max_tokens=2000)
    first = first_of(answer)
    assert first.count("quokka replica") == answer.text.count("quokka replica") == 2
    start, end = map(int, re.search(r"Lines: (\d+)-(\d+)", first).groups())
    assert "\n".join(RUNBOOK.split("\n")[start - 1 : end]) in first
    assert "Step 0." not in first


def test_a_table_row_has_its_column_names(agent, tmp_path):
    write(tmp_path / "bank", {"limits.md": LIMITS})
    with stdio(tmp_path / "bank", "--max-reply-tokens", 250) as cramped:
        eventually(lambda: cramped.finds("wombat"))
        answers = [agent.search("wombat"), cramped.search("wombat")]
    for answer in answers:
        assert first_of(answer).count("| Service | Port | Owner |\n") == 1
        assert "| wombat | 8150 | team 150 |" in first_of(answer)


def test_weak_hits_pad_a_reply_only_when_a_number_is_asked_for(agent):
    assert "Match: weak" not in agent.search("UUIDs").text
    padded = agent.search("UUIDs", topK=5)
    assert len(padded.sources) == 5
    assert "Match: weak" in padded.text


def test_telling_words_that_no_note_has_are_named(agent):
    answer = agent.search("how do we sign Stripe webhooks?")
    assert "No note mentions Stripe." in answer.notices
    assert "Match: partial\n" in first_of(answer)
    assert "No note mentions ADR-999." in agent.search("ADR-999").notices
    for answered in ("why doesn't anybody keep invoices in the database?", "ADR-0072", "limits.md"):
        assert agent.search(answered).notices == ""
    agent.call("memory_write", content="Stripe sends the payment events.")
    assert "No note" not in agent.search("how do we sign Stripe webhooks?").notices
