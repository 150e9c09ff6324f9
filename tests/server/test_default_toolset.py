"""`default` lists few tools, answers more, and sends nobody to one that it does not list."""

import json
import re

import pytest

from lorebank_server.instructions import instructions_for
from lorebank_server.offer import LISTINGS, TOOLSETS, lists_for, tool_names
from tests.support import team_memory
from tests.support.clients import connect, connect_with, stdio
from tests.support.processes import gateway
from tests.support.team import new_token


def tools_named_in(text):
    return set(re.findall(r"\w+", text)) & LISTINGS.keys()


def test_the_list_and_the_instructions_leave_room_for_the_start_hook():
    tools = tool_names(["default"])
    listed = json.dumps(lists_for(tools)["tools/list"], separators=(",", ":"))
    assert len(tools) <= 10
    assert len(listed + instructions_for(tools, asks_for_project=True)) <= 8_800


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("toolset", TOOLSETS)
def test_descriptions_and_instructions_name_only_what_is_listed(toolset, read_only):
    tools = tool_names([toolset], read_only=read_only)
    assert tools_named_in(json.dumps([LISTINGS[name] for name in tools]) + instructions_for(tools)) == set(
        tools
    )


def test_the_tools_of_full_answer_unlisted_and_no_notice_names_them(projects):
    with stdio(projects, "--project", "shop") as agent:
        listed = set(agent.tools())
        assert listed == set(tool_names(["default"])) < set(tool_names(["full"]))
        decision = agent.call("add_decision", decision="Refunds go back to the card").json["id"]
        assert "Not listed" in agent.call("memory_list", ids=[decision + 99]).notices
        assert agent.lacks("save_memory", content="Only `all` and its own toolset have this")
        team_memory.fill(agent)
        context = agent.call("get_context", max_tokens=700)
        prompt = agent.run(agent.client.get_prompt, "resume-session").messages[0].content.text
    assert "search_memory_bank" in tools_named_in(context.text + context.notices) <= listed
    assert tools_named_in(prompt) == {"get_context", "handoff_acknowledge"}


def test_an_unlisted_writer_is_refused_like_a_listed_one(projects, data_dir):
    with stdio(projects, "--read-only") as agent:
        assert agent.lacks("add_decision", decision="No")
        assert agent.call("memory_list").json["totalCount"] == 0
    with gateway(projects) as url:
        with connect(f"{url}/mcp?read_only=true") as agent:
            assert "may only read" in agent.refusal("add_decision", decision="No")
        with connect_with(new_token(data_dir, "ann", "read"), f"{url}/mcp") as agent:
            assert set(agent.tools()) == {"get_context", "search_memory_bank", "get_memory_file"}
            assert "may only read" in agent.refusal("add_decision", decision="No")
            assert agent.call("memory_list").json["totalCount"] == 0
