"""The lines of notes that a change may have made false. The judge is spared all others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from lorebank_core.code_history.hashes import SHORTEST_NAME, line_hash, wording_of
from lorebank_core.code_history.mentions import is_file_name, names_named, paths_named
from lorebank_core.code_history.timeline import Removal
from lorebank_core.text import split_lines
from lorebank_core.workspace.names import is_markdown, is_note
from lorebank_indexer.check.change import Change
from lorebank_indexer.check.notes import Notes
from lorebank_indexer.check.presence import absent_from_the_code, perhaps_absent
from lorebank_indexer.check.seeking import Sought, lines_with_values
from lorebank_indexer.code_history.moves import name_of


@dataclass(frozen=True)
class Suspects:
    lines: dict[str, set[int]]
    """The numbers of the lines, by the note's path."""
    gone_names: set[bytes]
    """Those that some note has."""
    gone_paths: dict[str, Removal]


def suspects_of(change: Change, notes: Notes) -> Suspects:
    gone_paths, written = change.gone_paths(), change.written_lines()
    files = {name_of(path.rstrip("/")) for path in gone_paths}
    names = {name for name in change.losses.names if len(name) >= SHORTEST_NAME and not name[:1].isdigit()}
    sought = Sought(files | {name.decode() for name in perhaps_absent(names, change)})
    lines: dict[str, set[int]] = defaultdict(set)
    by_name: dict[bytes, list[tuple[str, int]]] = defaultdict(list)
    paths = change.disk.sizes if sought or change.losses.values else written.keys() & change.disk.sizes
    for path in notes.among(filter(is_note, paths)):
        text, needs_no_parser = notes.read(path)[1], is_markdown(path)
        for number, line, found in sought.lines_in(text):
            if not files.isdisjoint(found):
                lines[path].add(number)
            # In other formats than markdown, it takes their parser to tell which words are set as code.
            for name in found & names_named(line) if needs_no_parser else found:
                by_name[name.encode()].append((path, number))
        lines[path].update(lines_with_values(change.losses.values, text))
        if path in written:
            lines[path].update(_lines_with_unknown_paths(written[path], text, change))
    gone_names = absent_from_the_code(by_name.keys() & names, change)
    for gone in gone_names:
        for path, number in by_name[gone]:
            lines[path].add(number)
    served = {path: own for path, own in lines.items() if own and notes.is_served(path)}
    return Suspects(served, gone_names, gone_paths)


def _lines_with_unknown_paths(hashes: set[int], text: str, change: Change) -> Iterator[int]:
    """The new lines that may give a file's path wrongly."""
    for number, line in enumerate(split_lines(text), start=1):
        if ("/" in line or "\\" in line) and line_hash(wording_of(line)) in hashes:
            files = (path for path in paths_named(line) if "/" in path and is_file_name(path))
            if any(path not in change.disk.sizes for path in files):
                yield number
