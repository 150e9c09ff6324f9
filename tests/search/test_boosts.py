import pytest

from lorebank_core.files.boosts import Boosts
from lorebank_core.files.indexed_files import Passage
from lorebank_core.files.routing import parse_routes
from lorebank_core.workspace.sources import Source
from tests.support import write

ROUTES = "```yaml\ndomain_coverage:\n  billing: ['src/Pay/', 'lib/**/Invoice']\n```\n"


def boost(folder, current_file, path, apply_to=()):
    passage = Passage("s", path, "", "", (), 1, 1, apply_to=apply_to)
    return pytest.approx(Boosts(Source.at(folder), current_file, None).of(passage))


@pytest.mark.parametrize(
    ("current_file", "path", "expected"),
    [
        ("C:\\repo\\SRC\\pay\\Card.cs", "domains/Billing/a.md", 1.3),
        ("lib/x/y/Invoice.cs", "domains/billing/a.instructions.md", 1.3 * 1.2),
        ("src/Pay/Card.cs", "style.instructions.md", 1.2),
        ("src/Pay/Card.cs", "domains/search/a.md", 1),
        ("src/billing/Card.cs", "domains/billing/a.instructions.md", 1),
    ],
)
def test_with_a_routing_file_the_boosts_are_the_originals(bank, current_file, path, expected):
    assert boost(write(bank, {"MemoryExchangeManagement.md": ROUTES}), current_file, path) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("domains/billing/a.md", 1.3),
        ("src/README.md", 1.3),
        ("a.instructions.md", 1.2),
        ("domains/bill/a.md", 1),
    ],
)
def test_without_one_the_path_decides(bank, path, expected):
    assert boost(bank, "src/billing/card.ts", path) == expected


def test_apply_to_decides_for_an_instruction_file(bank):
    assert boost(bank, "/host/app/src/a/x.tsx", "a.instructions.md", ("src/**/*.{ts,tsx}",)) == 1.2
    assert boost(bank, "src/a/x.py", "a.instructions.md", ("src/**/*.{ts,tsx}",)) == 1


def test_routes_may_be_written_in_any_yaml_style():
    text = '~~~yml\r\nmap:\r\n  user-auth: ["a/", b/] # why\r\n  web:\r\n    - c/\r\n~~~\n'
    text += "```yaml\n  late: [d]\n```"
    assert parse_routes(text) == {"user-auth": ["a/", "b/"], "web": ["c/"]}
