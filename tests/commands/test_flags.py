"""No command accepts a flag and ignores it. docs/commands.md shows, for review, which each one takes."""

import json

import click
import pytest
from click.testing import CliRunner

from lorebank_cli.main import lorebank
from lorebank_core.errors import LorebankError
from lorebank_core.settings import Settings, flag_of
from tests.support import write
from tests.support.clients import stdio
from tests.support.processes import free_port, gateway, run

URL = f"http://127.0.0.1:{free_port()}"
VALUES = {
    **dict.fromkeys((name for name in Settings.model_fields if name.endswith(("url", "endpoint"))), URL),
    "database_url": f"postgresql://127.0.0.1:{free_port()}/x",
    "redis_url": f"redis://127.0.0.1:{free_port()}",
    "hooks": "start",
}


def commands(group=lorebank, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        elif name != "hook":  # It never fails, and is tried below.
            yield " ".join([*words, name]), command


COMMANDS = dict(commands())


def taken_by(command):
    return {each.name for each in command.params if not getattr(each, "hidden", False)}


def line_of(name):
    needed = [each for each in COMMANDS[name].params if isinstance(each, click.Argument) and each.required]
    return [*name.split(), *("bash" if name == "completion" else "1" for _ in needed)]


def refusal(*words):
    result = CliRunner().invoke(lorebank, list(map(str, words)))
    assert result.exit_code != 0, words
    return str(result.exception) if isinstance(result.exception, LorebankError) else result.output


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_refuses_the_settings_that_it_does_not_name(name, home, data_dir):
    command = COMMANDS[name]
    own = {flag for each in command.params if each.name not in Settings.model_fields for flag in each.opts}
    known = [flag_of(each) for each in taken_by(command) & Settings.model_fields.keys() - {"directory"}]
    for setting, field in Settings.model_fields.items():
        if setting in {"directory", *taken_by(command)} or flag_of(setting) in own:
            continue
        choices = getattr(field.annotation, "__args__", ()) if "Literal" in str(field.annotation) else ()
        value = VALUES.get(setting) or {"language": "dutch"}.get(setting) or next(iter(choices), "200")
        said = refusal(*line_of(name), flag_of(setting), *([] if field.annotation is bool else [value]))
        assert flag_of(setting) in said
        assert "only on a store" in said or all(flag in said for flag in known)
    said = refusal(*line_of(name), "--absent")
    assert all(flag in said for flag in [*known, "--help"])
    assert not data_dir.exists()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("history 12 --record 3", "--record would have no effect"),
        ("history 12 --limit 3", "--limit would"),
        ("history --record 3 --project shop", "--project would"),
        ("purge 7 --project shop", "--project would"),
        ("conversation forget c1 --project shop", "--project would"),
        ("export - --json", "--json would"),
        ("export - --markdown", "--markdown would"),
        ("export pages --markdown --private", "--private would"),
        ("export all --project shop --project blog", "only once"),
        ("export all --transport sse", "No such option"),
        ("backup - --json", "--json would"),
        ("list --all --project shop", "--project would"),
        ("list --type a --type b", "only once"),
        ("list --token x", "without --url"),
        ("list --url {} --data-dir x", "--data-dir would"),
        ("add x --url {} --author bob", "--author would"),
        ("search x . --url {}", "DIR would"),
        ("handoff --done 1 --all", "--all would"),
        ("stdio . --url {}", "DIR would"),
        (". --url {} --max-reply-tokens 900", "DIR would"),
        (". --port 7", "--port would"),
        ("stdio --transport sse", "No such option"),
        ("serve --qdrant-shards 2", "without --qdrant-url"),
        ("serve . --git-remote x", "--git-remote would"),
        ("serve --mirror-seconds 5", "--mirror-seconds would"),
        ("index . --poll", "without --watch"),
        ("index . --conversation-path .", "without --conversations"),
        ("mirror --once --git-remote x --mirror-seconds 5", "with --once"),
        ("configure --image mine", "without --docker"),
        ("configure --docker --data-dir x", "in a container"),
        ("configure --docker --hooks prompt", "only the hook `start`"),
        ("configure --local --port 7", "--port would"),
        ("configure --client cursor --token x", "--token would"),
        ("configure --url {} --token x --data-dir x", "--data-dir would"),
        ("dashboard . --url {}", "DIR would"),
        ("search x --all --project shop", "--project would"),
        ("configure . --remove", "DIR would"),
        ("configure . --url {}", "DIR would"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(line, said, home, data_dir):
    assert said in refusal(*line.format(URL).split())
    assert not data_dir.exists()


def test_a_hook_says_that_it_cannot_follow_its_flags(home):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(home)})
    assert "DIR would have no effect" in run("hook", home, "--url", URL, input=event).stdout


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, each in COMMANDS.items()
        if "url" not in taken_by(each) and "database_url" in taken_by(each)
    ],
)
def test_what_works_only_on_a_store_does_not_pass_for_the_servers(name, home, data_dir, monkeypatch):
    if name in ("serve", "service install", "model download"):
        assert "--url would have no effect" in refusal(*line_of(name), "--url", URL)
        return
    assert "leave out --url" in refusal(*line_of(name), "--url", URL, "--data-dir", data_dir)
    write(home, {"config.toml": f'url = "{URL}"'})
    assert f"--data-dir {data_dir}" in refusal(*line_of(name))
    write(home, {"config.toml": ""})
    monkeypatch.setenv("LOREBANK_URL", URL)
    assert f"the server at {URL}" in refusal(*line_of(name))
    assert not data_dir.exists()


