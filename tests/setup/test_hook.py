import json
import socket
import subprocess

import pytest

from tests.support import write
from tests.support.clients import stdio
from tests.support.processes import free_port, gateway, run
from tests.support.team import new_token


def event(folder, name="SessionStart"):
    return json.dumps({"hook_event_name": name, "source": "compact", "cwd": str(folder)})


def context_in(output):
    return json.loads(output)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.slow
def test_the_generated_hook_brings_the_projects_context_from_claude_codes_own_server(
    home, projects, data_dir, monkeypatch
):
    def generated_hook():
        [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
        with monkeypatch.context() as patch:
            patch.delenv("LOREBANK_DATA_DIR")
            patch.setenv("LOREBANK_HOOK_SECONDS", "60")
            command, given = group["hooks"][0]["command"], event(projects / "shop/memory-bank")
            return context_in(subprocess.check_output(command, shell=True, input=given, text=True))

    with stdio(projects) as agent:
        agent.call("handoff_write", content="Next: vouchers 🎉", project="shop")
        agent.call("handoff_write", content="Next: forecasts", project="weather-cli")
    run("configure", projects, "--client", "claude-code", "--yes")
    local = generated_hook()
    assert "vouchers 🎉" in local
    assert "forecasts" not in local
    with gateway(projects) as url:
        run("configure", "--url", url, "--token", new_token(data_dir, "ann"), "--yes")
        assert "vouchers 🎉" in generated_hook()


@pytest.mark.slow
def test_variables_without_our_prefix_are_not_settings(home, projects, monkeypatch):
    with stdio(projects) as agent:
        agent.call("handoff_write", content="Next: vouchers", project="shop")
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    monkeypatch.setenv("URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("LANGUAGE", "en_GB:en")
    assert "vouchers" in context_in(run("hook", projects, input=event(projects / "shop")).stdout)


@pytest.mark.parametrize("trouble", ["down", "hanging", "wrong flag", "broken file", "hanging program"])
def test_it_succeeds_and_says_so_whatever_is_wrong(home, trouble, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flags = {
            "down": ["--url", f"http://127.0.0.1:{free_port()}"],
            "hanging": ["--url", f"http://127.0.0.1:{silent.getsockname()[1]}"],
            "wrong flag": ["--no-such", "--port"],
        }
        entry = {"command": "/bin/sh", "args": ["-c", "while read line; do :; done"]}
        write(
            home,
            {
                ".claude.json": "{"
                if trouble == "broken file"
                else json.dumps({"mcpServers": {"lorebank": entry}})
            },
        )
        assert "could not be loaded" in context_in(
            run("hook", *flags.get(trouble, []), input=event(home)).stdout
        )


@pytest.mark.parametrize("name", ["PreCompact", "SessionEnd"])
def test_other_events_get_nothing(home, name):
    assert run("hook", input=event(home, name)).stdout == ""
