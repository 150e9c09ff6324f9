"""Secrets that their own shape gives away, wherever they stand."""

import base64
import binascii
import re

from lorebank_core.credentials.literals import is_random
from lorebank_core.credentials.rule import Rule, Span

_PLACEHOLDER = re.compile(r"EXAMPLE|x{8}|X{8}|0{16}|[_-](?:your|YOUR|here|HERE)\b")

# A key's lines may be quoted, indented, or joined with a written \n; an encrypted one begins with headers.
_BREAK = r"""(?:[\s>"',+#]|\\{1,2}[nr])*+"""
_HEADERS = rf"(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,200}}+{_BREAK}){{0,4}}"
_LINE = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    rf"BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)? ?-{{4,5}}{_BREAK}{_HEADERS}"
    rf"(?P<secret>(?:{_LINE}{{32}}|(?:MI[GHI]|MHc|MC4|b3Bl){_LINE}{{12}}){_LINE}*+"
    # Without its last line, a key ends where prose begins.
    rf"(?:{_BREAK}{_LINE}{{20,}}+)*+(?:(?:{_BREAK}{_LINE}++){{1,3}}(?={_BREAK}----)|{_BREAK}{_LINE}+=)?)"
)
_PUTTY_KEY = rf"Private-Lines: \d+\s++(?P<secret>{_LINE}{{20,}}+(?:\s++{_LINE}++(?![^\r\n]))*+)"

# By what it is: how a token begins, and how many characters follow at least.
_PREFIXES = {
    "a GitHub token": ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 30),
    "a GitLab token": ("glpat- glptt- gldt- glrt- glcbt- gloas- glsoat- glagent- GR1348941", 20),
    "a Slack token": ("xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", 18),
    "a Stripe key": ("sk_live_ rk_live_ sk_test_ rk_test_ whsec_", 20),
    "a Google key": ("AIza GOCSPX- ya29. 1//0", 28),
    "a model provider's key": ("sk- hf_ gsk_ r8_ xai- pplx- nvapi- tvly- pcsk_ lsv2_ ABSK", 30),
    "a package registry's token": ("npm_ pypi-Ag rubygems_ dckr_pat_ dckr_oat_ AKCp CLOJARS_", 24),
    "a Vault token": ("hvs. hvb. hvr.", 24),
    "a Lorebank token": ("lorebank_", 48),
    "a private key": ("AGE-SECRET-KEY-1", 50),
    "an access token": (
        "SG. shpat_ shpss_ shpca_ shppa_ sq0atp- sq0csp- dop_v1_ doo_v1_ dor_v1_ dapi dp.pt. dp.st. dp.sa. "
        "dp.ct. lin_api_ ntn_ figd_ PMAK- pul- glsa_ glc_ sntrys_ sntryu_ NRAK- ATATT ATBB sbp_ sb_secret_ "
        "tskey- pscale_tkn_ pscale_pw_ xkeysib- xsmtpsib- sqp_ squ_ sqa_ CCIPAT_ bkua_ nfp_ fo1_ fm2_ ops_ey "
        "HRKU- phx_ pat-na1- pat-eu1- CFPAT- EAAA EAAB EAAC EAAG dt0c01. sl.u. sk.ey rnd_",
        24,
    ),
}
_REST_OF_TOKEN = r"[\w-]*+(?:[.+/][\w-]{6,}+)*+=*+"
_OTHER_TOKENS = {
    ("an AWS access key", "akia asia"): r"A(?<!\wA)[KS]IA[A-Z0-9]{16}\b",
    ("an Azure secret", "q~"): r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~])",
    ("a Telegram token", ":aa"): r"(?<!\d)\d{8,10}:AA[\w-]{30,40}",
    ("a Terraform token", ".atlasv1."): r"\b\w{14}\.atlasv1\.[\w=-]{40,}+",
    ("a Mailchimp key", "-us1 -us2 -us3 -us4 -us5 -us6 -us7 -us8 -us9"): r"\b[0-9a-f]{32}-us\d\d?\b",
    ("a Mailgun key", "key-"): r"key-(?<![\w-]key-)[0-9a-f]{32}\b",
    ("a Discord token", "discord bot"): r"\b[MNO][A-Za-z\d]{23,27}\.[\w-]{6}\.[\w-]{27,40}",
}
# Many vendors' tokens say in their prefix that they are one.
_SELF_NAMED = (
    r"\b(?!pk_|pub)(?:[a-z]{2,12}_){0,2}(?:live|prod|sk|pat|secret|token|api|key)_"
    r"(?P<rest>[A-Za-z0-9]{24,}+)\b"
)
_JWT = r"eyJ(?<![\w-]eyJ)(?P<header>[\w-]{8,}+)\.(?P<claims>[\w-]{8,}+)\.(?P<signature>[\w-]{16,}+)"
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
    r"|office\.com/webhookb?2?|hooks\.zapier\.com/hooks/catch)/(?P<secret>[\w/@-]{20,}+)"
)


