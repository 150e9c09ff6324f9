"""What a record may hold: limits, types, tags, and no secrets."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lorebank_core.analysis.shell import start_in
from lorebank_core.credentials.detector import find_secret
from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.text import fold_name
from lorebank_core.values.patterns import MOST_COMMANDS, NOTE_LIMIT
from lorebank_core.values.records import FIXED, HANDOFF, OPEN, Body, Details
from lorebank_core.workspace.globs import compile_globs

MAX_TEXT_CHARACTERS = 100_000
MAX_TAGS = 100
MAX_TAG_CHARACTERS = 250
MAX_BATCH = 1000
MAX_SUPERSEDED = 100
MAX_PROJECTS_IN_BATCH = 100
MAX_TTL_DAYS = 36_500

_BUG_STATUSES = {OPEN: OPEN, "unfixed": OPEN, FIXED: FIXED, "closed": FIXED, "resolved": FIXED}
_OUTSIDE_PROJECT = re.compile(r"~|\.\.[/\\]|[A-Za-z]:[/\\]|/(?:home|Users|root|tmp)/")
_KIND = re.compile(r"\w[\w./+-]{0,49}")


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


def check(body: Body, *, allow_secrets: bool, earlier: Body | None = None) -> None:
    """Validates a record's body. A secret in a field unchanged since `earlier` does not block the edit."""
    if not body.content.strip():
        raise InvalidInputError("The text is blank. Say what to remember.")
    check_tags(body.tags)
    check_text(body.text, allow_secrets=True)
    _check_triggers(body.details)
    stored = _fields_of(earlier) if earlier else []
    for text in _fields_of(body):
        check_text(text, allow_secrets=allow_secrets or text in stored)


def _check_triggers(details: Details) -> None:
    if not NOTE_LIMIT.apply(details.applies_to, with_choices=True)[1]:
        raise InvalidInputError(f"applies_to may have {NOTE_LIMIT}. Give fewer and wider globs.")
    for glob in details.applies_to:
        if not glob.strip("*/. "):
            raise InvalidInputError(
                f"{glob[:60]!r} covers every file. Leave applies_to out, and the rule is in the briefing."
            )
        if _OUTSIDE_PROJECT.match(glob):
            raise InvalidInputError(f"Write {glob[:60]!r} from the project's root, such as src/**/*.py.")
    compile_globs(details.applies_to)
    if len(details.commands) > MOST_COMMANDS:
        raise InvalidInputError(f"A rule may name {MOST_COMMANDS} commands.")
    for command in details.commands:
        if not start_in(command):
            raise InvalidInputError(
                f"{command[:60]!r} is not how one command starts. Give its first words, such as 'git push'."
            )


def _fields_of(body: Body) -> list[str]:
    return [body.content, *body.tags, *(text for _, text in body.details.labelled())]


def check_tags(tags: Sequence[str]) -> None:
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG_CHARACTERS for tag in tags):
        raise InvalidInputError(f"There may be {MAX_TAGS} tags of {MAX_TAG_CHARACTERS} characters each.")


def check_text(text: str, *, allow_secrets: bool) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidInputError(f"The text is over {MAX_TEXT_CHARACTERS:,} characters. Split it.")
    if not allow_secrets and (what := find_secret(text)):
        raise RefusedError(
            f"The text holds what looks like {what}, so nothing was stored. Say where the secret is "
            "kept instead, or start Lorebank with --allow-secrets."
        )


def with_bug_status(body: Body, status: str) -> Body:
    """The body with a status as a caller words it. It is stored only where the solution does not tell it."""
    plain = replace(body, details=replace(body.details, status=""))
    if not (word := fold_name(status)):
        return plain
    if word not in _BUG_STATUSES:
        raise InvalidInputError(f"A bug's status is {OPEN} or {FIXED}, not {status[:60]!r}.")
    if plain.bug_status is None:
        raise InvalidInputError(f"Only a bug has a status, and this record's type is {body.kind}.")
    if _BUG_STATUSES[word] == plain.bug_status:
        return plain
    return replace(body, details=replace(body.details, status=_BUG_STATUSES[word]))


def _as_kind(text: str) -> str | None:
    kind = "-".join(fold_name(text).split())
    return kind if _KIND.fullmatch(kind) and kind != HANDOFF else None


def project_tag(tags: Iterable[str]) -> str | None:
    return next(filter(None, (tag_value(tag, "project") for tag in tags)), None)
