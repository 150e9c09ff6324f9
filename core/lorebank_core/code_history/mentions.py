"""The paths, identifiers and settings that a text names, with or without backticks."""

import re

from lorebank_core.code_history.hashes import LONGEST_NAME, SHORTEST_NAME, words_in

_LONGEST_WORD = 500
# They look like identifiers. That a comment no longer has one says nothing of a note that does.
_PRODUCTS = frozenset(
    {"JavaScript", "TypeScript", "GitHub", "GitLab", "PostgreSQL", "MySQL", "SQLite", "MongoDB", "NoSQL"}
    | {"GraphQL", "OAuth", "OAuth2", "OpenAPI", "OpenAI", "WebSocket", "WebAssembly", "WebGL", "PowerShell"}
    | {
        "macOS",
        "iOS",
        "iPhone",
        "iPad",
        "ESLint",
        "DevOps",
        "YouTube",
        "LinkedIn",
        "ChatGPT",
        "VSCode",
        "SaaS",
    }
)
_STYLES = frozenset({"PascalCase", "camelCase", "CamelCase", "snake_case", "kebab-case"})
_ADDRESS = re.compile(r"\b[a-z]{2,20}://\S+")
_PATH = re.compile(
    r"(?<![\w.@~$/-])[\w.@~$/-]++(?:(?<=/)(?:\[{1,2}[\w.-]++\]{1,2}|\([\w-]++\)(?=/))[\w.@$/-]*+)*+"
)
_ASCII_PATH = re.compile(_PATH.pattern, re.ASCII)
_FILE_NAME = re.compile(r"[^/]*\w\.[A-Za-z]\w{0,11}|\.[a-z][\w-]{2,}")
_CUSTOMARY_FILE = re.compile(
    r"(?:main|index|setup|[a-z]+\.config)\.\w+|\.?[a-z]+\.(?:json|ya?ml|toml|cfg|ini)|\.[a-z]+(?:rc|ignore)"
    r"|\w+[.-]lock(?:\.\w+)?"
)
_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_ONE_NAME = re.compile(
    r"[-:@$#.<]{0,2}([A-Za-z_][\w-]*(?:(?:\.|::|#|->)[A-Za-z_][\w-]*)*)(?:[?!:=]|\(.*\)| ?/?>)?", re.ASCII
)
_CALL = re.compile(r"(?<!\w)([A-Za-z_]\w*+)\(\)", re.ASCII)
_PRODUCT = re.compile(
    r"(?<=[a-z,] )(?:[A-Z][a-z]{3,30}|[a-z]{3,30}\d{1,2})\b(?![-/]|\.\w)"
    r"|(?<![\w/.-])[A-Za-z]\w{1,30}(?:-\w{2,30}){1,5}\b(?![-/]|\.\w)"
)
_REMOVAL = re.compile(
    r"(?:\b(?:remove[ds]?|delete[ds]?|drop(?:ped|s)?|rename[ds]?|replace[ds]?|moved|retired)\b|删除|移除|削除)"
    r"(?P<object>(?:(?!\b(?:with|to|by|in|into|from|as|for|use)\b|[.;] |→|->).){0,200})",
    re.IGNORECASE,
)
_WAS_REMOVED = re.compile(
    r"\W{0,4}(?:\w+ )?(?:(?:was|were|is|are|ha(?:s|ve) been|will be|got) (?:now |\w+ly )?"
    r"(?:removed|deleted|dropped|renamed|replaced|moved|gone)|becomes|no longer exists|已删除|已移除)"
)


def paths_named(text: str) -> set[str]:
    """What could be a path: anything with a slash, and any file's name."""
    words = (
        word
        for word in text.split()
        if ("/" in word or "." in word[:-1] or "\\" in word) and len(word) < _LONGEST_WORD
    )
    likely = _ADDRESS.sub(" ", " ".join(words)).replace("\\", "/")
    # Chinese and Japanese have no space between a path and the words around it.
    found = _ASCII_PATH.findall(likely) + ([] if likely.isascii() else _PATH.findall(likely))
    paths = {path.rstrip(".-") for path in found}
    return {path for path in paths if (path.strip("./") and "/" in path) or is_file_name(path)}


def is_file_name(path: str) -> bool:
    return _FILE_NAME.fullmatch(path.rpartition("/")[2]) is not None


def is_customary_file(path: str) -> bool:
    """Whether a path is only a name that files in many projects have, such as `setup.py`."""
    return _CUSTOMARY_FILE.fullmatch(path) is not None


def names_named(text: str) -> set[str]:
    """Words that only code has, such as `maxAge`, `MAX_AGE` and `--max-age`; and any in backticks."""
    if "://" in text:
        text = _ADDRESS.sub(" ", text)
    words = {
        word
        for word in set(words_in(text.encode(errors="replace")))
        if not word.isalpha() or not (word.islower() or word.istitle())
    }
    names = {word.decode().strip("-") for word in words if _looks_like_code(word)} - _PRODUCTS
    if "()" in text:
        names.update(_CALL.findall(text))
    for span in _CODE_SPAN.findall(text):
        if match := _ONE_NAME.fullmatch(span):
            # Of `config.timeout`, a plain word may be anybody's. Of `Cart.total`, the class is ours.
            parts = re.split(r"\.|::|#|->", match[1])
            names.update([match[1], *(part for part in parts if part[0].isupper())])
    return {name for name in names - _STYLES if SHORTEST_NAME <= len(name) <= LONGEST_NAME}


def names_or_products_named(text: str) -> set[str]:
    """Also words with a capital within a sentence, a digit or dashes: `Sentry`, `flake8`, `app-search`."""
    return names_named(text) | (set(_PRODUCT.findall(text)) - _PRODUCTS)


def tells_of_removal(line: str, name: str) -> bool:
    """Whether a line itself says that the name is gone."""
    return any(name in match["object"] for match in _REMOVAL.finditer(line)) or any(
        _WAS_REMOVED.match(rest) for rest in line.split(name)[1:]
    )


def _looks_like_code(word: bytes) -> bool:
    if word.startswith(b"--"):
        return word[2:3].isalpha()
    if b"-" in word or word[:1].isdigit():
        return False
    has_humps = word[1:] != word[1:].lower() and word.removesuffix(b"s") != word.removesuffix(b"s").upper()
    return b"_" in word.strip(b"_") or has_humps
