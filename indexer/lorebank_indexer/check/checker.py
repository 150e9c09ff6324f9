"""Checking a change, or a whole checkout."""

import os
from collections.abc import Sequence
from pathlib import Path

from lorebank_core.git.checkout import Checkout, checkout_around
from lorebank_core.git.program import GitError
from lorebank_core.workspace.globs import compile_globs
from lorebank_core.workspace.sources import Source
from lorebank_indexer.check.change import Change
from lorebank_indexer.check.notes import Notes
from lorebank_indexer.check.report import CannotJudgeError, Finding, Report
from lorebank_indexer.check.suspects import suspects_of


def check(folder: Path | None, base: str | None, excludes: Sequence[str] = ()) -> Report:
    """Checks the notes below a folder, or all in the repository of the working directory.

    Raises CannotJudgeError, and InvalidInputError for a bad glob.
    """
    checkout = _checkout_of(folder or Path())
    compile_globs(tuple(excludes))
    source = Source.at(checkout.root, tuple(excludes))
    notes = Notes(source, source.relative(Path(os.path.realpath(folder))) or "" if folder else "")
    try:
        findings = _of_history(checkout, notes) if base is None else []
        # The timeline of a whole history knows less of uncommitted work than that of a change does.
        findings += _of_change(checkout, base or "HEAD", notes)
    except GitError as error:
        raise CannotJudgeError(f"Nothing can be judged, since {error}.") from error
    distinct = {(each.path, each.line, each.subject): each for each in findings}
    ordered = [distinct[key] for key in sorted(distinct)]
    sure, hints = [each for each in ordered if each.is_sure], [each for each in ordered if not each.is_sure]
    return Report(str(checkout.root), sure, hints, sorted(notes.notices))


def _checkout_of(folder: Path) -> Checkout:
    if not os.path.isdir(folder):
        raise CannotJudgeError(f"{folder} is not a folder. Name a folder in a git repository.")
    checkout = checkout_around(folder)
    if checkout is None or checkout.is_bare:
        raise CannotJudgeError(
            f"{os.path.abspath(folder)} is in no git checkout. Run this in one, or name one as DIR."
        )
    return checkout


def _of_change(checkout: Checkout, base: str, notes: Notes) -> list[Finding]:
    if base == "HEAD" and not checkout.commit() and os.path.isdir(checkout.git_folder):
        return []  # A hook runs before the first commit too, which can break nothing.
    change = Change.since(checkout, base)
    suspects = suspects_of(change, notes)
    if not suspects.lines:
        return []
    from lorebank_indexer.check.change_timeline import timeline_of
    from lorebank_indexer.check.judging import findings_in

    timeline = timeline_of(change, suspects, notes)
    return findings_in(checkout, timeline, change.losses, notes, suspects.lines)


def _of_history(checkout: Checkout, notes: Notes) -> list[Finding]:
    from lorebank_indexer.check.judging import findings_in
    from lorebank_indexer.check.whole_timeline import whole_timeline

    timeline = whole_timeline(checkout)
    notes.notices.update(f"In this repository, {limit}." for limit in timeline.past.limits)
    return findings_in(checkout, timeline, None, notes, dict.fromkeys(notes.among(timeline.notes)))
