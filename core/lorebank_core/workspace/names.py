"""The file and folder names that have a meaning: notes, memory banks, and folders to skip."""

import os
import re
from pathlib import Path

from lorebank_core.git.mirror_state import OWN_FOLDER
from lorebank_core.values.note_names import format_named
from lorebank_core.workspace.prose import is_prose_by_path

BANK_FOLDERS = ("memory-bank", "cline_docs", ".memory-bank", "memory_bank")
PERSONAL_FOLDER = "personal"
ROUTING_FILE = "MemoryExchangeManagement.md"
CORE_FILES = (
    "projectbrief.md",
    "productContext.md",
    "activeContext.md",
    "systemPatterns.md",
    "techContext.md",
    "progress.md",
)

OTHER_CORE_NAMES = {
    "projectbrief.md": ("brief.md", "project-brief.md", "project_brief.md"),
    "productContext.md": ("product.md", "product-context.md", "product_context.md"),
    "activeContext.md": ("context.md", "active-context.md", "active_context.md"),
    "systemPatterns.md": ("architecture.md", "structure.md", "system-patterns.md", "system_patterns.md"),
    "techContext.md": ("tech.md", "tech-context.md", "tech_context.md"),
}
"""What other tools than Cline call the core files."""

_DOCS_FOLDERS = ("docs", "doc", "documentation")

# A lone progress.md is too common to make its folder a bank.
VAULT_MARKER = ".obsidian"
_BANK_MARKER_FILES = frozenset(name.lower() for name in (*CORE_FILES, ROUTING_FILE)) - {"progress.md"}

TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".jj", ".obsidian", ".trash", ".idea", ".cache", ".terraform", ".gradle"}
    | {"node_modules", "bower_components", ".yarn", ".pnpm-store", ".next", ".nuxt", ".svelte-kit"}
    | {".venv", "site-packages", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
    | {OWN_FOLDER}
)
"""Folders of tools, which never hold anybody's notes."""

BUILD_FOLDERS = frozenset({"venv", "vendor", "pods", "build", "dist", "target", "out", "obj", "_site"})
"""Folders of dependencies or output, unless git tracks notes there. In a bank, `build/` holds notes."""

THIRD_PARTY_FOLDERS = frozenset({"vendor", "pods", "third_party", "third-party", "thirdparty", "3rdparty"})
"""Folders of other people's code, if they are at the top of a repository or hold code."""
_BESIDE_THE_PRODUCT = re.compile(
    r"(?:^|/)_*(?:tests?|specs?|e2e|fixtures?|testdata|mocks|snapshots|examples?|locales?|generated)_*/"
    r"|[._-](?:tests?|spec|stories|snap)\.|(?:^|/)test_|Tests?\.\w+$"
)


def is_product(path: str) -> bool:
    """Whether code is the product's own. Tests and examples make names up, and use other people's."""
    return not _BESIDE_THE_PRODUCT.search(path)


def is_note(path: str) -> bool:
    """Whether a file is a note, by its path in its repository, or else from its source's folder."""
    format_ = format_named(path.rpartition("/")[2])
    return is_prose_by_path(path) if format_ == "plain" else format_ is not None


def may_be_note(name: str) -> bool:
    """Whether a file of this name is a note in some folder."""
    return format_named(name) is not None


def is_markdown(path: str) -> bool:
    """Whether a file is markdown. The original products' toolsets see no other notes."""
    return format_named(path.rpartition("/")[2]) == "markdown"


def is_bank_name(name: str) -> bool:
    return name.lower() in BANK_FOLDERS


def is_personal(name: str) -> bool:
    # Windows opens "personal." and "personal " as the same folder.
    return name.lower().rstrip(". ") == PERSONAL_FOLDER


def is_bank(folder: Path) -> bool:
    return is_bank_name(folder.name) or not _BANK_MARKER_FILES.isdisjoint(names_in(folder))


def is_cline_bank(present: dict[str, str]) -> bool:
    """Whether a bank with these names, from `names_in`, is laid out as Cline does it."""
    return any(name.lower() in present for name in OTHER_CORE_NAMES)


def core_file_in(present: dict[str, str], core_name: str) -> str | None:
    """The name, among those from `names_in`, of a bank's file that has the part of one of CORE_FILES."""
    others = () if is_cline_bank(present) else OTHER_CORE_NAMES.get(core_name, ())
    return next((present[name] for name in (core_name.lower(), *others) if name in present), None)


def bank_directly_in(folder: Path) -> Path | None:
    return _first_bank(folder, names_in(folder))


def bank_in(folder: Path) -> Path | None:
    """A project's bank: at its top, in its docs, or in a tool's folder such as `.kilocode/rules`."""
    present = names_in(folder)
    if bank := _first_bank(folder, present):
        return bank
    docs = [name for name in _DOCS_FOLDERS if name in present]
    of_tools = [name for name in present if name.startswith(".") and name not in TOOL_FOLDERS]
    for holder in (folder / present[name] for name in docs + of_tools):
        if os.path.isdir(holder) and (bank := bank_directly_in(holder) or bank_directly_in(holder / "rules")):
            return bank
    return None


def is_bank_holder(name: str) -> bool:
    """Whether a folder of this name keeps a bank for the folder above it, as `docs` does."""
    return name.lower() in (*_DOCS_FOLDERS, "rules") or name.startswith(".")


def _first_bank(folder: Path, present: dict[str, str]) -> Path | None:
    found = (folder / present[name] for name in BANK_FOLDERS if name in present)
    return next((bank for bank in found if os.path.isdir(bank)), None)


def names_in(folder: Path) -> dict[str, str]:
    """Returns a folder's names by their lower-case form; none if it cannot be listed."""
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder))}
    except OSError:
        return {}


def is_nameable(name: str) -> bool:
    """Whether a file name is valid Unicode, and so can be stored and sent to a client."""
    return name.encode(errors="replace").decode() == name