def _unless_placeholder(text: str, match: re.Match[str]) -> Span | None:
    group = "secret" if "secret" in match.re.groupindex else 0
    return None if _PLACEHOLDER.search(match[group]) else match.span(group)


def _key(text: str, match: re.Match[str]) -> Span | None:
    return match.span("secret")


def _token(text: str, match: re.Match[str]) -> Span | None:
    """Judges a prefixed token. A name such as `npm_config_registry_for_the_team` only begins like one."""
    rest = match["rest"][:100]
    is_drawn = is_random(rest, 0) or re.search(r"(?=[A-Za-z]{0,30}\d)[A-Za-z\d]{20}", rest)
    return match.span() if is_drawn and not _PLACEHOLDER.search(rest) else None


def _encoded_key(text: str, match: re.Match[str]) -> Span | None:
    return match.span() if b"PRIVATE KEY" in _decoded(match[0][:64]) else None


def _signed_token(text: str, match: re.Match[str]) -> Span | None:
    is_token = b'"alg"' in _decoded(f"eyJ{match['header']}") or match["claims"].startswith("eyJ")
    is_signed = len(match["signature"]) >= 40 or is_random(match["signature"], 0)
    return match.span() if is_token and is_signed and not _PLACEHOLDER.search(match["signature"]) else None


def _decoded(encoded: str) -> bytes:
    try:
        return base64.urlsafe_b64decode(f"{encoded}==".encode())
    except binascii.Error:
        return b""


def _prefixed(what: str, prefix: str, shortest: int) -> Rule:
    # Plain letters come first, because a search skips to them quickly.
    start = re.escape(prefix)
    # Letters alone also turn up by chance, within an embedded image.
    joined = "A-Za-z0-9+/" if re.fullmatch(f"{_LINE}+", prefix) else "A-Za-z0-9"
    is_first = rf"(?:(?<![{joined}]{start})|(?<=\\n{start})|(?<=%\w\w{start}))"
    pattern = rf"{start}{is_first}(?P<rest>(?=[\w.+/-]{{{shortest}}})[\w-]{_REST_OF_TOKEN})"
    return Rule(what, (prefix.lower(),), pattern, _token, ignores_case=False)


RULES = (
    Rule("a private key", ("private key",), _PRIVATE_KEY, _key, ignores_case=False),
    Rule("a private key", ("private-lines",), _PUTTY_KEY, _key, ignores_case=False),
    Rule("a private key", ("ls0tls1crudjti",), rf"LS0tLS1CRUdJTi{_LINE}{{60,}}+", _encoded_key, False),
    *(
        _prefixed(what, prefix, shortest)
        for what, (prefixes, shortest) in _PREFIXES.items()
        for prefix in prefixes.split()
    ),
    *(
        Rule(what, tuple(hints.split()), pattern, _unless_placeholder, ignores_case=False)
        for (what, hints), pattern in _OTHER_TOKENS.items()
    ),
    Rule(
        "an access token",
        ("live_", "prod_", "sk_", "pat_", "secret_", "token_", "api_", "key_"),
        _SELF_NAMED,
        _token,
        ignores_case=False,
    ),
    Rule("a JSON Web Token", ("eyj",), _JWT, _signed_token, ignores_case=False),
    Rule("a webhook's secret address", ("hook",), _WEBHOOK, _unless_placeholder, ignores_case=False),
)
