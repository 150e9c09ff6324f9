"""A store with all that version 5 can hold, written by the released programs.

`python -m tests.compatibility.version_5 FOLDER` made the files in tests/records/released/.
"""

import json
import sys
from pathlib import Path

from lorebank_core.settings import Settings
from tests.compatibility.releases import Release
from tests.compatibility.sandbox import Sandbox, csrf_of, signed_in
from tests.support.clients import connect_with
from tests.support.git import repository
from tests.support.transcripts import Turn, codex


def write_version_5(old):
    """Returns the secrets of the active tokens, by name."""
    code = old.folder / "code"
    for path in ("shop", "acme/api", "acme/web"):
        repository(code / path, files={"README.md": "# Notes\n"})
    # Only an upgrade from version 2 makes parts of projects.
    first = Sandbox(old.folder / "first", Release("28b7dd9").install().environment.program, old.model_cache)
    with first.create().stdio(code) as agent:
        agent.call("memory_write", content="Both parts know the aardvark", project="acme")
    first.run("backup", backup := old.folder / "version-2.db")
    first.wait_until_closed()
    old.run("restore", backup, "--yes")
    with old.stdio(code) as agent:
        _remember(agent, private="bison", unassigned="camel")
        agent.call("memory_write", content="The shop has an aardvark", project="shop")
        purged = agent.call("memory_write", content="The pangolin is a mistake", project="shop").json["id"]
        agent.call("get_context", project="shop")
    old.run("purge", purged, "--yes")
    for animal in ("dingo", "dodo"):
        _talk(old, animal)
    old.run("conversation", "forget", "dodo", "--yes")
    with old.stdio(code, "--author", "bob") as agent:
        _remember(agent, private="ferret", unassigned="gecko")
    with old.gateway(code) as url:
        secrets = _write_with_tokens(old, url)
        with signed_in(url, secrets["carol"]) as browser:
            flag = {"project": "shop", "key": "0123456789abcdef", "description": "A name has gone"}
            assert browser.post("/dashboard/flags/dismiss", data=flag | csrf_of(browser)).is_redirect
    with old.stdio(code) as agent:
        _remember(agent, unassigned="eland")
    old.wait_until_closed()
    return secrets


def _write_with_tokens(old, url):
    secrets = {}

    def use(verb, name, *flags, **animals):
        secrets[name] = old.run("token", verb, name, *flags).stdout.strip()
        with connect_with(secrets[name], f"{url}/mcp") as agent:
            _remember(agent, **animals)

    def revoke(name):
        old.run("token", "revoke", name)
        del secrets[name]

    use("create", "admin", "--role", "admin")
    use("create", "ann")
    revoke("ann")
    use("create", "bob", unassigned="heron")
    use("create", "carol", private="ibex", unassigned="jackal")
    _talk(old, "koala", "--url", url, env={"LOREBANK_TOKEN": secrets["carol"]})
    use("renew", "carol", unassigned="lemur")
    use("create", "dave", unassigned="ocelot")
    revoke("dave")
    use("create", "dave", "--project", "shop", "--project", "acme", unassigned="marmot")
    use("create", "erin", unassigned="puffin")
    revoke("erin")
    use("create", "erin", unassigned="newt")
    return secrets


def _remember(agent, private=None, unassigned=None):
    if private:
        agent.call("memory_write", content=f"The {private} is private", project="shop", private=True)
    if unassigned:
        agent.call("memory_write", content=f"The {unassigned} is unassigned")


def _talk(old, animal, *flags, env=None):
    file = codex(old.folder / animal, "/code/shop", [Turn(f"Where is the {animal} fed?", "Outside.")], animal)
    old.run("conversation", "import", file, "--project", "shop", *flags, env=env)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    program = Release("9efdbfd").install().environment.program
    sandbox = Sandbox(folder, program, Settings().model_cache).create()
    (folder / "tokens-v5.json").write_text(json.dumps(write_version_5(sandbox), indent=1) + "\n")
    sandbox.run("backup", "store-v5.db")
    sandbox.run("export", "export-v2.jsonl")
