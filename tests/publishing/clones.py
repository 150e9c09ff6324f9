"""A person with a clone and a store of their own."""

import json
from contextlib import contextmanager

from tests.support.clients import stdio
from tests.support.git import commit, git
from tests.support.hits import hits
from tests.support.processes import run

FILES = {
    "README.md": "# Shop\n\nIt sells things.\n",
    "src/cart.py": "CART_TIMEOUT = 30\n\n\ndef reserve_stock(item):\n    return item\n",
    "docs/guide.md": (
        "# Guide\n\n## Caching\n\nProduct pages are cached in Varnish.\n\n## Mail\n\nPostfix sends it.\n"
    ),
}
REDIS = "Sessions are kept in Redis, so that any web node can serve them."


class Clone:
    def __init__(self, folder, agent, flags):
        self.folder, self.agent, self.flags = folder, agent, flags

    @classmethod
    @contextmanager
    def of(cls, remote, name, store=None):
        folder = remote.parent / name / "shop"
        git(remote.parent, "clone", remote, folder)
        git(folder, "config", "remote.origin.url", "https://example.com/team/shop.git")
        git(folder, "config", f"url.{remote}.insteadOf", "https://example.com/team/shop.git")
        flags = ("--data-dir", remote.parent / (store or name) / "data", "--author", name)
        with stdio(*flags, cwd=folder) as agent:
            yield cls(folder, agent, flags)

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def run(self, *arguments, **options):
        return run(*arguments, *self.flags, cwd=self.folder, **options)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def decide(self, text=REDIS, **more):
        return self.agent.call("add_decision", decision=text, **more).json["id"]

    def publish(self, *ids):
        return [each["path"] for each in self.json("publish", *ids, "--yes")["notes"]]

    def push(self, files=None, branch="main"):
        made = commit(self.folder, files)
        self.git("push", "origin", f"HEAD:{branch}")
        return made

    def pull(self):
        self.git("pull", "--no-rebase", "--no-edit", "origin", "main")

    def read(self, path):
        return (self.folder / path).read_text()

    def found(self, word):
        """The hits that have a word, each by the name of its file or by `record`."""
        return {
            "record"
            if hit["Source"].startswith("lorebank://records")
            else hit["Source"].rpartition("/")[2]: hit
            for hit in self.all_found(word)
        }

    def all_found(self, word):
        answer = self.agent.call("search_memory_bank", query=word, kinds=["file", "record"])
        return [hit for hit in hits(answer) if word.lower() in hit["text"].lower()]

    def briefing(self):
        return self.agent.call("get_context").text
