"""One ranking, and a reply that is short by default."""

import re

import pytest

from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import git, repository
from tests.support.processes import run

FILLER = "The shop also sells teapots, cups and small spoons to its customers in many towns. "
ADR = f"""# 7. Queue for refunds

## Context

Refunds time out when the provider is slow. {FILLER * 3}

## Considered options

- RabbitMQ, with a dead letter exchange. {FILLER * 5}
- Kafka, with a compacted topic. {FILLER * 5}

## Decision

We keep refunds in a table of Postgres. {FILLER * 3}
"""
ROWS = "".join(f"| option{n}   | {n * 7}   | {FILLER} |\n" for n in range(40))
FILES = {
    "docs/adr/0007-refunds.md": ADR,
    "docs/settings.md": f"# Settings\n\n| Name   | Default   | Meaning |\n| --- | --- | --- |\n{ROWS}",
    "docs/invoices.md": "# Invoices\n\nAn invoice is numbered when it is paid, so the numbering has no gaps.",
    "copy/invoices.md": "# Invoices\n\nAn invoice is numbered when it is paid, so the numbering has no gaps.",
    "docs/index.md": "# Contents\n\n- [Invoice numbering](invoices.md)\n- [Numbering](invoices.md)",
    ".github/PULL_REQUEST_TEMPLATE.md": "# Invoice numbering\n\n- [ ] I have checked invoice numbering",
    "tests/fixtures/invoice.md": "# Invoice numbering\n\nInvoice numbering example.",
    **{
        f"docs/tea{n}.md": f"# Tea {n}\n\nGreen tea number {n} is kept cool. {FILLER * 14}" for n in range(12)
    },
}
ERROR = "The worker died with ECONNRESET while it streamed the ledger, so it now reconnects with a backoff."


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    shop = repository(tmp_path_factory.mktemp("short") / "shop", files=FILES)
    steps = "\n\n".join(f"Step {n} tidies the code. {FILLER * 4}" for n in range(8))
    for message in ("Rework the worker", "Rework the worker (#12)"):
        git(shop, "commit", "--allow-empty", "-m", f"{message}\n\n{steps}\n\n{ERROR}")
    run("index", shop, "--data-dir", data_dir := shop.with_name("data"))
    return shop, ("--data-dir", data_dir)


@pytest.fixture(scope="module")
def agent(served):
    shop, options = served
    with stdio(shop, *options, cwd=shop) as agent:
        eventually(lambda: not agent.search("green tea").notices)
        yield agent


def hits_of(answer):
    return [each.strip() for each in re.split(r"--- Result \d+ ---", answer.text)[1:]]


def test_a_commit_is_found_by_the_end_of_its_body_and_shows_once(agent):
    answer = agent.search("worker dies with ECONNRESET while streaming the ledger")
    [source] = [each for each in answer.sources if "commits/" in each]
    assert source == answer.sources[0]
    assert "\n\nRework the worker" in answer.text
    assert ERROR in answer.text
    whole = agent.call("get_memory_file", filePath=source).text
    assert ("Step 0" in answer.text, "Step 0" in whole, ERROR in whole) == (False, True, True)
    assert "Step 0" in agent.search("worker dies with ECONNRESET", max_tokens=2000).text


def test_contents_templates_and_fixtures_do_not_come_first_and_a_copy_shows_once(agent):
    answer = agent.search("invoice numbering", topK=10)
    assert (answer.names[0], answer.names.count("invoices.md")) == ("invoices.md", 1)
    assert agent.search("template for invoice numbering").names[0] == "PULL_REQUEST_TEMPLATE.md"


def test_the_options_of_a_decision_come_with_its_outcome_and_the_outcome_with_its_reason(agent):
    options = hits_of(agent.search("RabbitMQ dead letter exchange"))[0]
    assert ("RabbitMQ" in options, "We keep refunds in a table" in options) == (True, True)
    outcome = hits_of(agent.search("keep refunds in a table of Postgres"))[0]
    assert ("We keep refunds" in outcome, "when the provider is slow" in outcome) == (True, True)


def test_a_row_comes_with_its_column_names(agent):
    first = hits_of(agent.search("option31"))[0]
    assert "| Name | Default | Meaning |\n" in first
    assert "| option31 | 217 |" in first


def test_a_reply_is_short_and_more_hits_or_tokens_only_add(agent):
    usual = agent.search("green tea kept cool")
    assert len(usual) < 2400
    assert not re.search("^(Domain|Tags|Found)", usual.text, re.MULTILINE)
    for options in ({}, {"max_tokens": 1200}):
        three, five, ten = (
            hits_of(agent.search("green tea kept cool", topK=n, **options)) for n in (3, 5, 10)
        )
        assert five == ten[:5]
        assert len(three) == 3
    assert len(ten) > 5 or "left out" in agent.search("green tea kept cool", topK=10, max_tokens=1200).notices
    assert len(agent.search("green tea kept cool", topK=10).sources) == 10
    assert 2 * len(usual) < len(agent.search("green tea kept cool", max_tokens=2000)) <= 8000
    assert len(agent.search("green tea kept cool", max_tokens=150)) <= 600


def test_when_nothing_matches_well_it_says_so_in_a_few_lines(agent):
    answer = agent.search("How is the Kubernetes ingress configured?")
    assert "No note mentions Kubernetes" in answer.notices
    assert len(answer) < 900


def test_a_path_is_short_only_where_it_opens_as_it_stands(served, agent):
    shop, options = served
    assert agent.search("refunds time out").sources[0] == "docs/adr/0007-refunds.md"
    assert "Queue for refunds" in agent.call("get_memory_file", filePath="docs/adr/0007-refunds.md").text
    with (
        stdio(shop, *options, cwd=shop / "docs") as below,
        stdio(shop, *options, "--toolsets", "memory-exchange", cwd=shop) as original,
    ):
        for other in (below, original):
            assert other.search("refunds time out").sources[0] == str(shop / "docs/adr/0007-refunds.md")
        assert original.search("refunds time out").text.startswith("Found ")
