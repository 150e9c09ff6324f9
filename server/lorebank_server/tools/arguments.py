"""Tools' arguments: read leniently, and described in the flat schemas that every client accepts."""

import json
import types
import typing
from collections.abc import Collection
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from lorebank_core.errors import InvalidInputError

MAX_ITEMS = 10_000
MAX_CHARACTERS = 1_000_000
"""The length limit for any argument. Most have a lower limit where they are used, with its own message."""

# Gemini CLI adds this to every call, for its own scheduling.
_ADDED_BY_CLIENTS = frozenset({"waitforprevious"})
_LISTED_WITH_COMMAS = ("tags", "supersedes", "kinds")


class Arguments(BaseModel):
    """The arguments of a tool. A field's alias, where it has one, is the name that clients see."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    clearable: ClassVar[Collection[str]] = ()
    """The arguments for which an empty text is a value. For the others it means that none was given."""
    unlisted: ClassVar[Collection[str]] = ()
    """The arguments that are taken, but are too seldom of use here to cost every session their tokens."""

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
                for problem in error.errors()[:5]
            ]
            message = "; ".join(problems).replace("Value error, ", "")
            raise InvalidInputError(f"Wrong arguments. {message}.") from error

    @classmethod
    def tokens_asked(cls, given: dict[str, Any]) -> int:
        """The size of reply that a call asks for; 0 if it asks for none."""
        return (getattr(cls.parse(given), "max_tokens", None) or 0) if "max_tokens" in cls.model_fields else 0

    def named_project(self) -> str | None:
        """The project that the call gives, if its tool has that argument."""
        return getattr(self, "project", None)

    def named_path(self) -> str | None:
        """A file that the call gives, by which its project can be told."""
        return None

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        fields = cls._by_public_name()
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {n: _property(f) for n, f in fields.items() if n not in cls.unlisted},
        }
        if required := [name for name, field in fields.items() if field.is_required()]:
            schema["required"] = required
        return schema

    @classmethod
    def _by_public_name(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _normalize(cls, given: Any) -> Any:
        given = _decoded(given)
        if not isinstance(given, dict):
            return given
        given = {key: value for key, value in given.items() if _plain(key) not in _ADDED_BY_CLIENTS}
        fields = cls._by_public_name()
        spellings = {_plain(name): name for name in fields}
        if unknown := [key[:60] for key in given if _plain(key) not in spellings]:
            known = f"the known ones are {', '.join(fields)}" if fields else "this tool takes none"
            raise ValueError(f"Unknown argument {', '.join(unknown[:5])}; {known}")
        named = ((spellings[_plain(key)], value) for key, value in given.items() if value is not None)
        return {
            name: _normalized(name, value, _without_none(fields[name].annotation))
            for name, value in named
            if value != "" or fields[name].is_required() or name in cls.clearable
        }


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def _decoded(value: Any) -> Any:
    """A list or object from its JSON text, as which some clients send it."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def _normalized(name: str, value: Any, kind: Any) -> Any:
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise ValueError(f"{name} is over {MAX_CHARACTERS:,} characters")
    if isinstance(value, bool) and kind in (int, float):
        raise ValueError(f"{name} takes a number, and not {str(value).lower()}")
    if typing.get_origin(kind) is list:
        items = _decoded(value)
        if isinstance(items, str) and name in _LISTED_WITH_COMMAS:
            items = items.split(",")
        items = items if isinstance(items, list) else [items]
        if len(items) > MAX_ITEMS:
            raise ValueError(f"{name} has over {MAX_ITEMS:,} items")
        return [_normalized(name, item, typing.get_args(kind)[0]) for item in items if item is not None]
    if isinstance(value, str) and not value.isascii():
        # JSON can spell half a character, which nothing could store.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def _without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return next(member for member in typing.get_args(kind) if member is not type(None))
    return kind


def _property(field: FieldInfo) -> dict[str, Any]:
    schema = _type_schema(_without_none(field.annotation))
    if field.description:
        schema["description"] = field.description
    if not field.is_required() and field.default not in (None, "", []):
        schema["default"] = field.default
    return schema


def _type_schema(kind: Any) -> dict[str, Any]:
    if typing.get_origin(kind) is list:
        return {"type": "array", "items": _type_schema(typing.get_args(kind)[0])}
    if issubclass(kind, Arguments):
        nested: dict[str, Any] = kind.input_schema()
        return nested
    return {"type": {str: "string", int: "integer", float: "number", bool: "boolean"}[kind]}
