"""Programs come from PATH's absolute entries. For Windows only the system's name is changed."""

import os
import re
import sys

import pytest

from lorebank_core.git.program import run_git
from lorebank_core.system.programs import find_program
from tests.support import ROOT, write
from tests.support.git import repository


def programs(folder, *names):
    for name in names:
        write(folder, {name: f"#!/bin/sh\n: > '{folder}/ran'\n"})
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize("entry", ["", ".", "bin"])
def test_a_repositorys_own_git_is_not_run(tmp_path, monkeypatch, entry):
    shop = programs(repository(tmp_path / "shop"), "git", "bin/git")
    monkeypatch.chdir(shop)
    monkeypatch.setenv("PATH", f"{entry}{os.pathsep}{os.environ['PATH']}")
    assert run_git(shop / ".git", shop, "version").startswith(b"git version")
    assert not (shop / "ran").exists()


def test_on_windows_extensions_count_and_the_working_directory_does_not(tmp_path, monkeypatch):
    tools = programs(tmp_path / "tools", "git", "git.EXE")
    monkeypatch.chdir(programs(tmp_path / "shop", "git.BAT", "docker.BAT"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tools))
        patch.setenv("PATHEXT", ".com;.exe;.bat;")
        patch.setattr(sys, "platform", "win32")
        found = [find_program(name) for name in ("git", "git.EXE", str(tools / "git"), "docker")]
    assert found == [*[str(tools / "git.EXE")] * 3, None]


def test_nothing_else_looks_for_a_program_or_starts_one_by_its_bare_name():
    bare = re.compile(r"""shutil\.which\(|(subprocess\.\w+|open_process|child)\(\s*\[\s*["']\w""")
    files = [file for part in ROOT.glob("*/lorebank_*") for file in part.rglob("*.py")]
    assert len(files) > 100
    assert [file.name for file in files if bare.search(file.read_text())] == []
