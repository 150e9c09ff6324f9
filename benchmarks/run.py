"""What every part of a run is given."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import datasets
from benchmarks.measuring import run_lorebank
from lorebank_core.system.reading import digest_of

PEER_CONVERSATIONS = ("conv-26", "conv-30", "conv-41")


@dataclass(frozen=True)
class Run:
    data: Path
    work: Path
    peer_python: str
    rerank_model: Path | None
    repositories: Path | None = None
    """Clones of the repositories that the questions are about."""

    def scratch(self, name: str) -> Path:
        folder = self.work / "scratch" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    @cache  # noqa: B019 - a run lasts as long as the process
    def indexed(self, *folder_arguments: str | Path) -> Path:
        """A data folder in which these folders are indexed, once for all parts."""
        data_dir = self.scratch(f"store-{digest_of(repr(folder_arguments).encode())[:8]}")
        run_lorebank(data_dir, "index", *folder_arguments)
        return data_dir

    def documents(self) -> datasets.Store:
        return datasets.load(self.data, "aws-docs")[""]

    def subset(self, name: str) -> tuple[Path, list[Path]]:
        """A fresh copy of the 200 files, and five of them to edit."""
        folder, paths = self.scratch(name), (self.data / "aws-docs/subset-200.txt").read_text().split()
        for path in paths:
            (folder / path).parent.mkdir(exist_ok=True)
            shutil.copyfile(self.data / "aws-docs/docs" / path, folder / path)
        return folder, [folder / path for path in paths[:200:40]]

    def conversations(self) -> list[datasets.Store]:
        stores = datasets.load(self.data, "locomo")
        return [stores[name] for name in PEER_CONVERSATIONS]
