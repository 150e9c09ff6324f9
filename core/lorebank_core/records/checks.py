"""What a record may hold: limits, types, tags and the secret filter."""

import re
from collections.abc import Iterable

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.text import fold_name
from lorebank_core.values.records import HANDOFF, Body

MAX_TEXT_CHARACTERS = 100_000
MAX_TAGS = 100
MAX_TAG_CHARACTERS = 250
MAX_BATCH = 1000
MAX_TTL_DAYS = 36_500

_KIND = re.compile(r"\w[\w./+-]{0,49}")
# Only shapes that nothing else has: a false alarm would cost a memory.
_SECRETS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*+[\w+/-]{4}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "a Slack token": r"\bxox[abeprs]-\d{8,20}-[A-Za-z0-9-]{10}",
    "a Stripe key": r"\b[rs]k_live_[A-Za-z0-9]{20}",
    "an OpenAI or Anthropic key": r"\bsk-(?:(?:proj|ant|svcacct|admin)-[\w-]{40}|[A-Za-z0-9]{48})",
    "a Google API key": r"\bAIza[\w-]{35}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "a PyPI token": r"\bpypi-AgE[\w-]{50}",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34}",
    "an Azure storage key": r"AccountKey=[A-Za-z0-9+/]{86}==",
    "a Lorebank token": r"\blorebank_[0-9a-f]{48}",
}
_SECRET = re.compile("|".join(f"({pattern})" for pattern in _SECRETS.values()))
_PLACEHOLDER = re.compile("EXAMPLE|x{8}|X{8}")


def normalize_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """The tags trimmed, without blanks, and each once whatever its case."""
    distinct: dict[str, str] = {}
    for tag in filter(None, (" ".join(tag.split()) for tag in tags)):
        distinct.setdefault(fold_name(tag), tag)
    return tuple(distinct.values())


def tag_value(tag: str, key: str) -> str | None:
    """`shop`, for the tag `project:shop` and the key `project`."""
    name, _, value = tag.partition(":")
    return (value.strip() or None) if fold_name(name) == key else None


def kind_of(category: str | None, tags: Iterable[str] = ()) -> str | None:
    """A record's type: the category if there is one, else the first `type:` tag that can be one."""
    if category and category.strip():
        if kind := _as_kind(category):
            return kind
        raise InvalidInputError(
            f"{category[:60]!r} cannot be a record's type. Use a word such as decision, preference, "
            "convention, lesson or fix; handoffs have their own tools."
        )
    return next(filter(None, (_as_kind(tag_value(tag, "type") or "") for tag in tags)), None)


def check(body: Body, *, allow_secrets: bool) -> None:
    if not body.content.strip():
        raise InvalidInputError("The text is blank. Say what to remember.")
    if len(body.tags) > MAX_TAGS or any(len(tag) > MAX_TAG_CHARACTERS for tag in body.tags):
        raise InvalidInputError(f"A record may have {MAX_TAGS} tags of {MAX_TAG_CHARACTERS} characters each.")
    check_text(body.text, allow_secrets=allow_secrets)
    check_text(" ".join(body.tags), allow_secrets=allow_secrets)


def check_text(text: str, *, allow_secrets: bool) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidInputError(f"The text is over {MAX_TEXT_CHARACTERS:,} characters. Split it.")
    if allow_secrets:
        return
    for match in _SECRET.finditer(text):
        if not _PLACEHOLDER.search(match[0]):
            what = list(_SECRETS)[(match.lastindex or 1) - 1]
            raise RefusedError(
                f"The text holds what looks like {what}, so nothing was stored. Say where the secret is "
                "kept instead, or start Lorebank with --allow-secrets."
            )


def _as_kind(text: str) -> str | None:
    kind = "-".join(fold_name(text).split())
    return kind if _KIND.fullmatch(kind) and kind != HANDOFF else None


def project_tag(tags: Iterable[str]) -> str | None:
    return next(filter(None, (tag_value(tag, "project") for tag in tags)), None)
