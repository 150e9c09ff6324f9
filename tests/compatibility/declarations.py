"""A script for an environment's own Python: prints what its `lorebank` declares, as JSON.

It names no module of Lorebank's, so that it fits every release. It starts the program, and steps in where
that hands its commands to click or its routes to uvicorn.
"""

import json
import os
import sys
from importlib.metadata import entry_points

import click


def commands_of(group, context, path=()):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_of(command, context, (*path, name))
        else:
            yield " ".join([*path, name]), parameters_of(command)


def parameters_of(command):
    flags = [each for each in command.params if isinstance(each, click.Option)]
    return {
        "flags": {name: described(each) for each in flags for name in each.opts + each.secondary_opts},
        "arguments": [described(each) for each in command.params if isinstance(each, click.Argument)],
    }


def described(parameter):
    return {
        "values": 0 if getattr(parameter, "is_flag", False) else parameter.nargs,
        "is_required": parameter.required,
        "is_repeatable": parameter.multiple,
        "choices": list(getattr(parameter.type, "choices", [])),
    }


def print_commands(group, *_, **__):
    finish(dict(commands_of(group, click.Context(group))))


def print_routes(_, app, **__):
    finish([route.path for route in app.routes])


def finish(declared):
    json.dump(declared, sys.stdout)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "commands":
        click.Command.main = print_commands
    else:
        import uvicorn

        uvicorn.Config.__init__ = print_routes
    sys.argv[1:] = ["serve"]
    [program] = entry_points(group="console_scripts", name="lorebank")
    program.load()()
