"""Telling a secret's value from what stands in for one: a placeholder, a variable, a path or plain words."""

import re

from lorebank_core.system.cache import WordCache

_TELLING_LENGTH = 80
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_VOWEL = re.compile("[aeiouy]")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{5}|q[^ul]|j[^aeiouswp]|[vz][^aeiouyzl]|[^aeiounl]x|[^aeiounbd]j")
_SHORT_WORDS = re.compile(
    "a[nst]|b[ey]|db|do|go|i[dfnopst]|m[ey]|no|o[fnrs]|to|u[ips]|v|js|jwt|ssh|ssl|tls|https?|sql|kms|cfg|pwd"
    "|smtp|csrf|html|xml|sdk|gcp|rds|npm|str|src|tmp|ctx|ptr|dsn|pkcs|pbkdf"
)
_KEY_ALPHABET = re.compile(r"[\w+/=.~%:|$!@#^&*-]+", re.ASCII)
_HEX = re.compile(r"(?:0x)?(?:[0-9a-f-]{16,}|[0-9A-F-]{16,})")
_JOINED_NAME = re.compile(
    r"(?:(?:[a-z]{1,8}+\d{0,4}+|\d{1,4}+)(?:[-_.]|$)){3,}|(?:[A-Z]{3,}+\d{0,3}+(?:-|$)){3}"
)
UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_MASK = re.compile(
    r"(?i:x{5}|example|redacted|placeholder|change[_-]?me|replace[_-]?(?:me|with|this)|abcdefgh)"
    r"|\*{3}|\.{3}|…|•|0{10}|0123456789|1234567890|(?<![A-Za-z])(?i:your)[_ A-Z-]|[_-](?i:here)$"
    r"|^(?i:generate|see)[ _-]|^[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+$"
)
_VARIABLE = re.compile(
    r"\$\{|\$\(|\{\{|#\{|%\(\w+\)|<%|\{\w*\}|<[\w .|/-]+>"
    r"|^(?:[<\[{(].*[>\]})]$|[<\[{(][\w$/.-]*$|%\w+%|%[sdvq]$|@\w+@$|__\w+__$|\$env:|\$\d$"
    r"|[$@:*&!]{1,2}(?:[A-Z_][A-Z\d_]*|[a-z_]+\d?|[a-z]*(?:[A-Z][a-z]+)+)(?:$|[.\[/:]|->))"
)
_LOCATION = re.compile(
    r"[a-z][a-z\d+.-]{1,20}://|(?:arn|vault|env|file|ssm|secret|ref|urn|classpath|keyring):|ENC[\[(]"
    r"|~/|\.\.?/|[A-Za-z]:\\|[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$"
    r"|[\w./\\-]+\.(?:pem|key|crt|p12|p8|pfx|jks|json|ya?ml|toml|txt|env|md|py|[jt]s|png|jpg|pdf|gpg|pub)$"
)
_PATH = re.compile(r"/?[\w.-]+(?:/[\w.-]+)+/?")
_QUANTITY = re.compile(
    r"[~^<>=v]{0,2}\d+(?:\.[\dx]+)+(?:[-+:][\w.]+)?|\d{4}-\d\d-\d\d\S*|\d[\d_,.]{0,8}[-+]? ?[A-Za-z]{0,7}"
    r"|#[0-9a-fA-F]{3,8}|[A-Z]{2,10}-\d{1,6}|(?:[\d.]{1,6}(?:[dhms]|ms|min)){2,4}|\d+[/x]\d+"
)
_TERM = re.compile(
    r"(?:(?:sha|md|aes|rsa|[hrep]s|base|utf|u?int|float|bytes|oauth|argon|pbkdf|ed|x|pkcs|ipv|fido|ec|s|k|v|"
    r"auth|log|http|tls|ntlmv|wpa|rfc|iso)-?\d{1,5}(?:id|i|d|s)?|1password|2fa)(?:[-_/+][a-z]+\d*)*",
    re.IGNORECASE,
)
_PUBLIC = re.compile(
    r"pk[_.]|phc_|pub[_-]|0x[0-9a-fA-F]{40}$|ssh-|sha\d{1,3}[-:]|age1|AAAA[BCE]|\$(?:2[aby]|argon2\w*|[156y])\$"
)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SECRET_WORDS = "password passwd pass pwd pw passphrase secret token key apikey credential credentials creds"
_STAND_IN_WORDS = word_set(
    f"""{_SECRET_WORDS} p a an the my your our some this that new old current same other db database pg
    app api access user username name client auth here goes change me it changeit changethis hidden dummy
    fake mock sample test testing testpass dev development local default insecure not real very super
    strong secure long random string value mypassword mypass yourpassword mysecretpassword mysecret
    supersecret foo bar baz abc xyz xxx xxxx todo tbd none null nil true false yes no on off empty
    undefined unset wrong invalid bad valid postgres root admin guest mysql redis mongo minioadmin minio
    docker rabbitmq elastic sa in production for only enter insert put set to must be"""
)
_NAME_WORDS = word_set(
    f"""{_SECRET_WORDS} secrets tokens keys passwords hash hashed env config settings options args params
    request self this input value field reset vault"""
)
_PLAIN_WORDS = word_set(
    """string str text varchar char bytes boolean bool number integer int object any secretstr
    securestring optional required mandatory prompt stdin unknown bcrypt scrypt plain plaintext cleartext
    blank always never auto bearer basic include omit inherit same-origin login email hash manager reset
    field input label policy weak short incorrect correct missing mismatch see ask via from with and or
    please bitwarden lastpass keepass keychain keyring vault doppler env environment below above later
    instead argument parameter flag option followed file files first again where when which what about
    after before without because should will would using is are was can if as by of also then length
    change changes update confirm sensitive private public internal external write-only read-only
    case-sensitive one-time per-user stored shared read write"""
)
_WORD_ENDING = re.compile(r"(?:[a-z]{2}ed|ing|ion|ble|ly|ity|ment|ive|less|ary|ory|ent|ance|ence)s?$")


