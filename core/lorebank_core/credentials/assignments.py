"""Secrets that are given away by the name that they are assigned to, in any language or format."""

import re

from lorebank_core.credentials import literals
from lorebank_core.credentials.names import STEMS, Holds, held_by
from lorebank_core.credentials.rule import VALUE, Rule, Span, line_before, to_its_end, value_span

_WHAT = "a password or a key"
_NAME_START = re.compile(r"[\w.-]{0,60}")
# A search begins at the telling part of a name, and the judge looks back for the rest.
_NAME = rf"(?:{'|'.join(STEMS)})[\w.-]{{0,40}}+"
_GAP = r"[ \t]{0,40}+"
_SCHEME = r"""(?:\\?["'`]?(?:(?:bearer|basic|token|bot|apikey|api-key|ssws|splunk|key) ))?+"""
_SIGN = r"(?::=|=>|\?=|=(?![=~])|:(?!:)|：|->(?= )|→)"
_CHAIN = r"""(?:[^\s=:;&,"']{1,20}+[=:]){5}"""
"""Matches a long run such as `a=b=c=…`. Only its last names are judged, which bounds the work per byte."""
_TYPE = r"(?:: ?&?[a-z][\w\[\]<>]{1,20}+ ?(?==)| string (?==))?"
_CODE = re.compile(
    r"[A-Za-z_$@][\w$]*+(?P<members>(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*+)*+)!?"
    r"(?P<arguments>[(\[<](?:$|.*[)\]>]$|[a-z_.$*]++(?:$|[=(\[,])|\w+$))?"
)
_CALL = re.compile(r"[&*]?(?:\w+(?:\.|::|->))*[a-z][a-z_\d]*(?:[A-Z][a-z]+\d*)*!?\(")
_DECLARATION = re.compile(r"\b(?:let|const|var|val|final|auto)(?: mut)? $")
_ABOUT_A_LOOKUP = re.compile(r"\b(?:cache|lock|bucket|duplicate|index)\w* [\w ]{0,40}$", re.IGNORECASE)
_ENDS_VALUE = re.compile(r"[ \t]{0,40}(?:\r?$|#|[`\"'])", re.MULTILINE)
_APP_PASSWORD = re.compile(r"[a-z]{4}(?:[ -][a-z]{4}){3}\b")
_WORDED_KEY = re.compile(r"(?:[a-z]{3,12}[-_:./])+[\w.:/-]*")
_MOST_WORDS = 24
"""The most words in a secret phrase. A wallet's recovery phrase has this many."""


def secret_value(name: str, text: str, match: re.Match[str], *, is_literal: bool = False) -> Span | None:
    """The `VALUE` of a match, if it is a secret by its name. `is_literal` says that it cannot be code."""
    holds = held_by(name)
    if holds is None:
        return None
    span = value_span(text, match)
    value, is_quoted = text[slice(*span)], match["quoted"] is not None
    if holds is Holds.PASSWORD and (groups := _APP_PASSWORD.match(text, span[0])):
        words = literals.words_of(groups[0])
        if sum(literals.is_random(word, 4) for word in words) > 1:
            return groups.span()
    if holds is Holds.PASSWORD and len(value) >= 6 and literals.is_chosen_number(value):
        return span
    if len(value) < 4 or literals.is_stand_in(value):
        return None
    if not (is_quoted or is_literal) and _is_code(value):
        return None
    is_secret = _is_secret(name, holds, value, is_literal=is_literal or is_quoted)
    return to_its_end(text, span) if is_secret else None


def _is_code(value: str) -> bool:
    """Whether a value is a call, a member or a type, such as `lexer.next_token2()` or `Ed25519PrivateKey`."""
    code = _CODE.match(value)
    if _CALL.match(value):
        return True
    if code is None or not (code["arguments"] or code.end() == len(value)):
        return False
    if code["arguments"] or "key" in literals.words_of(value)[1:]:
        return True
    is_drawn = any(literals.is_random(part, 16) for part in value.split(".")) or re.search(r"\d\d$", value)
    return bool(code["members"]) and (literals.names_a_secret(value) or not is_drawn)


