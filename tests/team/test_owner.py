"""A gateway without tokens: its owner has a secret, and anybody else gets only what is shared."""

import json
import os
import subprocess

import pytest

from tests.support import LOREBANK, eventually, write
from tests.support.clients import connect, connect_with, stdio
from tests.support.processes import free_port, gateway, run, running
from tests.support.team import web
from tests.support.transcripts import Turn, codex


@pytest.fixture
def shop(home, projects):
    """With a shared record, and a private one, an unassigned one and a conversation that say zqmine."""
    codex(home, projects / "shop", [Turn("Why zqmine twice?", "The zqmine retry had no key.")])
    with stdio(projects, "--conversations") as agent:
        agent.call("memory_write", content="The zqours shelf is shared.", project="shop")
        agent.call("memory_write", content="My zqmine taste is terse.", project="shop", private=True)
        agent.call("memory_write", content="My zqmine taxes are due.")
        eventually(lambda: hits_of(agent) == 3)
    return projects


def hits_of(agent):
    return sum("zqmine" in each for each in agent.search("zqmine", topK=10).text.split("--- Result")[1:])


def secret():
    return run("token", "owner").stdout.strip()


def link_from(*flags):
    return run("dashboard", *flags, env={**os.environ, "BROWSER": "/bin/true"}).stdout.strip()


def test_a_stranger_gets_what_is_shared_and_the_owner_all_of_theirs(shop, data_dir):
    with gateway(shop) as url:
        [file] = [each for each in data_dir.glob("owner-secret*") if each.suffix != ".lock"]
        assert (file.stat().st_mode & 0o777, file.read_text()) == (0o600, secret())
        with connect(f"{url}/mcp") as stranger, web(url) as http:
            assert (hits_of(stranger), stranger.finds("zqours")) == (0, True)
            assert "no conversation" in stranger.refusal(
                "get_memory_file", filePath="lorebank://conversations/c1"
            )
            for page in ("records", "conversations", "history", "search?q=taste", "records/2", "records/3"):
                assert "zqmine" not in http.get(f"/dashboard/{page}").text
            assert "zqmine" not in http.get("/api/dashboard/memories").text
            assert "lorebank configure" in stranger.refusal("memory_write", content="Mine", private=True)
            stranger.call("memory_write", content="A zqloose remark.")
            assert stranger.finds("zqloose")
        with connect_with(secret(), f"{url}/mcp") as owner:
            assert (hits_of(owner), owner.finds("zqloose")) == (3, True)


def test_configure_passes_the_secret_on_and_the_first_token_does_not_end_it(shop, home):
    with gateway(shop) as url:
        shown = run("configure", "--client", "cursor", "--client", "claude-desktop", "--url", url, "--yes")
        assert secret() not in shown.stdout + shown.stderr
        entry = json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["lorebank"]
        assert entry["headers"] == {"Authorization": f"Bearer {secret()}"}
        desktop = home / ".config/Claude/claude_desktop_config.json"
        bridge = json.loads(desktop.read_text())["mcpServers"]["lorebank"]
        assert not desktop.stat().st_mode & 0o077
        run("token", "create", "bob")
        with stdio(*bridge["args"], env=bridge["env"]) as agent, web(url) as http:
            assert (hits_of(agent), http.get("/api/dashboard/stats").status_code) == (3, 401)


def test_the_secret_is_not_handed_to_another_stores_gateway(shop, home, tmp_path):
    ours = secret()
    with gateway(shop, "--data-dir", tmp_path / "other") as url:
        unasked = run("configure", "--client", "cursor", "--port", url.rpartition(":")[2], "--yes")
        assert "not known to be yours" in unasked.stdout
        assert url not in (home / ".cursor/mcp.json").read_text()
        shown = run("configure", "--client", "cursor", "--url", url, "--yes")
        assert "lorebank token owner" in shown.stderr
        assert ours not in (home / ".cursor/mcp.json").read_text()
        assert "reaches no private record" in subprocess.getoutput(f"{LOREBANK} doctor")


def test_deleting_the_file_ends_the_secret_and_its_sign_ins(shop, data_dir):
    with gateway(shop) as url, web(url, follow_redirects=True) as browser:
        old = secret()
        browser.get(link_from("--url", url))
        assert "zqmine" in browser.get("/dashboard/records").text
        for file in data_dir.glob("owner-secret*"):
            file.unlink()
        assert secret() != old
        assert "zqmine" not in browser.get("/dashboard/records").text
        refused = run("list", "--url", url, env={**os.environ, "LOREBANK_TOKEN": old}, status=1)
        assert "run `lorebank configure` again" in refused.stderr


def test_dashboard_signs_one_browser_in(shop):
    port = free_port()
    with gateway(shop, port=port) as url:
        link = link_from("--port", port)
        assert link.startswith(url)
        assert secret() not in link
        with web(url, follow_redirects=True) as first, web(url, follow_redirects=True) as second:
            code = link.rpartition("=")[2]
            second.cookies["lorebank_sign_in"] = code
            assert "zqmine" not in second.get("/dashboard/records").text
            assert "Sign out" in first.get(link).text
            assert "zqmine" in first.get("/dashboard/conversations").text
            assert "has been used" in second.get(link).text
            assert second.post("/api/dashboard/sign-in-link").status_code == 403


def test_dashboard_serves_the_known_folders_itself_if_no_gateway_runs(shop, tmp_path):
    opened = tmp_path / "opened"
    browser = write(tmp_path, {"browser": f'#!/bin/sh\necho "$1" > "{opened}"\n'}) / "browser"
    browser.chmod(0o755)
    with running("dashboard", env={"BROWSER": str(browser)}):
        link = eventually(lambda: opened.exists() and opened.read_text().strip())
        url = link.partition("/dashboard")[0]
        with web(url, follow_redirects=True) as owner, web(url) as stranger:
            owner.get(link)
            assert "zqmine" in owner.get("/dashboard/records").text
            eventually(lambda: "payments.md" in owner.get("/dashboard/files?project=shop").text)
            assert stranger.get("/api/dashboard/memories").status_code == 401


@pytest.mark.parametrize(
    ("line", "is_mine"), [(("ann",), True), (("laptop", "--author-id", "owner"), True), (("bob",), False)]
)
def test_a_token_in_the_owners_name_is_theirs(shop, line, is_mine):
    made = run("token", "create", *line, env={**os.environ, "LOGNAME": "ann"})
    assert ("This token is yours" if is_mine else "--author-id owner") in made.stderr
    with gateway(shop) as url, connect_with(made.stdout.strip(), f"{url}/mcp") as agent:
        assert hits_of(agent) == (3 if is_mine else 0)
