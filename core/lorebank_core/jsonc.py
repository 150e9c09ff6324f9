"""Editing JSON in place, so that comments, order and layout stay. Trailing commas are understood."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

MAX_DEPTH = 100

Step = str | int

_GAP = re.compile(r"(?:[ \t\r\n]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]++')
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)


@dataclass(slots=True)
class _Node:
    """A parsed value, with its span in the text."""

    value: Any
    start: int
    end: int
    members: list["_Member"] = field(default_factory=list)


@dataclass(slots=True)
class _Member:
    """An entry of an object or a list: its key or index, its start, its value, and its comma's offset."""

    step: Step
    start: int
    node: _Node
    comma: int | None = None


def loads(text: str) -> Any:
    """Parses a text; one with only comments is an empty object. Raises ValueError, with the line."""
    return _parse(_with_root(text)).value


def put(text: str, path: Sequence[Step], value: object) -> str:
    """Sets the value at a path, creating the containers on the way. The index after a list's last appends."""
    text = _with_root(text)
    node = _parse(text)
    for depth, step in enumerate(path):
        if node.value is None:
            return _replaced(text, node, _nested(path[depth:], value))
        container, container_name = (list, "a list") if isinstance(step, int) else (dict, "an object")
        if not isinstance(node.value, container):
            what = ".".join(map(str, path[:depth])) or "the top level"
            raise ValueError(f"{what} is not {container_name}")
        member = _member(node, step)
        if not member:
            return _appended(text, node, step, _nested(path[depth + 1 :], value))
        node = member.node
    return text if node.value == value else _replaced(text, node, value)


def remove(text: str, path: Sequence[Step]) -> str:
    """Removes the value at a path, if it is there."""
    parent = _parse(_with_root(text))
    for step in path[:-1]:
        member = _member(parent, step)
        if not member:
            return text
        parent = member.node
    member = _member(parent, path[-1])
    if not member:
        return text
    cuts = [(member.start, member.node.end)]
    comma = member.comma
    if not comma and len(parent.members) > 1:
        comma = parent.members[-2].comma
    if comma:
        cuts.append((comma, comma + 1))
    # Its line goes too, unless a comment above would then swallow what follows.
    if re.match(r",?[\r\n]", text[member.node.end : member.node.end + 2]):
        cuts[0] = (len(text[: member.start].rstrip()), member.node.end)
    inner = text[parent.start + 1 : member.start] + text[member.node.end : parent.end - 1]
    if not inner.strip(" \t\r\n,"):
        cuts = [(parent.start + 1, parent.end - 1)]
    for start, end in sorted(cuts, reverse=True):
        text = text[:start] + text[end:]
    # A key may be there twice.
    return remove(text, path) if isinstance(path[-1], str) else text


def _with_root(text: str) -> str:
    """Returns the text, with an empty object added if it has only comments and space."""
    if _skip_gap(text, 0) < len(text):
        return text
    newline = _newline(text)
    if text and not text.endswith(newline):
        text += newline
    return text + "{}" + newline


def _member(node: _Node, step: Step) -> _Member | None:
    return next((member for member in reversed(node.members) if member.step == step), None)


def _nested(path: Sequence[Step], value: object) -> object:
    for step in reversed(path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _replaced(text: str, node: _Node, value: object) -> str:
    return text[: node.start] + _serialised(text, value, _margin(text, node.start)) + text[node.end :]


def _appended(text: str, node: _Node, step: Step, value: object) -> str:
    """Adds a member at the end of a container, in the layout of those before it."""
    last = node.members[-1] if node.members else None
    outer = _margin(text, node.start)
    last_margin = _margin(text, last.start) if last else ""
    margin = max(last_margin, outer + _indent(text), key=len)
    key = f"{json.dumps(step)}: " if isinstance(step, str) else ""
    trailing_comma = "," if last and last.comma else ""
    line = f"{_newline(text)}{margin}{key}{_serialised(text, value, margin)}{trailing_comma}"
    at = len(text[: node.end - 1].rstrip(" \t\r\n"))
    closing = "" if re.search("[\r\n]", text[at : node.end]) else _newline(text) + outer
    if last and not last.comma:
        return f"{text[: last.node.end]},{text[last.node.end : at]}{line}{closing}{text[at:]}"
    return f"{text[:at]}{line}{closing}{text[at:]}"


def _serialised(text: str, value: object, margin: str) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", _newline(text) + margin)


def _margin(text: str, at: int) -> str:
    """Returns the leading space of the line that holds an offset."""
    line = text[max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent(text: str) -> str:
    """Returns the text's unit of indentation."""
    match = _INDENT.search(text)
    return match[1] if match else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _skip_gap(text: str, at: int) -> int:
    """Returns the offset after any space and comments."""
    match = _GAP.match(text, at)
    return match.end() if match else at


def _parse(text: str) -> _Node:
    node = _parse_value(text, _skip_gap(text, 0), 0)
    end = _skip_gap(text, node.end)
    if end < len(text):
        raise json.JSONDecodeError("Text after the end", text, end)
    return node


def _parse_value(text: str, start: int, depth: int) -> _Node:
    if depth > MAX_DEPTH:
        raise json.JSONDecodeError(f"Nested more than {MAX_DEPTH} deep", text, start)
    if text[start : start + 1] in ("{", "["):
        return _parse_container(text, start, depth)
    match = _SCALAR.match(text, start)
    if not match:
        raise json.JSONDecodeError("Expected a value", text, start)
    try:
        return _Node(json.loads(match[0]), start, match.end())
    except ValueError as error:
        raise json.JSONDecodeError("Expected a value", text, start) from error


def _parse_container(text: str, start: int, depth: int) -> _Node:
    is_object = text[start] == "{"
    closing = "}" if is_object else "]"
    members: list[_Member] = []
    at = _skip_gap(text, start + 1)
    while not text.startswith(closing, at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError("Expected a comma or a closing bracket", text, at)
        member = _Member(len(members), at, _parse_value(text, at, depth + 1))
        if is_object:
            colon = _skip_gap(text, member.node.end)
            if not isinstance(member.node.value, str) or not text.startswith(":", colon):
                raise json.JSONDecodeError("Expected a key and a colon", text, at)
            member = _Member(member.node.value, at, _parse_value(text, _skip_gap(text, colon + 1), depth + 1))
        members.append(member)
        at = _skip_gap(text, member.node.end)
        if text.startswith(",", at):
            member.comma = at
            at = _skip_gap(text, at + 1)
    if is_object:
        return _Node({member.step: member.node.value for member in members}, start, at + 1, members)
    return _Node([member.node.value for member in members], start, at + 1, members)
