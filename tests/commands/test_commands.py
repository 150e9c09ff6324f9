import os
import shutil
import subprocess

import pytest

from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import load_settings
from tests.support import eventually, write
from tests.support.processes import run, run_json, running


@pytest.mark.slow
def test_index_then_search_and_status_need_no_folder_and_write_to_none(projects):
    before = {path: path.stat().st_mtime_ns for path in projects.rglob("*")}
    assert run_json("status", projects)["pending"] == 12
    assert "12 of 12 files indexed" in run("index", projects).stdout
    [hit] = run_json("--fusion", "rrf", "search", "ADR-0007", "--limit", 1)["hits"]
    assert hit["project"] == "shop"
    assert hit["section"] == "Payments > Idempotency"
    assert hit["start_line"] == 1
    assert "payments.md:1-6" in run("search", "ADR-0007").stdout
    assert {path: path.stat().st_mtime_ns for path in projects.rglob("*")} == before


@pytest.mark.slow
def test_index_can_go_on_watching(bank):
    write(bank, {"a.md": "numbat"})
    with running("index", bank, "--watch", stdout=subprocess.PIPE) as process:
        assert any(b"1 of 1 file indexed" in line for line in process.stdout)
        write(bank, {"b.md": "bilby"})
        eventually(lambda: run_json("status")["indexed_files"] == 2)


@pytest.mark.slow
def test_a_project_is_renamed_and_merged_with_another_but_not_renamed_to_it(projects):
    run("status", projects)
    run("project", "rename", "shop", "tea")
    assert "merge" in run("project", "rename", "weather-cli", "Tea", status=1).stderr
    run("project", "merge", "weather-cli", "shop")
    [project] = run_json("project", "list")
    assert project["name"] == "tea"
    assert project["aliases"] == ["shop", "weather-cli"]
    assert len(project["sources"]) == 2


@pytest.mark.slow
def test_a_missing_source_is_reported_and_can_be_forgotten(projects):
    run("index", projects)
    shutil.rmtree(projects / "weather-cli")
    assert "the folder is missing" in run("status").stdout
    run("source", "forget", projects / "weather-cli")
    assert [source["path"] for source in run_json("source", "list")] == [str(projects / "shop")]


@pytest.fixture
def offline(tmp_path):
    return {**os.environ, "HF_HUB_OFFLINE": "1", "LOREBANK_MODEL_CACHE": str(tmp_path / "empty")}


@pytest.mark.slow
def test_a_copy_of_the_model_works_offline(bank, tmp_path, offline):
    copy = shutil.copytree(run_json("model", "download")["path"], tmp_path / "copy")
    assert run_json("index", write(bank, {"a.md": "x"}), "--model-path", copy, env=offline)["chunks"] == 1


def test_offline_and_without_the_model_it_says_how_to_name_a_copy(bank, offline):
    assert "--model-path" in run("index", write(bank, {"a.md": "x"}), env=offline, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["index"], "nothing to index"),
        (["index", "/absent/folder"], "missing"),
        (["search", " "], "blank"),
        (["serve", "--port", "high"], "LOREBANK_PORT"),
        (["--toolsets", "nonesuch"], "Choose from"),
        (["source", "forget", "nonesuch"], "source list"),
    ],
)
def test_a_mistake_gets_a_clear_message(arguments, message):
    done = run(*arguments, status=1)
    assert message in done.stderr + done.stdout


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    write(tmp_path, {"config.toml": 'port = 1\nhost = "file"\nproject = "file"\n'})
    monkeypatch.setenv("LOREBANK_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.setenv("LOREBANK_HOST", "variable")
    monkeypatch.setenv("LOREBANK_PROJECT", "variable")
    settings = load_settings({"project": "flag"})
    assert settings.port == 1
    assert settings.host == "variable"
    assert settings.project == "flag"


def test_an_unknown_setting_in_the_file_is_named(tmp_path, monkeypatch):
    write(tmp_path, {"config.toml": "prot = 1"})
    monkeypatch.setenv("LOREBANK_CONFIG", str(tmp_path / "config.toml"))
    with pytest.raises(InvalidInputError, match="prot"):
        load_settings({})


@pytest.mark.slow
def test_accents_work_under_an_ascii_locale(bank):
    write(bank, {"café.md": "# Café\n\nThe crème brûlée is made on Fridays.\n"})
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    [hit] = run_json("search", "crème brûlée", bank, env=ascii_locale)["hits"]
    assert hit["source"].endswith("café.md")
