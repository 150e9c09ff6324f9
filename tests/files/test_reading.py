import os

import pytest

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import MAX_FILE_BYTES, DigestCache, decode, read_text

TEXT = "# Café\n\nThe naïve “cache” costs 5 €.\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_common_encodings_read_alike(encoding):
    assert decode(TEXT.encode(encoding)).text == TEXT


def test_a_guessed_encoding_is_named():
    assert "cp1251" in decode("Мы храним настройки подключения в базе данных.".encode("cp1251")).warning


def test_what_is_not_text_is_refused_with_the_cause(tmp_path):
    (tmp_path / "binary.md").write_bytes(b"\x89PNG\0\0\0\rIHDR\0\0\x01\0")
    (tmp_path / "huge.md").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    os.mkfifo(tmp_path / "pipe.md")
    for name, cause in [("binary.md", "binary"), ("huge.md", "10 MiB"), ("pipe.md", "regular")]:
        with pytest.raises(UnreadableFileError, match=cause):
            read_text(tmp_path / name)


def test_an_edit_that_keeps_size_and_time_is_seen(tmp_path):
    path, digests = tmp_path / "a.md", DigestCache()
    seen = set()
    for text in ("one", "two"):
        path.write_text(text)
        os.utime(path, (1, 1))
        seen.add(digests.digest(str(path)))
    assert len(seen) == 2


def test_stray_zero_bytes_in_a_text_are_read_as_spaces_with_a_warning():
    decoded = decode(b"# Deploys\n\nWe deploy on Tuesdays,\0\0\0never on Fridays.\n")
    assert "Tuesdays, never" in decoded.text
    assert "zero bytes" in decoded.warning
