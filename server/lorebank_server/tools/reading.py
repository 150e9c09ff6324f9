"""`get_memory_file`: a document whole, by lines or by section, or its outline."""

import re

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError
from lorebank_core.replies.budget import Budget
from lorebank_core.replies.size import size_of, start_within
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.search import Heading
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.tool import Effect, tool

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# For the notice that says where the reply ends.
_RESERVE = 200


class FileArguments(Arguments):
    file_path: str = Field(alias="filePath", description="A hit's Source, or a note's path")
    section: str | None = Field(None, description="A heading, or its start")
    outline: bool = Field(False, description="List the headings instead")
    start_line: int | None = Field(None, alias="startLine", ge=1)
    end_line: int | None = Field(None, alias="endLine", ge=1)
    start_column: int = Field(1, alias="startColumn", ge=1)
    project: str | None = None


@tool(Effect.READS)
def get_memory_file(app: Lorebank, call: Call, arguments: FileArguments) -> str:
    """Read a hit's source or any note: whole, by section or by lines. Use when a hit needs its
    context; for a long file, get its outline first."""
    document = app.search.read(call, arguments.file_path)
    lines = _LINE.findall(document.text)
    first, last, where = 1, len(lines), "The file"
    if arguments.section:
        heading = app.search.section(call, document, arguments.section)
        first, last, where = heading.start_line, heading.end_line, "The section"
    start, end = max(arguments.start_line or 1, first), min(arguments.end_line or last, last)
    is_part = bool(arguments.section or arguments.start_line or arguments.end_line)
    if is_part and start > end:
        raise InvalidInputError(f"That range holds no line. {where} has lines {first} to {last}.")
    if arguments.outline:
        headings = [each for each in app.search.outline(document) if start <= each.start_line <= end]
        return _outline(call, headings, len(lines))
    text = "".join(
        [*(line[arguments.start_column - 1 :] for line in lines[start - 1 : start]), *lines[start:end]]
    )
    notices = [f"Lines {start}-{end} of {len(lines)}."] if is_part else []
    cap = Budget.cap_of(call.caller)
    if cap and not cap.without(call.notices + notices).holds(text):
        part = Part(text, cap.without(call.notices, _RESERVE), start, arguments.start_column)
        bound = f", endLine={end}" if end < len(lines) else ""
        text = part.text
        notices = [
            f"Lines {start}-{part.last_line} of {len(lines)}: this client takes no more at once. "
            f"Go on with {part.way_on}{bound}, or choose a section from outline=true."
        ]
    call.notices[:0] = notices
    return text


class Part:
    """The start of a text that fits a budget: whole lines, unless the first alone is too long."""

    def __init__(self, text: str, budget: Budget, start_line: int = 1, start_column: int = 1) -> None:
        # Always some progress, or a reader would go round for ever.
        fitting = start_within(text, budget.size) or text[:1]
        if fitting.endswith("\r") and text.startswith("\n", len(fitting)):
            fitting = text[: len(fitting) + 1]
        whole_lines = [line for line in _LINE.findall(fitting) if line.endswith(("\r", "\n"))]
        self.text = "".join(whole_lines) or fitting
        self.last_line = start_line + max(len(whole_lines) - 1, 0)
        self.way_on = (
            f"startLine={self.last_line + 1}"
            if whole_lines
            else f"startLine={start_line}, startColumn={start_column + len(fitting)}"
        )
        """The arguments of the call that reads on."""


def _outline(call: Call, headings: list[Heading], line_count: int) -> str:
    if not headings:
        return f"No headings here. The file has {line_count:,} lines."
    entries = [
        f"{'#' * each.level} {one_line(each.title, 200)} (lines {each.start_line}-{each.end_line})"
        for each in headings
    ]
    budget = Budget.cap_of(call.caller) or Budget()
    if not budget.without(call.notices).holds("\n".join(entries)):
        budget = budget.without(call.notices, _RESERVE)
        count = max(budget.most_that_fit(len(entries) - 1, lambda n: size_of("\n".join(entries[:n]))), 1)
        if rest := headings[count:]:
            call.notices.append(
                f"{len(rest):,} more headings. Go on with outline=true, startLine={rest[0].start_line}."
            )
        entries = entries[:count]
    return "\n".join(entries)
