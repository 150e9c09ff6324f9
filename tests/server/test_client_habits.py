"""What real clients send and drop, and the limits on what any may send."""

import pytest

from lorebank_core.errors import InvalidInputError
from lorebank_server.tools.toolsets import select_tools

LONG_PATH = "/a" * 10_000


def test_the_argument_that_gemini_cli_adds_to_every_call_is_ignored(shared_agent):
    assert shared_agent.call("memory_write", content="Saved all the same", wait_for_previous=True).json["id"]
    assert shared_agent.call("memory_status", wait_for_previous=False).json["active_count"]


def test_notices_reach_a_client_that_reads_only_structured_content(shared_agent):
    arguments = {"content": "Said twice", "project": "shop"}
    shared_agent.call("save_memory", **arguments)
    result = shared_agent.run(shared_agent.client.call_tool, "save_memory", arguments)
    assert result.structured_content["result"] == result.content[0].text
    assert "Already stored" in result.structured_content["notices"]


def test_the_resources_have_a_template(shared_agent):
    [template] = shared_agent.run(shared_agent.client.list_resource_templates).resource_templates
    uri = template.uri_template.format(project="shop", page="decisions.md")
    assert "Decisions" in shared_agent.run(shared_agent.client.read_resource, uri).contents[0].text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search_memory_bank", {"query": "x", "currentFilePath": LONG_PATH}),
        ("search_memory_bank", {"query": "x", "currentFilePath": "/a" * 1000}),
        ("get_context", {"project": LONG_PATH}),
        ("get_memory_file", {"filePath": LONG_PATH}),
        ("loadMemoryBank", {"projectPath": LONG_PATH}),
        ("loadMemoryBank", {"projectPath": "/a", "memoryBankDir": LONG_PATH[1:]}),
        ("memory_batch_write", {"memories": [{"content": "x", "project": LONG_PATH}]}),
    ],
)
def test_a_path_has_a_limit(shared_agent, tool, arguments):
    refusal = shared_agent.refusal(tool, **arguments)
    assert "4,096 characters" in refusal
    assert len(refusal) < 400


def oversized_arguments():
    for tool in select_tools(["all"], read_only=False, debug=False).values():
        for name, schema in tool.arguments.input_schema()["properties"].items():
            if schema["type"] in ("string", "array"):
                yield tool, name, "x" * 1_000_001 if schema["type"] == "string" else [1] * 10_001


def test_every_text_and_list_of_every_tool_has_a_limit():
    for tool, name, value in oversized_arguments():
        with pytest.raises(InvalidInputError, match=f"{name} (is|has) over"):
            tool.arguments.parse({name: value})
