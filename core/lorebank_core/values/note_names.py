"""What a file's name says of its format."""

import re

SUFFIXES = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".mdc"), "markdown"),
    **dict.fromkeys((".adoc", ".asciidoc"), "asciidoc"),
    ".rst": "rst",
    ".org": "org",
    ".txt": "plain",
}
"""Maps each file suffix to the name of its format's module in `markup/formats/`."""

RULE_FILES = frozenset(
    {".clinerules", ".cursorrules", ".windsurfrules", ".roorules", ".kilocoderules", ".goosehints"}
)
"""Agents' rules, which are markdown without an extension."""

CUSTOMARY_NAMES = (
    *("readme", "changelog", "changes", "history", "news", "notes", "release_notes", "release-notes", "todo"),
    *("contributing", "hacking", "install", "upgrading", "faq", "design", "architecture", "decisions"),
)
"""The names under which a plain text file counts as prose, in any folder."""

# In lower case and without an extension, `install` or `todo` is a script.
BARE_NAME = re.compile("|".join(["(?i:readme)", "ChangeLog", *map(str.upper, CUSTOMARY_NAMES)]))


def format_named(name: str) -> str | None:
    """Returns the format for a file name, or None if the file cannot be a note. Whether plain text is a note
    also depends on where it is."""
    # "._" files are macOS's metadata and ".#" files are Emacs's locks.
    if name.startswith(("._", ".#")):
        return None
    lowered = name.lower()
    if "." not in name:
        return "plain" if BARE_NAME.fullmatch(name) else None
    return "markdown" if lowered in RULE_FILES else SUFFIXES.get(lowered[lowered.rindex(".") :])


EXPORT_SIGNATURE = "<!-- Rendered by Lorebank from its records. Edits here are not read back. -->"
"""The first line of an exported page. Such a copy is not indexed, or it would outlive its records."""
