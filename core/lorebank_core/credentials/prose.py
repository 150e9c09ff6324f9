"""Secrets that a sentence introduces."""

import re

from lorebank_core.credentials import literals
from lorebank_core.credentials.names import FOREIGN_PASSWORDS, Holds, held_by
from lorebank_core.credentials.rule import (
    VALUE,
    Rule,
    Span,
    line_before,
    to_its_end,
    value_span,
)

_PASSWORDS = ("password", "passphrase", "passcode", "passwort", "pw", *FOREIGN_PASSWORDS)
_TOKENS = ("token", "key", "secret", "credential")
_LOGINS = ("login", "log in", "logged in", "sign in", "creds", "credentials", "account")
_WORDS = r"(?:(?![.!?] )[^\n]){0,60}?"
_LEADS_TO = (
    r"(?: (?:is|was|to|now|ist|est|es|é|[-–—=]):? |: |[是为は는] ?|(?<=phrase|ssword) (?=[`\"']))"
    r"(?:(?:now|still|just|currently) )?(?:\*\*)?"
)
# Between a telling word and a random text, these say that the text is something else.
_OTHER_THING = re.compile(
    r"(?:\b|_)(?:commit\w*|sha\w*|hash\w*|digest|checksum|fingerprint|thumbprint|ids?|uuid|guid|request|trace"
    r"|revision|version|build|etag|named?|public|in|at|of|by|since|from|see|image|job|run|serial)\W*(?:is\W*)?$"
    r"|\b(?:commit|sha\d*|hash|digest|checksum|fingerprint|ids?)\b"
)


def _said_password(text: str, match: re.Match[str]) -> Span | None:
    span = value_span(text, match)
    value = text[slice(*span)]
    if literals.is_stand_in(value) or _OTHER_THING.search(match["between"]):
        return None
    is_introduced = match["lead"].strip() in ("is", "was") or (not match["between"] and value.count(" ") > 1)
    is_set_off = match["quoted"] is not None and is_introduced
    is_phrase = is_set_off and "_" not in value and "." not in value and literals.is_chosen(value)
    return span if literals.is_password(value) or is_phrase else None


def _said_token(text: str, match: re.Match[str]) -> Span | None:
    start, end = match.span("secret")
    value = text[start:end].rstrip(".")
    word_before = re.search(r"[A-Za-z_-]*[ _-]?$", line_before(text, match.start(), 20))
    holds = held_by(f"{word_before[0] if word_before else ''}{match['name']}")
    if holds is None or "key" in literals.words_of(value) or _OTHER_THING.search(match["between"]):
        return None
    if holds is Holds.MAYBE_KEY and (literals.UUID.search(value) or value.isupper() or not match["between"]):
        return None
    is_drawn = any(literals.is_random(part, 16) for part in value.split("/")) or "+" in value
    is_secret = is_drawn and literals.is_random(value, 20) and not literals.is_stand_in(value)
    return to_its_end(text, (start, start + len(value))) if is_secret else None


def _login(text: str, match: re.Match[str]) -> Span | None:
    span = value_span(text, match)
    value = text[slice(*span)]
    is_chosen = "/" not in value and literals.is_password(value) and not re.fullmatch(r"[0-9a-f-]+", value)
    return span if is_chosen and not literals.is_stand_in(value) else None


def _pin(text: str, match: re.Match[str]) -> Span | None:
    return match.span("secret") if literals.is_chosen_number(match["secret"]) else None


RULES = (
    Rule(
        "a password",
        _PASSWORDS,
        rf"(?:{'|'.join(_PASSWORDS)})(?![a-z_])(?=(?P<between>{_WORDS})(?P<lead>{_LEADS_TO})"
        rf"""(?=["'`“]|[a-z]{{0,30}}+[^a-z\s,.]){VALUE})""",
        _said_password,
    ),
    Rule(
        "a key or a token",
        _TOKENS,
        rf"(?P<name>{'|'.join(_TOKENS)})s?(?=(?P<between>(?:,? {_WORDS})??)"
        r"""(?::\s{1,8}+(?:```\w{0,12}\s{1,8}+)?| )[(`"'*]{0,2}+"""
        r"(?P<secret>[a-z0-9][\w+/.~-]{19,199}+={0,2}+)(?![:@(=]))",
        _said_token,
    ),
    Rule(
        "a password",
        _LOGINS,
        rf"(?:{'|'.join(_LOGINS)})\b{_WORDS}[ `*][\w.@-]{{2,60}}+`?(?: / |[/:](?!/)){VALUE}",
        _login,
    ),
    Rule(
        "a PIN",
        ("pin", "passcode"),
        r"""(?<![a-z])(?:pin|passcode)(?: code)?(?: is |["']? ?[:=] ?)["'`]?"""
        r"(?P<secret>\d{4,8})(?![\w-]|\.\d)",
        _pin,
    ),
)
