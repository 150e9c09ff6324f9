"""Patterns from files and settings: their dialect, their limits, and that none can take for ever."""

import random
import re
import warnings

import pytest
from pathspec import GitIgnoreSpec

from lorebank_core.errors import InvalidInputError
from lorebank_core.files.boosts import Boosts
from lorebank_core.files.indexed_files import Passage
from lorebank_core.files.routing import parse_routes, routing_warning
from lorebank_core.markup.front_matter import parse_front_matter
from lorebank_core.settings import Settings
from lorebank_core.values.patterns import LIST_LIMIT, NOTE_LIMIT
from lorebank_core.workspace.discovery import discover_sources
from lorebank_core.workspace.globs import compile_globs, compile_ignore_file
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from tests.support import write

PIECES = ["a", "b", ".", "*", "**", "?", "/", "/", "**/", "!", "#", " ", "\\", "[", "]", "-", "[a-b]", "[!a]"]
NAMES = ["a", "b", "ab", "ba", "aab", "a.b", "a ", "!a", "#", "*", "]", "-", "\\"]
EXPLOSIVE = ["*?" * 12 + ".zz", "*a" * 100 + "b", "**/a*/" * 30 + "zz", "*[a-z]" * 50 + "!"]
LONG_PATH = "/".join(["a" * 60] * 40)


def as_pathspec_reads(lines):
    patterns = []
    for line in lines:
        with warnings.catch_warnings(action="ignore"):
            try:
                patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
            except (ValueError, re.error):
                continue
    return [pattern for pattern in patterns if pattern.include is not None]


@pytest.mark.parametrize("seed", [1, 2])
def test_the_dialect_is_that_of_pathspec(seed):
    chance = random.Random(seed)
    for _ in range(300):
        lines = ["".join(chance.choices(PIECES, k=chance.randrange(7))) for _ in range(chance.randint(1, 4))]
        lines = [line for line in lines if not line.endswith("/**/")]  # Git and pathspec differ on these.
        spec = GitIgnoreSpec(as_pathspec_reads(lines), backend="simple")
        globs, _ = compile_ignore_file("\n".join(lines))
        # There a set can match a slash, which in git and here it never does.
        sets = [each for line in lines for each in re.findall(r"\[[^/]*\]", line)]
        is_flat = any("[!" in each or "-" in each.replace("a-b", "") for each in sets)
        for _ in range(20):
            path = "/".join(chance.choices(NAMES, k=chance.randint(1, 4))) + chance.choice(["", "/"])
            path = path.partition("/")[0] if is_flat else path
            assert globs.covers(path) is spec.match_file(path), (lines, path)


@pytest.mark.parametrize("glob", EXPLOSIVE)
def test_a_glob_with_many_stars_is_matched_wherever_it_is_written(bank, glob):
    passage = Passage("s", "a.md", "", "", (), 1, 1, apply_to=(glob,))
    assert Boosts(Source.at(bank), f"/{LONG_PATH}", None).of(passage) == 1
    note = f"{LONG_PATH}.md"
    assert walk(Source.at(write(bank, {".gitignore": glob, note: "x"}), (glob,))).files == [note]


def test_a_glob_with_many_stars_still_matches():
    assert compile_globs((EXPLOSIVE[0],)).covers(f"{LONG_PATH}.zz")
    assert not compile_globs((EXPLOSIVE[0],)).covers("a" * 11 + ".zz")


@pytest.mark.parametrize(
    "glob", ["{a,b}" * 20, "{a," * 3000 + "}" * 3000, "x" * 200_001, "{" + "," * 50_000 + "}"], ids=len
)
def test_an_exclusion_past_the_limit_is_refused(bank, glob):
    settings = Settings(source_path=[bank]).model_copy(update={"exclude": [glob]})
    with pytest.raises(InvalidInputError, match="10,000 patterns or 200,000 characters"):
        discover_sources(settings, None)


def test_every_choice_of_an_exclusion_applies():
    globs = compile_globs(("{a,b}" * 10,))
    assert globs.covers("a" * 10)
    assert globs.covers("b" * 10)


@pytest.mark.parametrize(
    "excess", ["{a,b}" * 9, "x" * 8000, ", ".join(map(str, range(NOTE_LIMIT.patterns)))], ids=len
)
def test_a_note_with_too_many_globs_keeps_the_first_and_says_so(excess):
    front_matter = parse_front_matter(["---", f"applyTo: 'src/**, {excess}, last'", "---"])
    assert front_matter.apply_to[0] == "src/**"
    assert "last" not in front_matter.apply_to
    assert "256 patterns or 8,000 characters" in front_matter.warning


def test_a_routing_file_with_too_many_patterns_keeps_the_first_and_says_so():
    text = "```yaml\nfirst:\n" + "  - src/\n" * LIST_LIMIT.patterns
    assert routing_warning(text) is None
    assert list(parse_routes(f"{text}last: [lib/]")) == ["first"]
    assert "only the first 10,000 apply" in routing_warning(f"{text}last: [lib/]")
