"""Secrets that have no name, and are given away by their place in an address, a command or a statement."""

import base64
import binascii
import re
from urllib.parse import unquote

from lorebank_core.credentials import literals
from lorebank_core.credentials.rule import VALUE, Rule, Span, to_its_end, value_span

# A name or a password may hold an @, so the host is what follows the last one.
_URL_WITH_PASSWORD = (
    r"""://(?P<user>[^\s:/?#"'`]{0,200}+):(?!\d++[?#/])(?P<password>[^\s/"`]{1,300})@(?!sha\d{3}:)"""
    r"""(?P<host>\[[\w:.]{1,60}+\]|[^\s@/:?#,)>\]"'`]{1,200}+)"""
)
_LOCAL_HOST = re.compile(r"(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal")
_PLAIN_WORD = re.compile(r"[a-z_-]{1,16}(?:1|123)?")
_DEFAULT_PASSWORDS = frozenset(
    {"postgres", "root", "admin", "guest", "test", "dev", "local", "mysql", "redis", "mongo", "minioadmin"}
    | {"neo4j", "docker", "rabbitmq", "elastic", "1234", "123456", "password123"}
)

_SAME_COMMAND = r"(?:[^\n|;&]|\\\r?\n){0,200}?"
# By the flag that takes a password, the programs that have it.
_PASSWORD_FLAGS = {
    " -p(?! )": "mysql mariadb 7z",
    " -p ?": "sshpass",
    " -p ": "login mongo",
    " -P ?": "sqlcmd bcp mosquitto_ zip ipmitool",
    " -a ": "redis-cli valkey-cli",
    " -w ?": "ldapsearch ldapadd ldapmodify ldapwhoami -generic-password",
    " -N ": "ssh-keygen",
    r" (?:-b|--body) ": "gh secret",
    r" -\w{0,3}b\w{0,3} (?:\S{1,100} ){1,2}(?=\S{1,100}(?:\n|$))": "htpasswd",
    r" (?:add_user|change_password) \S{1,100} ": "rabbitmqctl",
}
_QUOTED = r"""(?=["'])"""
# By their hints, what stands before a password.
_BEFORE_PASSWORD = {
    "identified": rf"identified (?:with \w{{1,40}} )?by (?:password )?{_QUOTED}",
    "machine login": r"(?:machine \S{1,200}|default)\s{1,40}login \S{1,200}\s{1,40}password ",
    "requirepass masterauth": r"(?m:^)[ \t]{0,40}(?:requirepass|masterauth) ",
    "nmcli": r"nmcli [^\n]{1,100}? (?:password|wifi-sec\.psk) ",
    "pass:": r"-pass(?:in|out|word)? pass:",
    "securestring": rf"convertto-securestring (?:-string )?{_QUOTED}",
    "curl http smbclient": r""" (?:-u ?|--user[= ]|--auth[= ]|-a )["']?[\w.@\\-]{0,100}+[:%](?!\d+\b|//)""",
    "chpasswd": r"""echo ["']?[\w.-]{1,40}:(?=[^\n|]{1,100}\| ?(?:sudo )?chpasswd)""",
    "stdin sudo": r"(?:echo|printf) (?:-n )?(?=[^\n|]{1,200}\|[^\n|]{0,120}(?:-stdin|sudo -s))",
    "auth credential login": (
        r"""(?:auth ?[=:] ?[(\[]|(?:auth|credentials?|login|authenticate|authentication)\()"""
        rf"""["'][^"'\n]{{1,100}}["'], ?{_QUOTED}"""
    ),
    ":5432: :6432: :5433: :*:": r"(?m:^)[\w.*-]{1,200}+:(?:\d{4,5}|\*):[\w*-]{1,63}+:[\w.*@-]{1,63}+:",
}


def _password_in_address(text: str, match: re.Match[str]) -> Span | None:
    password, host = unquote(text[slice(*match.span("password"))]), match["host"].rstrip(".")
    is_default = password.lower() in _DEFAULT_PASSWORDS or password.lower() == match["user"]
    if is_default:
        # A name without dots is a service of a compose file.
        is_real = "." in host and not _LOCAL_HOST.fullmatch(host) and "example" not in host
    else:
        is_local_word = _LOCAL_HOST.fullmatch(host) and _PLAIN_WORD.fullmatch(password)
        is_real = not (is_local_word or _stands_in(password))
    return match.span("password") if is_real else None


