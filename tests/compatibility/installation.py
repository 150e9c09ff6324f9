"""Reading what `configure` and `service install` wrote, and starting it as a client or systemd would."""

import json
import shlex
import tomllib
from contextlib import contextmanager

from tests.compatibility.sandbox import wait_until_ready
from tests.support.clients import connect_with
from tests.support.processes import running

CLIENT_FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "vscode": ".config/Code/User/mcp.json",
    "cline": ".cline/data/settings/cline_mcp_settings.json",
    "cursor": ".cursor/mcp.json",
    "copilot-cli": ".copilot/mcp-config.json",
    "windsurf": ".codeium/windsurf/mcp_config.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "antigravity": ".gemini/config/mcp_config.json",
    "devin": ".config/devin/mcp_config.json",
}

_FOR_THE_CLIENT = {"type", "tools", "timeout", "startup_timeout_sec", "tool_timeout_sec"}


def clients_of(sandbox):
    """Those that its program can set up."""
    return sandbox.declared("commands")["configure"]["flags"]["--client"]["choices"]


def servers_of(home, client):
    file = home / CLIENT_FILES[client]
    content = (tomllib if file.suffix == ".toml" else json).loads(file.read_text())
    [servers] = [content[key] for key in ("mcpServers", "servers", "mcp_servers") if key in content]
    return servers


def distinct_entries(home, clients):
    """By the first client that has each. Most differ only in what the client alone reads."""
    launches = {}
    for client in clients:
        entry = servers_of(home, client)["lorebank"]
        launch = {key: entry[key] for key in sorted(entry.keys() - _FOR_THE_CLIENT)}
        launches.setdefault(json.dumps(launch), (client, entry))
    return dict(launches.values())


def session_start_hooks(home):
    groups = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    return [hook["command"] for group in groups for hook in group["hooks"]]


def guidance_blocks(home):
    """How many each file of instructions has."""
    files = [file for file in home.rglob("*") if file.suffix in (".md", ".mdc")]
    return {str(file.relative_to(home)): file.read_text().count("<!-- lorebank:begin") for file in files}


def start_entry(sandbox, entry):
    if "command" in entry:
        return sandbox.with_program(entry["command"]).stdio(*entry["args"], env=entry.get("env"))
    headers = entry.get("headers") or entry["http_headers"]
    return connect_with(
        headers["Authorization"].removeprefix("Bearer "), entry.get("url") or entry["serverUrl"]
    )


@contextmanager
def start_service(sandbox, url):
    unit = (sandbox.home / ".config/systemd/user/lorebank.service").read_text()
    lines = [line.partition("=") for line in unit.splitlines()]
    # With no $ or % in a word, systemd's quoting is the shell's.
    [(program, *arguments)] = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    env = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    with running(*arguments, command=program, env=sandbox.env(env), cwd=sandbox.home):
        wait_until_ready(url)
        yield