@pytest.mark.slow
def test_a_flag_for_a_store_or_a_folder_beats_an_address_and_variables_are_silent(
    data_dir, projects, monkeypatch
):
    for name, value in {"URL": URL, "PORT": "7", "QDRANT_SHARDS": "2"}.items():
        monkeypatch.setenv(f"LOREBANK_{name}", value)
    assert run("add", "Kept here", "--project", "shop", "--data-dir", data_dir).stdout.startswith("Saved")
    assert "Kept here" in run("export", "-", "--data-dir", data_dir).stdout
    with stdio(projects) as agent:
        assert "Kept here" in agent.call("memory_list", project="shop").text


@pytest.mark.parametrize(
    "line",
    [
        "--toolsets context-bridge service install --yes --dry-run",
        "--toolsets context-bridge model download --yes",
        "--toolsets context-bridge config set port 5300",
        "--toolsets memory-exchange --source {} --force --provider local --index-name notes",
    ],
)
def test_the_originals_lines_still_run(line, home, projects):
    assert run(*line.format(projects / "shop").split()).stdout


def test_new_entries_and_services_have_only_flags_that_act(home, projects, monkeypatch):
    for name, value in {"PORT": "7", "MAX_MONITOR_SECONDS": "9", "QDRANT_SHARDS": "2"}.items():
        monkeypatch.setenv(f"LOREBANK_{name}", value)
    entry = run("configure", projects, "--client", "cursor", "--dry-run").stdout
    service = run("service", "install", "--git-remote", "x", "--ca-file", "ca.crt", "--dry-run").stdout
    flags = ("--port", "--max-monitor-seconds", "--qdrant-shards", "--ca-file")
    assert [flag in entry for flag in flags] == [False, True, False, False]
    assert [flag in service for flag in flags] == [True, False, False, True]


@pytest.mark.parametrize("flag", [[], ["--data-dir"]])
def test_configure_with_a_folder_does_not_hand_clients_a_gateway_that_lacks_it(home, projects, flag):
    with gateway(port=(port := free_port())):
        write(home, {"config.toml": f"port = {port}"})
        run("configure", *flag, projects, "--client", "cursor", "--yes")
    assert (
        str(projects) in json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["lorebank"]["args"]
    )
