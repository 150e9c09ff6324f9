import os
import time

import pytest

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import MAX_FILE_BYTES, DigestCache, decode, read_text
from tests.support import eventually

TEXT = "# Café\n\nThe naïve “cache” costs 5 €.\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_common_encodings_read_alike(encoding):
    assert decode(TEXT.encode(encoding)).text == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Use a naïve retry.", "cp1252"),
        ("It costs £5, and it’s fine.", "cp1252"),
        ("A plain line.\n" * 20_000 + "Ask José.", "cp1252"),
        ("# 决策\n\n我们使用 Redis 作为缓存。\n", "gbk"),
        ("# 決定\n\nキャッシュには Redis を使います。\n", "shift_jis"),
        ("我們使用資料庫儲存設定。", "big5"),
        ("우리는 캐시에 레디스를 사용합니다.", "cp949"),
        ("The log said \x1b[31mfailed\x1b[0m.", "utf-8"),
    ],
    ids=["accent", "pound", "late", "gbk", "shift-jis", "big5", "korean", "colours"],
)
def test_a_short_note_in_a_code_page_reads_right(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_a_guessed_encoding_is_named():
    assert "cp1251" in decode("Мы храним настройки подключения в базе данных.".encode("cp1251")).warning


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0"), "binary"),
        (lambda path: path.write_bytes(b"x" * (MAX_FILE_BYTES + 1)), "10 MiB"),
        (os.mkfifo, "regular"),
    ],
    ids=["binary", "huge", "pipe"],
)
def test_what_is_not_text_is_refused_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "a.md")
    with pytest.raises(UnreadableFileError, match=cause):
        read_text(tmp_path / "a.md")


@pytest.fixture
def note(tmp_path):
    (path := tmp_path / "a.md").write_text("one")
    os.utime(path, (1, 1))
    return path


def set_clock(patch, path, seconds_after_its_change):
    """Only the digest of a file that has been quiet for a while is kept."""
    now = path.stat().st_ctime_ns + seconds_after_its_change * 10**9
    patch.setattr(time, "time_ns", lambda: now)


def freeze_status(patch, path):
    """A stand-in for a file system on which an edit leaves no trace in the file's status."""
    status, stat = path.stat(), os.stat
    patch.setattr(os, "stat", lambda name, **options: status if name == str(path) else stat(name, **options))


def test_a_quiet_file_is_not_read_again(note, monkeypatch):
    set_clock(monkeypatch, note, 60)
    freeze_status(monkeypatch, note)
    first = (digests := DigestCache()).digest(str(note))
    note.write_text("two")
    assert digests.digest(str(note)) == first


def test_an_edit_that_keeps_size_and_time_is_seen(note, monkeypatch):
    set_clock(monkeypatch, note, 60)
    first, changed_at = (digests := DigestCache()).digest(str(note)), note.stat().st_ctime_ns

    def edit_in_a_later_tick():
        note.write_text("two")
        os.utime(note, (1, 1))
        return note.stat().st_ctime_ns != changed_at

    eventually(edit_in_a_later_tick)
    assert digests.digest(str(note)) != first


def test_a_second_edit_within_one_tick_of_the_clock_is_seen(note, monkeypatch):
    set_clock(monkeypatch, note, 0)
    freeze_status(monkeypatch, note)
    first = (digests := DigestCache()).digest(str(note))
    note.write_text("two")
    assert digests.digest(str(note)) != first


def test_a_stray_zero_byte_does_not_make_a_note_binary():
    assert "never on Fridays" in decode(b"We deploy on Tuesdays. " * 20 + b"\0never on Fridays.\n").text
