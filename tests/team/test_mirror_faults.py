"""A mirror's clone is damaged, its remote is unusual, or its process is ended."""

import os
import shutil
import signal
import stat
import sys
from functools import partial

import pytest

from lorebank_core.git.checkout import checkout_at
from lorebank_core.settings import Settings
from lorebank_core.workspace.identity import identity_of, is_replacement
from lorebank_indexer.mirror.service import Mirror
from tests.support import eventually, write
from tests.support.git import commit, git, held_git, repository
from tests.support.processes import free_port, processes_with, run, run_json, running

pytestmark = pytest.mark.slow


@pytest.fixture
def origin(tmp_path, monkeypatch):
    folder = repository(tmp_path / "server/shop", files={"a.md": "quokka"})
    monkeypatch.setenv("LOREBANK_GIT_REMOTE", folder.as_uri())
    return folder


@pytest.fixture
def clone(tmp_path):
    return tmp_path / "clones/shop"


def assert_mirrored(origin, clone):
    [state] = run_json("mirror", clone.parent, "--once")
    assert (state["problem"], state["commit"]) == (None, git(origin, "rev-parse", "HEAD"))
    assert (clone / "a.md").read_text() == (origin / "a.md").read_text()
    git(clone, "fsck", "--full")


def spoil(path, content):
    path.unlink(missing_ok=True)
    if content is not None:
        path.write_bytes(content)


def test_a_damaged_clone_or_spare_is_made_anew_and_stays_the_same_repository(origin, clone):
    first = git(origin, "rev-parse", "HEAD:a.md")
    blob, spare = f".git/objects/{first[:2]}/{first[2:]}", clone.parent / ".lorebank-mirror/shop.work/spare"
    assert_mirrored(origin, clone)
    identity = identity_of(clone)
    for number, (folder, name, content) in enumerate(
        [
            (clone, blob, b""),
            (clone, blob, None),
            (clone, ".git/config", b"[damaged"),
            (clone, ".git/HEAD", b"\0" * 20),
            (clone, "a.md", None),
            (spare, blob, b""),
            (spare, ".git/index", b"damaged"),
        ]
    ):
        commit(origin, {"a.md": f"before {number}"})
        assert_mirrored(origin, clone)
        spoil(folder / name, content)
        if folder == spare:  # Damage to the served copy must be mended without any push.
            commit(origin, {"a.md": f"after {number}"})
        assert_mirrored(origin, clone)
    assert not is_replacement(identity.repository, identity_of(clone).repository)


def test_a_sound_clone_is_left_in_place_and_only_fetches_what_is_new(origin, clone):
    assert_mirrored(origin, clone)
    inode, old = clone.stat().st_ino, git(origin, "rev-parse", "HEAD")
    git(clone, "status")
    assert_mirrored(origin, clone)
    assert clone.stat().st_ino == inode
    for word in ("wombat", "numbat"):
        git(write(origin, {"a.md": word}), "commit", "--all", "--amend", "--message", word)
        assert_mirrored(origin, clone)
        assert git(clone, "cat-file", "-t", old) == "commit"  # No fresh clone could have it.


def test_a_remote_may_have_sha_256_or_change_to_it(origin, clone):
    assert_mirrored(origin, clone)
    shutil.rmtree(origin)
    git(origin, "init", "--initial-branch=main", "--object-format=sha256")
    for word in ("wombat", "numbat"):
        commit(origin, {"a.md": word})
        assert_mirrored(origin, clone)


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "wide\u3000gap"])
def test_the_default_branch_may_have_an_odd_name(origin, clone, name):
    git(origin, "branch", "--move", name)
    assert_mirrored(origin, clone)
    inode = clone.stat().st_ino
    assert_mirrored(origin, clone)
    assert (clone.stat().st_ino, checkout_at(clone).branch()) == (inode, checkout_at(origin).branch())


def test_what_a_failed_fetch_left_is_removed_though_it_is_read_only(origin, clone, monkeypatch):
    """The `unlink` here is a stand-in for that of Windows."""
    unlink = os.unlink

    def unlink_unless_read_only(path, *, dir_fd=None):
        if not os.stat(path, dir_fd=dir_fd, follow_symlinks=False).st_mode & stat.S_IWRITE:
            raise PermissionError(path)
        unlink(path, dir_fd=dir_fd)

    for word in ("wombat", "numbat"):
        commit(origin, {"a.md": word})
        assert_mirrored(origin, clone)
    (clone.parent / ".lorebank-mirror/shop.work/unfinished").touch()
    head = commit(origin, {"a.md": "echidna"})
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", unlink_unless_read_only)
        [state] = Mirror(Settings(git_remote=[origin.as_uri()]), clone.parent).update_all()
    assert (state.problem, state.commit) == (None, head)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("mirror", "SIGTERM"),
        ("mirror --once", "SIGTERM"),
        ("mirror --once", "SIGINT"),
        ("mirror", "SIGKILL"),
        ("serve", "SIGHUP"),
    ],
)
def test_a_signal_leaves_no_git_and_no_copy_of_the_key(origin, tmp_path, data_dir, command, name):
    (scratch := tmp_path / "scratch").mkdir()
    key = write(tmp_path, {"key": "zq-private-key"}) / "key"
    flags = ("--port", free_port()) if command == "serve" else ()

    def copies():
        return list(scratch.glob("lorebank-key-*/key"))

    with held_git(tmp_path / "bin", "fetch") as (env, hold):
        hold.touch()
        env |= {"TMPDIR": str(scratch)}
        # Whatever starts the tests in the background may have them ignore these, and children inherit that.
        heed = partial(signal.signal, signal.SIGHUP if name == "SIGHUP" else signal.SIGINT, signal.SIG_DFL)
        with running(
            *command.split(), *flags, "--git-ssh-key-file", key, env=env, preexec_fn=heed
        ) as process:
            eventually(lambda: processes_with(data_dir, " fetch "))
            assert copies()
            process.send_signal(getattr(signal, name))
            process.wait(30)
            if name in ("SIGTERM", "SIGINT"):  # In a container, nothing could tidy up later.
                assert not copies()
            eventually(lambda: not copies() and not processes_with(data_dir, " fetch "), 20)
    assert "is at" in run("mirror", "--once").stdout