def is_stand_in(value: str) -> bool:
    """Whether a value is no secret, whatever name it is assigned to."""
    if _MASK.search(value) or _VARIABLE.search(value) or _LOCATION.match(value) or _PUBLIC.match(value):
        return True
    if len(set(value)) < 3 or _QUANTITY.fullmatch(value) or _TERM.fullmatch(value):
        return True
    if _PATH.fullmatch(value) and not is_random(value, 8):
        return True
    is_plain = value.replace("_", "").replace("-", "").replace(" ", "").isalpha() and value.isascii()
    return is_plain and _STAND_IN_WORDS.issuperset(words_of(value))


def is_random(value: str, shortest: int) -> bool:
    """Whether a value seems to have been generated at random."""
    if len(value) < shortest or not _KEY_ALPHABET.fullmatch(value):
        return False
    if _HEX.fullmatch(value):
        return len(set(value)) > 5
    if _JOINED_NAME.fullmatch(value):
        return False
    pieces = _PIECE.findall(value, 0, _TELLING_LENGTH)
    in_words = sum(_WORD_LENGTHS.of_all(pieces))
    in_numbers = sum(len(piece) for piece in pieces if piece.isdigit())
    total = sum(map(len, pieces))
    if in_numbers == total or (len(pieces) < 6 and in_words + in_numbers == total):
        return False
    # Some of a random text can be read aloud by chance, but only in short pieces.
    is_choppy = len(pieces) >= 8 and total < 3.2 * len(pieces)
    return in_words + in_numbers / 3 < (0.75 if is_choppy else 0.62) * total


def is_opaque(value: str) -> bool:
    """Whether a value is long, and either random or a run of letters and digits that names nothing."""
    is_run = re.fullmatch(r"(?=.*[A-Za-z])(?=.*\d\d)[A-Za-z\d]{20,}", value) and not names_a_secret(value)
    return is_random(value, 16) or bool(is_run)


def is_mixed(value: str) -> bool:
    """Whether a value mixes letters with digits or symbols as passwords do, unlike words or identifiers."""
    if len(value) < 6 or not value.isascii() or " " in value or not any(map(str.isalpha, value)):
        return False
    if re.search(r"[!@#$%^&*+=?~]", value.rstrip("!?*")):
        return True
    if not any(map(str.isdigit, value)):
        return False
    is_lower_name = re.fullmatch(r"[a-z\d]+(?:[_./:-][a-z\d]+)+|[A-Z\d]+(?:_[A-Z\d]+)+", value)
    return not is_lower_name or bool(re.search(r"[a-z][0-9]+[a-z]", value))


def is_password(value: str) -> bool:
    """Whether a value looks like a password even in prose, where a word, a name or code does not count."""
    if re.search(r"[(\[<]|://|\w=|\.[a-z_]{2}", value) and not is_random(value, 16):
        return False
    is_name = value.isidentifier() and "_" in value and names_a_secret(value)
    return not is_name and (is_mixed(value) or is_random(value, 12))


def is_chosen(value: str) -> bool:
    """Whether words seem to be a password that somebody chose, and not what is said of one."""
    words = words_of(value)
    if len(value) < 5 or not value.isascii() or not words or names_a_secret(value):
        return False
    if len(words) == 1:
        return words[0] not in _PLAIN_WORDS and not _WORD_ENDING.search(words[0])
    if " " in value and (value.split()[0].istitle() or value[-1] in ".:?"):
        return False
    common = sum(word in _PLAIN_WORDS or word in _STAND_IN_WORDS for word in words)
    return value.lower() not in _PLAIN_WORDS and 2 * common < len(words)


def is_chosen_number(value: str) -> bool:
    return value.isdigit() and len(set(value)) > 2 and value not in "01234567890"


def names_a_secret(value: str) -> bool:
    """Whether a value is the name of a secret, as `db_password` and `settings.token` are."""
    return not _NAME_WORDS.isdisjoint(words_of(value))


def words_of(name: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(name) if not piece.isdigit()]


def _length_if_word(piece: str) -> int:
    piece = piece.lower()
    is_speakable = 2 < len(piece) < 22 and _VOWEL.search(piece) and not _UNSPEAKABLE.search(piece)
    return len(piece) if is_speakable or _SHORT_WORDS.fullmatch(piece) else 0


_WORD_LENGTHS = WordCache(_length_if_word)
