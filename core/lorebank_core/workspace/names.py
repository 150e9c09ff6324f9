"""The file and folder names that have a meaning: markdown, memory banks, and folders to skip."""

import os
from pathlib import Path

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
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

# A lone progress.md is too common to make its folder a bank.
_BANK_MARKER_FILES = frozenset(name.lower() for name in (*CORE_FILES, ROUTING_FILE)) - {"progress.md"}

TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".jj", ".obsidian", ".trash", ".idea", ".cache", ".terraform", ".gradle"}
    | {"node_modules", "bower_components", ".yarn", ".pnpm-store", ".next", ".nuxt", ".svelte-kit"}
    | {".venv", "site-packages", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
"""Folders of tools, which never hold anybody's notes."""

BUILD_FOLDERS = frozenset({"venv", "vendor", "pods", "build", "dist", "target", "out", "obj", "_site"})
"""Dependencies or output, except in a bank, where `build/` holds notes about the build."""


def is_markdown(name: str) -> bool:
    # "._" files are macOS's metadata and ".#" files are Emacs's locks.
    return name.lower().endswith(MARKDOWN_SUFFIXES) and not name.startswith(("._", ".#"))


def is_bank_name(name: str) -> bool:
    return name.lower() in BANK_FOLDERS


def is_personal(name: str) -> bool:
    # Windows opens "personal." and "personal " as the same folder.
    return name.lower().rstrip(". ") == PERSONAL_FOLDER


def is_bank(folder: Path) -> bool:
    return is_bank_name(folder.name) or not _BANK_MARKER_FILES.isdisjoint(names_in(folder))


def bank_in(folder: Path) -> Path | None:
    names = names_in(folder)
    found = (folder / names[name] for name in BANK_FOLDERS if name in names)
    return next((bank for bank in found if os.path.isdir(bank)), None)


def names_in(folder: Path) -> dict[str, str]:
    """Returns a folder's names by their lower-case form; none if it cannot be listed."""
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder))}
    except OSError:
        return {}
