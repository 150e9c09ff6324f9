"""Everything that one seed's operations act on."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from tests.simulation.clients import Client
from tests.simulation.embedder import FaultyEmbeddings
from tests.simulation.files import Files
from tests.simulation.journal import require
from tests.simulation.model import Model
from tests.simulation.processes import Command, Gateway, Installation, StdioServer

_TOKENS = (
    ("admin", "admin", None),
    ("acme-writer", "write", "acme"),
    ("globex-writer", "write", "globex"),
    ("acme-reader", "read", "acme"),
)


class World:
    def __init__(self, folder, plan, journal, embeddings, database_url):
        self.plan = plan
        self.journal = journal
        self.embeddings = embeddings
        self.installation = Installation(folder, database_url)
        self.model = Model()
        self.files = Files(self.installation.projects, self.model, journal)
        self.gateway = Gateway(self.installation)
        self.stdio = StdioServer(self.installation)
        self.local = Client("stdio", self.stdio, journal)
        self.admin = None
        self.clients = [self.local]
        self.backups, self.exports = [], []
        """Each a file, with what the model says that it may hold."""
        self.snapshots = []
        self.erased = []
        """The names of the records whose purge has returned."""
        self.command_seconds = {}
        """How long each command last took, to aim kills by."""
        self.start_seconds = 0
        """A guess at that for a command that has not run yet."""
        self._numbers = itertools.count(1)

    def new_file(self, kind):
        return self.installation.folder / f"{kind}-{next(self._numbers)}"

    def start_command(self, *arguments):
        command = Command(self.installation, *arguments)
        self.journal.note(f"starts `{command.name}`")
        return command

    def output_of(self, *arguments):
        command = self.start_command(*arguments)
        require(command.finish(), f"`{command.name}` failed: {command.remarks}{command.output}")
        return command.output

    def model_flags(self, name):
        return "--embedding-url", f"{self.embeddings.url}/v1", "--embedding-model", name

    def start(self, random):
        self.files.create_banks(random)
        started = time.monotonic()
        self.output_of("index", self.installation.projects, *self.model_flags("plain"))
        self.start_seconds = (time.monotonic() - started) / 2
        with ThreadPoolExecutor(thread_name_prefix="start") as threads:
            starting = [threads.submit(self.gateway.start), threads.submit(self.stdio.start)]
            self.admin, *limited = threads.map(self._client_with_token, *zip(*_TOKENS, strict=True))
            for each in starting:
                each.result()
        self.clients += [self.admin, *limited]

    def _client_with_token(self, name, role, project):
        limit = ("--project", project) if project else ()
        token = self.output_of("token", "create", name, "--role", role, *limit).strip()
        return Client(name, self.gateway, self.journal, token, project, role)


@contextmanager
def running_world(folder, plan, journal, embedding_model, database_url):
    random = plan.random("start")
    with ExitStack() as stack:
        embeddings = stack.enter_context(
            closing(FaultyEmbeddings(embedding_model, random.choice((400, 500))))
        )
        world = World(folder, plan, journal, embeddings, database_url)
        stack.callback(world.installation.kill)
        stack.callback(world.gateway.close)
        stack.callback(world.stdio.close)
        world.start(random)
        yield world
