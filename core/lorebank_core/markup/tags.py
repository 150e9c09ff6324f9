"""The names that a passage mentions, shown with it as tags."""

import re

MAX_TAGS = 10

_EXTENSION = re.compile(
    r"\.(?:cs|csproj|css|go|html|java|js|json|jsx|kt|md|php|ps1|py|rb|rs|sh|sql|toml|ts|tsx|vue|xml|ya?ml)\b"
)
_MENTION = re.compile(
    rf"`(?P<identifier>[A-Z][\w.]{{2,60}})`|(?<![\w.-])(?P<file>[\w-][\w.-]{{0,60}}{_EXTENSION.pattern})"
)


def tags_of(text: str, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the front matter's tags, then capitalised identifiers in backticks and file names."""
    # Most words need not be tried, which is slow.
    words = (word for word in text.split() if "`" in word or ("." in word and _EXTENSION.search(word)))
    mentioned = (match["identifier"] or match["file"] for match in _MENTION.finditer(" ".join(words)))
    shortened = (tag[:60] for tag in declared)
    distinct = dict.fromkeys((*shortened, *mentioned))
    return tuple(distinct)[:MAX_TAGS]
