"""The rules that a check shares with a search."""

import pytest

from lorebank_indexer.check.checker import check
from tests.check.shop import BREAKING, NO_ROUNDING, edit, places
from tests.support.git import commit
from tests.support.hits import best, working_in

USE = "Use round_price."
SILENCED = {
    "on.md": (f"{USE} <!-- lorebank: ignore -->\n{USE}\n", [2]),
    "above.md": (f"<!-- lorebank: ignore -->\n\n{USE}\n{USE}\n", [4]),
    "fence.md": ("<!-- lorebank: ignore -->\n```\ncat src/filter.py\nwc src/filter.py\n```\n", []),
    "told.md": (f"Write `<!-- lorebank: ignore -->`. {USE}\n", [1]),
    "page.mdx": (f"{{/* lorebank: ignore */}}\n{USE}\n", []),
    "page.rst": (f".. lorebank: ignore\n\n{USE}\n{USE}\n\n{USE}\n", [6]),
    "page.adoc": (f"// lorebank: ignore\n{USE}\n{USE}\n", [3]),
    "page.org": (f"* Prices\n# lorebank: ignore\n{USE}\n{USE}\n", [4]),
}


def test_a_comment_silences_a_line_in_each_format(shop):
    commit(shop, {f"docs/{name}": text for name, (text, _) in SILENCED.items()})
    edit(shop, BREAKING)
    expected = [f"docs/{name}:{line}" for name, (_, lines) in sorted(SILENCED.items()) for line in lines]
    assert sorted(places(shop / "docs", "HEAD")) == expected


def test_a_search_has_the_same_flags_and_heeds_the_same_comment(shop):
    commit(shop, {"quiet.md": f"# zqquiet\n\n{USE} <!-- lorebank: ignore -->\n"})
    commit(shop, BREAKING)
    with working_in(shop, "--no-commits") as agent:
        assert "Outdated" not in best(agent, "zqquiet")
        flags = agent.call("validate_context").json["findings"]
    # A search names only the first of the lines that have one name.
    found = [(each.line, f"{each.reason}.") for each in check(shop, "main").findings if each.line != 6]
    # It also leaves out a changed value, where another flag of the passage names that commit.
    assert [(each["line"], each["message"]) for each in flags] == [each for each in found if each[0] != 3]


def test_a_plain_word_counts_where_its_format_sets_it_as_code(shop):
    notes = {"a.md": "Use `redis`.\nWe like redis.\n", "a.org": "* A\nUse ~redis~.\nWe like redis.\n"}
    commit(shop, notes | {"src/cache.py": "import redis\n"})
    edit(shop, {"src/cache.py": "pass\n"})
    assert places(shop, "HEAD") == ["a.md:1", "a.org:2"]


@pytest.mark.parametrize(
    ("path", "code", "line"),
    [
        ("tests/app/src/server.rs", "", "Create `src/server.rs`."),
        ("tools/triage/settings.json", "", "Copy `settings.json` there."),
        ("setup.py", "", "To build your package, add a step to `setup.py`."),
        ("bin/shop.sh", "", "Add it to your `bin/shop.sh`."),
        ("logo.png", "", '<!-- <img src="logo.png"> -->'),
        ("src/a.py", "# As in other_tool.\n", "See other_tool."),
        (".claude/settings.json", '["other_tool"]\n', "See other_tool."),
        ("src/a.py", "other_tool()\n", "See [other_tool](https://example.com/other_tool)."),
        ("CLAUDE.md", "", "Claude reads `CLAUDE.md`."),
        ("src/a.py", "headRefOid\n", "Run `gh pr view --json url,headRefOid`.\nWatch `headRefOid`."),
        ("src/a.py", "free_shipping\n", "- [ ] Add `free_shipping`"),
        ("tests/a.py", "other_tool()\n", "See other_tool."),
    ],
)
def test_what_only_shares_a_name_with_something_here_is_no_finding(shop, path, code, line):
    commit(shop, {path: code, "docs/manual.md": line})
    edit(shop, NO_ROUNDING | {path: None})
    assert places(shop, "HEAD") == places(shop, None) == ["AGENTS.md:4", "AGENTS.md:6"]


def test_only_what_the_code_declared_is_a_finding_and_what_it_used_a_hint(shop):
    code = [
        "def own_function(): other_function()",
        "export type OwnType = OtherType",
        "os.environ.get('OWN_VARIABLE')",
        "parser.add_argument('--own-flag')",
        "run(['tool', '--other-flag'])",
    ]
    own = ["own_function", "OwnType", "OWN_VARIABLE", "--own-flag", "own_module", "lib/acme/", "tool.py"]
    others = ["other_function", "OtherType", "--other-flag", "acme/tools", "yarn.lock"]
    files = {"src/own_module.py": "\n".join(code), "lib/acme/tools/tool.py": "pass\n", "yarn.lock": ""}
    commit(shop, files | {"README.md": "".join(f"See `{each}`.\n" for each in own + others)})
    commit(shop, dict.fromkeys(files))
    for report in (check(shop, "HEAD^"), check(shop, None)):
        subjects = [[each.subject for each in found] for found in (report.findings, report.hints)]
        assert subjects == [[each.lstrip("-") for each in names] for names in (own, others)]


def test_a_flag_lives_on_in_the_field_that_it_is_made_from(shop):
    code = {"src/cli.rs": "#[clap(long)]\ndry_run: bool,\n", "ci.sh": "shop --dry-run\n"}
    commit(shop, code | {"usage.md": "Pass --dry-run."})
    commit(shop, {"ci.sh": None})
    assert places(shop, "HEAD^") == places(shop, None) == []


def test_the_plan_for_an_overhaul_names_what_is_to_go_and_another_plan_does_not(shop):
    commit(shop, dict.fromkeys(("docs/rewrite-spec.md", "docs/pr-12-review.md", "docs/tax-plan.md"), USE))
    edit(shop, NO_ROUNDING)
    assert places(shop / "docs", "HEAD") == ["docs/tax-plan.md:1"]


def test_a_note_for_contributors_means_the_repositorys_own_files(shop):
    commit(shop, {"setup.py": "", "CONTRIBUTING.md": "Raise the version in your `setup.py`."})
    edit(shop, {"setup.py": None})
    assert places(shop, "HEAD") == ["CONTRIBUTING.md:1"]
