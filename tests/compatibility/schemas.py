"""Whether what a tool or a command declares still admits every call that its released self did."""

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_ANY_NUMBER = -1


def narrowings(released, current, at=""):
    """Of a JSON Schema for arguments."""
    found = [f"{at}.{name}: is required now" for name in _added(released, current, "required")]
    if "type" in current and not _types_of(released) <= _types_of(current):
        found.append(f"{at}: was {released.get('type')}, is {current['type']}")
    if "default" in released and released["default"] != current.get("default"):
        found.append(f"{at}: the default was {released['default']!r}, is {current.get('default')!r}")
    if "enum" in current and ("enum" not in released or _added(current, released, "enum")):
        found.append(f"{at}: takes only {current['enum']} now")
    found += [f"{at}: {bound} is {current[bound]} now" for bound in _tightened(released, current)]
    if "items" in released:
        found += narrowings(released["items"], current.get("items", {}), f"{at}[]")
    for name, inner in released.get("properties", {}).items():
        if name in current.get("properties", {}):
            found += narrowings(inner, current["properties"][name], f"{at}.{name}")
        else:
            found.append(f"{at}.{name}: is gone")
    return found


def command_narrowings(released, current, at=""):
    """Of a command, as declarations.py prints it."""
    before, now = _parameters_of(released), _parameters_of(current)
    found = [f"{at} {name}: is gone" for name in before if name not in now]
    for name, parameter in now.items():
        was = before.get(name, parameter | {"is_required": False})
        if parameter["is_required"] and not was["is_required"]:
            found.append(f"{at} {name}: is required now")
        takes_as_many = parameter["values"] in (was["values"], _ANY_NUMBER)
        if not takes_as_many or (was["is_repeatable"] and not parameter["is_repeatable"]):
            found.append(f"{at} {name}: takes another number of values now")
        if parameter["choices"] and (not was["choices"] or _added(parameter, was, "choices")):
            found.append(f"{at} {name}: takes only {parameter['choices']} now")
    return found


def _parameters_of(command):
    return command["flags"] | {f"argument {n}": each for n, each in enumerate(command["arguments"], start=1)}


def _added(before, after, key):
    return [each for each in after.get(key, []) if each not in before.get(key, [])]


def _types_of(schema):
    named = schema.get("type", "anything")
    types = {named} if isinstance(named, str) else set(named)
    return types | {"integer"} if "number" in types else types


def _tightened(released, current):
    lower = [each for each in _LOWER_BOUNDS if current.get(each, -1e99) > released.get(each, -1e99)]
    return lower + [each for each in _UPPER_BOUNDS if current.get(each, 1e99) < released.get(each, 1e99)]
