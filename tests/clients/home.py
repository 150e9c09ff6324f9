"""A developer's scratch home: a client, two repositories, and three worktrees of one of them."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mcp import StdioServerParameters

from tests.clients.isolation import run_isolated
from tests.support import LOREBANK, write
from tests.support.clients import connect


@dataclass(frozen=True)
class Checkout:
    project: str
    path: str
    branch: str
    focus: str
    """What its activeContext.md says, and no other's does."""

    @property
    def name(self):
        return Path(self.path).name


SHOP = Checkout("shop", "code/shop", "main", "The focus is the spring catalogue.")
BLOG = Checkout("blog", "code/blog", "trunk", "The focus is the comment form.")
BESIDE = Checkout("shop", "code/shop-refunds", "refunds", "The focus is partial refunds.")
INSIDE = Checkout("shop", "code/shop/.claude/worktrees/coupons", "coupons", "The focus is stacking coupons.")
OUTSIDE = Checkout("shop", "elsewhere/hotfix", "fix/rounding", "The focus is rounding of taxes.")
WORKTREES = [BESIDE, INSIDE, OUTSIDE]
CHECKOUTS = [SHOP, *WORKTREES, BLOG]

PATTERNS = {
    "shop": "Orders leave through a transactional outbox, so that none is lost.",
    "blog": "Posts are rendered once, when they are published.",
}


class Home:
    def __init__(self, folder, client, model_cache, variables=(), flags=(), others=(), is_configured=True):
        self.folder = folder
        self.variables = dict(variables)
        """What else the developer's shell has."""
        self.client = client
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        # `configure` knows a client by its program.
        (folder / "bin").mkdir()
        for program in (client.program, *(each.program for each in others), Path(shutil.which("git"))):
            (folder / "bin" / program.name).symlink_to(program)
        (folder / ".cache" / "lorebank").mkdir(parents=True)
        (folder / ".cache" / "lorebank" / "models").symlink_to(model_cache)
        for checkout in CHECKOUTS:
            self._make(checkout)
        if is_configured:
            self.command(LOREBANK, "configure", folder / "code", "--yes", *flags)

    def command(self, *line):
        run_isolated(line, self.folder, self.environment(self.folder))

    def environment(self, working_folder):
        return {
            "HOME": str(self.folder),
            "PATH": f"{self.folder / 'bin'}:{os.defpath}",
            "PWD": str(working_folder),
            "TMPDIR": str(self.temporary),
            "XDG_RUNTIME_DIR": str(self.temporary),
            **self.variables,
        }

    def run(self, checkout, *script):
        """Starts the client in a checkout, and has the model make these calls."""
        return self.client.run(self, self.folder / checkout.path, script)

    def agent(self):
        """The SDK's client, started in no checkout, to read back what was stored."""
        environment = self.environment(self.folder)
        arguments = [str(self.folder / "code")]
        return connect(
            StdioServerParameters(command=LOREBANK, args=arguments, env=environment, cwd=self.folder)
        )

    def exported(self):
        return [json.loads(line) for line in self._output(LOREBANK, "export", "-", "--private").splitlines()]

    def status(self):
        return json.loads(self._output(LOREBANK, "status", "--json"))

    def commit_of(self, checkout):
        return self._git(checkout, "rev-parse", "HEAD")

    def _make(self, checkout):
        folder = self.folder / checkout.path
        if checkout in WORKTREES:
            self._git(SHOP, "worktree", "add", "-b", checkout.branch, folder)
        else:
            files = {
                ".gitignore": ".claude/\n",
                "memory-bank/projectbrief.md": f"# Brief\n\nThis is the {checkout.project}.\n",
                "memory-bank/systemPatterns.md": f"# Patterns\n\n{PATTERNS[checkout.project]}\n",
            }
            write(folder, files)
            self._git(checkout, "init", "--initial-branch", checkout.branch)
            self._git(checkout, "remote", "add", "origin", f"https://git.example/ann/{checkout.project}.git")
        write(folder, {"memory-bank/activeContext.md": f"# Active context\n\n{checkout.focus}\n"})
        self._git(checkout, "add", "--all")
        self._git(checkout, "commit", "--message", "Describe the work")

    def _git(self, checkout, *arguments):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        return self._output("git", "-C", checkout.path, *identity, *arguments)

    def _output(self, *command):
        environment = self.environment(self.folder)
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
