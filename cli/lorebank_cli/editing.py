"""Editing records and notes in the user's editor."""

import os
from collections.abc import Sequence

import click

from lorebank_cli.output import say
from lorebank_cli.terminal import Tools
from lorebank_core.errors import InvalidInputError, LorebankError, NotFoundError
from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_core.values.records import LIST_DETAILS, TEXT_DETAILS
from lorebank_server.messages import Message

_FIELD = "--- {} ---"


def edit_each(tools: Tools, ids: Sequence[int], paths: Sequence[str]) -> None:
    """A record that has become a note is edited as that."""
    root = (tools.folder and tools.folder.root) or ""
    for path in paths:
        _edit_file(os.path.join(root, path))
    for id_ in ids:
        if not (found := tools.json("memory_list", ids=[id_], project=EVERY_PROJECT)["items"]):
            raise NotFoundError(f"There is no active record {id_}.")
        if (path := found[0].get("published")) and os.path.isfile(os.path.join(root, path)):
            _edit_file(os.path.join(root, path))
        else:
            _edit_record(tools, found[0])


def _edit_file(path: str) -> None:
    if not os.path.isfile(path):
        raise NotFoundError(f"There is no file {path} on this machine.")
    click.edit(filename=path)
    say(f"{os.path.relpath(path)} is a note. Commit what you have changed in it.")


def _edit_record(tools: Tools, item: Message) -> None:
    """Each field that the record has gets a line with its name, and a list has one item on each line."""
    names = [name for name in (*TEXT_DETAILS, *LIST_DETAILS) if item.get(name)]
    fields = {name: "\n".join(item[name]) if name in LIST_DETAILS else item[name] for name in names}
    parts = [item["content"], *(f"{_FIELD.format(name)}\n{text}" for name, text in fields.items())]
    edited = click.edit(shown := "\n\n".join(parts) + "\n", extension=".md", require_save=False)
    if (edited or "").strip() == shown.strip():
        say(f"Record {item['id']} is unchanged.")
        return
    name, lines = "content", {each: list[str]() for each in ("content", *names)}
    known = {_FIELD.format(each): each for each in (*TEXT_DETAILS, *LIST_DETAILS)}
    for line in (edited or "").splitlines():
        if line.strip() in known:
            name = known[line.strip()]
        else:
            lines.setdefault(name, []).append(line)
    values = {name: each if name in LIST_DETAILS else "\n".join(each).strip() for name, each in lines.items()}
    if not values["content"]:
        raise InvalidInputError(
            f"The text is blank, so record {item['id']} is unchanged. To drop it, retire it."
        )
    try:
        tools.json(
            "memory_update",
            id=item["id"],
            project=item["project"],
            expected_revision=item["revision"],
            confirm=True,
            **values,
        )
    except LorebankError:
        say(f"Your text was:\n{edited}", err=True)
        raise
    say(f"Updated record {item['id']}.")
