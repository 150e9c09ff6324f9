import os
import platform
import plistlib
import subprocess
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from lorebank_cli.main import lorebank
from tests.support import LOREBANK, write
from tests.support.processes import run

# A STAND-IN for the three service managers: it notes its arguments, and says that the service runs.
MANAGER = '#!/bin/sh\necho "$@" >> "$HOME/calls"\nprintf "active\\nstate = running\\nRunning\\n"\n'


def invoke(*arguments):
    result = CliRunner().invoke(lorebank, list(map(str, arguments)))
    return result.output if result.exception is None else f"Failed: {result.exception}"


def test_a_setting_is_checked_stored_and_shown_and_comments_stay(home):
    (home / "config.toml").write_text("# Mine\nread_only = true\nprot = 1\n")
    assert "Unknown setting" in invoke("config", "get", "port")
    invoke("config", "unset", "prot")
    assert "Did you mean port" in invoke("config", "set", "prot", "1")
    assert "less than or equal to 65535" in invoke("config", "set", "port", "70000")
    assert "no toolset" in invoke("config", "set", "toolsets", "nope")
    for key, value in (("port", "6000"), ("read-only", "false"), ("exclude", "a,{b,c}"), ("token", "hush")):
        invoke("config", "set", key, value)
    assert invoke("--toolsets", "context-bridge", "config", "get", "port") == "6000\n"
    assert "hush" not in invoke("config", "get") + invoke("config", "get", "--json")
    expected = '# Mine\nread_only = false\nport = 6000\nexclude = ["a", "{b,c}"]\ntoken = "hush"\n'
    assert (home / "config.toml").read_text() == expected


def test_bash_completes_commands_and_flags():
    script = 'eval "$(lorebank completion bash)"; COMP_WORDS=($@); COMP_CWORD=$(($# - 1)); '
    script += "_lorebank_completion lorebank; echo $COMPREPLY"
    env = os.environ | {"PATH": f"{os.path.dirname(LOREBANK)}:{os.environ['PATH']}"}
    for line, expected in (("doc", "doctor"), ("configure --client curs", "cursor")):
        command = ["bash", "-c", script, "-", "lorebank", *line.split()]
        assert subprocess.check_output(command, env=env, text=True).strip() == expected
    assert run("--version").stdout.startswith("lorebank, version ")


@pytest.mark.parametrize("system", ["Linux", "Darwin", "Windows"])
def test_a_service_is_defined_for_its_manager_and_removed(home, monkeypatch, system):
    monkeypatch.setattr(platform, "system", lambda: system)
    if system == "Windows":
        monkeypatch.setattr("lorebank_cli.setup.launching.config_path", lambda: home / "absent")
    for program in ("systemctl", "launchctl", "schtasks", "powershell"):
        write(home, {f"bin/{program}": MANAGER})
        (home / "bin" / program).chmod(0o755)
    folder = home / '100% "$mine" & <yours>'
    assert "not installed" in invoke("service", "start")
    assert "Started" in invoke("service", "install", folder, "--yes")
    [file] = [*home.rglob("lorebank*.*")]
    if system == "Linux":
        assert f'ExecStart="{LOREBANK}" "serve" "{home}/100%% \\"$$mine\\" & <yours>"' in file.read_text()
    elif system == "Darwin":
        assert plistlib.loads(file.read_bytes())["ProgramArguments"][:3] == [LOREBANK, "serve", str(folder)]
    else:
        assert (
            ElementTree.parse(file)
            .findtext(".//{*}Arguments")
            .startswith(subprocess.list2cmdline(["serve", folder]))
        )
    assert [invoke("service", action)[:7] for action in ("status", "stop", "start", "uninstall")] == [
        *("Running", "Stopped", "Started", "Removed")
    ]
    assert not file.exists()
    assert "lorebank" in (home / "calls").read_text().lower()
