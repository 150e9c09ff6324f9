"""JSON-RPC's error replies to the lines on stdio that the SDK rejects without a word.

The SDK answers a bad line only if it has an id and a method. For any line it passes on the validation error,
so what the line held is read from that.
"""

import json

from mcp import types
from pydantic import ValidationError


def reply_to(rejection: ValidationError) -> types.JSONRPCError | None:
    """The reply that a rejected line still lacks, if any."""
    for problem in rejection.errors():
        if problem["type"] == "json_invalid":
            return _reply_to_text(problem["input"])
        # A location begins with the kind of message that was tried. These two have all of it as their input.
        if len(problem["loc"]) == (2 if problem["type"] == "missing" else 1):
            return _reply_to_value(problem["input"])
    return None


def _reply_to_text(line: str) -> types.JSONRPCError | None:
    try:
        if not line.strip() or _needs_no_reply(json.loads(line)):
            return None
    except json.JSONDecodeError:
        pass
    except (ValueError, RecursionError):
        return None  # The SDK answers what is too large or too deep to tell.
    return _error(types.PARSE_ERROR, "Parse error: each line must be one JSON value")


def _reply_to_value(value: object) -> types.JSONRPCError | None:
    if _needs_no_reply(value):
        return None
    if not isinstance(value, dict):
        return _error(types.INVALID_REQUEST, "Invalid request: each line must be one object, and no batch")
    id_ = value.get("id")
    return _error(
        types.INVALID_REQUEST,
        'Invalid request: it needs "jsonrpc": "2.0" and a method\'s name',
        id_ if type(id_) in (int, str) else None,
    )


def _needs_no_reply(value: object) -> bool:
    """Whether it is a request, which the SDK has answered, or a notification or response, which get none."""
    if not isinstance(value, dict):
        return False
    if "method" not in value:
        return "result" in value or "error" in value
    return "id" in value or (value.get("jsonrpc") == "2.0" and isinstance(value["method"], str))


def _error(code: int, message: str, id_: types.RequestId | None = None) -> types.JSONRPCError:
    return types.JSONRPCError(jsonrpc="2.0", id=id_, error=types.ErrorData(code=code, message=message))
