"""The one standard for what a secret is, in records, conversations, commits and notes."""

import hashlib
import re
from collections.abc import Iterator

from lorebank_core.credentials import assignments, blocks, nearby, prose, shapes, usages
from lorebank_core.credentials.rule import Finder, Secret
from lorebank_core.system.cache import SizedCache

REDACTED = "[redacted]"

_RULES: tuple[Finder, ...] = (
    *shapes.RULES,
    *usages.RULES,
    *assignments.RULES,
    *prose.RULES,
    *blocks.RULES,
    *nearby.RULES,
)
_HINTS = frozenset(hint for rule in _RULES for hint in rule.hints)
_SPACED_HINTS = frozenset(hint for hint in _HINTS if hint.split() != [hint])
_SHORTEST_TEXT = 8
_LINE_START = re.compile(r"[\r\n][ \t>]*")
_KEPT_BYTES = 2 << 20
_BYTES_PER_SECRET = 150

# The same notes and records are read for call after call. They are known by digest, so no text is kept.
_found: SizedCache[bytes, list[Secret]] = SizedCache(_KEPT_BYTES)


def find_secret(text: str) -> str | None:
    """What sort of secret a text holds, such as "a private key". None if it holds none."""
    return next((secret.what for secret in _secrets_in(text)), None)


def redacted(text: str) -> str:
    """The text with a marker in place of each secret. Every line keeps its number and its indentation."""
    if len(text) < _SHORTEST_TEXT:
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    if (secrets := _found.get(digest)) is None:
        secrets = sorted(_secrets_in(text))
        _found.put(digest, secrets, _BYTES_PER_SECRET * len(secrets))
    parts, position = [], 0
    for start, end, _ in secrets:
        if start >= position:
            parts += [text[position:start], REDACTED]
        parts += _LINE_START.findall(text, max(start, position), end)
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _secrets_in(text: str) -> Iterator[Secret]:
    # This is the only letter that grows when it is lowered, which would shift every later position.
    lowered = text.replace("İ", "I").lower()
    # There are hundreds of hints, and a text's distinct words are a fraction of its length.
    words = " ".join(set(lowered.split()))
    present = {hint for hint in _HINTS if hint in (lowered if hint in _SPACED_HINTS else words)}
    for rule in _RULES:
        if not present.isdisjoint(rule.hints):
            yield from rule.secrets_in(text, lowered)
