"""The names that a passage mentions, shown with it as tags."""

import re

MAX_TAGS = 10

_MENTION = re.compile(
    r"`(?P<identifier>[A-Z][\w.]{2,60})`"
    r"|(?<![\w.-])(?P<file>[\w-][\w.-]{0,60}\."
    r"(?:cs|csproj|css|go|html|java|js|json|jsx|kt|md|php|ps1|py|rb|rs|sh|sql|toml|ts|tsx|vue|xml|ya?ml))\b"
)


def tags_of(text: str, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the front matter's tags, then capitalised identifiers in backticks and file names."""
    mentioned = (match["identifier"] or match["file"] for match in _MENTION.finditer(text))
    shortened = (tag[:60] for tag in declared)
    distinct = dict.fromkeys((*shortened, *mentioned))
    return tuple(distinct)[:MAX_TAGS]
