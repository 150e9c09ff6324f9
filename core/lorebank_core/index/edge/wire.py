"""The messages between the embedded index's host and its clients. Each is MessagePack.

Raise `local_service.VERSION` when one changes.
"""

import msgspec
from msgspec import Struct

from lorebank_core.index.protocol import CandidateQuery, Change, Delete, Filter


class Apply(Struct, tag=True):
    """The answer is the host's epoch. If that is not the request's, the changes are to be sent again.

    The epoch is new with each host and each erasure, so no text that was read before one gets in after it.
    """

    changes: list[Change]
    epoch: str


class Erase(Struct, tag=True):
    """The answer says whether the shard has been rewritten. Until then, the request is to be repeated."""

    id: str
    deletions: list[Delete]


class Page(Struct, tag=True):
    where: Filter
    fields: list[str] | None
    dense: bool
    offset: str | None


class Count(Struct, tag=True):
    where: Filter


class Find(Struct, tag=True):
    searches: list[CandidateQuery]
    look_up: Filter | None


class Lease(Struct, tag=True):
    """A request to hold exactly these names, and gives up any others."""

    names: list[str]


class Goodbye(Struct, tag=True):
    """A client's last request.

    The answer says whether it is the last client, which then waits for the host to end.
    """


Request = Apply | Erase | Page | Count | Find | Lease | Goodbye


class Answer(Struct):
    result: msgspec.Raw
    error: str | None = None


class FoundPoint(Struct):
    """A `Candidate` whose payload is encoded already."""

    id: str
    payload: msgspec.Raw
    similarity: float | None
    terms: dict[int, float]


class FoundPoints(Struct):
    """What a client reads as a `CandidateSet`."""

    found: list[FoundPoint]
    corpus_size: int
    frequencies: dict[int, int]
