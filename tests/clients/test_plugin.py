"""The plugin, installed in the real Claude Code from this repository."""

import shutil

import pytest

from lorebank_core.values.hooks import HOOK_OPENING
from tests.clients.claude_code import PLUGIN_SERVER, SERVER
from tests.clients.home import SHOP, Home
from tests.clients.runs import lengthen_hook_timeouts, strings_in
from tests.support import LOREBANK, ROOT, write

pytestmark = [pytest.mark.timeout(600), pytest.mark.parametrize("client", ["claude-code"], indirect=True)]


def test_it_brings_the_server_and_the_hooks_and_yields_to_configure(client, model_cache, tmp_path):
    (tmp_path / "home").mkdir()
    home, shop = (
        Home(tmp_path / "home", client, model_cache, is_configured=False),
        tmp_path / "home" / SHOP.path,
    )
    (home.folder / "bin/lorebank").symlink_to(LOREBANK)
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, tmp_path / "clone" / folder)
    lengthen_hook_timeouts(tmp_path / "clone/plugin/hooks/hooks.json")
    home.command(client.program, "plugin", "validate", tmp_path / "clone")
    home.command(client.program, "plugin", "marketplace", "add", tmp_path / "clone")
    home.command(client.program, "plugin", "install", "lorebank@lorebank")

    error = "TariffError: the table predates the catalogue"
    write(shop, {"ship.sh": f"echo {error}; exit 1"})

    def ask(server, bug):
        steps = [
            {"name": "ToolSearch", "arguments": {"query": f"select:{server}__log_bug"}},
            {"name": f"{server}__log_bug", "arguments": {"description": bug}},
            client.running("sh ship.sh"),
            client.running("sh ship.sh"),
        ]
        steps[1]["arguments"] |= {
            "error": error,
            "solution": "Rebuild the tariffs.",
            "commands": ["sh ship.sh"],
        }
        requests = client.ask_with_hooks(home, shop, "Carry on.", steps)
        opening, last = ("\n".join(strings_in(each)) for each in (requests[0], requests[-1]))
        assert last.count("held back once") == last.count("This error is known") == 1
        assert opening.count(HOOK_OPENING) == opening.count(SHOP.focus) == 1
        assert opening.count("__log_bug") == opening.count(f"{server}__log_bug") == 1

    ask(PLUGIN_SERVER, "Through the plugin")
    home.command(LOREBANK, "configure", home.folder / "code", "--yes")
    ask(SERVER, "Through the entry")
    stored = [line["body"]["content"] for line in home.exported() if line["type"] == "revision"]
    assert stored == ["Through the plugin", "Through the entry"]
