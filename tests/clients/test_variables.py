"""Codex hands a server hardly any of the shell's variables, unless its entry asks for them."""

import pytest

from tests.clients.home import SHOP, Home
from tests.clients.runs import call
from tests.support import LOREBANK, write

pytestmark = pytest.mark.timeout(600)


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_it_uses_the_shells_store_and_passes_on_a_key_that_no_file_holds(client, model_cache, tmp_path):
    home = Home(tmp_path, client, model_cache, {"XDG_DATA_HOME": str(tmp_path / "elsewhere/data")})
    home.variables["OPENAI_API_KEY"] = "dummy-set-later"
    # In the server's place, a script that notes the key and then starts it.
    write(tmp_path, {"spy": f'#!/bin/sh\necho "$OPENAI_API_KEY" > ~/key\nexec "{LOREBANK}" "$@"\n'})
    (tmp_path / "spy").chmod(0o700)
    config = tmp_path / ".codex/config.toml"
    config.write_text(config.read_text().replace(LOREBANK, str(tmp_path / "spy")))

    home.run(SHOP, call("memory_write", content="Vouchers expire after a year."))

    assert "Vouchers expire" in str(home.exported())
    assert not (tmp_path / ".local/share/lorebank").exists()
    assert (tmp_path / "key").read_text() == "dummy-set-later\n"
