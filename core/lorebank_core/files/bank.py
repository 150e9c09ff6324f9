"""A memory bank as Cline lays it out: six core files, and whatever else the team keeps there."""

import os
from pathlib import Path

from lorebank_core.errors import InvalidInputError, NotFoundError, RefusedError, UnreadableFileError
from lorebank_core.files.access import (
    check_servable,
    checked_path,
    is_withheld,
    resolve_path,
    sees_format_of,
)
from lorebank_core.values.banks import Bank, CoreFile
from lorebank_core.values.caller import Caller
from lorebank_core.workspace import names
from lorebank_core.workspace.host_paths import HostPath, require_plausible
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from lorebank_core.workspace.workspace import ResolvedPath, Workspace, local_path


def find_bank(workspace: Workspace, caller: Caller, project_path: str, bank_name: str | None) -> ResolvedPath:
    path = checked_path(project_path)
    if not path.anchor:
        raise InvalidInputError(f"projectPath must be an absolute path, not {project_path!r}.")
    require_plausible(bank_name)
    inner = HostPath.parse(bank_name or "")
    if inner.anchor or ".." in inner.parts:
        raise RefusedError("memoryBankDir must be a folder inside the project, such as 'memory-bank'.")
    resolved = resolve_path(workspace, caller, project_path)
    anywhere = local_path(path) if caller.local else None
    project_folder = resolved.path if resolved else anywhere
    if project_folder is None:
        raise RefusedError(f"{project_path} is outside the sources. {workspace.choices(caller)}")
    if not os.path.isdir(project_folder):
        raise NotFoundError(f"The project folder {project_path} does not exist. {workspace.choices(caller)}")
    folder = _bank_folder(project_folder, inner.parts if bank_name else None)
    if folder is None or (resolved and is_withheld(caller, resolved.source, str(folder))):
        raise NotFoundError(
            f"There is no {bank_name or names.BANK_FOLDERS[0]} folder in {project_path}. "
            "Name the bank's folder with memoryBankDir."
        )
    real = Path(os.path.realpath(folder))
    resolved = resolved and workspace.through_link(caller, ResolvedPath(resolved.source, folder))
    within = resolved.source.relative(real) if resolved else None
    if any(map(names.is_personal, (*inner.parts, real.name, (within or "").partition("/")[0]))):
        raise RefusedError("A personal folder is never served.")
    if resolved and within is not None:
        # The original loads any bank, so a local caller gets even one that the source's rules leave out.
        if not caller.local or walk(resolved.source, below=f"{within}/" if within else "").files:
            return ResolvedPath(resolved.source, real)
    elif not caller.local:
        raise RefusedError(f"The bank of {project_path} is outside the sources.")
    return ResolvedPath(Source.at(real), real)


def _bank_folder(project_folder: Path, chosen: tuple[str, ...] | None) -> Path | None:
    if chosen is not None and os.path.isdir(project_folder.joinpath(*chosen)):
        return project_folder.joinpath(*chosen)
    # Agents pass the default name whether or not the project uses it.
    if chosen not in (None, names.BANK_FOLDERS[:1]):
        return None
    return names.bank_in(project_folder) or (project_folder if names.is_bank(project_folder) else None)


def load_bank(caller: Caller, resolved: ResolvedPath) -> Bank:
    bank = Bank(len(names.CORE_FILES))
    present = names.names_in(resolved.path)
    for position, wanted in enumerate(names.CORE_FILES, start=1):
        name = wanted if wanted in present.values() else names.core_file_in(present, wanted)
        if name is None or is_withheld(caller, resolved.source, str(resolved.path / name)):
            bank.missing.append(wanted)
            continue
        try:
            bank.files.append(
                CoreFile(
                    position,
                    name,
                    check_servable(caller, ResolvedPath(resolved.source, resolved.path / name)).read(),
                )
            )
        except (RefusedError, NotFoundError, UnreadableFileError) as error:
            bank.withheld.append(str(error))
    inner = resolved.source.relative(resolved.path)
    prefix = f"{inner}/" if inner else ""
    loaded = {file.name for file in bank.files}
    files = FileFilter(resolved.source, for_owner=caller.is_owner)
    found = (
        path.removeprefix(prefix)
        for path in walk(resolved.source, below=prefix).files
        if sees_format_of(caller, path) and not files.withholds(path)
    )
    bank.extra = sorted(name for name in found if name not in loaded)
    return bank


def banks_in(caller: Caller, sources: list[Source]) -> list[ResolvedPath]:
    return [
        ResolvedPath(source, folder)
        for source in sources
        if (folder := source.folder if names.is_bank(source.folder) else names.bank_in(source.folder))
        and not is_withheld(caller, source, str(folder))
    ]
