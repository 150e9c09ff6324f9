"""A small repository, and a change that breaks each line of its notes."""

from lorebank_indexer.check.checker import check
from tests.support import write

FILTER = "".join(f"def keep_{each}(orders):\n    return orders.{each}\n" for each in ("paid", "sent", "new"))
CODE = {
    "src/filter.py": FILTER,
    "src/prices.py": "MAX_RETRIES = 30\n\ndef addTax(cents):\n    return cents\n",
    "src/rounding.py": "def round_price(cents): ...\n",
    "app.properties": "mail.retry.limit=3\nmail.from=shop\n",
}
NOTES = {
    "AGENTS.md": "Filters are in src/filter.py.\nCall `addTax()` last.\n`MAX_RETRIES` is 30.\n"
    "Use round_price.\nSet `mail.retry.limit` low.\nNever skip round_price.\n",
    "CHANGELOG.md": "# Changelog\n\nAdded round_price.\n",
}
BREAKING = {
    "src/filter.py": None,
    "src/orders/choosing.py": FILTER + "# More.\n",
    "src/prices.py": "MAX_RETRIES = 50\n\ndef applyTax(cents):\n    return cents\n",
    "src/rounding.py": "pass\n",
    "app.properties": "mail.from=shop\n",
}
NO_ROUNDING = {"src/rounding.py": "pass\n"}


def edit(folder, files):
    for name in (name for name, content in files.items() if content is None):
        (folder / name).unlink()
    write(folder, {name: content for name, content in files.items() if content is not None})


def places(folder, base="main", excludes=()):
    """The lines with a finding, and then those with a hint."""
    report = check(folder, base, excludes)
    return [f"{each.path}:{each.line}" for each in report.findings + report.hints]
