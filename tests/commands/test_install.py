"""Installed outside the checkout, with none of the development dependencies."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, eventually
from tests.support.clients import stdio


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr


@pytest.mark.timeout(600)
def test_a_wheel_and_a_git_address_each_install_a_working_server(tmp_path, projects, monkeypatch):
    # Or the second server would compile all the dependencies again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    litter = shutil.ignore_patterns(".*", "__pycache__", "dist")
    checkout = shutil.copytree(ROOT, tmp_path / "checkout", ignore=litter)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        call("git", *identity, *command, cwd=checkout)
    call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, checkout)
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"
    wheel, uv = next(tmp_path.glob("*.whl")), [sys.executable, "-m", "uv", "pip", "install"]
    # uv fetches the wheel's dependencies far sooner. Where it cannot, as behind pip's mirror, pip does.
    subprocess.run([*uv, "--python", pip.with_name("python"), wheel], capture_output=True)
    for origin in (wheel, f"git+{checkout.as_uri()}"):
        call(pip, "install", "--no-compile", origin)
        with stdio(projects, command=tmp_path / "venv/bin/lorebank") as agent:
            eventually(agent.is_settled)
            assert agent.search("double charge").names[0] == "payments.md"
        call(pip, "uninstall", "--yes", "lorebank")
