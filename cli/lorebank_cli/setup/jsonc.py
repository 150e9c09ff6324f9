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
    value: Any
    start: int
    end: int
    members: list["_Member"] = field(default_factory=list)


@dataclass(slots=True)
class _Member:
    step: Step
    start: int
    node: _Node
    comma: int | None = None


def loads(text: str) -> Any:
    """Raises ValueError, with the line. A text with only comments is an empty object."""
    return _parse(_whole(text)).value


def put(text: str, path: Sequence[Step], value: object) -> str:
    """Makes the containers on the way. The index after a list's last appends."""
    text = _whole(text)
    node = _parse(text)
    for depth, step in enumerate(path):
        if node.value is None:
            return _replaced(text, node, _nested(path[depth:], value))
        if not isinstance(node.value, list if isinstance(step, int) else dict):
            what = ".".join(map(str, path[:depth])) or "the top level"
            raise ValueError(f"{what} is not {'a list' if isinstance(step, int) else 'an object'}")
        if not (member := _member(node, step)):
            return _appended(text, node, step, _nested(path[depth + 1 :], value))
        node = member.node
    return text if node.value == value else _replaced(text, node, value)


def remove(text: str, path: Sequence[Step]) -> str:
    parent = _parse(_whole(text))
    for step in path[:-1]:
        if not (member := _member(parent, step)):
            return text
        parent = member.node
    if not (member := _member(parent, path[-1])):
        return text
    cuts = [(member.start, member.node.end)]
    comma = member.comma or (parent.members[-2].comma if len(parent.members) > 1 else None)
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


def _whole(text: str) -> str:
    if _skip(text, 0) < len(text):
        return text
    newline = _newline(text)
    return f"{text}{newline * bool(text and not text.endswith(newline))}{{}}{newline}"


def _member(node: _Node, step: Step) -> _Member | None:
    return next((member for member in reversed(node.members) if member.step == step), None)


def _nested(path: Sequence[Step], value: object) -> object:
    for step in reversed(path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _replaced(text: str, node: _Node, value: object) -> str:
    return text[: node.start] + _written(text, value, _margin(text, node.start)) + text[node.end :]


def _appended(text: str, node: _Node, step: Step, value: object) -> str:
    last, outer = node.members[-1] if node.members else None, _margin(text, node.start)
    margin = max(_margin(text, last.start) if last else "", outer + _indent(text), key=len)
    key = f"{json.dumps(step)}: " if isinstance(step, str) else ""
    line = f"{_newline(text)}{margin}{key}{_written(text, value, margin)}{',' * bool(last and last.comma)}"
    at = len(text[: node.end - 1].rstrip(" \t\r\n"))
    closing = "" if re.search("[\r\n]", text[at : node.end]) else _newline(text) + outer
    if last and not last.comma:
        return f"{text[: last.node.end]},{text[last.node.end : at]}{line}{closing}{text[at:]}"
    return f"{text[:at]}{line}{closing}{text[at:]}"


def _written(text: str, value: object, margin: str) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", _newline(text) + margin)


def _margin(text: str, at: int) -> str:
    line = text[max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent(text: str) -> str:
    return match[1] if (match := _INDENT.search(text)) else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _GAP.match(text, at)) else at


def _parse(text: str) -> _Node:
    node = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, node.end)) < len(text):
        raise json.JSONDecodeError("Text after the end", text, end)
    return node


def _value(text: str, start: int, depth: int) -> _Node:
    if depth > MAX_DEPTH:
        raise json.JSONDecodeError(f"Nested more than {MAX_DEPTH} deep", text, start)
    if text[start : start + 1] in ("{", "["):
        return _container(text, start, depth)
    match = _SCALAR.match(text, start)
    try:
        return _Node(json.loads(match[0] if match else ""), start, match.end() if match else start)
    except ValueError as error:
        raise json.JSONDecodeError("Expected a value", text, start) from error


def _container(text: str, start: int, depth: int) -> _Node:
    is_object, members = text[start] == "{", list[_Member]()
    at = _skip(text, start + 1)
    while not text.startswith("}" if is_object else "]", at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError("Expected a comma or a closing bracket", text, at)
        member = _Member(len(members), at, _value(text, at, depth + 1))
        if is_object:
            colon = _skip(text, member.node.end)
            if not isinstance(member.node.value, str) or not text.startswith(":", colon):
                raise json.JSONDecodeError("Expected a key and a colon", text, at)
            member = _Member(member.node.value, at, _value(text, _skip(text, colon + 1), depth + 1))
        members.append(member)
        at = _skip(text, member.node.end)
        if text.startswith(",", at):
            member.comma, at = at, _skip(text, at + 1)
    value = {m.step: m.node.value for m in members} if is_object else [m.node.value for m in members]
    return _Node(value, start, at + 1, members)
