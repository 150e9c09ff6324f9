"""`history`, `rollback` and `purge`."""

import textwrap

import click
import msgspec

from lorebank_cli.flag_groups import (
    INDEX,
)
from lorebank_cli.options import with_store
from lorebank_cli.output import confirm, local_time, print_json, print_table, say
from lorebank_cli.usage import dry_run_flag, json_flag, refuse_given, yes_flag
from lorebank_cli.wiring import command_call
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of, one_line
from lorebank_core.values.history import RollbackPlan, Snapshot
from lorebank_core.values.records import Revision

_MAX_PREVIEWED = 50


@click.command()
@click.argument("snapshot", type=int, required=False)
@click.option("--record", type=int, metavar="ID", help="Show this record's revisions.")
@click.option(
    "--limit", type=click.IntRange(1, 10**6), default=20, show_default=True, help="How many snapshots."
)
@json_flag
@with_store("project", "author", "allow_secrets")
def history(settings: Settings, snapshot: int | None, record: int | None, limit: int, as_json: bool) -> None:
    """List the snapshots, newest first; or one snapshot's changes; or one record's revisions."""
    if snapshot is not None:
        refuse_given(["record", "limit", "project"], "with SNAPSHOT")
    elif record is not None:
        refuse_given(["limit", "project"], "with --record")
    with command_call(settings) as (app, call):
        if record is not None:
            _print_revisions(app.history.revisions_of(call, record), as_json)
        elif snapshot is not None:
            _print_revisions(app.history.revisions_in(call, snapshot), as_json)
        else:
            snapshots = app.history.snapshots(call, limit)
            _print_snapshots([(each, app.projects.name_of(each.scope)) for each in snapshots], as_json)


def _print_snapshots(snapshots: list[tuple[Snapshot, str | None]], as_json: bool) -> None:
    if as_json:
        fields = ("id", "author", "client", "at", "in_progress", "summary", "files", "branch")
        print_json(
            [
                {"project": project} | {key: getattr(each, key) for key in fields}
                for each, project in snapshots
            ]
        )
        return
    rows = []
    for each, project in snapshots:
        summary = one_line(each.summary, 80)
        if each.in_progress:
            summary += " (in progress)"
        rows.append((each.id, project or "-", local_time(each.at), each.author, each.client, summary))
    print_table(("Snapshot", "Project", "Time", "Author", "Client", "Summary"), rows)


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
@with_store("author", "allow_secrets")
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
    with command_call(settings) as (app, call):
        if record is not None and snapshot is None and not whole:
            plan = app.history.plan_record_rollback(call, record, revision)
        elif snapshot is not None and record is None and revision is None:
            plan = app.history.plan_rollback(call, snapshot, whole_project=whole)
        else:
            raise InvalidInputError("Give a SNAPSHOT from `lorebank history`, or --record ID.")
        _preview(plan, err=as_json)
        made = None
        if plan.steps and not dry_run:
            confirm(f"Change {count_of(len(plan.steps), 'record')}?", yes)
            made = app.history.roll_back(call, plan).id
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
@with_store(*INDEX, "project", "author", "allow_secrets")
def purge(
    settings: Settings, ids: tuple[int, ...], deleted: bool, everything: bool, yes: bool, as_json: bool
) -> None:
    """Erase records for good, with their history. Shows them and asks."""
    if ids:
        refuse_given(["project"], "with ids, which name records of any project")
    with command_call(settings) as (app, call):
        if [bool(ids), deleted, everything].count(True) != 1 or (everything and not call.scope):
            raise InvalidInputError("Give the ids of records, or --deleted, or --all with --project.")
        plan = app.history.plan_purge(call, ids, inactive_only=deleted)
        for record in plan.records[:_MAX_PREVIEWED]:
            body = record.body
            say(f"{body.kind} {record.id} ({body.state}): {one_line(body.content, 100)}", err=as_json)
        if len(plan.records) > _MAX_PREVIEWED:
            say(f"And {len(plan.records) - _MAX_PREVIEWED:,} more.", err=as_json)
        if plan.of_others:
            say(f"And {count_of(len(plan.of_others), 'private record')} of other authors.", err=as_json)
        if total := len(plan.records) + len(plan.of_others):
            for warning in app.history.erasing_warnings(call):
                say(warning, err=True)
            confirm(f"Erase {count_of(total, 'record')} for good? This cannot be undone.", yes)
        result = app.history.purge(call, plan)
    for record in result.spared:
        say(f"Kept {record.body.kind} {record.id}, which has changed since the preview.", err=True)
    for notice in call.notices:
        say(notice, err=True)
    if as_json:
        spared = {"left_alone": [each.id for each in result.spared]} if result.spared else {}
        print_json({"purged": [each.id for each in result.purged], **spared})
    else:
        count = count_of(len(result.purged) + len(result.of_others), "record")
        say(f"Erased {count}. Exports, and backups outside the data folder, still hold them.")
