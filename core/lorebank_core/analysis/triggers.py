"""The index terms by which hooks find what applies to a file, a command or an error. No query has them."""

from collections.abc import Iterable, Sequence

from lorebank_core.analysis.analyser import term_id
from lorebank_core.analysis.shell import program_of, start_in

RULE_TERM = term_id("applies to files")
"""Marks a rule that has globs."""


def program_term(name: str) -> int:
    """Marks a rule for a command of this program."""
    return term_id(f"runs {name}")


def error_term(word: str) -> int:
    """Marks an exchange in which an error with this word was overcome."""
    return term_id(f"overcame {word}")


def rule_terms(globs: Sequence[str], commands: Iterable[str]) -> dict[int, float]:
    programs = (program_term(program_of(start)) for start in map(start_in, commands) if start)
    return dict.fromkeys([*programs, *[RULE_TERM] * bool(globs)], 1.0)
