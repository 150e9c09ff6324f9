"""A call is resolved once, before its write begins."""

import pytest

from lorebank_core.errors import InvalidInputError, RefusedError, UnknownProjectError
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.history import PurgePlan
from lorebank_core.values.writes import Draft


def project_names(app):
    return [project.name for project in app.projects.visible(app.resolve(Caller()))]


def test_resolving_makes_no_project(app):
    app.resolve(Caller(), "shop")
    assert project_names(app) == []


def test_a_refused_write_makes_no_project(app):
    with pytest.raises(InvalidInputError, match="blank"):
        app.memories.add(app.resolve(Caller(), "shop"), Draft(" "))
    assert project_names(app) == []


def test_a_write_follows_a_merge_that_came_after_it_was_resolved(app, call):
    for name in ("old", "new"):
        app.memories.add(app.resolve(Caller(), name), Draft(f"In {name}"))
    late = app.resolve(Caller(), "old")
    app.projects.merge(call, "old", "new")
    assert app.projects.name_of(app.memories.add(late, Draft("Late")).scope) == "new"


def test_a_limited_caller_does_not_follow_a_merge(app, call):
    for name in ("old", "new"):
        app.memories.add(app.resolve(Caller(), name), Draft(f"In {name}"))
    late = app.resolve(Caller(projects=frozenset([app.resolve(Caller(), "old").project.id])))
    app.projects.merge(call, "old", "new")
    with pytest.raises(UnknownProjectError):
        app.memories.add(late, Draft("Late"))


@pytest.mark.parametrize(
    ("connection", "argument", "item", "tags", "expected"),
    [
        ("a", "b", "c", ["project:d"], "c"),
        ("a", "b", None, ["project:d"], "b"),
        ("a", None, None, ["project:d"], "d"),
        ("a", None, None, [], "a"),
        (None, None, None, [], None),
    ],
)
def test_a_records_project_is_its_own_then_the_arguments_its_tags_or_the_connections(
    app, connection, argument, item, tags, expected
):
    [record] = app.memories.add_all(
        app.resolve(Caller(connection), argument), [Draft("Text", tags, project=item)]
    )
    assert app.projects.name_of(record.scope) == expected


OPERATORS_ONLY = {
    "purge": lambda app, call, path: app.history.purge(call, PurgePlan([])),
    "rename": lambda app, call, path: app.projects.rename(call, "a", "b"),
    "merge": lambda app, call, path: app.projects.merge(call, "a", "b"),
    "sources": lambda app, call, path: app.projects.sources(call),
    "forget": lambda app, call, path: app.projects.forget_source(call, "a"),
    "export": lambda app, call, path: app.transfer.export(call, path),
    "pages": lambda app, call, path: app.transfer.export_pages(call, path),
    "import": lambda app, call, path: app.transfer.import_(call, path),
    "backup": lambda app, call, path: app.transfer.back_up(call, path),
    "restore": lambda app, call, path: app.transfer.restore(call, path),
    "reindex": lambda app, call, path: app.maintenance.reindex(call, print),
    "new token": lambda app, call, path: app.tokens.create(call, "eve", Role.ADMIN),
    "tokens": lambda app, call, path: app.tokens.all(call),
    "revoke": lambda app, call, path: app.tokens.revoke(call, "ann"),
}


@pytest.mark.parametrize("use_case", OPERATORS_ONLY)
@pytest.mark.parametrize(
    "caller", [Caller(role=Role.WRITE), Caller(projects=frozenset("a"))], ids=["writer", "limited"]
)
def test_what_reaches_the_whole_store_needs_an_unlimited_admin(app, tmp_path, use_case, caller):
    with pytest.raises(RefusedError, match="not limited to projects"):
        OPERATORS_ONLY[use_case](app, app.resolve(caller), tmp_path / "file")


def test_a_record_without_a_project_shows_in_projects_only_to_its_author(app):
    app.memories.add(app.resolve(Caller(), "shop"), Draft("Makes the project"))
    app.memories.add_handoff(app.resolve(Caller(author="ann")), "Next: vouchers", 7, "")
    for author, count in (("ann", 1), ("bob", 0)):
        assert len(app.memories.handoffs(app.resolve(Caller(author=author), "shop"))) == count
