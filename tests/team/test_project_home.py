"""A project's page, its files, and how text is shortened for the dashboard."""

import re
from html import unescape

import pytest

from lorebank_server.dashboard.excerpts import render_excerpt
from tests.support import eventually
from tests.support.clients import connect
from tests.support.git import commit, git, repository
from tests.support.processes import gateway, run
from tests.support.team import field_of, web
from tests.support.transcripts import Turn, claude_code

FILES = {
    "memory-bank/activeContext.md": "## Current focus\n\nThe **spring** prices, in `src/prices.py`.\n",
    "docs/setup.md": "# Setup\n",
    "personal/diary.md": "# Diary\n",
    "src/prices.py": "cents = 1\n" * 9,
}


def part(response, name):
    return response.text.partition(f'id="{name}"')[2].partition("<h2 id=")[0]


def test_the_home_has_the_briefing_the_timeline_and_each_flag_with_its_fix(tmp_path):
    shop = repository(tmp_path / "shop", files=FILES)
    claude_code(tmp_path / "archive", shop, [Turn("Why <b>cents</b>?", "No rounding.")])
    run("conversation", "import", tmp_path / "archive", "--project", "shop")
    owner = run("token", "owner").stdout.strip()
    with gateway(shop) as url, connect(f"{url}/mcp") as agent, web(url, owner) as http:
        eventually(agent.is_settled)
        agent.call("add_decision", decision="Keep `src/prices.py` small, unlike old/src/prices.py")
        agent.call("get_context")
        git(shop, "mv", "src/prices.py", "src/money.py")
        commit(shop, message="Move the prices")
        eventually(lambda: part(http.get("/dashboard/project"), "outdated").count(">outdated<") == 2)
        home = http.get("/dashboard/project?project=shop")
        assert "<strong>spring</strong>" in part(home, "briefing")
        assert re.findall(r">(\w+)</span> <a", part(home, "timeline"))[-1] == "conversation"
        assert all(
            each in part(home, "timeline") for each in ("decision", "Why &lt;b&gt;cents", "Move the prices")
        )
        assert "Fix: write <code>src/money.py</code>" in part(home, "outdated")
        assert "Since you were last here" in agent.call("get_context").text

        form = http.get(unescape(re.search(r'href="([^"]*)">Fix<', home.text)[1]))
        assert "\nKeep `src/money.py` small, unlike old/src/prices.py</textarea>" in form.text
        dismissal = {name: field_of(home, name) for name in ("csrf", "project", "key")}
        http.post("/dashboard/flags/dismiss", data=dismissal)
        assert part(http.get("/dashboard/project"), "outdated").count(">outdated<") == 1

        files = http.get("/dashboard/files?project=shop").text
        assert re.findall(r">(\w+\.md)</a>", files) == ["activeContext.md", "setup.md"]
        assert "1 flag" in files
        assert "activeContext.md<" not in http.get("/dashboard/files?project=shop&name=SETUP").text
        assert http.get("/dashboard/files?project=ghost").status_code == 404


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("A **bold `name`** here", "A <strong>bold </strong><strong><code>name</code></strong> here"),
        ("It is **bold and goes on for far too long**", "It is <strong>bold and goes</strong>…"),
        ("| a | **b** |\n| - | - |\n| 1 | 2 |", "a · <strong>b</strong>\n1 · 2"),
        ("- [one](javascript:x)\n- <img src=x>", "• [one](javascript:x)\n• &lt;img src=x&gt;"),
        ("```\n<b>**</b>\n```", "<code>&lt;b&gt;**&lt;/b&gt;</code>"),
    ],
)
def test_an_excerpt_is_rendered_and_stays_inert(text, html):
    assert render_excerpt(text, 60 if "img" in text else 30) == html
