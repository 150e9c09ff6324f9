"""Deciding how clients are to reach Lorebank, and changing their files to match."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from lorebank_cli.output import confirm, say
from lorebank_cli.setup import launching, variables
from lorebank_cli.setup.clients import CLIENT_NAMES, Client, known_clients
from lorebank_cli.setup.config_file import server_settings, terminal_edits
from lorebank_cli.setup.connections import (
    Address,
    Connection,
    Launch,
    direct,
    local_gateway,
    own_program,
    store_of,
)
from lorebank_cli.setup.entries import OUR_TOKEN, backup_edits, configured, entry_edit
from lorebank_cli.setup.guidance import block_for, guidance_edit
from lorebank_cli.setup.hooks import hook_edits
from lorebank_cli.setup.owner import WITHOUT_SECRET, as_owner, serves_data_folder
from lorebank_cli.setup.plugin import has_plugin
from lorebank_cli.setup.text_files import Edit
from lorebank_cli.terminal_server import terminal_server
from lorebank_core.errors import (
    InvalidInputError,
    LorebankError,
    NotFoundError,
    RefusedError,
    UnreadableFileError,
)
from lorebank_core.settings import Settings, without_secrets
from lorebank_core.system import owner_secret
from lorebank_core.text import count_of
from lorebank_server.gateway_address import is_local
from lorebank_server.offer import WITH_MONITORS, tool_names

_SECRET = re.compile(
    r"""(Bearer |(?:TOKEN|KEY|SECRET|PASSWORD|REDIS_URL|DATABASE_URL)"?\s*[:=]\s*")[^"]+""", re.IGNORECASE
)
_LONGEST_SHOWN_LINE = 400

_SENT_BY_HOOKS = {"prompt": "the start of each prompt", "action": "each command", "failure": "each error"}


@dataclass(frozen=True)
class Plan:
    """How clients are to reach Lorebank, and what their instruction files are to say."""

    launch: Launch
    address: Address | None
    """The gateway's address, for the clients that can connect over HTTP."""
    tools: list[str]
    has_reply_cap: bool
    """Whether the user has chosen a cap on replies, which then holds for every client."""
    hooks: list[str]
    for_terminal: Mapping[str, str] = field(default_factory=dict)
    """The settings by which the terminal reaches the same server, if the user has named one."""

    @property
    def is_plain(self) -> bool:
        """Whether the plan sets nothing that the plugin lacks: no address, arguments or keys."""
        return not (self.address or self.launch.args or self.launch.env.keys() & variables.KEYS)

    def connection_for(self, client: Client) -> Connection:
        connection = self.address if self.address and client.url_key else self.launch
        return connection if self.has_reply_cap else connection.with_reply_cap(client.reply_tokens)


def chosen_clients(names: Sequence[str], *, or_none: bool = False) -> list[Client]:
    clients = [each for each in known_clients() if (each.name in names if names else each.is_installed)]
    if not (clients or or_none):
        raise NotFoundError(f"No MCP client was found. Name one with --client: {', '.join(CLIENT_NAMES)}.")
    return clients


