"""Secrets in no known syntax: a value that looks like one by itself, close to a word that announces one."""

import re
from collections.abc import Iterator

from lorebank_core.credentials import literals
from lorebank_core.credentials.names import FOREIGN_PASSWORDS
from lorebank_core.credentials.rule import Finder, Rule, Secret, Span, line_before
from lorebank_core.system.giving_way import give_way

_OF_PASSWORDS = ("passw", "passphrase", "pwd", "secret", "creds", "credential", *FOREIGN_PASSWORDS)
_OF_SIGNING_IN = ("login", "log in", "sign in", "user", "admin", "connect", "wifi", "ssh", "snmp", "ldap")
_OF_KEYS = ("token", "api key", "apikey", "api_key", "api-key", ".key", "jwt", "hmac", "auth", "client(")
_REACH = 100

_STRETCH = re.compile(rf"[^\n]{{0,{_REACH}}}+\S{{0,200}}+(?:\s{{1,8}}+[^\n]{{0,{_REACH}}}+\S{{0,200}}+)?")
_CANDIDATE = re.compile(r"""(?<![^\s"'`,(|])(?=[^\s"'`,()|\d]{0,40}+\d)[^\s"'`,()|]{8,200}+(?!\()""")
_SYMBOL = re.compile(r"[!#$%^&*?]|@(?![a-z\d.-]+$)|^[A-Z][a-z]+@\d+$")
_DIGIT_FOR_LETTER = re.compile(r"(?<![A-Z]{2})(?<=[A-Za-z])[013457]{1,2}[a-z]")
_NO_PASSWORD = re.compile(r"[=/:\\\[\]<>{};_]|\.\w|^[#@$%&*-]|^(?:[a-z-]+|[A-Z]+)[#!]\d+$")
_LABEL_OF_SOMETHING_ELSE = re.compile(
    r"(?:commit|sha\d*|hash|digest|checksum|fingerprint|id|etag|version|revision|name|nonce|state|public\w*)"
    r"""(?: is)?[\s"'`:=,(]*$""",
    re.IGNORECASE,
)
_ARGUMENT = re.compile(r"""(?:(?:[,"'] ?|\S\()["']|--(?:value|body|secret-string) ["']?|\bAUTH )$""")


class Nearby:
    """Finds secrets on the line of a word that announces one, such as "password", and on the next line."""

    hints = (*_OF_PASSWORDS, *_OF_SIGNING_IN, *_OF_KEYS)
    _CUE = re.compile("|".join(map(re.escape, hints)))

    def secrets_in(self, text: str, lowered: str) -> Iterator[Secret]:
        position = seen = 0
        while cue := self._CUE.search(lowered, position):
            give_way()
            start = max(cue.start() - len(line_before(text, cue.start(), _REACH)), seen)
            stretch = _STRETCH.match(text, cue.start())
            seen = stretch.end() if stretch else cue.end()
            # A cue in the second line reaches into a third.
            second_line = lowered.rfind("\n", cue.end(), seen)
            position = seen if second_line < 0 else second_line
            for candidate in _CANDIDATE.finditer(text, start, seen):
                value = candidate[0].rstrip(".:;?*")
                if _is_secret(value, text, lowered, candidate.start()):
                    yield Secret(candidate.start(), candidate.start() + len(value), "a password or a key")


def _is_secret(value: str, text: str, lowered: str, at: int) -> bool:
    before = line_before(text, at, 40)
    is_password = _looks_like_password(value)
    if not (is_password or len(value) >= 20) or _LABEL_OF_SOMETHING_ELSE.search(before):
        return False
    if literals.is_stand_in(value):
        return False
    # At its end, an exclamation mark may be the sentence's.
    if is_password and _SYMBOL.search(value.rstrip("!")):
        return True
    around = lowered[max(at - _REACH, 0) : at + len(value) + _REACH // 2]
    if is_password and not literals.is_random(value, 14):
        return any(cue in around for cue in (*_OF_PASSWORDS, "login", "snmp", "/user:"))
    is_alone = not before.strip() and lowered[max(at - 20, 0) : at].rstrip().endswith((":", "key", "token"))
    is_announced = any(cue in around for cue in (*_OF_PASSWORDS, *_OF_KEYS))
    is_an_id = literals.UUID.search(value) or re.match(r"[a-z]{2,8}_|[A-Z]{2}[0-9a-f]{32}$", value)
    is_placed = is_alone or _ARGUMENT.search(before)
    return bool(is_announced and is_placed and not is_an_id) and literals.is_random(value, 20)


def _looks_like_password(value: str) -> bool:
    if len(value) > 40 or not value.isascii() or value.isupper() or _NO_PASSWORD.search(value):
        return False
    has_digit_for_letter = not value.islower() and _DIGIT_FOR_LETTER.search(value)
    return sum(map(str.isalpha, value)) > 3 and bool(_SYMBOL.search(value) or has_digit_for_letter)


def _unmistakable(text: str, match: re.Match[str]) -> Span | None:
    """Judges a quoted word. One with a capital, a symbol and a digit for a letter needs no announcement."""
    value = match["secret"]
    is_ornate = _SYMBOL.search(value.rstrip("!")) and _DIGIT_FOR_LETTER.search(value)
    is_secret = is_ornate and _looks_like_password(value) and not literals.is_stand_in(value)
    return match.span("secret") if is_secret else None


_QUOTED_WORD = r"""["'](?P<secret>[A-Z](?=[A-Za-z]{0,20}+\d)[A-Za-z\d!@#$&*-]{7,30}+)["']"""
RULES: tuple[Finder, ...] = (
    Nearby(),
    Rule("a password", ('"', "'"), _QUOTED_WORD, _unmistakable, ignores_case=False),
)
