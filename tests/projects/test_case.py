"""Paths typed in another case, on a file system that ignores it, as that of macOS does."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, repository
from tests.support.hits import best
from tests.support.processes import run, run_json

pytestmark = pytest.mark.slow

_SBIN = f"{os.environ['PATH']}:/usr/sbin:/sbin"


def system(name, *arguments):
    if not (program := shutil.which(name, path=_SBIN)):
        pytest.skip(f"there is no {name}")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)
    if done.returncode:
        pytest.skip(f"no exFAT image can be mounted: {done.stderr}")
    return done.stdout.strip()


@pytest.fixture
def caseless(tmp_path):
    """A plain folder where that ignores case, and else an exFAT image."""
    (folder := tmp_path / "disk").mkdir()
    with ExitStack() as stack:
        if not (tmp_path / "DISK").exists():
            (image := tmp_path / "image").write_bytes(bytes(8 << 20))
            system("mkfs.exfat", image)
            device = system("losetup", "--find", "--show", image)
            stack.callback(system, "losetup", "--detach", device)
            system("mount.exfat-fuse", device, folder)
            stack.callback(system, "umount", "--lazy", folder)
        yield folder


def test_any_spelling_of_a_folder_is_one_source(caseless):
    shop = repository(caseless / "Code/Shop", "git@example.com:acme/shop.git")
    commit(shop, {"Notes/a.md": "The quokka sleeps.", "drafts/b.md": "The wombat digs."}, on="2020-01-01")
    write(caseless, {"Code/Blog/a.md": "The quokka writes."})
    flags = (caseless / "code", "--exclude", "drafts/")
    with stdio(*flags, env={"CLAUDE_PROJECT_DIR": str(caseless / "CODE/shop")}) as agent:
        eventually(agent.is_settled)
        assert agent.search("quokka", kinds=["file"]).sources == [str(shop / "Notes/a.md")]
        assert best(agent, "quokka")["Changed"] == "2020-01-01"
        for path in (shop / "Notes/a.md", caseless / "code/SHOP/notes/A.md", "notes/A.md"):
            assert "quokka sleeps" in agent.call("get_memory_file", filePath=str(path)).text
        for path in (shop / "DRAFTS/b.md", "Drafts/b.md"):
            assert "not served" in agent.refusal("get_memory_file", filePath=str(path))
    run("index", caseless / "CODE", *flags[1:])
    assert {each["name"]: len(each["sources"]) for each in run_json("project", "list")} == {
        "Shop": 1,
        "Blog": 1,
    }
    found = run_json("search", "quokka", *flags, "--kind", "file", cwd=shop)
    assert [hit["project"] for hit in found["hits"]] == ["Shop"]
    assert "Blog" in run("source", "forget", caseless / "code/blog").stdout


def test_where_case_counts_two_spellings_are_two_folders(code):
    write(code, {"shop/a.md": "The quokka sleeps.", "SHOP/a.md": "The wombat digs."})
    if len(os.listdir(code)) == 1:
        pytest.skip("this file system ignores case")
    for name in ("shop", "SHOP"):
        [source] = run_json("status", code / name)["sources"][:1]
        assert source["path"] == str(code / name)
