"""The banks of a project."""

from lorebank_core.services import Services
from lorebank_core.values.caller import Caller
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import ResolvedPath


def sources_of(services: Services, caller: Caller, scope: str) -> list[Source]:
    project = services.records.scopes.project(scope)
    return services.workspace.sources(caller, project) if project else []


def banks_in(sources: list[Source]) -> list[ResolvedPath]:
    return [
        ResolvedPath(source, folder)
        for source in sources
        if (folder := source.folder if names.is_bank(source.folder) else names.bank_in(source.folder))
    ]
