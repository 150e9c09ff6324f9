"""What a name such as `DB_PASSWORD` or `cache_key` says of its value."""

import re
from enum import Enum, auto
from functools import lru_cache

from lorebank_core.credentials import literals

FOREIGN_PASSWORDS = (
    *("kennwort", "contraseña", "senha", "mot de passe", "wachtwoord", "hasło", "пароль"),
    *("密码", "密碼", "口令", "パスワード", "비밀번호"),
)
_FOREIGN_TOKENS = ("密钥", "令牌", "トークン", "токен")
STEMS = (
    *("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "sig", "salt", "pepper", "sess"),
    *("cookie", "hmac", "jwt", "bearer", "pat", "mnemonic", "seed", "sid", "login"),
    *FOREIGN_PASSWORDS,
    *_FOREIGN_TOKENS,
)
"""Every name that can hold a secret contains one of these stems."""


class Holds(Enum):
    """The kind of secret that a name suggests, which decides how little a value needs to count as one."""

    PASSWORD = auto()
    """People choose a password, so it may be anything."""
    TOKEN = auto()
    """A token is drawn at random, or at least looks unlike words."""
    MAYBE_KEY = auto()
    """The name has harmless uses too, so only a long random value counts."""


_PASSWORD = re.compile(
    r"\w*(?:password|passwd|passwort|passphrase|passcode)|(?:db|store|key|require|ssh|smtp|admin|user|bind)pass"
    r"|(?:root|bind|db)?pwd?|pass|psk|mnemonic|masterauth"
)
_TOKEN = re.compile(
    r"\w*(?:secret|token|apikey|accesskey|secretkey|privatekey|authkey)|authorization|credentials?|creds|bearer"
    r"|jwt|pat|hmac|pepper"
)
_MAYBE_KEY = re.compile(
    r"(?:app|master|license|priv|sign|enc)?keys?|secrets|tokens|auth|sig|signature|salt|cookie|seed|login"
    r"|\w*sess(?:ion)?id"
)
_SECRET_KEYS = literals.word_set(
    """api access secret private signing encryption master account shared auth license licence
    subscription app application admin service client consumer preshared server deploy functions"""
)
# Before the telling word, as in `public_key` and `next_page_token`.
_HARMLESS_SORTS = literals.word_set(
    """public pub publishable site cache idempotency idempotence partition sort primary foreign object row
    range hash routing dedup dedupe deduplication lookup unique storage lock message issue project host
    gpg pgp recv kms s translation page next continuation pagination cursor sync resume cancellation csrf
    xsrf design color existing pull max min num total has is use require show forgot reset invalid wrong
    hashed git commit method function file first second third single render compiler"""
)
# After it, as in `token_url`.
_HARMLESS_PARTS = literals.word_set(
    """id ids name names file path dir url uri endpoint arn ref type kind length len size count limit ttl
    expiry expires expiration timeout lifetime at hash digest checksum fingerprint thumbprint sha md
    version prefix header field label hint policy pattern regex format method mode algorithm alg provider
    manager store env var user username address contract hasher reset error message stdin"""
)
# After it, these only say which one is meant.
_SAME_THING = literals.word_set(
    """base value data string str raw plain b hex prod production staging dev test live old new confirm
    confirmation primary secondary"""
)


@lru_cache(maxsize=1024)
def held_by(name: str) -> Holds | None:
    lowered = name.lower()
    if any(word in lowered for word in FOREIGN_PASSWORDS):
        return Holds.PASSWORD
    if any(word in lowered for word in _FOREIGN_TOKENS):
        return Holds.TOKEN
    words = literals.words_of(name)
    for at in reversed(range(len(words))):
        if holds := _held_by_word(words[at], words[at - 1] if at else ""):
            after = words[at + 1 :]
            if not _HARMLESS_PARTS.isdisjoint(after) or (at and words[at - 1] in _HARMLESS_SORTS):
                return None
            if words[0] in ("next", "prev") or words[at - 2 : at] == ["public", "key"]:
                return None
            return holds if _SAME_THING.issuperset(after) else Holds.MAYBE_KEY
    return None


def _held_by_word(word: str, before: str) -> Holds | None:
    if _PASSWORD.fullmatch(word) or (before, word) in (("pass", "phrase"), ("seed", "phrase")):
        return Holds.PASSWORD
    if _TOKEN.fullmatch(word) or (word == "key" and before in _SECRET_KEYS):
        return Holds.TOKEN
    if _MAYBE_KEY.fullmatch(word) or (before, word) == ("connect", "sid"):
        return Holds.MAYBE_KEY
    return None
