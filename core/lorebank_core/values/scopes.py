"""Scopes: where a record belongs, and who may see and change it there.

A scope is `project:ID`, `global`, or `unassigned:AUTHOR` for records that were written without a project."""

from lorebank_core.errors import RefusedError
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.projects import GLOBAL

UNASSIGNED = "unassigned"

_PROJECT = "project:"

NO_SUCH_PROJECT = f"{_PROJECT}none"


def project_scope(project_id: str) -> str:
    return _PROJECT + project_id


def project_id_of(scope: str) -> str | None:
    return scope.removeprefix(_PROJECT) if scope.startswith(_PROJECT) else None


def own_scope(caller: Caller) -> str:
    """The scope of the caller's unassigned records."""
    return f"{UNASSIGNED}:{caller.author}{caller.namesake_mark}"


def may_see(caller: Caller, scope: str) -> bool:
    if project_id := project_id_of(scope):
        return caller.may_know(project_id)
    return caller.projects is None or scope in (GLOBAL, own_scope(caller))


def require_writable(caller: Caller, scope: str) -> None:
    caller.require(Role.WRITE)
    if caller.projects is not None and (scope == GLOBAL or not may_see(caller, scope)):
        raise RefusedError("A token that is limited to projects cannot change global records.")
