"""Clients that pass few variables on must still reach the shell's store, with its keys. No client is run."""

import json
import os
import tomllib

import pytest
from click.testing import CliRunner

from lorebank_cli import diagnosis
from lorebank_cli.main import lorebank
from lorebank_core.settings import load_settings
from tests.support import LOREBANK, write

CODEX, CLINE = ".codex/config.toml", ".cline/data/settings/cline_mcp_settings.json"
DESKTOP = ".config/Claude/claude_desktop_config.json"


@pytest.fixture(autouse=True)
def _default_folders(home, monkeypatch):
    for name in ("LOREBANK_DATA_DIR", "LOREBANK_CONFIG", "LOREBANK_MODEL_CACHE", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("codex", "cline", "claude-desktop"):
        configure("--client", name)


def configure(*arguments):
    result = CliRunner().invoke(lorebank, ["configure", "--local", "--yes", *arguments])
    assert result.exit_code == 0, result.output


def client_warnings():
    results = list(diagnosis._clients(load_settings({})))
    assert len([each for each in results if each.state == "ok"]) == 3, results
    return [each.detail for each in results if each.state != "ok"]


def test_doctor_sees_that_a_moved_data_folder_parts_the_stores_and_configure_joins_them(home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    [warning] = client_warnings()
    assert f"Claude Desktop, Cline, Codex CLI: the folder {home}/.local/share/lorebank" in warning
    assert f"this command: the folder {home}/data/lorebank" in warning
    configure()
    assert client_warnings() == []
    assert os.environ["XDG_DATA_HOME"] == str(home / "data")


def test_a_moved_config_file_reaches_them_with_its_key_left_in_it(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "etc"))
    write(home, {"etc/lorebank/config.toml": f'data-dir = "{home}/store"\nembedding-api-key = "hush"\n'})
    (home / ".config/Claude").rename(home / "etc/Claude")
    assert len(client_warnings()) == 4
    configure()
    assert client_warnings() == []
    assert "hush" not in (home / CODEX).read_text() + (home / CLINE).read_text()


def test_a_key_that_is_set_later_reaches_codex_and_doctor_names_the_others(monkeypatch):
    monkeypatch.setenv("LOREBANK_EMBEDDING_API_KEY", "hush")
    assert [warning.partition(" on. ")[0] for warning in client_warnings()] == [
        "Claude Desktop does not pass LOREBANK_EMBEDDING_API_KEY",
        "Cline does not pass LOREBANK_EMBEDDING_API_KEY",
    ]


def test_other_programs_secrets_are_named_and_never_written(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush")
    monkeypatch.setenv("HTTPS_PROXY", "http://ann:hush@proxy.example")
    write(home, {CODEX: f'[mcp_servers.lorebank]\ncommand = "{LOREBANK}"\nenv_vars = ["MINE"]\n'})
    configure("--embedding-url", "https://api.openai.com/v1", "--embedding-model", "any")
    codex, cline, desktop = ((home / name).read_text() for name in (CODEX, CLINE, DESKTOP))
    assert "hush" not in codex + cline + desktop
    listed = tomllib.loads(codex)["mcp_servers"]["lorebank"]["env_vars"]
    assert {"MINE", "OPENAI_API_KEY", "HTTPS_PROXY"} <= set(listed)
    assert json.loads(cline)["mcpServers"]["lorebank"]["env"]["OPENAI_API_KEY"] == "${env:OPENAI_API_KEY}"
    [warning] = client_warnings()
    assert warning.startswith("Claude Desktop does not pass OPENAI_API_KEY")


def test_a_placeholder_that_cline_could_not_fill_counts_as_unset(monkeypatch):
    for name in ("LOREBANK_TOKEN", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"${{env:{name}}}")
    assert load_settings({}).token is None
    assert "HTTPS_PROXY" not in os.environ
