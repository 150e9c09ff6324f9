"""Recognising the command lines that earlier releases wrote into clients' entries and the service.

Those spelt out every setting of the run that wrote them, also the ones that do nothing there. Their user did
not choose these flags, and would see a refusal only as a server that no longer starts.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from lorebank_cli.flag_groups import OF_THIS_MACHINE
from lorebank_cli.setup.clients import known_clients
from lorebank_cli.setup.connections import Launch
from lorebank_cli.setup.entries import configured
from lorebank_cli.setup.service_managers import service_manager
from lorebank_cli.setup.text_files import TextFile
from lorebank_core.errors import UnreadableFileError
from lorebank_core.settings import flag_of, variable_of
from lorebank_core.system.container import DATA_FOLDER, is_container


def was_written_by_us(command: str, flags: Mapping[str, Any], idle: Collection[str], line: list[str]) -> bool:
    """`idle` are those of the `flags` that have no effect, and `line` is the arguments as they were given."""
    if command == "serve":
        with suppress(UnreadableFileError):
            definition = TextFile.read(service_manager().file).text
            return all(flag_of(name) in definition for name in idle)
    if command != "stdio" or "stdio" in line or any(name in OF_THIS_MACHINE for name in idle):
        return False
    # An entry has a cap on replies, but for the first release's. Of those, the image's have an author.
    is_in_image = is_container() and os.environ.get(variable_of("data_dir")) == DATA_FOLDER.as_posix()
    return "max_reply_tokens" in flags or (is_in_image and "author" in flags) or _is_an_entry(line)


def _is_an_entry(line: list[str]) -> bool:
    for client in known_clients():
        for file in client.files:
            with suppress(UnreadableFileError):
                entry = configured(client, file)
                if isinstance(entry, Launch) and os.path.isabs(entry.command) and entry.args == line:
                    return True
    return False
