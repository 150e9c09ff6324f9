import json
import re

import pytest

from lorebank_core.errors import InvalidInputError
from lorebank_server.instructions import instructions_for
from lorebank_server.monitors.toolset import monitor_tools
from lorebank_server.offer import TOOLSETS, tool_names
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.toolsets import select_tools


def listed(*toolsets, read_only=False, debug=False):
    tools = select_tools(toolsets, read_only=read_only, debug=debug).values()
    return [tool.listing() for tool in tools if tool.is_listed]


def monitors():
    return [each.listing() for each in monitor_tools(60)]


@pytest.mark.parametrize("tool", listed(*TOOLSETS, debug=True) + monitors(), ids=lambda tool: tool["name"])
def test_every_tool_suits_the_strictest_client(tool):
    schema = json.dumps([tool["inputSchema"], tool.get("outputSchema")])
    assert len(f"mcp__lorebank__{tool['name']}") < 60
    assert not re.search(r'"(\$ref|\$defs|anyOf|oneOf|allOf)"', schema)
    assert schema.count('"array"') == schema.count('"items"')
    assert "readOnlyHint" in tool["annotations"]
    assert re.search(r"\b(Use|Call)\b", tool["description"])


def test_full_lists_all_that_default_answers():
    assert len(listed("full")) == 20
    assert select_tools(["default"], read_only=False, debug=False).keys() == set(tool_names(["full"]))


def test_read_only_removes_every_writer():
    names = [tool["name"] for tool in listed("all", read_only=True)]
    assert "get_context" in names
    assert not [name for name in names if re.search("write|update|delete|add|log|save|forget|ackn", name)]


def test_toolsets_add_up_and_an_unknown_one_lists_the_choices():
    names = [tool["name"] for tool in listed("memory-bank", "memory-exchange")]
    assert names == ["loadMemoryBank", "search_memory_bank", "get_memory_file"]
    with pytest.raises(InvalidInputError, match="memory-exchange"):
        listed("nonesuch")


class Part(Arguments):
    name: str


class Sample(Arguments):
    content: str = ""
    tags: list[str] = []  # noqa: RUF012
    ttl_days: int = 7
    parts: list[Part] | None = None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"tags": '["a","b"]'}, {"tags": ["a", "b"]}),
        ({"tags": "a,b"}, {"tags": ["a", "b"]}),
        ({"tags": "", "ttlDays": None}, {}),
        ({"ttlDays": "3"}, {"ttl_days": 3}),
        ({"content": '{"k": "v"}'}, {"content": '{"k": "v"}'}),
        ({"content": "half \ud83d"}, {"content": "half \ufffd"}),
        ({"parts": '[{"name": 1}]'}, {"parts": [{"name": "1"}]}),
        ({"parts": {"name": "alone"}}, {"parts": [{"name": "alone"}]}),
    ],
)
def test_arguments_are_read_leniently(given, expected):
    assert Sample.parse(given).model_dump(exclude_defaults=True) == expected


@pytest.mark.parametrize("toolset", ["default", "lean", "full", "all", "memexa", "context-bridge"])
def test_the_instructions_give_one_way_to_store_a_decision(toolset):
    lines = instructions_for(tool_names([toolset])).splitlines()
    assert sum("decision" in line for line in lines) == 1
