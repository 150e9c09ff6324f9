"""The MCP clients: where each keeps its files, and how it spells a server's entry."""

import os
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from lorebank_core.system.client_homes import applications_folder, path_from_variable
from lorebank_core.system.programs import find_program

CLIENT_NAMES = (
    *("claude-code", "claude-desktop", "vscode", "cline", "cursor"),
    *("copilot-cli", "windsurf", "codex", "gemini", "antigravity", "devin"),
)


@dataclass(frozen=True)
class Client:
    """An MCP client: its configuration files, and the keys that it uses in a server's entry."""

    name: str
    label: str
    is_installed: bool
    files: list[Path]
    """The client's configuration files. There are several where several editions are installed."""
    guidance: Path | None = None
    guidance_header: str = ""
    hooks: Path | None = None
    """Where the client's hooks are declared: a file, or for Cline a folder of scripts."""
    servers_key: str = "mcpServers"
    stdio_type: str | None = None
    http_type: str | None = None
    url_key: str | None = "url"
    """The key for a server's address in an entry. None if the client speaks only stdio."""
    headers_key: str = "headers"
    extras: dict[str, Any] = field(default_factory=dict)
    reply_tokens: int = 10_000
    """The largest reply that it passes to its model whole and without a warning."""
    passes_on: Literal["all", "listed", "placeholders", "none"] = "all"
    """Which of its own variables a server gets, besides a few such as HOME: all, those that the entry lists
    in `env_vars`, those for which its `env` has a placeholder, or none."""


