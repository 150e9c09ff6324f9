"""`lorebank check --base` on real commits: whether its findings are worth mending, and what it costs."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.measuring import seconds
from benchmarks.run import Run
from lorebank_core.system.reading import digest_of
from lorebank_indexer.check.checker import check
from lorebank_indexer.check.report import CannotJudgeError
from tests.support import LOREBANK

REPLAYED = {
    "repomix": ("ffe1f0cf", 67),
    "worktrunk": ("7ee9c628", 67),
    "ccusage": ("5816e640", 66),
}
TIMED = {"cline": "21cb8d25", "gemini-cli": "5411f113", "git-ai": "55a1d728"}
VERDICTS = Path(__file__).with_name("check_verdicts.json")
"""Model-labelled: `mend`; `leave`, for a false line that nobody would edit; or `wrong`."""
TIMED_CHANGES = 8
BRANCH_LENGTH = 10
MOST_NAMES = 20

_TAKES_AWAY = re.compile(r"\b(?:remove|rename|drop|replace)", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z_][\w-]{2,79}", re.ASCII)


def measure(run: Run) -> dict:
    return {
        "findings": {name: replay(run, name, *which) for name, which in REPLAYED.items()},
        "speed": {name: speed(run, name, tip) for name, tip in TIMED.items()},
    }


def replay(run: Run, name: str, tip: str, count: int) -> dict:
    """Checks each commit against its parent. Findings without a verdict are written out, to be read."""
    folder, verdicts = _clone(run, name), json.loads(VERDICTS.read_text())
    counts, judged, unread = Counter(), {}, []
    for commit in _taking_away(folder, tip):
        _check_out(folder, commit)
        try:
            report = check(folder, f"{commit}^")
        except CannotJudgeError:  # The clone lacks a large file.
            counts["not judged"] += 1
            continue
        counts["commits"] += 1
        counts["hints"] += len(report.hints)
        for each in report.findings:
            key = digest_of(f"{commit} {each.path}:{each.line} {each.subject}".encode())[:10]
            counts["findings"] += 1
            counts[verdicts.get(key, "unread")] += 1
            judged[commit] = judged.get(commit, False) or verdicts.get(key) == "mend"
            if key not in verdicts:
                text = (folder / each.path).read_text(errors="replace").split("\n")[each.line - 1]
                unread.append([key, commit[:8], each.path, each.line, each.reason, text])
        if counts["commits"] == count:
            break
    (run.work / f"check-unread-{name}.json").write_text(json.dumps(unread, indent=1))
    return {**counts, "failed": len(judged), "rightly": sum(judged.values())}


def speed(run: Run, name: str, tip: str) -> dict:
    """Times the newest commits, each against its parent and as the end of a branch, in turns with git."""
    folder, times = _clone(run, name), {1: [], BRANCH_LENGTH: []}
    for commit in _git(folder, "rev-list", "--first-parent", f"-{TIMED_CHANGES}", tip).split():
        _check_out(folder, commit)
        for length, found in times.items():
            found.append(_times(folder, f"HEAD~{length}"))
    commits = int(_git(folder, "rev-list", "--count", tip))
    files = _git(folder, "ls-files").count("\n")
    return {
        "commits": commits,
        "files": files,
        "changes": {str(n): _summary(each) for n, each in times.items()},
    }


def _times(folder: Path, base: str) -> tuple[float, float]:
    lines = _git(folder, "diff", "-U0", base).split("\n")
    removed, added = (
        {name for line in lines if line.startswith(sign) for name in _NAME.findall(line)} for sign in "-+"
    )
    # Git takes minutes for thousands of names, which would flatter us. For none, it still searches for one.
    names = "\n".join(
        sorted(removed - added, key=lambda name: (-len(name), name))[:MOST_NAMES] or ["zq_absent"]
    )

    def by_git() -> None:
        _git(folder, "diff", base)
        _git(folder, "grep", "-w", "-F", "-f", "-", given=names)

    def by_us() -> None:
        done = subprocess.run([LOREBANK, "check", "--base", base], cwd=folder, capture_output=True)
        assert done.returncode < 2, done.stderr

    return seconds(by_us), seconds(by_git)


def _summary(times: list[tuple[float, float]]) -> dict:
    ratios = [ours / git for ours, git in times]
    ours, git = (1000 * median(each) for each in zip(*times, strict=True))
    return {"ms": ours, "git_ms": git, "ratio": median(ratios), "worst": max(ratios)}


def _taking_away(folder: Path, tip: str) -> list[str]:
    """The commits that delete or rename a file besides tests and notes, or whose subject speaks of such."""
    log = ("log", "--no-merges", "--no-renames", tip)
    deleting = set(_git(folder, *log, "--format=%H", "--diff-filter=D", "--", ":!*test*", ":!*.md").split())
    commits = (line.partition(" ") for line in _git(folder, *log, "--format=%H %s").split("\n"))
    return [id_ for id_, _, subject in commits if id_ in deleting or _TAKES_AWAY.search(subject)]


def _clone(run: Run, name: str) -> Path:
    folder = run.scratch("check") / name
    _git(run.work, "clone", "--shared", "--no-checkout", run.repositories / name, folder)
    return folder


def _check_out(folder: Path, commit: str) -> None:
    _git(folder, "checkout", "--force", commit)
    # A large file that the clone lacks must not pass for one that has been deleted.
    _git(folder, "update-index", "--skip-worktree", "-z", "--stdin", given=_git(folder, "ls-files", "-dz"))


def _git(folder: Path, *arguments, given: str = "") -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, input=given.encode(), capture_output=True)
    return done.stdout.decode(errors="replace")
