"""Repositories by address, against git servers on loopback."""

import getpass
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import eventually
from tests.support.clients import connect
from tests.support.git import commit, git, repository
from tests.support.git_server import TOKEN, git_server
from tests.support.processes import free_port, gateway, run, run_json, running

pytestmark = pytest.mark.slow


def note(word):
    return {"memory-bank/progress.md": f"# Progress\n\nThe word is {word}.\n"}


@pytest.fixture
def origin(tmp_path):
    return repository(tmp_path / "server/acme/shop", files=note("quokka"))


@pytest.fixture
def server(origin, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    with git_server(tmp_path / "server") as server:
        monkeypatch.setenv("LOREBANK_GIT_TOKEN_FILE", str(tmp_path / "token"))
        monkeypatch.setenv("LOREBANK_GIT_REMOTE", f"{server.url}/acme/shop")
        yield server


@pytest.fixture
def clones(tmp_path):
    return tmp_path / "clones"


def word_in(clone):
    return (clone / "memory-bank/progress.md").read_text().split()[-1][:-1]


def test_a_server_follows_pushes_and_force_pushes(server, origin, data_dir):
    with gateway("--mirror-seconds", 0.2, "--rescan-seconds", 1) as url, connect(f"{url}/mcp") as agent:
        eventually(lambda: agent.finds("quokka"))
        agent.call("add_decision", decision="Ours", project="shop")
        commit(origin, note("wombat") | {"extra.md": "numbat"}, "Add the dugong")
        eventually(lambda: agent.finds("wombat") and agent.finds("dugong"))
        git(origin, "reset", "--hard", "HEAD~")
        commit(origin, note("platypus"), "Add the echidna")
        eventually(lambda: agent.finds("platypus") and agent.finds("echidna"))
        eventually(lambda: all(map(agent.misses, ("wombat", "numbat", "dugong"))))
        assert agent.search("platypus").sources[0] == "memory-bank/progress.md"
        assert "Ours" in agent.call("get_context").text
    assert [each["name"] for each in run_json("project", "list")] == ["shop"]


@pytest.mark.parametrize("fault", [{"cuts_packs": True}, {"token": "another"}])
def test_a_failed_fetch_keeps_the_copy_shows_in_status_and_tells_no_secret(server, origin, clones, fault):
    run("mirror", clones, "--once")
    commit(origin, note("wombat"))
    sound = {name: getattr(server, name) for name in fault}
    vars(server).update(fault)
    failed = run("mirror", clones, "--once", "--debug", status=1)
    status = run("status", clones).stdout
    assert word_in(clones / "shop") == "quokka"
    assert f"not current with {server.url}/acme/shop, and the copy from just now is served" in status
    assert TOKEN not in failed.stdout + failed.stderr + status
    assert not [path for path in clones.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    vars(server).update(sound)
    [state] = run_json("mirror", clones, "--once")
    assert (state["problem"], state["commit"]) == (None, git(origin, "rev-parse", "HEAD"))


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a system that can exchange two folders")
def test_a_reader_never_sees_half_a_checkout(server, origin, clones):
    def push(version):
        commit(origin, {f"notes/{n}.md": str(version) for n in range(200)})

    def versions_seen():
        """The first and the last file, unless the folder has been replaced in between."""
        before = os.stat(clones / "shop/notes").st_ino
        seen = {(clones / f"shop/notes/{n}.md").read_text() for n in (0, 199, 99)}
        assert len(seen) == 1 or os.stat(clones / "shop/notes").st_ino != before
        return seen

    push(0)
    run("mirror", clones, "--once")
    with running("mirror", clones, "--mirror-seconds", 0.1):
        for version in (1, 2, 3):
            push(version)
            while versions_seen() != {str(version)}:
                pass
        assert "Another `lorebank mirror`" in run("mirror", clones, "--once", status=1).stderr


def test_branches_and_namesakes_get_folders_that_stay_theirs(server, origin, clones):
    git(origin, "switch", "-c", "release/2")
    commit(origin, note("wombat"))
    git(origin, "switch", "main")
    repository(server.root / "other/shop", files=note("numbat"))
    remotes = [
        f"--git-remote={server.url}/{each}" for each in ("acme/shop", "acme/shop#release/2", "other/shop")
    ]
    expected = {"shop": "quokka", "shop-release-2": "wombat", "other-shop": "numbat"}
    for order in (remotes, remotes[::-1]):
        run("mirror", clones, "--once", *order)
        assert {each.name: word_in(each) for each in clones.glob("[!.]*")} == expected
    missing = run("mirror", clones, "--once", f"{remotes[0]}#gone", status=1).stdout
    assert "there is no copy yet: it has no branch gone" in missing
    status = run("status", clones).stdout
    assert "no branch gone" in status
    assert status.count("no longer among the remotes") == 3


def test_the_default_branch_may_change_and_a_killed_update_is_done_again(server, origin, clones):
    for branch in ("release", "release/2", "trunk"):
        git(origin, "branch", "-m", branch)
        commit(origin, note(branch))
        run("mirror", clones, "--once")
        assert (word_in(clones / "shop"), git(clones / "shop", "branch")) == (branch, f"* {branch}")
    work = clones / ".lorebank-mirror/shop.work"
    for left in ("unfinished", "spare/.git/index.lock"):
        (work / left).touch()
    commit(origin, note("wombat"))
    run("mirror", clones, "--once")
    assert word_in(clones / "shop") == "wombat"


def test_a_folder_that_is_not_ours_is_never_touched(server, clones):
    own = repository(clones / "shop", files=note("mine"))
    run("mirror", clones, "--once")
    assert (word_in(own), word_in(clones / "acme-shop")) == ("mine", "quokka")
    shutil.rmtree(clones / "acme-shop")
    own.rename(clones / "acme-shop")
    assert "left alone" in run("mirror", clones, "--once", status=1).stdout
    assert word_in(clones / "acme-shop") == "mine"


def test_a_token_goes_only_to_its_own_host(server, clones, tmp_path):
    with git_server(server.root) as other:
        remotes = [f"--git-remote={each.url}/acme/shop" for each in (server, other)]
        assert "HOST TOKEN" in run("mirror", clones, "--once", *remotes, status=1).stderr
        (tmp_path / "token").write_text(f"127.0.0.1:{server.server_port} ann:{TOKEN}\n")
        assert "asks for a token" in run("mirror", clones, "--once", *remotes, status=1).stdout
    assert (server.logins, other.logins) == ({"", f"ann:{TOKEN}"}, {""})


@pytest.mark.parametrize(
    "remote",
    [
        f"https://ann:{TOKEN}@git.test/shop",
        f"https://{TOKEN}@git.test/shop",
        f"https://git.test/shop?token={TOKEN}",
        f"ssh://ann:{TOKEN}@git.test/shop",
        "ext::true",
        "--upload-pack=true",
        "https://git.test/shop#-b",
        "shop",
    ],
)
def test_a_wrong_address_is_refused_and_not_quoted(clones, remote):
    refusal = run("mirror", clones, "--once", f"--git-remote={remote}", status=1).stderr
    assert "--git-remote number 1" in refusal
    assert TOKEN not in refusal
    assert not clones.exists()


def test_ssh_takes_its_key_from_a_file_and_checks_the_host(origin, clones, tmp_path):
    if not (sshd := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("there is no sshd")
    for name in ("host", "our key", "other"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    (tmp_path / "our key").chmod(0o644)
    with suppress(PermissionError):
        os.makedirs("/run/sshd", exist_ok=True)  # Run by root, it needs this.
    port = free_port()
    options = [f"ListenAddress=127.0.0.1:{port}", "StrictModes=no", "PidFile=none", "PermitUserRC=no"]
    options += [f'AuthorizedKeysFile="{tmp_path}/our key.pub"', f"SetEnv=HOME={tmp_path}"]
    line = ("-D", "-e", "-f", os.devnull, "-h", tmp_path / "host", *(f"-o{each}" for each in options))
    mirror = ("mirror", clones, "--once", f"--git-remote=ssh://{getpass.getuser()}@127.0.0.1:{port}{origin}")
    with running(*line, command=sshd, stderr=subprocess.PIPE) as process:
        assert b"listening" in process.stderr.readline()
        assert "Permission denied" in run(*mirror, "--git-ssh-key-file", tmp_path / "other", status=1).stdout
        mirror += ("--git-ssh-key-file", tmp_path / "our key")
        run(*mirror)
        (tmp_path / "hosts").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'other.pub').read_text()}")
        assert (
            "HOST IDENTIFICATION"
            in run(*mirror, "--git-known-hosts-file", tmp_path / "hosts", status=1).stdout
        )
    assert word_in(clones / "shop") == "quokka"
