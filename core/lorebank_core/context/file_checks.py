"""Checks against the disk: files that records name, and a bank's core files and links."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lorebank_core.errors import LorebankError
from lorebank_core.files.access import check_servable
from lorebank_core.files.notes import read_note
from lorebank_core.git.checkout import checkout_around
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.cleaning import linked_path
from lorebank_core.markup.linear_parser import linear_parser
from lorebank_core.markup.parsing import parse
from lorebank_core.text import one_line
from lorebank_core.values.caller import Caller
from lorebank_core.values.context import Finding
from lorebank_core.values.records import Record
from lorebank_core.workspace import names
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from lorebank_core.workspace.workspace import ResolvedPath, Workspace

_PATH_IN_TEXT = re.compile(
    r"(?<![\w./:@~-])(?:[\w.-]{1,80}/){1,12}[\w-][\w.-]{0,80}\.[a-z][a-z0-9]{0,5}\b(?!/)"
)

_LINE_SUFFIX = re.compile(r"[:#]L?\d[\d:L-]{0,40}$")

_PARSER = linear_parser()


def missing_files(
    workspace: Workspace, caller: Caller, records: list[Record], sources: list[Source]
) -> Iterator[Finding]:
    folders = [source.project_folder for source in sources if _has_code(source)]

    def is_gone(text: str, is_declared: bool) -> bool:
        path = HostPath.parse(_LINE_SUFFIX.sub("", text.replace("\0", "")))
        if not path.parts or ".." in path.parts:
            return False
        if path.anchor:
            located = workspace.locate(caller, str(path))
            return located is not None and not os.path.lexists(located.path)
        # In prose, `node.js/next.js` is no path: its first step must be a folder of the project.
        is_path = is_declared or any(os.path.isdir(folder / path.parts[0]) for folder in folders)
        is_bare_name = len(path.parts) == 1
        return is_path and not any(
            os.path.lexists(folder.joinpath(*path.parts)) or (is_bare_name and _holds(folder, path.parts[0]))
            for folder in folders
        )

    if not folders:
        return
    for record in records:
        declared = record.body.details.file
        mentioned = dict.fromkeys(filter(None, [declared, *_PATH_IN_TEXT.findall(record.body.text)]))
        if gone := [one_line(text, 200) for text in mentioned if is_gone(text, text == declared)]:
            message = f"Record {record.id} names a file that is gone: {', '.join(gone[:3])}."
            yield Finding("missing_file", [record.id], message, f"Update or delete {record.id}.", gone[0])


def bank_faults(workspace: Workspace, caller: Caller, bank: ResolvedPath) -> Iterator[Finding]:
    source = bank.source
    inner = source.relative(bank.path) or ""
    present = names.names_in(bank.path)
    missing = [name for name in names.CORE_FILES if name.lower() not in present]
    # Other tools' banks have files of other names, or of any.
    if missing and (
        names.is_cline_bank(present) or not any(map(names.is_note, present.keys() - {"progress.md"}))
    ):
        path_for_client = workspace.client_path(caller, source, inner)
        yield Finding(
            "missing_core_file", [], f"The bank lacks {', '.join(missing)}.", "Write them.", path_for_client
        )
    reach = source.project_folder if _has_code(source) else bank.path
    for relative in walk(source, below=f"{inner}/" if inner else "").files:
        try:
            text = check_servable(caller, ResolvedPath(source, source.folder / relative)).read()
            links, note = _links(text, relative), read_note(source, relative)
        except (FileNotFoundError, LorebankError):
            continue  # `status` reports it.
        for link, line in links.items():
            is_broken = _is_broken(link, (source.folder / relative).parent, source.project_folder, reach)
            if is_broken and not note.living.is_past(line):
                path_for_client = workspace.client_path(caller, source, relative)
                message = f"The link to {one_line(link, 200)} leads nowhere."
                yield Finding(
                    "broken_link", [], message, "Correct or remove the link.", path_for_client, line
                )


def _is_broken(link: str, folder: Path, root: Path, reach: Path) -> bool:
    """Whether a link is broken. Agents link from the note's folder or the root, some with a line number."""
    paths = {link, _LINE_SUFFIX.sub("", link)}
    checkout = checkout_around(root)
    bases = [root, checkout.root if checkout else root]
    if not link.startswith(("./", "../")):
        targets = [base / path.lstrip("/") for base in bases for path in paths]
    else:
        targets = [root / path for path in paths if path.startswith("./")]
    targets += [folder / path for path in paths]  # An absolute path stays as it is.
    targets = [Path(os.path.normpath(each)) for each in targets]
    meant = Path(os.path.normpath(root / link.lstrip("/") if link.startswith("/") else folder / link))
    # Where only the bank is here, a path to code may well be right from the root.
    is_out_of_reach = not meant.is_relative_to(reach) or (
        reach != root
        and not link.startswith((".", "/"))
        and not names.is_note(meant.name)
        and not meant.parent.is_dir()
    )
    within = [each for each in targets if each.is_relative_to(bases[-1]) or each.is_relative_to(root)]
    return not is_out_of_reach and not any(
        os.path.lexists(each) or os.path.lexists(f"{each}.md") for each in within
    )


def _has_code(source: Source) -> bool:
    """Whether a project's code is here. Where only the bank is mounted, no other file can be judged gone."""
    present = names.names_in(source.project_folder)
    if source.folder == source.project_folder and names.is_bank(source.folder):
        return ".git" in present
    return any(not names.is_bank_name(name) for name in present)


def _holds(folder: Path, name: str) -> bool:
    """Whether a file of this name is anywhere below a folder."""
    for _, folders, files in os.walk(folder):
        if name in files:
            return True
        folders[:] = [
            each for each in folders if each.lower() not in names.TOOL_FOLDERS | names.BUILD_FOLDERS
        ]
    return False


def _links(text: str, name: str = "") -> dict[str, int]:
    """The links to files, outside code, each with the line where its paragraph starts."""
    parsed = parse(lines_of(text), name)
    # Each address once: references can repeat a long one at the price of a few bytes.
    addresses: dict[str, int] = {}
    for block in _PARSER.parse("\n".join(parsed.translation.lines)):
        for token in block.children or ():
            address = str(token.attrGet("href") or token.attrGet("src") or "")
            addresses.setdefault(address, parsed.span(*block.map)[0] + 1 if block.map else 1)
    links: dict[str, int] = {}
    for address, line in addresses.items():
        if path := linked_path(address):
            links.setdefault(path, line)
    return links
