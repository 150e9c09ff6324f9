"""Decisions that are marked superseded, deprecated or rejected."""

import pytest

from lorebank_core.markup.statuses import retired_parts
from tests.support import write
from tests.support.hits import hits, working_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nstatus: superseded by ADR-0007\n---\n# Queue\n\nText.", (1, 6, "ADR-0007")),
        ("---\nstatus: Deprecated\nsuperseded_by: 0009-mail.md\n---\n# Queue", (1, 5, "0009-mail.md")),
        (
            "# Queue\n\n## Status\n\nSuperseded by [the next](0002-next.md)\n\n## Context\n\nText.",
            (1, 9, "0002-next.md"),
        ),
        ("# Log\n\n## ADR-1\n\n**Status:** Rejected\n\n## ADR-2\n\n**Status:** Accepted", (3, 5, "")),
        ("# Queue\n\n| Status | ~~Accepted~~ superseded by ADR-3 |\n", (1, 3, "ADR-3")),
        ("# Log\n\n## Queue (deprecated)\n\nText.\n\n## Mail\n\nText.", (3, 5, "")),
        ("# Queue\n\nStatus: Superseded on 2024/03/01 by docs/adr/0007-x.md", (1, 3, "0007-x.md")),
        ("# 队列\n\n状态：已废弃", (1, 3, "")),
    ],
)
def test_a_status_covers_its_own_decision(text, expected):
    first = retired_parts(text.split("\n"))[0]
    assert (first.start_line, first.end_line, first.successor) == expected


@pytest.mark.parametrize(
    "text",
    [
        "# Queue\n\nStatus: Accepted, supersedes ADR-1",
        "# Queue\n\nStatus: Accepted\nSuperseded by: TBD",
        "# Queue\n\nStatus: Accepted. ADR-3 is superseded by this one.",
        "# Queue\n\nStatus: Accepted (not superseded by ADR-9)",
        "# Orders\n\n- status: rejected when the card fails",
        "# Fields\n\n| Status | Deprecated | Name |\n| --- | --- | --- |",
        '---\nstatus: "{proposed | rejected | superseded by ADR-0123}"\n---\n# Title',
        "# Orders\n\n```yaml\nstatus: rejected\n```",
        "# Queue\n\nWe rejected Kafka, and the old client is deprecated.",
        "# Queue\n\nStatus: Accepted\n\n## Rejected alternatives\n\nKafka.",
    ],
)
def test_other_uses_of_the_words_retire_nothing(text):
    assert retired_parts(text.split("\n")) == []


def test_a_superseded_decision_yields_to_its_successor_unless_it_is_asked_for(tmp_path):
    folder = write(
        tmp_path / "shop",
        {
            "adr/0001-sessions.md": "# Sessions are stored in Redis\n\nStatus: superseded by ADR-0002",
            "adr/0002-tokens.md": "# Signed cookies\n\nStatus: accepted\n\nThey hold all that we need.",
        },
    )
    with working_in(folder) as agent:
        new, old = hits(agent.search("are sessions stored in Redis?"))
        assert (new["name"], old["name"]) == ("0002-tokens.md", "0001-sessions.md")
        assert old["Outdated"] == "marked superseded by ADR-0002"
        assert "Outdated" not in new
        assert agent.search("ADR-0001").names[0] == "0001-sessions.md"
        assert agent.call("validate_context").json["counts"] == {"superseded": 1}
