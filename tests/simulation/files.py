"""The projects' markdown files, and edits to them. The disk is their model."""

import threading

from tests.simulation.texts import PROJECTS, markers_in, name_of

_MAX_FILES = 5


class Files:
    def __init__(self, folder, model, journal):
        self.withdrawn = []
        """The markers that have left the disk since the last check."""
        self._folder = folder
        self._model = model
        self._journal = journal
        self._lock = threading.Lock()

    def bank(self, project):
        return self._folder / project / "memory-bank"

    def on_disk(self, projects=PROJECTS):
        with self._lock:
            return {path: path.read_text() for each in projects for path in self._paths(each)}

    def create_banks(self, random):
        for project in PROJECTS:
            self.bank(project).mkdir(parents=True)
            for _ in range(2):
                self._create(random, project)

    def edit(self, random):
        project = random.choice(PROJECTS)
        action = random.choice(("create", "rewrite", "replace", "rename", "remove"))
        with self._lock:
            paths = self._paths(project)
            path = random.choice(paths)
            if len(paths) == 1 or (action == "create" and len(paths) < _MAX_FILES):
                self._create(random, project)
            elif action == "rename":
                renamed = path.rename(path.with_stem(self._model.new_name(project)))
                self._journal.note(f"renames {path.name} to {renamed.name}")
            else:
                self._change(random, path, action)

    def _paths(self, project):
        return sorted(self.bank(project).glob("*.md"))

    def _create(self, random, project):
        name = self._model.new_name(project)
        self._write(random, self.bank(project) / f"{name}.md", name)

    def _change(self, random, path, action):
        [marker] = markers_in(path.read_text())
        self.withdrawn.append(marker)
        if action == "remove":
            path.unlink()
            self._journal.note(f"removes {path.name}")
        elif action == "replace":  # As editors save.
            self._write(random, path.with_suffix(".tmp"), name_of(marker)).replace(path)
        else:
            self._write(random, path, name_of(marker))

    def _write(self, random, path, name):
        marker = self._model.new_text(random, name)
        path.write_text(f"# Note\n\n{self._model.texts[marker]}\n")
        self._journal.note(f"writes {marker} to {path.name}")
        return path
