import json
import shutil

import pytest

from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import commit, git
from tests.support.processes import run

GIT = shutil.which("git")


class Shop:
    """A repository with its client's server, and the hooks that Claude Code would run there."""

    def __init__(self, folder, agent):
        self.folder, self.agent = folder, agent
        self.call = agent.call

    def commit(self, files, **options):
        id_ = commit(self.folder, files, **options)
        eventually(lambda: self.agent.is_settled() and "pending" not in self.agent.search("anything").notices)
        return id_

    def hook(self, event, *flags, session="s1", **given):
        """What the hook answers: its `hookSpecificOutput`, or nothing."""
        given = {"hook_event_name": event, "cwd": str(self.folder), "session_id": session, **given}
        done = run("hook", self.folder, "--conversations", *flags, input=json.dumps(given))
        assert done.stderr == ""
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}

    def before(self, command, *flags, **more):
        return self.hook("PreToolUse", *flags, tool_name="Bash", tool_input={"command": command}, **more)

    def after_failure(self, output, *flags, command="make deploy", **more):
        more = {
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "error": f"Exit code 2\n{output}",
        } | more
        return self.hook("PostToolUseFailure", *flags, **more).get("additionalContext", "")

    def on_file(self, tool, path, *flags, **more):
        event, arguments = (
            "PostToolUse" if tool == "Read" else "PreToolUse",
            {"file_path": str(self.folder / path)},
        )
        return self.hook(event, *flags, tool_name=tool, tool_input=arguments, **more).get(
            "additionalContext", ""
        )


@pytest.fixture
def shop(home, tmp_path, monkeypatch):
    (home / "bin").mkdir()
    (home / "bin/git").symlink_to(GIT)
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    git(folder := tmp_path / "shop", "init", "--initial-branch", "main")
    commit(
        folder,
        {"README.md": "# Shop\n\nIt sells tea.", "src/pay.py": "def charge_card(): ..."},
        on="2026-03-01",
    )
    with stdio(folder, "--conversations", "--author", "Ann", cwd=folder) as agent:
        eventually(agent.is_settled)
        yield Shop(folder, agent)
