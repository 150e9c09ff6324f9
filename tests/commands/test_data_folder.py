"""The data folder is its owner's alone, whichever command makes it."""

import os
import stat
from pathlib import Path

import pytest

from tests.support.git import git, repository
from tests.support.processes import free_port, run


@pytest.fixture(autouse=True)
def _usual_umask(cold_starts):
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_mirror_makes_it_private(tmp_path, data_dir):
    run("mirror", "--once", "--git-remote", repository(tmp_path / "shop"))
    assert mode_of(data_dir) == 0o700


def test_a_download_into_it_makes_it_private(data_dir, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run("model", "download", "--model-cache", data_dir / "models", status=1)
    assert mode_of(data_dir) == 0o700


@pytest.mark.parametrize(
    "line", ["config set port 7", "configure --client cursor --yes --url http://127.0.0.1:{port}"]
)
def test_so_do_our_settings_where_they_lie_in_it_as_on_macos(home, data_dir, monkeypatch, line):
    monkeypatch.setenv("LOREBANK_CONFIG", str(data_dir / "config.toml"))
    run(*line.format(port=free_port()).split())
    assert mode_of(data_dir) == 0o700


def test_a_bare_backup_goes_there_and_not_into_the_repository(tmp_path, data_dir):
    shop = repository(tmp_path / "shop")
    backup = Path(run("backup", cwd=shop).stdout.strip())
    assert (backup.parent, mode_of(backup.parent), mode_of(backup)) == (data_dir / "backups", 0o700, 0o600)
    assert git(shop, "status", "--porcelain") == ""
    run("restore", backup, "--yes")
