"""Writing records into the checkout. It happens here, since a server may be on another machine."""

import os
import posixpath
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import msgspec

from lorebank_cli.output import confirm, print_json, say
from lorebank_cli.terminal import Tools
from lorebank_core.errors import InvalidInputError, LorebankError, RefusedError
from lorebank_core.git.checkout import Checkout, project_checkout_around
from lorebank_core.git.objects import blob_ids, path_from
from lorebank_core.git.program import GitError
from lorebank_core.publishing.styles import NOTES_FOLDER, decisions_folder, style_of
from lorebank_core.publishing.writing import note_of
from lorebank_core.system.real_paths import real_path
from lorebank_core.text import count_of
from lorebank_core.values.publishing import PUBLISHABLE_TOOL, PUBLISHED_TOOL
from lorebank_core.values.records import DECISION
from lorebank_core.values.review import Publication, Publishable, WrittenNote
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source


@dataclass(frozen=True)
class _Planned:
    of: Publishable
    path: str
    """From the checkout's root."""
    text: str = ""
    """Empty if the note is in the checkout already."""


class _Planner:
    """Places each record's note in one checkout."""

    def __init__(self, checkout: Checkout, project_folder: str, chosen: Path | None) -> None:
        self._checkout = checkout
        self._root = real_path(checkout.root)
        self._project = project_folder if (self._root / project_folder).is_dir() else ""
        self._chosen = chosen
        self._style_of = cache(style_of)
        self._shared = FileFilter(Source.at(self._root), for_owner=False)

    def plan(self, publishable: Publishable) -> _Planned:
        """Raises InvalidInputError with the reason why a record gets no note."""
        if publishable.refusal:
            raise InvalidInputError(publishable.refusal)
        body = publishable.record.body
        if earlier := self._path_of(publishable):
            if body.published and not body.published.is_overtaken:
                return _Planned(publishable, earlier)
            raise InvalidInputError(f"{earlier} has an earlier version of it; delete that file first")
        usual = self._decisions if body.kind == DECISION else self._project + NOTES_FOLDER
        folder = self._inside(self._chosen.absolute() if self._chosen else self._root / usual)
        name, text = note_of(publishable, self._style_of(self._root, folder))
        path = posixpath.join(folder, name)
        if os.path.lexists(self._root / path):
            raise InvalidInputError(f"{path} exists, and is never overwritten")
        if not self._shared.includes(path):
            raise InvalidInputError(f"git or Lorebank ignores {path}; choose another folder with --to")
        return _Planned(publishable, path, text)

    def _inside(self, folder: Path) -> str:
        if not (real := real_path(folder)).is_relative_to(self._root):
            raise RefusedError(
                f"{folder} is outside this checkout, so nothing was written. Choose one with --to."
            )
        return "/".join(real.relative_to(self._root).parts)

    def _path_of(self, publishable: Publishable) -> str:
        """Where the checkout has a record's note, under whatever name."""
        options = ("-l", "-z", "-I", "-F", "--untracked", "--no-textconv", "--no-color")
        try:
            key, notes = f"lorebank: {publishable.key} ", ("*.md", "*.rst", "*.adoc")
            return path_from(self._checkout.git("grep", *options, key, "--", *notes).partition(b"\0")[0])
        except GitError:  # It fails when it finds nothing.
            return ""

    @cached_property
    def _decisions(self) -> str:
        try:
            listed = self._checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        except GitError as error:
            raise LorebankError(
                f"The ADR folder cannot be looked for: {error}. Name it with --to."
            ) from error
        return decisions_folder(self._root, list(map(path_from, listed.split(b"\0")[:-1])), self._project)


def publish_records(
    tools: Tools,
    project: str | None,
    ids: Sequence[int],
    folder: Path | None = None,
    *,
    dry_run: bool = False,
    yes: bool = False,
    as_json: bool = False,
) -> None:
    """Shows the notes, asks, and writes them. If one of the given ids cannot be published, none is."""
    if not (tools.folder and (checkout := project_checkout_around(Path(tools.folder.path)))):
        raise InvalidInputError(
            "This folder is in no git repository. Run the command in the project's checkout."
        )
    found = msgspec.json.decode(
        tools.text(PUBLISHABLE_TOOL, ids=list(ids), project=project), type=Publication
    )
    planner, planned, skipped = _Planner(checkout, found.folder, folder), [], {}
    for each in found.records:
        try:
            planned.append(planner.plan(each))
        except InvalidInputError as error:
            skipped[each.record.id] = str(error)
    if ids and skipped:
        reasons = " ".join(f"Record {id_} cannot be published: {why}." for id_, why in skipped.items())
        raise RefusedError(f"{reasons} Nothing was written.")
    skipped |= {each.of.record.id: f"it is here already, as {each.path}" for each in planned if not each.text}
    new = [each for each in planned if each.text]
    if not (as_json and (yes or dry_run)):
        _preview(new, skipped, err=as_json)
    if new and not dry_run:
        confirm(f"Write {count_of(len(new), 'file')}?", yes)
        _write(tools, project, checkout, new)
    if as_json:
        notes = [{"id": each.of.record.id, "path": each.path, "text": each.text} for each in new]
        left = [{"id": id_, "reason": why} for id_, why in skipped.items()]
        print_json({"notes": notes, "skipped": left, "written": bool(new) and not dry_run})
    elif not new:
        say("There is nothing to publish." + " This branch has made no lasting record." * (not skipped))
    elif not dry_run:
        say(
            f"Wrote {count_of(len(new), 'file')}. Nothing was committed: review and commit as with "
            "any change."
        )


def _preview(new: Sequence[_Planned], skipped: dict[int, str], *, err: bool) -> None:
    for each in new:
        say(f"{each.path} ({each.of.record.body.kind} {each.of.record.id})", bold=True, err=err)
        for line in each.of.flags:
            say(line, is_warning=True, err=err)
        for old in each.of.supersedes:
            # A note finds its successor only among its neighbours.
            if "#" in old or posixpath.dirname(old) != posixpath.dirname(each.path):
                say(
                    f"It supersedes {old}. Correct that too, for other clones will not know.",
                    is_warning=True,
                    err=err,
                )
        say(textwrap.indent(each.text, "    "), err=err)
    for id_, why in skipped.items():
        say(f"Record {id_} is left out: {why}.", err=True)


def _write(tools: Tools, project: str | None, checkout: Checkout, new: Sequence[_Planned]) -> None:
    """The records are linked first. A link without its file is harmless, but a lone file shows twice."""
    like = checkout.commit() or "0" * 40
    notes = [
        WrittenNote(x.of.record.id, x.of.record.revision, x.path, blob_ids(x.text.encode(), like)[0])
        for x in new
    ]
    tools.text(PUBLISHED_TOOL, notes=msgspec.json.encode(notes).decode(), project=project)
    for count, each in enumerate(new):
        file = checkout.root / each.path
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as output:
                output.write(each.text.encode())
        except OSError as error:
            raise LorebankError(
                f"{each.path} cannot be written: {error.strerror}. {count_of(count, 'file')} "
                "written before it; "
                "run the command again for the rest."
            ) from error
