"""What a real client gives its model before the first search."""

import re

import pytest

from tests.clients.claude_code import PREFIX
from tests.clients.home import SHOP
from tests.clients.runs import strings_in
from tests.support import write
from tests.support.git import repository

pytestmark = pytest.mark.timeout(600)


@pytest.mark.parametrize("client", ["claude-code"], indirect=True)
def test_search_and_write_need_no_tool_search(client, home):
    steps = [
        {"name": f"{PREFIX}memory_write", "arguments": {"content": "Vouchers expire after a zebra year"}},
        {"name": f"{PREFIX}search_memory_bank", "arguments": {"query": "When do vouchers expire?"}},
    ]
    requests = client.ask_with_hooks(home, home.folder / SHOP.path, "Carry on.", steps)
    loaded = {tool["name"] for tool in requests[0]["tools"] if not tool.get("defer_loading")}
    assert "ToolSearch" in loaded
    assert {name for name in loaded if name.startswith(PREFIX)} == {step["name"] for step in steps}
    assert "\n".join(strings_in(requests[-1]["messages"])).count("zebra year") == 2


@pytest.mark.parametrize(
    "more",
    [(), ("CLAUDE.md", "AGENTS.override.md"), ("CLAUDE.local.md",), (".claude/CLAUDE.md",)],
    ids=lambda names: "+".join(names).replace("/", "-") or "only-agents",
)
def test_each_file_of_rules_reaches_the_model_once(client, home, more, request):
    """Either from the client or from the hook."""
    shared = ("AGENTS.md", "GEMINI.md", "CONVENTIONS.md", ".claude/rules/a.md")
    files = {name: f"This rule stands in [{name}] alone.\n" for name in (*shared, *more)}
    files |= {name: f"{files[name]}\n@CONVENTIONS.md\n" for name in more if name.startswith("CLAUDE")}
    folder = home.folder / "code" / request.node.callspec.id
    repository(folder, files={"README.md": "# Tea\n\nThis overview stands in [README.md] alone.\n"})
    write(folder, files)
    opening = "\n".join(strings_in(client.ask_with_hooks(home, folder, "Carry on.", [])[0]))
    heard = re.findall(r"stands in \[(.+?)\]", opening)
    assert len(heard) == len(set(heard))
    assert set(shared) <= set(heard) <= set(files)
