"""Files that are made from the code. `make docs` rewrites them; review the difference, for it is public."""

import json
import os

import pytest

from lorebank_server.tools.toolsets import TOOLSETS
from tests.support import ROOT, reference
from tests.support.clients import stdio


def tool_snapshot():
    with stdio("--toolsets", ",".join(TOOLSETS), "--debug") as agent:
        tools = {
            name: tool.model_dump(by_alias=True, exclude_none=True) for name, tool in agent.tools().items()
        }
    return json.dumps(tools, indent=1, sort_keys=True) + "\n"


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("tests/snapshots/tools.json", tool_snapshot),
        ("docs/tools.md", reference.tools_page),
        ("docs/commands.md", reference.commands_page),
    ],
)
def test_the_file_is_current(path, make):
    text = make()
    if os.environ.get("UPDATE_GENERATED"):
        (ROOT / path).write_text(text, encoding="utf-8")
    assert (ROOT / path).read_text(encoding="utf-8") == text, "run `make docs`"
