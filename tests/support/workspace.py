"""Sources, projects and the resolver on a real store, without an index."""

from msgspec.structs import replace

from lorebank_core.git.client_folder import describe_folder
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.walk import walk
from lorebank_core.workspace.workspace import Workspace


class Served:
    def __init__(self, store, **values):
        settings, registrar = Settings(**values), Registrar(store)
        self.registry = ProjectRegistry(store)
        sources = SourceSet.from_settings(settings, registrar.register, registrar.stays_apart)
        self.refresh = sources.refresh
        self.workspace = Workspace(settings, self.registry, sources)
        self.resolve = CallResolver(store, self.workspace).resolve
        self.scopes = Scopes(store, self.workspace)

    @property
    def names(self):
        return sorted(project.name for project in self.registry.projects())

    def call_from(self, folder, project=None):
        """The call of a client that has started the server in this folder."""
        return self.resolve(Caller(local=True, folder=ClientFolder(str(folder))), project)

    def call_from_laptop(self, folder):
        """The call that a bridge would send for this folder, were it on another machine."""
        described = describe_folder(str(folder))
        elsewhere = {"path": f"/Users/ann{described.path}", "root": f"/Users/ann{described.root}"}
        return self.resolve(Caller(folder=replace(described, **elsewhere), is_owner=True))

    def project_at(self, folder):
        project = self.call_from(folder).project
        return project and project.name

    def limited_to(self, name):
        return Caller(projects=frozenset([self.registry.get(name).id]))

    def files_of(self, call):
        """The absolute paths of the files that a call covers."""
        return sorted(
            source.folder / path for source in self.workspace.sources_of(call) for path in walk(source).files
        )
