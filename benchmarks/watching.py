"""What watching costs amid far more code than notes: a monorepo, and a build among many projects."""

import time
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.measuring import lorebank, run_lorebank, total_over_children, until
from benchmarks.run import Run
from tests.support import write
from tests.support.git import git, repository

# A look at all of the monorepo comes about once in this time, so a shorter one would misjudge its share.
_IDLE_SECONDS = 360
_IGNORED = "node_modules/\ndist/\ncoverage/\n*.log\n*.tsbuildinfo\n.env*\n"


def measure(run: Run) -> dict:
    monorepo, data_dir = _monorepo(run.scratch("monorepo")), run.scratch("monorepo-data")
    run_lorebank(data_dir, "index", monorepo)
    return {
        "monorepo": _watched(monorepo, data_dir),
        "polled": _polled(monorepo, data_dir),
        "storm": _storm(run.scratch("projects"), run.scratch("projects-data")),
    }


def _monorepo(folder: Path) -> Path:
    """100,000 files of code in 11,200 folders, and a note in each of 200 packages."""
    for package in range(200):
        code = {f"src{a}/part{b}/file{c}.ts": "" for a, b, c in product(range(5), range(10), range(10))}
        write(folder / f"packages/p{package}", code | {"README.md": f"Package {package} has its own rules."})
    repository(folder, files={".gitignore": _IGNORED, "README.md": "The monorepo."})
    git(folder, "status")
    return folder


def _watched(folder: Path, data_dir: Path) -> dict:
    with lorebank(data_dir, folder) as agent:
        result = {"idle": _idle_percent(agent), "watches": total_over_children(_watches)}
        result["mkdir"] = median(_cost((folder / f"packages/p{n}/new").mkdir) for n in range(5))
        result["near"] = median(_delay(agent, folder / f"packages/p{n}", f"near{n}x") for n in range(5))
        # The first is found by a rescan, so the second has to wait for the whole time until the next.
        result["far"] = max(_delay(agent, folder / f"packages/p9{n}/src4/part9", f"far{n}x") for n in (8, 9))
    return result


def _polled(folder: Path, data_dir: Path) -> dict:
    with lorebank(data_dir, folder, "--poll") as agent:
        idle = _idle_percent(agent)
        near = median(_delay(agent, folder / f"packages/p{n}", f"polled{n}x") for n in range(5))
    return {"idle": idle, "near": near}


def _storm(folder: Path, data_dir: Path) -> dict:
    for number in range(200):
        repository(folder / f"p{number}", files={"README.md": f"Project {number}.", "src/index.ts": ""})
    run_lorebank(data_dir, "index", folder)

    def build(name):
        # Beside the code, where it is watched. What a build writes to an ignored folder raises no events.
        write(folder / "p0/src", {f"{name}{number}.js": "export {}" for number in range(3000)})

    with lorebank(data_dir, folder) as agent:
        result = {"idle": _idle_percent(agent)}
        result["build"] = median(_cost(lambda name=name: build(name)) for name in "abc")
        build("d")
        result["note"] = _delay(agent, folder / "p1", "built0x")
    return result


def _processor_seconds() -> float:
    return total_over_children(lambda process: sum(process.cpu_times()[:4]))


def _idle_percent(agent) -> float:
    until(agent.is_settled, pause=0.5)
    time.sleep(10)
    return 100 * _cost(lambda: None, _IDLE_SECONDS) / _IDLE_SECONDS


def _cost(action, seconds: float = 3) -> float:
    """The processor time of all of Lorebank's processes, during an action and some seconds after it."""
    before = _processor_seconds()
    action()
    time.sleep(seconds)
    return _processor_seconds() - before


def _delay(agent, folder: Path, word: str) -> float:
    write(folder, {f"{word}.md": f"The code word is {word}."})
    return until(lambda: agent.finds(word), pause=0.1, limit=600)


def _watches(process) -> int:
    return sum(
        file.read_text().count("inotify wd:") for file in Path(f"/proc/{process.pid}/fdinfo").iterdir()
    )