def _stands_in(value: str) -> bool:
    is_variable = re.fullmatch(r"[A-Z_]+(?:PASSWORD|PASS|PWD|SECRET|TOKEN|KEY)", value)
    return bool(is_variable) or literals.is_stand_in(value)


def _password(text: str, match: re.Match[str]) -> Span | None:
    span = value_span(text, match)
    value = text[slice(*span)]
    if len(value) < 4 or value.startswith("-") or _stands_in(value):
        return None
    is_spelt_out = match["quoted"] is not None and not literals.names_a_secret(value)
    is_secret = is_spelt_out or literals.is_mixed(value) or literals.is_chosen(value)
    return to_its_end(text, span) if is_secret else None


def _mixed(text: str, match: re.Match[str]) -> Span | None:
    value = text[slice(*match.span("secret"))]
    is_secret = literals.is_mixed(value) or literals.is_random(value, 12)
    return match.span("secret") if is_secret and not _stands_in(value) else None


def _random(text: str, match: re.Match[str]) -> Span | None:
    value = text[slice(*match.span("secret"))]
    is_secret = literals.is_opaque(value[:200]) and not _stands_in(value[:200])
    return match.span("secret") if is_secret else None


def _basic(text: str, match: re.Match[str]) -> Span | None:
    try:
        decoded = base64.b64decode(f"{text[slice(*match.span('secret'))]}==").decode()
    except (binascii.Error, UnicodeDecodeError):
        return None
    user, _, password = decoded.partition(":")
    is_secret = password and decoded.isprintable() and not (user.startswith("user") and _stands_in(password))
    return match.span("secret") if is_secret else None


def _command(flag: str, programs: str) -> Rule:
    names = (programs,) if programs.startswith("gh ") else tuple(programs.split())
    pattern = rf"(?:{'|'.join(names)}){_SAME_COMMAND}{flag}{VALUE}"
    return Rule("a password in a command", names, pattern, _password, ignores_case=False)


RULES = (
    Rule("a password in an address", ("://",), _URL_WITH_PASSWORD, _password_in_address),
    Rule(
        "a token in an address",
        ("://",),
        r"://(?<!ssh://)(?P<secret>[\w-]{20,200}+)(?::|:x-oauth-basic)?@",
        _random,
    ),
    Rule("a password in an address", ("@tcp(",), r""":(?P<secret>[^\s:"'`]{4,100}?)@tcp\(""", _mixed),
    Rule(
        "a password in an address",
        ("thin:", "sqlplus"),
        r"(?:thin:|sqlplus )\w{1,40}/(?P<secret>[^\s@]{4,100})@",
        _mixed,
    ),
    Rule(
        "a password", ("identified",), r"user [^\n]{1,100}? identified by (?P<secret>[\w#$]{4,100})", _mixed
    ),
    Rule("a Twilio token", ("twilio",), r"""ac[0-9a-f]{32}["', :]{1,6}(?P<secret>[0-9a-f]{32})\b""", _random),
    Rule("a password", ("basic ",), r"basic (?P<secret>[a-z0-9+/]{8,400}+={0,2})", _basic),
    Rule(
        "a session's cookie",
        ("cookie", "curl"),
        r"(?:sess|sid|auth|remember)[\w.-]{0,40}+=(?P<secret>[\w%.:+/=|-]{16,4096}+)",
        _random,
    ),
    Rule(
        "a session's cookie",
        ("cookie: ",),
        r"cookie: [^\n]{0,200}?(?:sess|sid|auth|token)[\w.-]{0,40}+=(?P<quoted>[\w%.:+/=|-]{12,4096}+)",
        _password,
    ),
    *(_command(flag, programs) for flag, programs in _PASSWORD_FLAGS.items()),
    *(
        Rule("a password", tuple(hints.split()), f"{before}{VALUE}", _password)
        for hints, before in _BEFORE_PASSWORD.items()
    ),
)
