"""Whether a value still has its released shape: fields may be added, and nothing else may change.

The released side says where more is allowed, by wrapping a part of itself in one of the three classes.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Like:
    """Any value of the same type."""

    value: object


@dataclass(frozen=True)
class Among:
    """A list that has these items, in any order and beside any others."""

    items: list


@dataclass(frozen=True)
class InOrder:
    """A list that has these very items in this order, with any others between them."""

    items: list


def differences(released, current, at=""):
    """A line for each thing that has gone or changed."""
    if released == Like(None):
        return []
    if _type_of(released) != _type_of(current):
        return [f"{at}: was {_type_of(released)}, is {_type_of(current)}: {current!r:.200}"]
    match released:
        case Like():
            return []
        case Among(items):
            return _among(items, current, at)
        case InOrder(items):
            rest = iter(current)
            return [f"{at}: lacks {item!r} in {current!r:.1000}" for item in items if item not in rest][:1]
        case dict():
            return [line for key in released for line in _field(released, current, key, f"{at}.{key}")]
        case list() if len(released) == len(current):
            pairs = enumerate(zip(released, current, strict=True))
            return [line for number, pair in pairs for line in differences(*pair, f"{at}[{number}]")]
        case list():
            return [f"{at}: had {len(released)} items, has {len(current)}"]
    return [] if released == current else [f"{at}: was {released!r:.200}, is {current!r:.200}"]


def _field(released, current, key, at):
    return differences(released[key], current[key], at) if key in current else [f"{at}: is gone"]


def _among(items, current, at):
    unused, found = list(current), []
    for item in items:
        misfits = [differences(item, each, f"{at}[]") for each in unused]
        if [] in misfits:
            del unused[misfits.index([])]
        else:
            nearest = "; ".join(min(misfits, key=len, default=["there is no other item"]))
            found.append(f"{at}: lacks {item!r:.200} ({nearest})")
    return found


def _type_of(value):
    match value:
        case Like():
            return _type_of(value.value)
        case Among() | InOrder():
            return "list"
    # JSON has one kind of number.
    return "number" if type(value) in (int, float) else type(value).__name__
