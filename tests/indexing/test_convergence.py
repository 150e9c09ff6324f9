"""After any file operations the index holds exactly the current passages: real watcher, threads and model."""

import random
import shutil
import time

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.sources import Source
from tests.support import eventually, write
from tests.support.rig import expected_passages, parts_of, stored_passages

pytestmark = pytest.mark.slow


def disturb(folder, chance, steps):
    for step in range(steps):
        files = sorted(folder.rglob("note*.md"))
        folders = [path for path in sorted(folder.rglob("d*")) if path.is_dir()]
        text = "".join(
            f"# T{chance.randrange(4)}\n\nword{chance.randrange(9)}\n\n" for _ in range(chance.randrange(4))
        )
        action = chance.choice(
            ["create", "create", "edit", "save", "delete", "move", "move folder", "drop folder"]
        )
        if action == "create" or not files:
            write(
                chance.choice([folder, *folders]),
                {f"{chance.choice(['', 'd1/', 'd2/d3/'])}note{step}.md": text},
            )
        elif action == "edit":
            chance.choice(files).write_text(text)
        elif action == "save":
            target = chance.choice(files)
            (write(target.parent, {"saving.tmp": text}) / "saving.tmp").replace(target)
        elif action == "delete":
            chance.choice(files).unlink()
        elif action == "move":
            chance.choice(files).replace(chance.choice([folder, *folders]) / f"note-moved{step}.md")
        elif folders and action == "move folder":
            chance.choice(folders).rename(folder / f"d{chance.getrandbits(32)}")
        elif folders:
            shutil.rmtree(chance.choice(folders))
        time.sleep(chance.choice([0, 0, 0.02, 0.15]))


@pytest.mark.parametrize(("seed", "poll"), [(1, False), (2, False), (3, False), (4, False), (5, True)])
def test_random_operations_converge_while_running_and_while_stopped(bank, data_dir, model, seed, poll):
    chance = random.Random(seed)
    settings = Settings(
        directory=write(bank, {"keep.md": "Kept"}), data_dir=data_dir, poll=poll, rescan_seconds=3600
    )
    source = Source.at(bank)
    for _ in range(2):
        disturb(bank, chance, 8)
        with open_app(settings, Mode.SERVE) as app:
            for steps in (0, 15, 15):
                disturb(bank, chance, steps)
                expected = expected_passages(source, model)
                eventually(lambda: stored_passages(parts_of(app).index, source) == expected)  # noqa: B023
