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


def attempt(*arguments):
    return CliRunner().invoke(lorebank, list(map(str, arguments)))


def invoke(*arguments):
    result = attempt(*arguments)
    assert result.exception is None, result.output
    return result.output


def refusal(*arguments):
    result = attempt(*arguments)
    assert result.exception is not None, result.output
    return str(result.exception)


def test_an_unknown_setting_in_the_file_is_refused_and_can_be_unset(home):
    (home / "config.toml").write_text("# Mine\nread_only = true\nprot = 1\n")
    assert "Unknown setting" in refusal("config", "get", "port")
    invoke("config", "unset", "prot")
    assert (home / "config.toml").read_text() == "# Mine\nread_only = true\n"


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("prot", "1", "Did you mean port"),
        ("port", "70000", "less than or equal to 65535"),
        ("toolsets", "nope", "no toolset"),
    ],
)
def test_a_wrong_setting_is_not_stored(home, key, value, said):
    before = (home / "config.toml").read_text()
    assert said in refusal("config", "set", key, value)
    assert (home / "config.toml").read_text() == before


def test_settings_are_stored_and_shown_and_comments_stay(home):
    (home / "config.toml").write_text("# Mine\nread_only = true\n")
    for key, value in (("port", "6000"), ("read-only", "false"), ("exclude", "a,{b,c}"), ("token", "hush")):
        invoke("config", "set", key, value)
    assert invoke("--toolsets", "context-bridge", "config", "get", "port") == "6000\n"
    expected = '# Mine\nread_only = false\nport = 6000\nexclude = ["a", "{b,c}"]\ntoken = "hush"\n'
    assert (home / "config.toml").read_text() == expected


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["table", "json"])
def test_a_secret_is_not_shown(home, flags):
    invoke("config", "set", "token", "hush")
    shown = invoke("config", "get", *flags)
    assert "token" in shown
    assert "hush" not in shown


@pytest.mark.parametrize(("line", "expected"), [("doc", "doctor"), ("configure --client curs", "cursor")])
def test_bash_completes_commands_and_flags(line, expected):
    script = 'eval "$(lorebank completion bash)"; COMP_WORDS=($@); COMP_CWORD=$(($# - 1)); '
    script += "_lorebank_completion lorebank; echo $COMPREPLY"
    env = os.environ | {"PATH": f"{os.path.dirname(LOREBANK)}:{os.environ['PATH']}"}
    command = ["bash", "-c", script, "-", "lorebank", *line.split()]
    assert subprocess.check_output(command, env=env, text=True).strip() == expected


def test_the_version_is_shown():
    assert run("--version").stdout.startswith("lorebank, version ")


@pytest.fixture(params=["Linux", "Darwin", "Windows"])
def system(request, home, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: request.param)
    if request.param == "Windows":
        monkeypatch.setattr("lorebank_cli.setup.launching.config_path", lambda: home / "absent")
    for program in ("systemctl", "launchctl", "schtasks", "powershell"):
        write(home, {f"bin/{program}": MANAGER})
        (home / "bin" / program).chmod(0o755)
    return request.param


def install(home):
    """Returns the folder that is served, and the file that defines the service."""
    folder = home / '100% "$mine" & <yours>'
    assert "Started" in invoke("service", "install", folder, "--yes")
    [file] = home.rglob("lorebank*.*")
    return folder, file


def test_a_service_that_is_not_installed_does_not_start(system):
    assert "not installed" in refusal("service", "start")


def test_a_service_is_defined_in_its_managers_form(home, system):
    folder, file = install(home)
    if system == "Linux":
        assert f'ExecStart="{LOREBANK}" "serve" "{home}/100%% \\"$$mine\\" & <yours>"' in file.read_text()
    elif system == "Darwin":
        assert plistlib.loads(file.read_bytes())["ProgramArguments"][:3] == [LOREBANK, "serve", str(folder)]
    else:
        arguments = ElementTree.parse(file).findtext(".//{*}Arguments")
        assert arguments.startswith(subprocess.list2cmdline(["serve", folder]))
    assert "lorebank" in (home / "calls").read_text().lower()


@pytest.mark.parametrize(
    ("action", "said", "verbs"),
    [
        ("status", "Running", {"Linux": "is-active", "Darwin": "print", "Windows": "(Get-ScheduledTask"}),
        ("stop", "Stopped", {"Linux": "stop", "Darwin": "bootout", "Windows": "/End"}),
        ("start", "Started", {"Linux": "start", "Darwin": "kickstart", "Windows": "/Run"}),
        ("uninstall", "Removed", {"Linux": "disable", "Darwin": "bootout", "Windows": "/Delete"}),
    ],
)
def test_each_action_reaches_the_manager(home, system, action, said, verbs):
    install(home)
    (home / "calls").write_text("")
    assert invoke("service", action).startswith(said)
    assert verbs[system] in (home / "calls").read_text().split()


def test_uninstalling_removes_the_definition(home, system):
    _, file = install(home)
    invoke("service", "uninstall")
    assert not file.exists()