def known_clients() -> list[Client]:
    home, apps = Path.home(), applications_folder()
    claude = path_from_variable("CLAUDE_CONFIG_DIR", home / ".claude")
    claude_file = path_from_variable("CLAUDE_CONFIG_DIR", home) / ".claude.json"
    copilot = path_from_variable("COPILOT_HOME", home / ".copilot")
    # VS Code's instructions and hooks are in this folder too.
    has_copilot_files = os.path.isdir(copilot) and not (
        os.listdir(copilot) and set(os.listdir(copilot)) <= {"instructions", "hooks"}
    )
    codex = path_from_variable("CODEX_HOME", home / ".codex")
    gemini = path_from_variable("GEMINI_CLI_HOME", home) / ".gemini"
    antigravity = home / ".gemini"
    has_gemini_files = os.path.isdir(gemini) and not _is_only_antigravitys(gemini)
    devin = (apps if platform.system() == "Windows" else home / ".config") / "devin"
    windsurf = home / ".codeium/windsurf"
    desktops = [apps / "Claude", *_store_editions_of_claude(home)]
    editors = [apps / "Code/User", apps / "Code - Insiders/User"]
    cline = _cline_files(home, editors)
    cline_rules = home / ("Cline" if os.path.isdir(home / "Cline/Rules") else "Documents/Cline") / "Rules"
    codex_override = codex / "AGENTS.override.md"
    has_codex_override = _any_exists(codex_override) and codex_override.stat().st_size > 0
    return [
        Client(
            "claude-code",
            "Claude Code",
            _any_exists(claude, claude_file, program="claude"),
            [claude_file],
            guidance=claude / "CLAUDE.md",
            hooks=claude / "settings.json",
            stdio_type="stdio",
            http_type="http",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            _any_exists(*desktops),
            _in_each(desktops, "claude_desktop_config.json"),
            # It is reported to erase every server when one has a `url`.
            url_key=None,
            passes_on="none",
        ),
        Client(
            "vscode",
            "VS Code",
            _any_exists(*editors),
            _in_each(editors, "mcp.json"),
            guidance=home / ".copilot/instructions/lorebank.instructions.md",
            guidance_header='---\napplyTo: "**"\n---\n',
            hooks=home / ".copilot/hooks/lorebank.json",
            servers_key="servers",
            stdio_type="stdio",
            http_type="http",
        ),
        Client(
            "cline",
            "Cline",
            _any_exists(home / ".cline", *(file.parent.parent for file in cline), program="cline"),
            cline,
            guidance=cline_rules / "lorebank.md",
            hooks=cline_rules.with_name("Hooks"),
            http_type="streamableHttp",
            # Without it, the handshake gets three seconds.
            extras={"timeout": 60},
            reply_tokens=2_000,
            passes_on="placeholders",
        ),
        Client(
            "cursor",
            "Cursor",
            _any_exists(home / ".cursor", program="cursor"),
            [home / ".cursor/mcp.json"],
            guidance=home / ".cursor/rules/lorebank.mdc",
            guidance_header="---\nalwaysApply: true\n---\n",
            hooks=home / ".cursor/hooks.json",
        ),
        Client(
            "copilot-cli",
            "Copilot CLI",
            has_copilot_files or _any_exists(program="copilot"),
            [copilot / "mcp-config.json"],
            guidance=copilot / "copilot-instructions.md",
            hooks=copilot / "hooks/lorebank.json",
            stdio_type="local",
            http_type="http",
            extras={"tools": ["*"]},
        ),
        Client(
            "windsurf",
            "Windsurf",
            _any_exists(windsurf, program="windsurf"),
            [windsurf / "mcp_config.json"],
            guidance=windsurf / "memories/global_rules.md",
            url_key="serverUrl",
        ),
        Client(
            "codex",
            "Codex CLI",
            _any_exists(codex, program="codex"),
            [codex / "config.toml"],
            guidance=codex_override if has_codex_override else codex / "AGENTS.md",
            hooks=codex / "hooks.json",
            servers_key="mcp_servers",
            headers_key="http_headers",
            extras={"startup_timeout_sec": 30, "tool_timeout_sec": 120},
            reply_tokens=2_500,
            passes_on="listed",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            has_gemini_files or _any_exists(program="gemini"),
            [gemini / "settings.json"],
            guidance=gemini / "GEMINI.md",
            hooks=gemini / "settings.json",
            http_type="http",
        ),
        Client(
            "antigravity",
            "Antigravity",
            _any_exists(antigravity / "config", *antigravity.glob("antigravity*"), program="agy"),
            [antigravity / "config/mcp_config.json"],
            guidance=antigravity / "GEMINI.md",
            url_key="serverUrl",
        ),
        Client(
            "devin",
            "Devin Desktop",
            _any_exists(devin, program="devin"),
            [devin / "mcp_config.json"],
            guidance=devin / "AGENTS.md",
        ),
    ]


def _is_only_antigravitys(folder: Path) -> bool:
    """Whether only Antigravity uses this folder. It shares Gemini CLI's folder and the instructions there."""
    names = [name for name in os.listdir(folder) if not name.startswith("GEMINI.md")]
    return bool(names) and all(name == "config" or name.startswith("antigravity") for name in names)


def _store_editions_of_claude(home: Path) -> list[Path]:
    if platform.system() != "Windows":
        return []
    packages = path_from_variable("LOCALAPPDATA", home / "AppData/Local") / "Packages"
    return sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude"))


def _cline_files(home: Path, editors: list[Path]) -> list[Path]:
    name = "settings/cline_mcp_settings.json"
    current = path_from_variable("CLINE_MCP_SETTINGS_PATH", home / ".cline/data" / name)
    older = [editor / "globalStorage/saoudrizwan.claude-dev" for editor in editors]
    is_old = (
        _any_exists(*older)
        and not _any_exists(home / ".cline")
        and "CLINE_MCP_SETTINGS_PATH" not in os.environ
    )
    return _in_each(older, name) if is_old else [current]


def _any_exists(*paths: Path, program: str | None = None) -> bool:
    return any(map(os.path.exists, paths)) or bool(program and find_program(program))


def _in_each(folders: list[Path], name: str) -> list[Path]:
    """Returns the file of this name in each folder that exists, or in the first folder if none does."""
    return [folder / name for folder in folders if os.path.isdir(folder)] or [folders[0] / name]
