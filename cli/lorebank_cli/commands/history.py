"""`history`, `rollback` and `purge`."""

import textwrap

import click
import msgspec

from lorebank_cli.options import dry_run_flag, json_flag, with_settings, yes_flag
from lorebank_cli.output import confirm, local_time, print_json, print_table, say
from lorebank_cli.wiring import open_index, open_records, operator
from lorebank_core.documents.records.points import record_key
from lorebank_core.errors import InvalidInputError, UnavailableError
from lorebank_core.index.protocol import Delete, Filter
from lorebank_core.records import maintenance
from lorebank_core.settings import Settings
from lorebank_core.text import count_of, one_line
from lorebank_core.values.history import RollbackPlan
from lorebank_core.values.records import Revision

_MOST_PREVIEWED = 50


@click.command()
@click.argument("snapshot", type=int, required=False)
@click.option("--record", type=int, metavar="ID", help="Show this record's revisions.")
@click.option(
    "--limit", type=click.IntRange(1, 10**6), default=20, show_default=True, help="How many snapshots."
)
@json_flag
@with_settings("project")
def history(settings: Settings, snapshot: int | None, record: int | None, limit: int, as_json: bool) -> None:
    """List the snapshots, newest first; or one snapshot's changes; or one record's revisions."""
    caller = operator(settings)
    with open_records(settings) as store:
        if record is not None:
            return _print_revisions(store.log.revisions(store.queries.get(caller, record).id), as_json)
        if snapshot is not None:
            chosen = store.snapshots.get(caller, snapshot)
            return _print_revisions(
                store.log.revisions_where("snapshot_id = ? ORDER BY seq", [chosen.id]), as_json
            )
        scope = store.scopes.of_call(caller)
        found = store.snapshots.latest([scope] if scope else store.snapshots.scopes(caller), limit)
        listed = [(each, store.scopes.name_of(each.scope)) for each in found]
    if as_json:
        fields = ("id", "author", "client", "at", "in_progress", "summary", "files")
        return print_json(
            [{"project": name} | {key: getattr(s, key) for key in fields} for s, name in listed]
        )
    rows = [
        (
            s.id,
            name or "-",
            local_time(s.at),
            s.author,
            s.client,
            one_line(s.summary, 80) + " (in progress)" * s.in_progress,
        )
        for s, name in listed
    ]
    return print_table(("Snapshot", "Project", "Time", "Author", "Client", "Summary"), rows)


def _print_revisions(revisions: list[Revision], as_json: bool) -> None:
    if as_json:
        print_json(
            [msgspec.structs.asdict(each) | {"body": msgspec.structs.asdict(each.body)} for each in revisions]
        )
        return
    for each in revisions:
        body = each.body
        say(
            f"Record {each.record_id}, revision {each.number}: {body.kind or 'record'} {each.action}",
            bold=True,
        )
        tags = f"; tags: {', '.join(body.tags)}" if body.tags else ""
        say(
            f"{local_time(each.at)} by {each.author} ({each.client}); "
            f"snapshot {each.snapshot_id or '-'}{tags}",
            dim=True,
        )
        say(textwrap.indent(body.text, "    ") + "\n")


@click.command()
@click.argument("snapshot", type=int, required=False)
@click.option("--to", "whole", is_flag=True, help="Return the whole project to SNAPSHOT.")
@click.option(
    "--record", type=int, metavar="ID", help="Undo this record's latest change, such as its deletion."
)
@click.option("--revision", type=int, metavar="N", help="With --record: return it to this revision.")
@dry_run_flag
@yes_flag
@json_flag
@with_settings("author")
def rollback(
    settings: Settings,
    snapshot: int | None,
    whole: bool,
    record: int | None,
    revision: int | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Undo one snapshot's changes, leaving others' work alone. Shows a preview and asks."""
    caller = operator(settings)
    with open_records(settings) as store:
        if record is not None and snapshot is None and not whole:
            plan = store.rollback.of_record(caller, record, revision)
        elif snapshot is not None and record is None and revision is None:
            plan = (store.rollback.to_snapshot if whole else store.rollback.of_snapshot)(caller, snapshot)
        else:
            raise InvalidInputError("Give a SNAPSHOT from `lorebank history`, or --record ID.")
        _preview(plan, err=as_json)
        made = None
        if plan.steps and not dry_run:
            confirm(f"Change {count_of(len(plan.steps), 'record')}?", yes)
            made = store.rollback.apply(caller, plan).id
            say(f"Done. `lorebank rollback {made}` undoes it.", err=as_json)
    if as_json:
        changes = [{"id": step.record.id, "change": step.verb} for step in plan.steps]
        print_json({"snapshot": made, "changes": changes, "left_alone": [each.id for each in plan.spared]})


def _preview(plan: RollbackPlan, *, err: bool) -> None:
    for step in plan.steps:
        say(
            f"{step.verb:8}{step.target.kind} {step.record.id}: {one_line(step.target.content, 100)}", err=err
        )
        if step.verb == "revert":
            say(f"{'':8}now: {one_line(step.record.body.content, 100)}", dim=True, err=err)
    for record in plan.spared:
        say(
            f"{'keep':8}{record.body.kind} {record.id}, changed since: {one_line(record.body.content, 100)}",
            err=err,
        )
    if not plan.steps:
        say("There is nothing to roll back.", err=err)


@click.command()
@click.argument("ids", metavar="[ID]...", type=int, nargs=-1)
@click.option("--deleted", is_flag=True, help="Every deleted, superseded, closed or expired record.")
@click.option("--all", "everything", is_flag=True, help="Every record of --project.")
@yes_flag
@json_flag
@with_settings("project")
def purge(
    settings: Settings, ids: tuple[int, ...], deleted: bool, everything: bool, yes: bool, as_json: bool
) -> None:
    """Erase records for good, with their history. Shows them and asks."""
    caller = operator(settings)
    with open_records(settings) as store:
        scope = store.scopes.of_call(caller)
        if bool(ids) + deleted + everything != 1 or (everything and not scope):
            raise InvalidInputError("Give the ids of records, or --deleted, or --all with --project.")
        scopes = [scope] if scope else store.scopes.visible(caller)
        records = [store.queries.get(caller, each) for each in dict.fromkeys(ids)]
        records = records or maintenance.purgeable(store.log, scopes, inactive_only=deleted)
        for record in records[:_MOST_PREVIEWED]:
            say(
                f"{record.body.kind} {record.id} ({record.body.state}): {one_line(record.body.content, 100)}",
                err=as_json,
            )
        if records:
            confirm(f"Erase {count_of(len(records), 'record')} for good? This cannot be undone.", yes)
        if not maintenance.purge(store.log, caller, records, scope if everything else None):
            say(
                "Another process is reading, so old pages remain on disk. Run `purge --deleted` later.",
                err=True,
            )
        try:
            if records:
                with open_index(settings, store.log.database) as index:
                    index.apply([Delete(Filter({"file": [record_key(record.id) for record in records]}))])
        except UnavailableError as error:
            say(f"Their vectors will leave the index when it is back. {error}", err=True)
    if as_json:
        print_json({"purged": [record.id for record in records]})
    else:
        say(f"Erased {count_of(len(records), 'record')}. Backups and exports made earlier still hold them.")
