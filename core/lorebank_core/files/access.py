"""From a path that a client sends to a file that may be served."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.errors import InvalidInputError, NotFoundError, RefusedError, UnreadableFileError
from lorebank_core.system.real_paths import real_path
from lorebank_core.values.call import Call, in_project
from lorebank_core.values.caller import Caller
from lorebank_core.workspace import names
from lorebank_core.workspace.host_paths import HostPath, require_plausible
from lorebank_core.workspace.note_text import read_note_text
from lorebank_core.workspace.prose import NOT_PROSE, holds_data
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import ResolvedPath, Workspace, exists_here, local_path

_LINE_SUFFIX = re.compile(r"(?::\d{1,9}(?:[:-]\d{1,9})?|#L\d{1,9}(?:C\d{1,9})?(?:-L?\d{1,9}(?:C\d{1,9})?)?)$")


@dataclass(frozen=True)
class ServedFile:
    """A note that has passed `check_servable`."""

    source: Source
    relative: str

    def read(self) -> str:
        try:
            text = read_note_text(self.source.folder / self.relative)
        except FileNotFoundError as error:
            raise _not_found(self.relative) from error
        except UnreadableFileError as error:
            raise UnreadableFileError(f"cannot read {self.relative}: {error}.") from error
        if holds_data(self.relative, text):
            raise RefusedError(f"{self.relative} is not served: {NOT_PROSE}.")
        return text


def checked_path(text: str) -> HostPath:
    require_plausible(text)
    path = HostPath.parse(text)
    if not path.parts:
        raise InvalidInputError("the path is blank. Give one from a search result.")
    if ".." in path.parts:
        raise RefusedError(f"a path with '..' may lead outside the sources and is refused: {text}")
    return path


def resolve_path(workspace: Workspace, caller: Caller, text: str) -> ResolvedPath | None:
    """Where an absolute path leads among the sources. A real path elsewhere never stands for one of ours."""
    path = checked_path(text)
    resolved = workspace.locate(caller, text)
    local = local_path(path)
    if resolved and local and exists_here(path) and real_path(local) != real_path(resolved.path):
        return None
    return resolved


def is_withheld(caller: Caller, source: Source, path: str) -> bool:
    """Whether git ignores a path, absolute or in the source, and the caller is not the owner."""
    relative = source.relative(source.folder / path)
    return relative is not None and FileFilter(source, for_owner=caller.is_owner).withholds(relative)


def sees_format_of(caller: Caller, path: str) -> bool:
    return not caller.uses_original or names.is_markdown(path)


def check_servable(caller: Caller, resolved: ResolvedPath) -> ServedFile:
    """Refuses all but a note that would be indexed and is for this caller, after following any links."""
    source = resolved.source
    asked = source.relative(resolved.path)
    real = source.relative(real_path(resolved.path))
    if asked is None or real is None:
        raise RefusedError(f"{resolved.path.name} is outside the sources. Use a path from a search result.")
    files = FileFilter(source, for_owner=caller.is_owner)
    if not all(sees_format_of(caller, path) and files.is_note(path) for path in (asked, real)):
        what = "a markdown file" if caller.uses_original else "a markdown file or another note"
        raise RefusedError(f"{asked or source.folder.name} is not {what}; only those are served.")
    for relative in (real, asked):
        if files.includes(relative):
            return ServedFile(source, relative)
    raise RefusedError(f"{asked} is personal, excluded or ignored, so it is not served.")


def find_file(workspace: Workspace, call: Call, text: str) -> ServedFile:
    """The file that a client's path, absolute or relative, stands for. It may end in a line's number."""
    without_line = _LINE_SUFFIX.sub("", text.strip())
    if names.may_be_note(re.split(r"[/\\]", without_line)[-1]):
        text = without_line
    caller = call.caller
    path = checked_path(text)
    if not workspace.sources(caller):
        raise NotFoundError("no source folder is set. Start Lorebank with DIR or --source-path.")
    if "\\" in text and os.path.isfile(text):  # Here a backslash may be part of a name.
        resolved = workspace.source_holding(Path(text))
        if resolved and resolved.source in workspace.sources(caller):
            return check_servable(caller, resolved)
    candidates = (
        _resolve_absolute(workspace, call, text) if path.anchor else _resolve_relative(workspace, call, path)
    )
    if len(candidates) > 1:
        choices = ", ".join(
            workspace.client_path(caller, file.source, file.relative)
            for file in (check_servable(caller, each) for each in candidates[:10])
        )
        raise InvalidInputError(f"{text} is in several projects. Give `project`, or one of: {choices}")
    if not candidates:
        raise _not_found(text)
    file = check_servable(caller, candidates[0])
    if not os.path.exists(candidates[0].path):
        raise _not_found(text)
    return file


def _resolve_absolute(workspace: Workspace, call: Call, text: str) -> list[ResolvedPath]:
    if resolved := resolve_path(workspace, call.caller, text) or workspace.in_client_checkout(call, text):
        return [workspace.through_link(call.caller, resolved)]
    raise RefusedError(f"{text} is outside the sources. Use a path from a search result.")


def _resolve_relative(workspace: Workspace, call: Call, path: HostPath) -> list[ResolvedPath]:
    """Where a relative path leads. It may start at a source, at a project's name, or at a source's bank."""
    searched = call.for_search()
    searched.require_named_project()
    named = workspace.find(call.caller, path.parts[0])
    in_named = workspace.sources_of(in_project(call, named)) if named else []
    refused: list[ResolvedPath] = []
    # The project that the client works in comes first.
    for sources in (workspace.sources_of(call), workspace.sources_of(searched)):
        readings = (
            [(source, source.folder, path.parts) for source in sources],
            [(source, source.project_folder, path.parts) for source in sources],
            [(source, source.project_folder, path.parts[1:]) for source in in_named],
            [(source, bank, path.parts) for source in sources if (bank := names.bank_in(source.folder))],
        )
        for reading in readings:
            candidates = [ResolvedPath(source, base.joinpath(*parts)) for source, base, parts in reading]
            existing = [
                workspace.through_link(call.caller, each)
                for each in candidates
                if os.path.lexists(each.path) and _is_own(workspace, each)
            ]
            if served := [each for each in existing if _is_servable(call.caller, each)]:
                return served
            # Even a refusal would say that it exists.
            refused += [
                each for each in existing if not is_withheld(call.caller, each.source, str(each.path))
            ]
    return refused[:1]


def _is_own(workspace: Workspace, resolved: ResolvedPath) -> bool:
    """Whether a path is its source's, and not another project's. Even a refusal would say that it exists."""
    holder = workspace.source_holding(resolved.path)
    if holder is None or resolved.source.relative(resolved.path) is None:
        return False
    return holder.source == resolved.source or workspace.project_of(holder.source) == workspace.project_of(
        resolved.source
    )


def _is_servable(caller: Caller, resolved: ResolvedPath) -> bool:
    try:
        check_servable(caller, resolved)
    except RefusedError:
        return False
    return True


def _not_found(text: str) -> NotFoundError:
    return NotFoundError(f"file not found: {text}")
