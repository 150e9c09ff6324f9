"""Scopes: where a record belongs, and who may see and change it there.

A scope is `project:ID`, `global`, or `unassigned:AUTHOR_ID` for records that were written without a
project. Each has a private counterpart for each author: `private:AUTHOR_ID:SCOPE`. Unassigned and private
records are their author's alone.
"""

from lorebank_core.errors import RefusedError
from lorebank_core.values.caller import ANONYMOUS, Caller, Role
from lorebank_core.values.projects import GLOBAL

UNASSIGNED = "unassigned"

_PROJECT = "project:"
_PRIVATE = "private:"

NO_SUCH_PROJECT = f"{_PROJECT}none"


def project_scope(project_id: str) -> str:
    return _PROJECT + project_id


def project_id_of(scope: str) -> str | None:
    scope = shared_scope(scope)
    return scope.removeprefix(_PROJECT) if scope.startswith(_PROJECT) else None


def private_scope(author_id: str, scope: str) -> str:
    """Returns an author's private counterpart of a scope."""
    return f"{_PRIVATE}{author_id}:{shared_scope(scope)}"


def private_author_of(scope: str) -> str | None:
    """The id of the only author who sees a scope, if it is private."""
    return scope.split(":")[1] if scope.startswith(_PRIVATE) else None


def shared_scope(scope: str) -> str:
    """Returns the shared counterpart of a private scope. Any other scope is returned unchanged."""
    return scope.removeprefix(_PRIVATE).partition(":")[2] if scope.startswith(_PRIVATE) else scope


def with_private(caller: Caller, *scopes: str) -> list[str]:
    """Returns the given scopes, and the caller's private counterpart of each."""
    return list(dict.fromkeys([*scopes, *(private_scope(caller.author_id, scope) for scope in scopes)]))


def moved_to(scope: str, project_id: str) -> str:
    """Returns a scope's counterpart in another project. A private scope stays private to its author."""
    author_id, new = private_author_of(scope), project_scope(project_id)
    return private_scope(author_id, new) if author_id else new


def unassigned_scope(author_id: str) -> str:
    return f"{UNASSIGNED}:{author_id}"


def is_unassigned(scope: str) -> bool:
    return shared_scope(scope).startswith(f"{UNASSIGNED}:")


def sole_reader_of(scope: str) -> str | None:
    """The id of the only author who sees a scope, if it is private or unassigned."""
    return private_author_of(scope) or (scope.partition(":")[2] if is_unassigned(scope) else None)


def own_scope(caller: Caller) -> str:
    """The scope that the caller's records without a project go to."""
    return unassigned_scope(caller.author_id)


def own_scopes(caller: Caller) -> list[str]:
    """The unassigned records that the caller sees. What anybody may read, the owner may too."""
    is_anonymous_too = caller.is_owner and caller.projects is None
    others = filter(None, [ANONYMOUS if is_anonymous_too else "", caller.stands_in_for])
    return [*with_private(caller, own_scope(caller)), *map(unassigned_scope, others)]


def may_see(caller: Caller, scope: str) -> bool:
    if is_unassigned(scope):
        return scope in own_scopes(caller)
    project_id = project_id_of(scope)
    return private_author_of(scope) in (None, caller.author_id) and (
        project_id is None or caller.may_know(project_id)
    )


def require_writable(caller: Caller, scope: str) -> None:
    caller.require(Role.WRITE)
    if caller.projects is not None and (scope == GLOBAL or not may_see(caller, scope)):
        raise RefusedError("A token that is limited to projects cannot change global records.")
