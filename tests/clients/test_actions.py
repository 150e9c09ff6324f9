"""The real clients at a failing command, at a held one, and at a new file."""

import pytest

from tests.clients.conftest import CLIENTS
from tests.clients.home import SHOP, Home
from tests.clients.runs import strings_in
from tests.support import write

pytestmark = pytest.mark.timeout(600)

DEPLOY = """test -f tariffs.built && exit
echo "TariffError: table $$ predates the catalogue in $PWD/data" >&2
exit 3
"""


def heard(requests):
    return ["\n".join(strings_in(each)) for each in requests]


def test_what_one_client_has_overcome_is_given_to_the_other(client, model_cache, tmp_path):
    [other] = [kind() for kind in CLIENTS.values() if not isinstance(client, kind)]
    home = Home(tmp_path, client, model_cache, flags=["--conversations"], others=[other])
    shop = write(tmp_path / SHOP.path, {"deploy.sh": DEPLOY, "rebuild.sh": "touch tariffs.built\n"})
    steps = [client.running(each) for each in ("sh deploy.sh", "sh rebuild.sh", "sh deploy.sh")]
    assert "This error is known" not in heard(client.ask_with_hooks(home, shop, "Ship it.", steps))[-1]
    assert not [line for line in home.exported() if line["type"] == "record"]

    (shop / "tariffs.built").unlink()
    steps = [other.running(each) for each in ("sh deploy.sh || true", "sh deploy.sh")]
    *before, after = heard(other.ask_with_hooks(home, shop, "Publish the site.", steps))
    assert "This error is known" not in before[-1]
    assert after.count("`sh deploy.sh` failed. It succeeded after running `sh rebuild.sh`.") == 1
    assert "failure" in [each["hook"] for each in home.status()["hooks"]["items"]]


def test_a_held_command_does_not_run_and_its_retry_does(client, model_cache, tmp_path):
    home, shop = Home(tmp_path, client, model_cache), tmp_path / SHOP.path
    rules = {
        "docs/shipping.md": (
            "---\ntype: convention\ncommands: [sh ship.sh]\n---\nTell support before you ship.\n"
        ),
        "docs/money.md": "---\napplyTo: src/*.py\n---\nAmounts are whole cents.\n",
    }
    write(shop, {"ship.sh": 'echo "$1" >> shipped\n', **rules})
    steps = [client.running(f"cd . && sh ship.sh {each}") for each in ("first", "second")]
    before, held, _, written = heard(
        client.ask_with_hooks(home, shop, "Go.", [*steps, client.writing(shop / "src/new.py")])
    )
    assert (shop / "shipped").read_text() == "second\n"
    assert ("held back once" in before, "held back once" in held) == (False, True)
    assert "shipping.md:\n> Tell support before you ship." in held
    assert ((shop / "src/new.py").exists(), written.count("Amounts are whole cents.")) == (True, 1)
