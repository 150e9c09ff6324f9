"""Where MCP's versions differ on batches and ids, whatever the transport."""

from lorebank_server.messages import INVALID_REQUEST, Message, RpcError, error_message

BATCHING_VERSION = "2025-03-26"
"""The only protocol version with batches. Over HTTP, a request that names no version is taken to use it."""

NO_REQUEST = RpcError(
    INVALID_REQUEST,
    'Invalid request: it needs "jsonrpc": "2.0" and a method\'s name; an id is a text or a whole number, '
    "and params are an object",
)

_MOST_IN_A_BATCH = 500
_FIRST_WITHOUT_NULL_IDS = "2025-11-25"


def batch_refusal(size: int, version: str) -> RpcError | None:
    if version != BATCHING_VERSION:
        return RpcError(INVALID_REQUEST, f"Invalid request: only protocol {BATCHING_VERSION} has batches")
    if not 0 < size <= _MOST_IN_A_BATCH:
        return RpcError(INVALID_REQUEST, f"Invalid request: a batch has 1 to {_MOST_IN_A_BATCH} messages")
    return None


def refusal_message(error: RpcError, id_: object, version: str) -> Message:
    return in_version(error_message(error, id_), version)


def in_version(answer: Message, version: str) -> Message:
    """An id that could not be read is null in JSON-RPC. The later versions forbid that, and leave it out."""
    if version < _FIRST_WITHOUT_NULL_IDS:
        return answer
    return {key: value for key, value in answer.items() if key != "id" or value is not None}


def is_id(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and is_text(value))


def is_text(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
