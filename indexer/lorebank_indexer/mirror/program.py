"""Running git against a remote. Secrets reach it from files, and leave no trace in what it stores or says."""

import base64
import os
import shlex
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.git.program import GitError
from lorebank_core.settings import Settings
from lorebank_core.system.programs import find_program
from lorebank_core.system.reading import read_text
from lorebank_core.text import one_line
from lorebank_indexer.mirror.children import key_folder, run_child
from lorebank_indexer.mirror.remotes import Remote

_USUAL_USER = "x-access-token"
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$MIRROR_USER" "$MIRROR_TOKEN"; }; f"""
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "gc.autoDetach": "false",  # It must not go on in a clone that has been put in place.
    "maintenance.autoDetach": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "safe.directory": "*",  # A remote on this machine may have another owner.
}
_SSH = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=20")


class Git:
    """Git with one remote's credentials, as their files have them now."""

    def __init__(self, environment: dict[str, str], secrets: list[str], stopping: threading.Event) -> None:
        self._environment = environment
        self._secrets = secrets
        self._stopping = stopping

    def run(self, folder: Path, *arguments: str, seconds: float = 60) -> str:
        """Runs git and returns its output, or raises GitError. The output goes to files: with a pipe, one
        of git's helpers could keep us waiting after git has ended."""
        if not (program := find_program("git")):
            raise GitError("git is not installed")
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            line = [program, f"--git-dir={folder / '.git'}", *arguments]
            try:
                status = run_child(line, folder, self._environment, (output, errors), seconds, self._stopping)
            except FileNotFoundError as error:
                raise GitError(f"{error.filename} is gone") from error
            if status is None:
                raise GitError(f"git {arguments[0]} took over {seconds:.0f} s")
            if not status:
                output.seek(0)
                return os.fsdecode(output.read())  # A branch's name goes back to git byte for byte.
            errors.seek(0)
            text = errors.read().decode(errors="replace")
        for secret in self._secrets:  # A server's refusal may quote them.
            text = text.replace(secret, "***")
        if "terminal prompts disabled" in text:
            text = "the server asks for a token; give it with --git-token-file"
        raise GitError(one_line(text, 400).rstrip(".") or f"git {arguments[0]} failed")


@contextmanager
def git_for(remote: Remote, settings: Settings, hosts_seen: Path, stopping: threading.Event) -> Iterator[Git]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "LC_ALL": "C",
    }
    if authorities := settings.ca_file or os.environ.get("GIT_SSL_CAINFO"):
        environment["GIT_SSL_CAINFO"] = str(authorities)
    config, secrets = dict(_SETTINGS), []
    tokens = read_tokens(settings)
    if remote.web_host and (login := tokens.get(remote.web_host) or tokens.get("")):
        user, _, token = login.partition(":") if ":" in login else (_USUAL_USER, "", login)
        environment |= {"MIRROR_USER": user, "MIRROR_TOKEN": token}
        # For this host alone, so that a redirect takes nothing along.
        config[f"credential.{remote.url.partition(':')[0]}://{remote.web_host}.helper"] = _HELPER
        secrets = [base64.b64encode(f"{user}:{token}".encode()).decode(), token or user]
    environment["GIT_CONFIG_COUNT"] = str(len(config))
    for number, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    with key_folder() as folder:
        environment["GIT_SSH_COMMAND"] = shlex.join(_ssh_command(settings, folder, hosts_seen))
        yield Git(environment, secrets, stopping)


def read_tokens(settings: Settings) -> dict[str, str]:
    """Returns the token file's tokens, keyed by host. A token that names no host has the key ""."""
    lines = (line.split() for line in _text_of(settings.git_token_file).splitlines())
    entries = [words for words in lines if words and not words[0].startswith("#")]
    tokens = {"".join(words[:-1]).lower(): words[-1] for words in entries}
    if len(tokens) < len(entries) or any(len(words) > 2 for words in entries):
        raise InvalidInputError(
            f"{settings.git_token_file} must have a TOKEN, or one line of HOST TOKEN for each host."
        )
    hosts = {Remote.parse(each, 0).web_host for each in settings.git_remote} - {None, *tokens}
    if "" in tokens and len(hosts) > 1:
        raise InvalidInputError(
            f"The remotes are on several hosts, so each line of {settings.git_token_file} must be HOST TOKEN."
        )
    return tokens


def _ssh_command(settings: Settings, scratch: Path, hosts_seen: Path) -> list[str]:
    command = list(_SSH)
    if key := _text_of(settings.git_ssh_key_file):
        # A copy, since ssh refuses a key that others may read, as a mounted secret often is.
        (copy := scratch / "key").touch(0o600)
        copy.write_bytes(f"{key}\n".encode())
        command += ["-F", "none", "-i", str(copy), "-o", "IdentitiesOnly=yes"]
    is_pinned = bool(_text_of(settings.git_known_hosts_file))
    hosts = str(settings.git_known_hosts_file if is_pinned else hosts_seen).replace("%", "%%")
    checking = "yes" if is_pinned else "accept-new"
    return [*command, "-o", f'UserKnownHostsFile="{hosts}"', "-o", f"StrictHostKeyChecking={checking}"]


def _text_of(path: Path | None) -> str:
    try:
        return "\n".join(read_text(path).strip().splitlines()) if path and not path.is_char_device() else ""
    except (OSError, UnreadableFileError) as error:
        raise InvalidInputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
