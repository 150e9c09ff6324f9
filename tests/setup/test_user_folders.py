"""The default folders. Windows is a STAND-IN: its layout in a scratch home, and none of its redirection."""

import pytest

from lorebank_cli import diagnosis
from lorebank_core.settings import config_path, load_settings
from lorebank_core.system import user_folders
from tests.support import write

NEW, OLD = ".lorebank", "AppData/Local/lorebank"
PACKAGE = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc"
PRIVATE = f"{PACKAGE}/LocalCache/Local/lorebank"


@pytest.fixture(autouse=True)
def _default_folders(home, monkeypatch):
    for name in ("LOREBANK_DATA_DIR", "LOREBANK_CONFIG", "LOREBANK_MODEL_CACHE"):
        monkeypatch.delenv(name)


@pytest.fixture
def windows(home, monkeypatch):
    monkeypatch.setattr(user_folders, "IS_WINDOWS", True)
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "AppData/Local"))
    return home


def warnings():
    return diagnosis._default_store_warnings(load_settings({}))


@pytest.mark.parametrize(
    ("existing", "used"),
    [([], NEW), ([OLD], OLD), ([PRIVATE], PRIVATE), ([OLD, PRIVATE], OLD), ([NEW, OLD, PRIVATE], NEW)],
)
def test_on_windows_new_files_are_outside_app_data_and_old_ones_are_still_found(windows, existing, used):
    for folder in existing:
        write(windows / folder, dict.fromkeys(("lorebank.db", "config.toml", "Cache/models/x"), ""))
    settings = load_settings({})
    assert settings.data_dir == config_path().parent == windows / used
    assert settings.model_cache == windows / used / "Cache/models"


def test_a_new_config_file_does_not_hide_an_old_store(windows):
    write(windows, {f"{NEW}/config.toml": "", f"{OLD}/Cache/models/x": "", f"{PRIVATE}/lorebank.db": ""})
    assert load_settings({}).data_dir == windows / PRIVATE


def test_doctor_tells_of_a_store_within_claude_desktops_reach_and_of_a_second_one(windows):
    write(windows, {f"{OLD}/lorebank.db": ""})
    assert warnings() == []
    write(windows, {f"{PRIVATE}/lorebank.db": ""})
    second, at_risk = warnings()
    assert f"another store in {windows / PRIVATE}" in second
    assert f"move what is in {windows / OLD} to {windows / NEW}" in at_risk
    (windows / PRIVATE / "lorebank.db").unlink()
    (windows / OLD).rename(windows / NEW)
    assert warnings() == []


def test_doctor_tells_of_a_store_that_was_made_without_the_variable(home, monkeypatch):
    write(home, {".local/share/lorebank/lorebank.db": "", "data/lorebank/lorebank.db": ""})
    assert warnings() == []
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    [warning] = warnings()
    assert f"another store in {home}/.local/share/lorebank" in warning
