import os
import stat

import pytest

from lorebank_core.system.atomic_write import atomic_write


def test_the_file_is_replaced_and_is_its_owners_alone(tmp_path):
    (file := tmp_path / "a.txt").write_text("old")
    with atomic_write(file) as draft:
        draft.write_text("new")
        assert file.read_text() == "old"
    assert file.read_text() == "new"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    def fail_halfway():
        with atomic_write(file) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    (file := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail_halfway()
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_text() == "old"


def test_the_draft_is_synced_before_it_takes_the_files_place(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_size, file.exists()))
    )
    file = tmp_path / "a.txt"
    with atomic_write(file) as draft:
        draft.write_text("new")
    assert synced == [(3, False)]
