"""The hooks that `configure` writes: they replace older ones, and each client's shell can run them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.hooks import hook_edits

AWKWARD_FOLDERS = ["plain", "Ann Lee", "O'Neil \u2019s $HOME `x` (a&b); #é"]


def rewritten(client, program, kinds, text=""):
    [edit] = hook_edits(Client(client, client, True, [], hooks=Path("hooks.json")), str(program), kinds)
    return edit.rewrite(text)


def start_command(client, program):
    text = rewritten(client, program, ["start"])
    assert rewritten(client, program, ["start"], text) == text
    assert "lorebank" not in rewritten(client, program, [], text)
    [[entry]] = json.loads(text)["hooks"].values()
    return entry.get("hooks", [entry])[0]["command"]


def stand_in(folder):
    """A program in Lorebank's place, which prints its arguments and its input."""
    folder.mkdir()
    (program := folder / "lorebank").write_text('#!/bin/sh\necho "$@" "$(cat)"\n')
    program.chmod(0o700)
    return program


@pytest.mark.parametrize("folder", AWKWARD_FOLDERS)
@pytest.mark.parametrize(("system", "shell"), [("Linux", "sh"), ("Linux", "bash"), ("Windows", "pwsh")])
def test_the_shell_runs_it_from_any_folder(tmp_path, monkeypatch, system, shell, folder):
    if not (path := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setattr("platform.system", lambda: system)
    command = start_command("gemini", stand_in(tmp_path / folder))
    environment = {
        "HOME": str(tmp_path),
        "PATH": "/usr/bin:/bin",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    line = [path, *(["-NoProfile", "-NonInteractive", "-Command"] if shell == "pwsh" else ["-c"]), command]
    said = subprocess.check_output(line, input="{}", text=True, env=environment)
    assert said == "hook --client gemini {}\n"


@pytest.mark.parametrize("client", ["gemini", "codex", "cursor", "copilot-cli", "vscode"])
def test_on_windows_only_a_path_that_needs_it_is_quoted_for_powershell(client, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert start_command(client, r"C:\Ann\lorebank.exe").startswith(r"C:\Ann\lorebank.exe hook --client ")
    quoted = start_command(client, r"C:\Ann O'Neil\lorebank.exe")
    assert quoted.startswith(r"& 'C:\Ann O''Neil\lorebank.exe' hook --client ")
    old = {"command": r'"C:\Ann Lee\lorebank.exe" hook --client x'}
    event = "sessionStart" if client == "cursor" else "SessionStart"
    text = json.dumps({"hooks": {event: [{"hooks": [old]} if client in ("gemini", "codex") else old]}})
    assert "Ann Lee" not in rewritten(client, r"C:\Ann\lorebank.exe", ["start"], text)


@pytest.mark.parametrize("own", [[], [{"type": "command", "command": "date"}]])
def test_a_start_hook_for_only_some_sources_is_replaced_and_the_users_own_keeps_its_matcher(own):
    ours, matcher = {"type": "command", "command": "/bin/lorebank hook", "timeout": 30}, "startup|resume"
    old = json.dumps({"hooks": {"SessionStart": [{"matcher": matcher, "hooks": [*own, ours]}]}})
    groups = json.loads(rewritten("claude-code", "/bin/lorebank", ["start"], old))["hooks"]["SessionStart"]
    assert groups == [*([{"matcher": matcher, "hooks": own}] if own else []), {"hooks": [ours]}]