def plan_for(settings: Settings, image: str | None, *, local: bool, may_ask: bool) -> Plan:
    tools = tool_names(settings.toolsets, read_only=settings.read_only)
    for folder in filter(None, [settings.directory, *settings.source_path]):
        if not folder.is_dir():
            raise InvalidInputError(f"{folder} is not a folder.")
    # Starting a container takes too long for each prompt and each file.
    hooks: list[str] = [kind for kind in settings.hooks if kind == "start" or not image]
    url = settings.url
    if not (url or image) and (found := local_gateway(settings.port)):
        url = _gateway_to_use(settings, found, local=local)
    if may_ask and not settings.conversations and _wants_conversations(url):
        settings = settings.model_copy(update={"conversations": True})
    if not url:
        if not (settings.directory or settings.source_path):
            which = "no files" if image else "only the git repository that a client works in"
            say(f"Without DIR, such as ~/code, Lorebank searches {which}.")
            say("Cline and Claude Desktop do not say which folder they work in, so they need DIR.")
        launch = launching.in_docker(settings, image) if image else launching.native(settings)
        return Plan(launch, None, tools, bool(settings.max_reply_tokens), hooks)
    if sent := [what for kind, what in _SENT_BY_HOOKS.items() if kind in hooks]:
        say(f"The hooks ask that server about {', and '.join(sent)}. --hooks start,file does not.")
    if not any(_has_token_for(each, url) for each in _entries_of(known_clients())):
        settings = as_owner(settings, url)
    address = Address.of(settings, url)
    try:
        address.ping()
        if not address.token and is_local(url):
            say(f"Warning: {WITHOUT_SECRET}", err=True)
    except LorebankError as error:
        say(f"Warning: {error}", err=True)
    # Only the bridge knows a private CA, has the monitors, and follows this machine's conversations.
    needs_bridge = settings.ca_file or settings.conversations or WITH_MONITORS.intersection(settings.toolsets)
    launch = launching.in_docker(settings, image) if image else launching.bridge(settings, url)
    has_cap = bool(settings.max_reply_tokens)
    return Plan(launch, None if needs_bridge else address, tools, has_cap, hooks, server_settings(settings))


def _gateway_to_use(settings: Settings, url: str, *, local: bool) -> str | None:
    """The address of the gateway that answers on this machine, if clients are to use it."""
    if local:
        if not serves_data_folder(settings, url):
            say(f"A gateway with another store answers at {url}. `lorebank configure` alone would use that.")
        return None
    # Any user of this machine may have started it, and would get all that the clients write.
    if not (
        any(_has_token_for(each, url) for each in _entries_of(known_clients()))
        or as_owner(settings, url).token
    ):
        say(f"The gateway at {url} is not known to be yours. To use it all the same, give --url.")
        return None
    say(f"A gateway answers at {url}: clients will share its store and folders. --local does otherwise.")
    return url


def _has_token_for(entry: Connection, url: str) -> bool:
    """Whether an entry has a token of its own for a gateway, which the owner's secret must not replace."""
    with suppress(InvalidInputError):  # The entry is wrong, and is about to be replaced.
        if isinstance(address := direct(entry), Address) and store_of(address) == store_of(Address(url)):
            return bool(address.token and not address.token.startswith(owner_secret.PREFIX))
    return False


def _wants_conversations(url: str | None) -> bool:
    where = f"send them to {without_secrets(url)}" if url else "keep them on this machine"
    say("Lorebank can remember your conversations with agents in the projects that it serves.")
    say(
        f"It would read the clients' transcripts, take out secrets and tool output, and {where}, for "
        "you alone to search."
    )
    try:
        return click.confirm("Remember conversations?", default=False, err=True)
    except click.Abort as error:
        raise RefusedError("Nothing was changed.") from error


def carry_out(clients: list[Client], plan: Plan | None, *, dry_run: bool, yes: bool) -> bool:
    """Shows the changes, asks, and makes them. Without a plan, it takes Lorebank out.

    Returns whether every file could be dealt with."""
    pending, failures = list[Edit](), 0
    for client in clients:
        before = len(pending), failures
        own_plan = plan
        if plan and has_plugin(client):
            own_plan = None if plan.is_plain else plan
            outcome = (
                "which is all that it needs" if plan.is_plain else "which will stand aside for these settings"
            )
            say(f"{client.label} has the plugin, {outcome}.")
        failures += _preview(client.label, _edits(client, own_plan, clients), pending)
        if before == (len(pending), failures):
            say(f"{client.label}: nothing to change.")
    if plan or not _others_use_the_terminals_server(clients):
        failures += _preview("The terminal", terminal_edits(_for_terminal(plan)), pending)
    files = count_of(len({edit.path for edit in pending}), "file")
    if pending and dry_run:
        say(f"{files} would change.")
    elif pending:
        confirm(f"Change {files}?", yes)
        changed = set[Path]()
        for edit in pending:
            try:
                backup = (replace(edit, needs_backup=False) if edit.path in changed else edit).apply()
                if edit.path in changed:
                    continue
                changed.add(edit.path)
                say(f"Changed {edit.path}" + (f" (backup: {backup.name})" if backup else ""))
            except UnreadableFileError as error:
                failures += 1
                say(f"{edit.path} was left alone: {error}.", err=True)
        if plan and any(
            each.name == "codex" and each.hooks in [edit.path for edit in pending] for each in clients
        ):
            say("Codex runs the hooks only after you have trusted them, with /hooks.")
        say("Restart the clients. `lorebank doctor` checks the set-up." if plan else "Restart the clients.")
    return not failures


