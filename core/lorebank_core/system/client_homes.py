"""Where other programs keep their files."""

import os
import platform
from pathlib import Path

HOME_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME")
"""Environment variables that each move a client's files, including its conversations."""


def applications_folder() -> Path:
    if platform.system() == "Windows":
        return path_from_variable("APPDATA", Path.home() / "AppData/Roaming")
    if platform.system() == "Darwin":
        return Path.home() / "Library/Application Support"
    return path_from_variable("XDG_CONFIG_HOME", Path.home() / ".config")


def path_from_variable(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default))
