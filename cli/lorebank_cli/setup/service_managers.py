"""Running the gateway at log-in, as the user: with systemd, launchd, or Windows's Task Scheduler."""

import getpass
import os
import platform
import plistlib
import subprocess
from pathlib import Path
from typing import Protocol
from xml.sax.saxutils import escape

from lorebank_cli.setup.connections import Launch
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import config_path

Commands = list[list[str]]


class ServiceManager(Protocol):
    """An operating system's service manager: the file that defines our service, and the commands for it."""

    file: Path
    commands: dict[str, Commands]
    """The commands for each action. The last command must succeed; the others only clear the way."""

    running: str
    """A line that the `status` command prints only for a service that runs."""

    def definition(self, launch: Launch) -> bytes:
        """Returns the content of `file`."""


def service_manager() -> ServiceManager:
    if platform.system() == "Windows":
        return _TaskScheduler()
    return _Launchd() if platform.system() == "Darwin" else _Systemd()


class _Systemd:
    """The Manager on Linux: a systemd user unit."""

    running = "active"

    def __init__(self) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = folder / "systemd/user/lorebank.service"
        run, unit = ["systemctl", "--user"], self.file.name
        self.commands = {
            "install": [[*run, "daemon-reload"], [*run, "enable", unit], [*run, "restart", unit]],
            "start": [[*run, "start", unit]],
            "stop": [[*run, "stop", unit]],
            "status": [[*run, "is-active", unit]],
            "uninstall": [[*run, "disable", "--now", unit]],
        }

    def definition(self, launch: Launch) -> bytes:
        words = [
            _systemd_quote(launch.command),
            *(_systemd_quote(arg.replace("$", "$$")) for arg in launch.args),
        ]
        variables = [_systemd_quote(f"{name}={value}") for name, value in launch.env.items()]
        lines = [
            "[Unit]",
            "Description=Lorebank",
            "",
            "[Service]",
            f"ExecStart={' '.join(words)}",
            *(f"Environment={variable}" for variable in variables),
            "Restart=on-failure",
            "RestartSec=5",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return os.fsencode("\n".join(lines))


def _systemd_quote(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return f'"{text.translate(str.maketrans(escapes))}"'


class _Launchd:
    """The Manager on macOS: a launch agent."""

    running = "state = running"

    def __init__(self) -> None:
        self.file = Path.home() / "Library/LaunchAgents/lorebank.plist"
        domain = f"gui/{os.getuid()}"
        unload = ["launchctl", "bootout", f"{domain}/lorebank"]
        load = ["launchctl", "bootstrap", domain, str(self.file)]
        self.commands = {
            "install": [unload, load],
            "start": [load, ["launchctl", "kickstart", f"{domain}/lorebank"]],
            "stop": [unload],
            "status": [["launchctl", "print", f"{domain}/lorebank"]],
            "uninstall": [unload],
        }

    def definition(self, launch: Launch) -> bytes:
        return plistlib.dumps(
            {
                "Label": "lorebank",
                "ProgramArguments": [launch.command, *launch.args],
                "EnvironmentVariables": launch.env,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "StandardErrorPath": str(Path.home() / "Library/Logs/lorebank.log"),
            }
        )


_TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>99</Count></RestartOnFailure>
  </Settings>
  <Actions><Exec><Command>"{command}"</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"""


class _TaskScheduler:
    """The Manager on Windows: a scheduled task.

    A Windows service would need an administrator, and would not run as the user.
    """

    running = "Running"

    def __init__(self) -> None:
        self.file = config_path().with_name("lorebank-task.xml")
        name = ["/TN", "Lorebank"]
        run, end = ["schtasks", "/Run", *name], ["schtasks", "/End", *name]
        self.commands = {
            "install": [end, ["schtasks", "/Create", *name, "/XML", str(self.file), "/F"], run],
            "start": [run],
            "stop": [end],
            # What schtasks prints is in the user's language.
            "status": [["powershell", "-NoProfile", "-Command", "(Get-ScheduledTask Lorebank).State"]],
            "uninstall": [end, ["schtasks", "/Delete", *name, "/F"]],
        }

    def definition(self, launch: Launch) -> bytes:
        if launch.env:
            raise InvalidInputError(
                f"A scheduled task cannot have {', '.join(launch.env)}. Use `lorebank config set` instead."
            )
        parts = {
            "user": getpass.getuser(),
            "command": launch.command,
            "arguments": subprocess.list2cmdline(launch.args),
        }
        return _TASK.format_map({name: escape(text) for name, text in parts.items()}).encode("utf-16")
