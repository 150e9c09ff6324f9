"""`get_memory_file` by outline and section, and the cap on replies."""

import json
import re

import httpx
import hypothesis
import pytest
from hypothesis import strategies as st

from lorebank_core.replies.size import size_of, start_within
from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.processes import gateway

LOG = """---
title: Decision log
---
# Decisions

## ADR-7: Use a **queue**

Status: accepted

### Context

Mail was lost.

```
# no heading
```

## ADR-72: Drop the queue

### Context

It was slow.

🚀 2. Next steps
----------------

Ship.
"""
CAP = 300
LONG = "# Long\r\n\r\n" + "".join(f"## Part {n}\r\n\r\nThe wombat digs hole {n}.\r\n\r\n" for n in range(200))
FILES = {
    "log.md": LOG,
    "plain.md": "No heading at all.\n",
    "long.md": LONG,
    "chinese.md": "".join(
        f"## 第{n}节\n\n数据库连接池的配置在这里，超时时间是{n}秒。\n\n" for n in range(200)
    ),
    "one-line.md": "word " * 2000 + "\nlast line",
    "projectbrief.md": "# Brief\n\nA shop.\n",
    "activeContext.md": LONG,
    "progress.md": "# Progress\n\nDone.\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write(tmp_path_factory.mktemp("reading") / "shop/memory-bank", FILES).parent


@pytest.fixture(scope="module")
def agent(project, shared_store):
    with stdio(project, "--data-dir", shared_store) as agent:
        yield agent


@pytest.fixture(scope="module")
def capped(project, shared_store):
    with stdio(project, "--data-dir", shared_store, "--max-reply-tokens", CAP, "--toolsets", "all") as agent:
        yield agent


def read(agent, name, **arguments):
    return agent.call("get_memory_file", filePath=f"memory-bank/{name}", **arguments)


def fits(answer):
    return size_of(answer.text) + size_of(answer.notices) <= 4 * CAP


def test_the_outline_gives_each_heading_its_lines(agent):
    assert read(agent, "log.md", outline=True).text.splitlines() == [
        "# Decisions (lines 4-27)",
        "## ADR-7: Use a queue (lines 6-16)",
        "### Context (lines 10-16)",
        "## ADR-72: Drop the queue (lines 18-22)",
        "### Context (lines 20-22)",
        "## 🚀 2. Next steps (lines 24-27)",
    ]
    assert "No headings" in read(agent, "plain.md", outline=True).text


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("ADR-7", (6, 16)),
        ("adr-72", (18, 22)),
        ("## ADR-7: Use a **queue**", (6, 16)),
        ("next st", (24, 27)),
        ("ADR-72 > Context", (20, 22)),
        ("Decision log > Decisions > ADR-72: Drop the queue > Context", (20, 22)),
    ],
)
def test_a_section_comes_whole_with_its_subsections(agent, name, lines):
    answer = read(agent, "log.md", section=name)
    assert answer.text == "".join(LOG.splitlines(keepends=True)[lines[0] - 1 : lines[1]])
    assert answer.notices == f"Lines {lines[0]}-{lines[1]} of 27."


def test_of_two_sections_with_one_name_the_other_is_named(agent):
    answer = read(agent, "log.md", section="Context")
    assert "Mail was lost" in answer.text
    assert "ADR-72: Drop the queue > Context (lines 20-22)" in answer.notices


def test_an_unknown_section_is_an_error_that_names_some(agent):
    assert "'Context'" in agent.refusal("get_memory_file", filePath="memory-bank/log.md", section="Kontext")
    assert "no heading" in agent.refusal(
        "get_memory_file", filePath="memory-bank/log.md", section="no heading"
    )


def test_without_a_cap_a_file_comes_whole(agent):
    assert read(agent, "long.md").text == LONG


@pytest.mark.parametrize("name", ["long.md", "chinese.md", "one-line.md"])
def test_following_the_notices_reads_all_of_a_file(capped, name):
    parts, arguments = [], {}
    while arguments or not parts:
        answer = read(capped, name, **arguments)
        assert fits(answer)
        parts.append(answer.text)
        arguments = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", answer.notices)}
    assert len(parts) > 3
    assert "".join(parts) == FILES[name]


def test_a_long_outline_goes_on_too(capped):
    first = read(capped, "long.md", outline=True)
    [line] = re.findall(r"startLine=(\d+)", first.notices)
    second = read(capped, "long.md", outline=True, startLine=int(line))
    assert fits(first)
    assert second.text.startswith(f"## Part {len(first.text.splitlines()) - 1} ")


def test_a_bank_says_where_to_go_on(capped, project):
    answer = capped.call("loadMemoryBank", projectPath=str(project))
    [(folder, line)] = re.findall(
        r"in (\S+): activeContext.md from startLine=(\d+); progress.md", answer.notices
    )
    rest = capped.call("get_memory_file", filePath=f"{folder}/activeContext.md", startLine=int(line))
    assert fits(answer)
    assert answer.text.partition("activeContext.md ===\n\n")[2][:-2] + rest.text in LONG


@pytest.mark.slow
def test_every_reply_keeps_to_the_cap_and_json_stays_json(capped):
    memories = [{"content": f"The wombat {n} " + "连接池 " * 40} for n in range(30)]
    ids = capped.call("memory_batch_write", memories=[*memories, {"content": "wombat " * 3000}]).json["ids"]
    capped.call("handoff_write", content="Half done. " * 500)
    eventually(lambda: capped.search("wombat").sources)
    replies = {
        "memory_list": capped.call("memory_list", ids=ids[:30]),
        "one long record": capped.call("memory_list", ids=ids[30:]),
        "memory_search": capped.call("memory_search", query="wombat", max_tokens=50_000),
        "handoff_list": capped.call("handoff_list"),
        "get_project_status": capped.call("get_project_status"),
        "many ids": capped.call("memory_batch_write", memories=[{"content": f"n{n}"} for n in range(400)]),
    }
    assert all(json.loads(answer.text) for answer in replies.values())
    replies["search"] = capped.search("wombat", topK=10)
    replies["get_context"] = capped.call("get_context", max_tokens=50_000)
    replies["recall_memories"] = capped.call("recall_memories", limit=100)
    assert [name for name, answer in replies.items() if not fits(answer)] == []
    shown = [item["id"] for item in replies["memory_list"].json["items"]]
    assert f"ids=[{min(shown) - 1}, " in replies["memory_list"].notices
    assert f"lorebank://records/{ids[30]}" in replies["one long record"].notices


def test_over_http_the_address_or_the_bridge_sets_the_cap(project):
    with gateway(project) as url:
        with connect(f"{url}/mcp?max_reply_tokens={CAP}") as direct:
            assert fits(read(direct, "long.md"))
        with stdio("--url", url, "--max-reply-tokens", CAP) as bridged:
            assert "startLine=" in read(bridged, "long.md").notices
        refused = httpx.post(f"{url}/mcp?max_reply_tokens=few", json={}, trust_env=False)
    assert (refused.status_code, "max_reply_tokens" in refused.text) == (400, True)


def test_a_chinese_character_counts_as_a_token():
    assert [size_of(text) for text in ("pool", "连接池", "пула")] == [4, 12, 6]


@pytest.mark.slow
@hypothesis.given(st.text(), st.integers(0, 50))
def test_the_start_that_fits_is_the_longest(text, size):
    start = start_within(text, size)
    assert size_of(start) <= size
    assert start == text or size_of(text[: len(start) + 1]) > size
