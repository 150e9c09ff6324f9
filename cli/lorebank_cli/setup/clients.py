"""The MCP clients: where each keeps its files, and how it spells a server's entry."""

import os
import platform
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CLIENT_NAMES = (
    *("claude-code", "claude-desktop", "vscode", "cline", "cursor"),
    *("copilot-cli", "windsurf", "codex", "gemini"),
)


@dataclass(frozen=True)
class Client:
    name: str
    label: str
    is_installed: bool
    files: list[Path]
    """More than one where several editions are installed."""
    guidance: Path | None = None
    guidance_header: str = ""
    hooks: Path | None = None
    servers_key: str = "mcpServers"
    stdio_type: str | None = None
    http_type: str | None = None
    url_key: str | None = "url"
    """None if it speaks only stdio."""
    headers_key: str = "headers"
    extras: dict[str, Any] = field(default_factory=dict)


def known_clients() -> list[Client]:
    home, apps = Path.home(), _applications_folder()
    claude, copilot = _moved("CLAUDE_CONFIG_DIR", home / ".claude"), _moved("COPILOT_HOME", home / ".copilot")
    codex, gemini = _moved("CODEX_HOME", home / ".codex"), _moved("GEMINI_CLI_HOME", home) / ".gemini"
    claude_file = _moved("CLAUDE_CONFIG_DIR", home) / ".claude.json"
    windsurf = home / ".codeium/windsurf"
    desktops = [apps / "Claude", *_store_editions_of_claude(home)]
    editors = [apps / "Code/User", apps / "Code - Insiders/User"]
    cline = _cline_files(home, editors)
    cline_rules = home / ("Cline" if os.path.isdir(home / "Cline/Rules") else "Documents/Cline") / "Rules"
    codex_override = codex / "AGENTS.override.md"
    return [
        Client(
            "claude-code",
            "Claude Code",
            _any(claude, claude_file, program="claude"),
            [claude_file],
            claude / "CLAUDE.md",
            hooks=claude / "settings.json",
            stdio_type="stdio",
            http_type="http",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            _any(*desktops),
            _in_each(desktops, "claude_desktop_config.json"),
            # It is reported to erase every server when one has a `url`.
            url_key=None,
        ),
        Client(
            "vscode",
            "VS Code",
            _any(*editors),
            _in_each(editors, "mcp.json"),
            home / ".copilot/instructions/lorebank.instructions.md",
            '---\napplyTo: "**"\n---\n',
            servers_key="servers",
            stdio_type="stdio",
            http_type="http",
        ),
        Client(
            "cline",
            "Cline",
            _any(home / ".cline", *(file.parent.parent for file in cline), program="cline"),
            cline,
            cline_rules / "lorebank.md",
            http_type="streamableHttp",
            # Without it, the handshake gets three seconds.
            extras={"timeout": 60},
        ),
        Client(
            "cursor",
            "Cursor",
            _any(home / ".cursor", program="cursor"),
            [home / ".cursor/mcp.json"],
            home / ".cursor/rules/lorebank.mdc",
            "---\nalwaysApply: true\n---\n",
        ),
        Client(
            "copilot-cli",
            "Copilot CLI",
            # VS Code's instructions are in this folder too.
            (os.path.isdir(copilot) and os.listdir(copilot) != ["instructions"]) or _any(program="copilot"),
            [copilot / "mcp-config.json"],
            copilot / "copilot-instructions.md",
            stdio_type="local",
            http_type="http",
            extras={"tools": ["*"]},
        ),
        Client(
            "windsurf",
            "Windsurf",
            _any(windsurf, program="windsurf"),
            [windsurf / "mcp_config.json"],
            windsurf / "memories/global_rules.md",
            url_key="serverUrl",
        ),
        Client(
            "codex",
            "Codex CLI",
            _any(codex, program="codex"),
            [codex / "config.toml"],
            codex_override if _any(codex_override) and codex_override.stat().st_size else codex / "AGENTS.md",
            servers_key="mcp_servers",
            headers_key="http_headers",
            extras={"startup_timeout_sec": 30, "tool_timeout_sec": 120},
        ),
        Client(
            "gemini",
            "Gemini CLI",
            _any(gemini, program="gemini"),
            [gemini / "settings.json"],
            gemini / "GEMINI.md",
            http_type="http",
        ),
    ]


def _applications_folder() -> Path:
    if platform.system() == "Windows":
        return _moved("APPDATA", Path.home() / "AppData/Roaming")
    if platform.system() == "Darwin":
        return Path.home() / "Library/Application Support"
    return _moved("XDG_CONFIG_HOME", Path.home() / ".config")


def _store_editions_of_claude(home: Path) -> list[Path]:
    packages = _moved("LOCALAPPDATA", home / "AppData/Local") / "Packages"
    return (
        sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude")) if platform.system() == "Windows" else []
    )


def _cline_files(home: Path, editors: list[Path]) -> list[Path]:
    name = "settings/cline_mcp_settings.json"
    current = _moved("CLINE_MCP_SETTINGS_PATH", home / ".cline/data" / name)
    older = [editor / "globalStorage/saoudrizwan.claude-dev" for editor in editors]
    is_old = _any(*older) and not _any(home / ".cline") and "CLINE_MCP_SETTINGS_PATH" not in os.environ
    return _in_each(older, name) if is_old else [current]


def _moved(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default))


def _any(*paths: Path, program: str | None = None) -> bool:
    return any(map(os.path.exists, paths)) or bool(program and shutil.which(program))


def _in_each(folders: list[Path], name: str) -> list[Path]:
    return [folder / name for folder in folders if os.path.isdir(folder)] or [folders[0] / name]