def _preview(label: str, edits: Iterable[Edit], pending: list[Edit]) -> int:
    """Shows the edits that change something, and adds them to `pending`. Returns how many cannot be made."""
    failures = 0
    for edit in edits:
        try:
            if lines := edit.preview():
                pending.append(edit)
                _show(f"{label}: {edit.path}", lines)
        except UnreadableFileError as error:
            failures += 1
            say(f"{label}: {edit.path} was left alone: {error}.", err=True)
    return failures


def _for_terminal(plan: Plan | None) -> Mapping[str, str]:
    """Returns the terminal's server settings. Without a new token, it reuses one from a client's entry."""
    if not (plan and plan.for_terminal):
        return {}
    server = store_of(Address(plan.for_terminal["url"]))
    for entry in _entries_of(known_clients()):
        with suppress(LorebankError):  # What cannot be read has no token.
            if (
                isinstance(address := direct(entry), Address)
                and address.token
                and store_of(address) == server
            ):
                return {"token": address.token, **plan.for_terminal}
    return plan.for_terminal


def _others_use_the_terminals_server(chosen: list[Client]) -> bool:
    names = {each.name for each in chosen}
    with suppress(LorebankError):  # What cannot be read leads to no server.
        if url := terminal_server().get("url"):
            others = _entries_of([each for each in known_clients() if each.name not in names])
            return store_of(Address(url)) in map(store_of, others)
    return False


def _edits(client: Client, plan: Plan | None, chosen: list[Client]) -> Iterator[Edit]:
    connection = plan.connection_for(client) if plan else None
    yield from (entry_edit(client, path, connection) for path in client.files)
    if not plan:
        yield from (edit for path in client.files for edit in backup_edits(client, path))
    names = {each.name for each in chosen}
    others = [each for each in known_clients() if each.name not in names]
    # What two clients share stays for as long as one of them has an entry.
    if client.guidance and (
        plan or not _entries_of([each for each in others if each.guidance == client.guidance])
    ):
        block = block_for(plan.tools, client.name, plan.hooks) if plan else None
        yield guidance_edit(client.guidance, client.guidance_header, block)
    if plan or not _entries_of([each for each in others if each.hooks == client.hooks]):
        yield from hook_edits(client, own_program(), plan.hooks if plan else ())


def _entries_of(clients: list[Client]) -> list[Connection]:
    entries = []
    for client in clients:
        for path in client.files:
            with suppress(UnreadableFileError):  # It is reported when it is to be changed.
                entries.append(configured(client, path))
    return list(filter(None, entries))


def remember_conversations(clients: list[Client]) -> bool:
    """Whether any of these clients is already set up to remember conversations."""
    return any(isinstance(each, Launch) and "--conversations" in each.args for each in _entries_of(clients))


def _show(heading: str, lines: list[str]) -> None:
    say(heading, bold=True)
    for line in lines:
        shown = OUR_TOKEN.sub("***", _SECRET.sub(r"\1***", line))
        say("  " + shown[:_LONGEST_SHOWN_LINE], dim=line.startswith("-"))
    say()
