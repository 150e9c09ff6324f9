"""What `get_context` takes from notes and from history."""

import re

from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, repository
from tests.support.hits import working_in

BANK = {
    "memory-bank/projectbrief.md": "# Shop\n\n## Overview\n\nA shop for teas.\n\n## Staff\n\nAnn.",
    "memory-bank/activeContext.md": (
        "# Active context\n\n## Recent changes\n\n"
        + "- An old change that nobody needs any more.\n" * 300
        + "\n## Current focus\n\nGift cards, in `src/cards.py`.\n\n## Next steps\n\n"
        "- Print the cards on paper.\n\n## Blockers\n\nNone.\n"
    ),
    "memory-bank/progress.md": (
        "# Progress\n\n## What's left\n\n- Print the cards on paper.\n- Post them.\n\n"
        "## Known issues (not fixed)\n\nVAT is rounded twice.\n\n### Resolved\n\nThe cart forgot its tea.\n"
    ),
    "memory-bank/systemPatterns.md": "## Layers\n\nThree.\n\n## Conventions\n\nPrices are in cents.",
}


def sections(answer):
    return dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n?)*)", answer.text, re.MULTILINE))


def test_excerpts_are_chosen_by_heading_labelled_and_not_repeated(tmp_path):
    shop = repository(tmp_path / "shop")
    commit(shop, BANK | {"src/cards.py": "pass", "README.md": "zqreadme"}, on="2020-01-01")
    commit(shop, {"src/cards.py": None})
    with working_in(shop) as agent:
        answer = agent.call("get_context", task_hint="how is VAT rounded?")
    found = sections(answer)
    label = "memory-bank/activeContext.md › Current focus, lines 306-308, changed 2020-01-01:"
    assert found["Current focus"].startswith(f"{label}\nOutdated: `src/cards.py` was removed in commit")
    assert "A shop for teas." in found["Project brief"]
    assert "Post them." in found["Next steps"]
    assert "VAT is rounded twice." in found["Known problems"]
    assert "Prices are in cents." in found["Standing rules"]
    for once in ("Print the cards", "VAT is rounded twice"):
        assert answer.text.count(once) == 1
    for never in ("An old change", "forgot its tea", "None.", "zqreadme"):
        assert never not in answer.text
    left_out = found["Sections left out (get_memory_file reads one)"]
    assert "- memory-bank/activeContext.md: Recent changes\n" in left_out
    assert "Layers" in left_out


def test_without_a_bank_it_has_the_readme_the_rules_and_the_latest_commits(tmp_path):
    shop = repository(tmp_path / "shop")
    files = {
        "README.md": "# Shop\n\n[![CI](ci.svg)](ci)\n\nA shop for teas.\n\n## Licence\n\nMIT.",
        "AGENTS.md": "# Agents\n\n## Testing\n\nRun the tests before you commit.",
        ".cursor/rules/money.mdc": "---\nalwaysApply: true\n---\nPrices are in cents.",
    }
    commit(shop, files, "Open the shop", by="Ann")
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    with stdio(shop, cwd=shop) as agent:
        answer = agent.call("get_context")
    found = sections(answer)
    assert found["Project brief"].endswith(":\n> A shop for teas.\n\n")
    assert found["Standing rules"].count("Run the tests") == 1
    assert "Prices are in cents." in found["Standing rules"]
    assert "Ann] Open the shop" in found["Latest commits"]
    assert "Nothing is recorded" not in answer.text


def test_the_brief_is_said_once_and_without_a_clients_boilerplate(tmp_path):
    rules = (
        "# CLAUDE.md\n\nThis file provides guidance to Claude Code (claude.ai/code) when working with code "
        "in this repository.\n\n## Overview\n\nShop is a web shop for rare teas, built with Rails 8.\n"
        "It ships to Europe only."
    )
    readme = "# Shop\n\nA web shop for rare teas. Built with Rails.\n\n"
    readme += "## Feature\n\nIt has one.\n\n" * 10 + "## Sales overview\n\nPress F2."
    shop = repository(tmp_path / "shop", files={"README.md": readme, "CLAUDE.md": rules})
    with stdio(shop, cwd=shop) as agent:
        text = agent.call("get_context").text
    assert text.count("rare teas") == 1
    assert "Europe only" in text
    assert "provides guidance" not in text
    assert "Press F2" not in text


def test_a_long_log_shows_its_end(tmp_path):
    log = "".join(
        f"[2020-01-{day:02}] - We work on step {day}, which takes the whole day.\n" for day in range(1, 29)
    )
    folder = write(tmp_path / "shop", {"memory-bank/activeContext.md": f"## Current focus\n\n{log}"})
    with stdio(folder) as agent:
        text = agent.call("get_context").text
    assert "step 28," in text
    assert "step 1," not in text


def test_it_says_what_happened_since_this_author_was_last_here(tmp_path):
    shop = repository(tmp_path / "shop", files={"a.py": "round_price", "prices.md": "Call `round_price`."})
    with working_in(shop, "--author", "ann") as ann, working_in(shop, "--author", "bob") as bob:
        bob.call("add_decision", decision="An earlier decision")
        assert "Since you" not in ann.call("get_context").text
        bob.call("add_decision", decision="Invoices are numbered by year")
        ann.call("add_decision", decision="Mail goes out at night")
        commit(shop, {"a.py": "pass"}, "Drop the rounding", by="Bob")
        answer = ann.call("get_context")
        news = {
            title.rpartition(": ")[2]: text
            for title, text in sections(answer).items()
            if "Since you" in title
        }
        assert re.fullmatch(r"- \[commit \w{7}, [\d-]+, Bob\] Drop the rounding\s*", news["commits"])
        assert news["teammates' decisions"].strip().endswith("bob] Invoices are numbered by year")
        assert news["now outdated"].startswith("- prices.md:1: `round_price` was removed in commit")
        assert answer.text.count("Invoices are numbered") == 1
        eventually(lambda: "Since you" not in ann.call("get_context").text)
