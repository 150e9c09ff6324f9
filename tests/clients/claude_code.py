"""The real Claude Code, run by a script."""

from tests.clients.installing import installed
from tests.clients.isolation import run_isolated
from tests.clients.runs import PATIENCE_SECONDS, Run, lengthen_hook_timeouts, text_of
from tests.clients.scripted_model import URL, call_id

SERVER = "mcp__lorebank"
PLUGIN_SERVER = "mcp__plugin_lorebank_lorebank"
PREFIX = f"{SERVER}__"
# Claude Code gives a model only the names of most MCP tools, until it searches for them.
LOAD_TOOLS = {"name": "ToolSearch", "arguments": {"query": SERVER, "max_results": 100}}


class ClaudeCode:
    instructions = ".claude/CLAUDE.md"

    def __init__(self):
        # This release holds Claude Code 2.1.358.
        self.program = installed("claude-agent-sdk==0.2.205") / "claude_agent_sdk" / "_bundled" / "claude"

    def ask_with_hooks(self, home, folder, prompt, steps, *options):
        """Returns what the model was sent."""
        lengthen_hook_timeouts(home.folder / ".claude" / "settings.json")
        # Nobody is there to approve a call.
        command = [
            self.program,
            "--print",
            prompt,
            *options,
            "--allowedTools",
            SERVER,
            PLUGIN_SERVER,
            "Bash",
            "Write",
        ]
        environment = {
            **home.environment(folder),
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_TMPDIR": home.temporary,
            # It otherwise goes on without the tools and instructions of a slow server.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": str(PATIENCE_SECONDS * 1000),
            "LOREBANK_HOOK_SECONDS": str(PATIENCE_SECONDS),
        }
        return run_isolated(command, folder, environment, steps)

    def reading(self, path):
        return {"name": "Read", "arguments": {"file_path": str(path)}}

    def running(self, command):
        return {"name": "Bash", "arguments": {"command": command}}

    def writing(self, path):
        return {"name": "Write", "arguments": {"file_path": str(path), "content": "new = 1\n"}}

    def run(self, home, folder, script):
        steps = [LOAD_TOOLS, *({"name": PREFIX + step.tool, "arguments": step.arguments} for step in script)]
        requests = self.ask_with_hooks(home, folder, "Carry on.", steps)
        names = [tool["name"] for tool in requests[-1]["tools"]]
        results = dict(_results(requests[-1]["messages"]))
        return Run(
            requests,
            tools={name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)},
            answers=[text_of(results[call_id(step)]) for step in range(1, len(steps))],
        )


def _results(messages):
    for message in messages:
        for block in message["content"] if isinstance(message["content"], list) else []:
            if block["type"] == "tool_result":
                yield block["tool_use_id"], block["content"]
