"""`Outdated` flags beside git's own record, as blame, grep and ls-tree give it."""

import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks.banks import questions
from benchmarks.run import Run
from lorebank_cli.wiring import command_call
from lorebank_core.files.notes import read_note
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk

_SPAN = re.compile(r"`([^`\s]+)`")
_NAME = re.compile(r"-{0,2}[A-Za-z_][\w-]{2,}", re.ASCII)
_PATH = re.compile(r"[\w.-]+(?:/[\w.\[\]()-]+)+/?|[\w-]+(?:\.[\w-]+)*\.[a-z]{1,5}|[\w.-]+/")
_NOT_NOTES = [f":!*.{suffix}" for suffix in ("md", "mdx", "mdc", "markdown")] + [
    ":!.clinerules",
    ":!.cursorrules",
]


class Record:
    """What one repository's history says."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._blame, self._paths, self.has_word = cache(self._blame), cache(self._paths), cache(self.has_word)
        code = self._git("grep", "-I", "-h", "-o", "-E", "[A-Za-z0-9_-]{3,}", "--", *_NOT_NOTES)
        self._words = set(code.split())

    def knows(self, note: str) -> bool:
        """Blame fails where the clone lacks a version of the note."""
        return bool(self._blame(note))

    def was_left_behind(self, subject: str, note: str, line: int) -> bool:
        """Whether it was there when the line was written, and is not now."""
        if subject in self._words or self.has(subject, note, "HEAD"):
            return False
        return self.has(subject, note, self._blame(note)[line - 1])

    def has(self, subject: str, note: str, commit: str) -> bool:
        ending = re.sub(r"^(?:\.{1,2}/|@/|/)+", "", subject).rstrip("/")
        if "/" in subject or "." in subject:
            ending = ending.partition(f"/{self._folder.name}/")[2] or ending
            if f"/{ending}/" in self._paths(commit):
                return True
            # With a slash it is a path alone; else it may be a setting.
            if "/" in subject or (
                commit == "HEAD" and any(f"/{ending}/" in self._paths(each) for each in self._blame(note))
            ):
                return False
        return self.has_word(subject.lstrip("-"), commit)

    def has_word(self, word: str, commit: str) -> bool:
        in_path = re.search(rf"\b{re.escape(word)}\b", self._paths(commit))
        return bool(
            in_path
            or self._git("grep", "-I", "-l", "-w", "-F", "-e", word, *{commit} - {"HEAD"}, "--", *_NOT_NOTES)
        )

    def _paths(self, commit: str) -> str:
        return "".join(
            f"/{path}/\n" for path in self._git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        )

    def _blame(self, note: str) -> list[str]:
        return re.findall(
            r"^([0-9a-f]{40}) \d+ \d+", self._git("blame", "-w", "-M", "--porcelain", "--", note), re.M
        )

    def _git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self._folder, capture_output=True).stdout.decode(
            errors="replace"
        )


def measure(run: Run) -> dict:
    counts = {}
    for name in sorted({each["corpus"] for each in questions() if not each["corpus"].startswith("banks/")}):
        folder = run.repositories / name
        with command_call(Settings(source_path=[folder], data_dir=run.scratch("outdated")), Mode.INDEX) as (
            app,
            call,
        ):
            app.indexing.catch_up(call)
            findings = app.context.validate(call).findings
        counts[name] = dict(Counter(verdict for verdict, *_ in verdicts(folder, findings)))
    return counts


def verdicts(folder: Path, findings: list):
    """Yields a verdict on each flag, and on each true case among the paths and names in backticks."""
    record, flagged = Record(folder), set()
    for finding in findings:
        if finding.kind == "outdated":
            note, subject = Path(finding.path).relative_to(folder).as_posix(), finding.message.split("`")[1]
            flagged.add((note, subject.strip("-/")))
            if "is not there" in finding.message:
                yield "elsewhere", note, finding.line, finding.message
            elif record.knows(note):
                is_true = record.was_left_behind(subject, note, finding.line)
                yield "true" if is_true else "false", note, finding.line, finding.message
    for note in filter(record.knows, walk(Source.at(folder)).files):
        cases, living = set(), read_note(Source.at(folder), note).living
        for number, line in enumerate((folder / note).read_text(errors="replace").split("\n"), start=1):
            for subject in (span.removesuffix("()") for span in _SPAN.findall(line)):
                is_named = _NAME.fullmatch(subject) or _PATH.fullmatch(subject)
                is_meant = not (living.is_past(number) or number in living.profile.code_lines)
                if (
                    is_named
                    and is_meant
                    and subject not in cases
                    and record.was_left_behind(subject, note, number)
                ):
                    cases.add(subject)
                    yield (
                        "found" if (note, subject.strip("-/")) in flagged else "missed",
                        note,
                        number,
                        subject,
                    )
