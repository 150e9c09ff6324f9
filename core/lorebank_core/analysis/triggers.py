"""The index terms by which hooks find what applies to a file, a command or an error. No query has them."""

from collections.abc import Iterable, Sequence

from lorebank_core.analysis.analyser import term_id
from lorebank_core.analysis.error_words import own_words_of
from lorebank_core.analysis.shell import program_of, start_in

RULE_TERM = term_id("applies to files")
"""Marks a rule that has globs."""


def program_term(name: str) -> int:
    """Marks a rule for a command of this program."""
    return term_id(f"runs {name}")


def error_term(word: str) -> int:
    """Marks a text that states an error with this word, or an exchange in which one was overcome."""
    return term_id(f"overcame {word}")


def error_terms(errors: Iterable[str]) -> dict[int, float]:
    """Its own words may be common in a project, and then would not bring up the text that states an error."""
    return {error_term(word): 1.0 for error in errors for word in own_words_of(error)}


def rule_terms(globs: Sequence[str], commands: Iterable[str]) -> dict[int, float]:
    programs = (program_term(program_of(start)) for start in map(start_in, commands) if start)
    return dict.fromkeys([*programs, *[RULE_TERM] * bool(globs)], 1.0)
