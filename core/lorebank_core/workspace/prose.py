"""Telling prose from data: which plain text is a note, and which other files a reader would miss."""

import re
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import decode, read_bytes
from lorebank_core.values.note_names import CUSTOMARY_NAMES, format_named

NOT_PROSE = "it holds data and not prose"

_PROSE_FOLDER = re.compile(
    r"(?:.*[-_.])?(?:docs?|documentation|notes|wiki|adrs?|decisions|rfcs|proposals|runbooks|manual|guides?)"
    r"|\.?memory[-_]bank"
)
_DATA_FOLDER = re.compile(
    r"_.*|(?:.*[-_])?(?:tests?|testdata|fixtures?|snapshots?|data|datasets?|corpus|samples?|examples?)"
    r"|golden|licen[cs]es?|requirements|static|assets|images?|img|fonts?|templates|locales?|logs"
    r"|.*\.(?:egg|dist)-info"
)
_DATA_NAME = re.compile(
    r"(?:.*[-_.])?(?:(?:un)?licen[cs]es?|copying|copyright|notices?|patents|ofl|authors|contributors"
    r"|requirements?|constraints|wordlist|secrets?|passwords?|credentials|keys?|tokens?)(?:[-_.].*)?"
    r"|(?:cmakelists|cmakecache|robots|llms(?:-full)?|spelling.*|.*\.(?:rst|md|log))\.txt|(?:index|404)\.html"
)
_OUTPUT_NAME = re.compile(r"(?:.*[-_.])?(?:tests?|out(?:put)?|logs?|results?|coverage)\.txt")
_OTHER_MARKUP = (
    *(".textile", ".mediawiki", ".wiki", ".creole", ".pod", ".rdoc", ".texi", ".texinfo", ".dita"),
    *(".qmd", ".rmd", ".mdown", ".mkd", ".rest", ".norg"),
)
_DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".odp", ".epub"),
    *(".html", ".htm", ".tex", ".typ", ".ipynb"),
)
"""The suffixes of files that count as prose only among a project's documents."""

_SAMPLE_CHARACTERS = 20_000
# How much of a text is in lines of words, if it is prose. A manual may well be mostly examples.
_SHARE_AMONG_DOCUMENTS = 0.2
_SHARE_ELSEWHERE = 0.7
_NOT_A_NOTE = re.compile(r"\A\s*+(?:#|//|/\*|;)|\bCopyright\b|SPDX-|Licensed under")
"""Matches a commented list or configuration, or a licence."""
_WORD = re.compile(r"(?<![^ (\"'])[^\W\d_]{2,}+(?:['’-][^\W\d_]++)*+(?![^ .,;:!?)\"'])")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
_LOG_LINE = re.compile(r".{0,16}\d\d:\d\d:\d\d")
_ORG_LINE = re.compile(r"^(?:\*+ |#\+\w|:PROPERTIES:|- )", re.MULTILINE)
_CODE_LINE_ENDS = (";", "{", "}")


def is_prose_by_path(path: str) -> bool:
    """Whether a plain text file is prose, judging by its path in its repository."""
    *folders, name = path.lower().split("/")
    if _is_customary(name):
        return not any(map(_is_for_tests, folders))
    return not _DATA_NAME.fullmatch(name) and _is_among_documents(folders)


def is_prose_folder(name: str) -> bool:
    return _PROSE_FOLDER.fullmatch(name.lower()) is not None


def may_be_unread(name: str) -> bool:
    return name.lower().endswith((*_OTHER_MARKUP, *_DOCUMENTS, ".txt")) and not name.startswith((".", "~$"))


def is_unread_prose(path: str, file: Path) -> bool:
    """Whether a file that is not a note holds prose that a reader would miss. `path` is in its repository."""
    *folders, name = path.lower().split("/")
    if not may_be_unread(name) or _DATA_NAME.fullmatch(name):
        return False
    if _is_among_documents(folders):
        return True
    if any(map(_DATA_FOLDER.fullmatch, folders)) or _OUTPUT_NAME.fullmatch(name):
        return False
    if name.endswith(".txt"):
        try:
            text = decode(read_bytes(file, _SAMPLE_CHARACTERS)).text
        except (FileNotFoundError, UnreadableFileError):
            return False
        return _share_of_words(text) > _SHARE_ELSEWHERE and not _NOT_A_NOTE.search(text)
    return name.endswith(_OTHER_MARKUP) or _is_customary(name)


def holds_data(path: str, text: str) -> bool:
    """Whether a note by its name proves to be none, such as `docs/cities.txt` or a site's `example.org`."""
    name = path.rpartition("/")[2]
    format_ = format_named(name)
    if format_ == "org":
        return not _ORG_LINE.search(text) and _is_data(text)
    return format_ == "plain" and not _is_customary(name.lower()) and _is_data(text)


def _is_customary(name: str) -> bool:
    return name.partition(".")[0] in CUSTOMARY_NAMES


def _is_for_tests(folder: str) -> bool:
    """Whether a folder holds fixtures, where even a README is one. In `tests/` or `data/` it is a note."""
    return folder.strip("_").endswith(("fixture", "fixtures", "testdata", "snapshots", "-info"))


def _is_among_documents(folders: list[str]) -> bool:
    return any(map(is_prose_folder, folders)) and not any(map(_DATA_FOLDER.fullmatch, folders))


def _is_data(text: str) -> bool:
    return bool(text.strip()) and _share_of_words(text) <= _SHARE_AMONG_DOCUMENTS


def _share_of_words(text: str) -> float:
    lines = [line.strip() for line in text[:_SAMPLE_CHARACTERS].splitlines()]
    return sum(map(len, filter(_is_words, lines))) / (sum(map(len, lines)) or 1)


def _is_words(line: str) -> bool:
    if _LOG_LINE.match(line) or line.endswith(_CODE_LINE_ENDS):
        return False
    words = _WORD.findall(line.replace("\N{NO-BREAK SPACE}", " "))
    is_spaced_prose = len(words) > 2 and 2 * len(words) > len(line.split())
    return is_spaced_prose or len(_UNSPACED.findall(line)) > max(5, len(line) // 3)