def _is_secret(name: str, holds: Holds, value: str, *, is_literal: bool) -> bool:
    words = literals.words_of(name)
    if holds is Holds.MAYBE_KEY:
        is_id = words == ["key"] and (literals.UUID.search(value) or _WORDED_KEY.fullmatch(value))
        return not is_id and len(value) >= 20 and literals.is_opaque(value)
    if literals.is_random(value, 8 if holds is Holds.PASSWORD else 12) or literals.is_opaque(value):
        return True
    if not is_literal and re.fullmatch(r"[A-Za-z_]+\d?", value) and literals.names_a_secret(value):
        return False
    # `pass` is a verb too, and `secret` alone often names one that is kept elsewhere.
    is_ambiguous = words == ["secret"] or (words[-1:] == ["pass"] and len(words) < 2)
    is_chosen_secret = holds is Holds.PASSWORD or "secret" in words
    if literals.is_mixed(value):
        return is_chosen_secret or (len(value) >= 10 and not _is_camel_case(value))
    if not is_chosen_secret or is_ambiguous or not is_literal:
        return False
    if holds is Holds.TOKEN and len(value) < 12:
        return False
    return value.count(" ") < _MOST_WORDS and literals.is_chosen(value)


def _is_camel_case(value: str) -> bool:
    return re.fullmatch(r"[A-Za-z][a-z]+\d{0,2}(?:[A-Z][a-z]+\d{0,2})+", value) is not None


def _name_of(text: str, match: re.Match[str]) -> str:
    start, end = match.span("name")
    before = _NAME_START.match(text[max(start - 60, 0) : start][::-1])
    return text[start - (before.end() if before else 0) : end]


def _with_word_before(name: str, text: str, match: re.Match[str]) -> str:
    """Joins a name to the word before it, since a label has spaces where a name has none: `API key: …`."""
    before = line_before(text, match.end("name") - len(name), 20)
    word = re.search(r"([A-Za-z]+) $", before)
    return f"{word[1]}_{name}" if word and name.lower() in ("key", "token", "pass") else name


def _assigned(text: str, match: re.Match[str]) -> Span | None:
    name = _name_of(text, match)
    if held_by(name) is None or name in ("PWD", "OLDPWD", "PASS"):
        return None
    before = line_before(text, match.end("name") - len(name))
    if re.search(r"(?:\$\{|://|arn:\S*)$", before) and not match["sign"].endswith(":-"):
        return None
    if _DECLARATION.search(before) and text[match.end()] not in "\"'`":
        return None
    if held_by(name) is Holds.MAYBE_KEY and _ABOUT_A_LOOKUP.search(before):
        return None
    if literals.words_of(name)[-1:] in (["sig"], ["signature"]) and not before.endswith(("?", "&", ";")):
        return None  # Only in an address does a signature open anything.
    return secret_value(
        _with_word_before(name, text, match), text, match, is_literal=_is_setting(name, before, text, match)
    )


def _is_setting(name: str, before: str, text: str, match: re.Match[str]) -> bool:
    """Whether an unquoted value is text, as in a shell or a file of settings, and not a variable or prose."""
    if match["bare"] is None:
        return False
    if match["sign"] == "=" and (name.isupper() or before.endswith((";", "--"))):
        return not re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+\W*", text[slice(*match.span("bare"))])
    value = text[slice(*match.span("bare"))]
    is_alone = not before.strip(" \t-*") and _ENDS_VALUE.match(text, match.end("bare"))
    return bool(is_alone and re.fullmatch(r"[a-z]+|[A-Za-z\d]+(?:-[A-Za-z\d]+)+", value))


def _literal(text: str, match: re.Match[str]) -> Span | None:
    return secret_value(_name_of(text, match), text, match, is_literal=True)


