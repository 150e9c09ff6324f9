"""The banks of a project."""

from lorebank_core.caller import Caller
from lorebank_core.files import names
from lorebank_core.projects.sources import Source
from lorebank_core.projects.workspace import Place
from lorebank_core.services import Services


def sources_of(services: Services, caller: Caller, scope: str) -> list[Source]:
    project = services.records.scopes.project(scope)
    return services.workspace.sources(caller, project) if project else []


def banks_in(sources: list[Source]) -> list[Place]:
    return [
        Place(source, folder)
        for source in sources
        if (folder := source.folder if names.is_bank(source.folder) else names.bank_in(source.folder))
    ]
