"""What has been said in one conversation. It is kept as hashes, in files that parallel hooks claim."""

import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lorebank_core.system.reading import digest_of
from lorebank_core.values.hooks import RecalledItem

_ADDRESS = re.compile(r"lorebank://[\w./-]*\w")
_WORD = re.compile(r"\w+")
_RUN_OF_WORDS = 6
_SAME_MOMENT_SECONDS = 10
_KEPT_SECONDS = 30 * 86400
_BRIEFING, _FORGOTTEN = "briefing", "forgotten"


class Said:
    """Tracks what hooks have told one listener, so that nothing is said twice. Methods raise OSError."""

    def __init__(self, data_dir: Path, listener: str) -> None:
        self._folder = data_dir / "hooks" / _name_of(listener)
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def claim(self, item: RecalledItem) -> bool:
        """Claims the right to say an item. True for the first hook to ask, unless the briefing had it."""
        return not self.has(item) and self._make(_name_of(item.key))

    def has(self, item: RecalledItem) -> bool:
        file, name = self._folder / _BRIEFING, _name_of(item.key)
        briefed = file.read_text().split() if file.exists() else []
        return name in briefed or next(_runs(item.gist), None) in briefed or (self._folder / name).exists()

    def claim_hold(self, rule: RecalledItem) -> bool:
        """Claims the right to hold a command back for a rule, even one that the agent has heard."""
        return self._make(_name_of(f"hold {rule.key}"))

    def claim_briefing(self, text: str) -> bool:
        """Claims the right to give the briefing. True for the first hook to ask."""
        # The claim is a file apart, since erasing removes the hashes of the words.
        if not self._make(_name_of(_BRIEFING)):
            return False
        (self._folder / _BRIEFING).write_text(
            " ".join([*map(_name_of, _ADDRESS.findall(text)), *_runs(text)])
        )
        return True

    def forget(self) -> None:
        for file in self._folder.iterdir():
            file.unlink(missing_ok=True)
        (self._folder / _FORGOTTEN).touch()

    def restart(self) -> None:
        """Forgets what was said, unless that is only a briefing and the last reset was moments ago.

        Two hooks fire for one start where clients share a settings file, and when Codex resumes and compacts.
        """
        names = {file.name for file in self._folder.iterdir()} - {_BRIEFING, _name_of(_BRIEFING)}
        if names != {_FORGOTTEN} or time.time() - self._folder.stat().st_mtime > _SAME_MOMENT_SECONDS:
            self.forget()

    def clear_old(self) -> None:
        for folder in self._folder.parent.iterdir():
            with suppress(FileNotFoundError):  # Another hook was quicker.
                if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def _make(self, name: str) -> bool:
        try:
            (self._folder / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def _name_of(text: str) -> str:
    return digest_of(text.encode(errors="replace"))


def _runs(text: str) -> Iterator[str]:
    words = _WORD.findall(text.lower())
    for at in range(len(words) - _RUN_OF_WORDS + 1):
        yield f"{zlib.crc32(' '.join(words[at : at + _RUN_OF_WORDS]).encode()):x}"