def _argument(text: str, match: re.Match[str]) -> Span | None:
    """Judges a quoted argument after a name. In a list of names, the second is no value of the first."""
    span = _literal(text, match) if match["quoted"] is not None else None
    if span is None:
        return None
    value = text[slice(*span)]
    is_set = re.search(
        r"(?i:define|env\w*|set\w*|get)\( ?.$",
        line_before(text, match.end("name")).removesuffix(_name_of(text, match)),
    )
    return span if is_set or literals.is_mixed(value) or literals.is_random(value, 16) else None


def _after_space(text: str, match: re.Match[str]) -> Span | None:
    """Judges the value after a flag or directive. Prose looks alike, so plain words count only in quotes."""
    name = _name_of(text, match)
    span = secret_value(name, text, match, is_literal=name.startswith("-") or name.isupper())
    if span is None or text[span[0]] == "-":
        return None
    value = text[slice(*span)]
    is_marked = name.startswith("-") or "_" in name
    if match["quoted"] is not None and match["quote"] != "`" and (is_marked or name.isupper()):
        return span
    if name.startswith("--") and literals.words_of(name)[-1] in ("password", "secret", "passphrase"):
        is_in_command = re.search(r" --?\w[\w-]*[ =]\S+ -+[\w-]*$", line_before(text, match.start()))
        if is_in_command or not value.islower():
            return span
    if held_by(name) is Holds.PASSWORD and name.lower() != "pass":
        return span if literals.is_mixed(value) or literals.is_random(value, 12) else None
    is_directive = is_marked or name.lower() in ("bearer", "token", "secret", "apikey", "authorization")
    return span if is_directive and literals.is_opaque(value) else None


_NAMED = rf"(?P<name>{_NAME})"
_QUOTE = r"""\\?["']"""
RULES = (
    Rule(
        _WHAT,
        STEMS,
        rf"""{_NAMED}(?:\\?["'`]\]?|\*\*| \([\w ]{{1,20}}\))?+{_TYPE}"""
        rf"(?P<sign>{_GAP}{_SIGN}(?:-(?=\w)|\*\*(?= ))?{_GAP}(?:[>|][-+]?\r?\n{_GAP})?)"
        rf"(?!{_CHAIN})(?={_SCHEME}(?:\*\*(?=\w))?{VALUE})",
        _assigned,
    ),
    Rule(
        _WHAT,
        STEMS,
        rf"{_NAMED}[ \t]{{1,40}}+(?=[\"'`]|[a-z]{{0,20}}+[^a-z\s,.]|(?<=word )|[a-z]{{12}})"
        rf"(?={_SCHEME}{VALUE})",
        _after_space,
    ),
    # An element of XML.
    Rule(
        _WHAT,
        ("</",),
        rf"{_NAMED}(?: [^<>\n]{{0,80}}+)?>(?:</key>\s{{0,80}}<string>)?\s{{0,80}}+(?:<!\[cdata\[)?"
        r"(?P<quoted>[^<\n]{1,2000}?)(?:\]\]>)?\s{0,80}+</",
        _literal,
    ),
    # A name and a value as two fields, as in Kubernetes, Terraform and XML.
    Rule(
        _WHAT,
        ("value", "default"),
        rf"""{_NAMED}(?:{_QUOTE})?[\s,{{>]{{1,80}}+"""
        rf"""(?:(?:type|description|sensitive)\b[^\n]{{0,120}}+\s{{1,80}}+){{0,3}}"""
        rf"""["'<-]{{0,2}}(?:parameter)?(?:value|default)["']?{_GAP}[:=> ]{_GAP}(?={VALUE})""",
        _literal,
    ),
    # The argument of a setter, the one after a name, or what stands in if a variable is not set.
    Rule(
        _WHAT,
        STEMS,
        rf"""{_NAMED}(?:\(|{_QUOTE}, ?(?:default=)?|(?:["'][)\]])? (?:\|\||\?\?|\?:|or) )"""
        rf"""(?=["'])(?={VALUE})""",
        _argument,
    ),
)
