"""From a laptop to a team server, as docs/team.md says, and what `configure --url` does to the terminal."""

import json
from functools import partial

import pytest

from tests.support import eventually, write
from tests.support.clients import connect_with, stdio
from tests.support.git import repository
from tests.support.processes import free_port, gateway, run, run_json
from tests.support.team import new_token
from tests.support.transcripts import Turn, claude_code

pytestmark = pytest.mark.slow

CLIENTS = ("--client", "cursor", "--client", "claude-desktop")


def entry(home, name):
    return json.loads((home / name).read_text())["mcpServers"]["lorebank"]


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.fixture
def server(tmp_path, home):
    """Its address, and the tokens of Ann and Bob. It knows the repository under another name."""
    repository(tmp_path / "srv/teashop", "https://example.com/acme/shop", {"README.md": "# Tea"})
    tokens = [new_token(tmp_path / "server", name) for name in ("ann", "bob")]
    with gateway(tmp_path / "srv", "--data-dir", tmp_path / "server") as url:
        yield url, *tokens


def test_the_move_keeps_authorship_and_shares_nothing_private(server, home, tmp_path, data_dir, monkeypatch):
    url, ann, bob = server
    monkeypatch.setenv("LOGNAME", "alee")
    shop = repository(tmp_path / "code/shop", "git@example.com:acme/shop.git", {"README.md": "# Tea"})
    repository(tmp_path / "code/blog", "git@example.com:ann/blog.git", {"README.md": "# Blog"})
    claude_code(home, shop, [Turn("Is ZQSECRET a good name?", "No.")])
    run("index", shop.parent, "--conversations")
    run("configure", shop.parent, *CLIENTS, "--yes")
    here, data = partial(run, cwd=shop), partial(run_json, cwd=shop)
    here("add", "Prices are in cents", "--type", "decision")
    here("handoff", "Vouchers are next", "--author", "local")  # As the image writes it.
    here("add", "ZQSECRET and private", "--private")
    here("add", "ZQSECRET of another project", "--project", "blog")
    with stdio(cwd=home) as agent:
        agent.call("memory_write", content="ZQSECRET and unassigned")
    assert run("export", "-", "--private").stdout.count("ZQSECRET") >= 4
    with connect_with(bob, f"{url}/mcp") as teammate:
        teammate.call("memory_write", content="Deploy on Fridays", project="teashop")

    moved = run("export", "-", "--project", "shop", "--as", "ann").stdout
    added = run("import", "-", "--data-dir", tmp_path / "server", input=moved).stdout
    monkeypatch.setenv("LOREBANK_TOKEN", ann)
    run("configure", "--url", url, *CLIENTS, "--yes")
    monkeypatch.delenv("LOREBANK_TOKEN")

    assert "Added 0 projects, 2 records" in added
    assert "1 becomes 3" in added
    with connect_with(bob, f"{url}/mcp") as teammate:
        seen = teammate.call("memory_list", project="*").json["items"]
        assert {(each["content"], each["author"], each["project"]) for each in seen} == {
            ("Prices are in cents", "ann", "teashop"),
            ("Deploy on Fridays", "bob", "teashop"),
        }
        assert [(each["author"], each["yours"]) for each in teammate.call("handoff_list").json] == [
            ("ann", False)
        ]
        eventually(lambda: "in cents" in teammate.call("memory_search", query="prices").text)
    assert [(each["content"], each["yours"]) for each in data("handoff")] == [("Vouchers are next", True)]
    assert data("add", "From the terminal")["author"] == "ann"
    assert "Deploy on Fridays" in here("list").stdout
    assert "Vouchers are next" in here("context").stdout
    assert "Deploy on Fridays" in here("search", "when do we deploy?").stdout
    cursor, desktop = (
        entry(home, ".cursor/mcp.json"),
        entry(home, ".config/Claude/claude_desktop_config.json"),
    )
    token = cursor["headers"]["Authorization"].removeprefix("Bearer ")
    for connection in (
        connect_with(token, cursor["url"]),
        stdio(*desktop["args"], env=desktop["env"], cwd=shop),
    ):
        with connection as agent:
            assert "From the terminal" in agent.call("memory_list").text
    assert "different stores" not in run("doctor").stdout
    assert "ZQSECRET" not in moved
    assert files_with("ZQSECRET", tmp_path / "server") == []
    assert "ZQSECRET and private" in here("list", "--data-dir", data_dir).stdout


@pytest.fixture
def configured(server, home):
    url, ann, _ = server
    run("add", "On the laptop", "--project", "shop")
    run("configure", "--url", url, "--token", ann, *CLIENTS, "--yes")
    run("add", "On the server", "--project", "teashop")
    return url, ann


def listed(*flags):
    return [each["content"] for each in run_json("list", "--all", *flags)]


def test_the_terminals_server_is_private_and_redirects_nothing_else(configured, home, tmp_path):
    url, ann = configured
    assert (home / "lorebank-terminal.toml").stat().st_mode & 0o077 == 0
    assert listed() == listed("--url", f"{url}/mcp") == ["On the server"]
    path = claude_code(tmp_path / "old", "./relative", [Turn("Why?", "Because.")])
    run("conversation", "import", path, "--project", "teashop")
    assert (
        run_json("export", tmp_path / "all", "--private", "--data-dir", tmp_path / "server")["conversations"]
        == 1
    )
    assert "only on a store" in run("purge", 1, "--yes", status=1).stderr
    with stdio() as agent:
        assert "On the laptop" in agent.call("memory_list", project="shop").text
    # The same server under another name is not known to be the same, and gets no token.
    assert "token" in run("list", "--url", url.replace("127.0.0.1", "localhost"), status=1).stderr

    run("configure", "--url", url, *CLIENTS, "--yes")
    assert listed() == ["On the server"]
    run("config", "set", "token", "lorebank_wrong")
    assert "token" in run("list", status=1).stderr
    run("config", "unset", "url")
    assert listed() == ["On the laptop"]
    assert ann not in (said := run("doctor").stdout)
    assert "different stores" in said
    assert "this command: the folder" in said


def test_the_terminal_follows_the_clients_back(configured, projects):
    run("configure", projects, *CLIENTS, "--dry-run")
    run("configure", "--remove", "--client", "cursor", "--yes")
    assert listed() == ["On the server"]
    run("configure", projects, *CLIENTS, "--yes")
    assert listed() == ["On the laptop"]


def test_the_terminal_gets_the_clients_ca_file(home, monkeypatch):
    monkeypatch.chdir(write(home, {"ca.crt": "not a certificate"}))
    run("configure", "--url", f"https://127.0.0.1:{free_port()}", "--ca-file", "ca.crt", *CLIENTS, "--yes")
    assert str(home / "ca.crt") in run("list", cwd="/", status=1).stderr


def test_conversations_that_were_kept_on_the_laptop_are_not_sent_unasked(home):
    run("config", "set", "conversations", "true")
    line = ("configure", "--url", f"http://127.0.0.1:{free_port()}", *CLIENTS, "--yes")
    assert "would send yours" in run(*line, status=1).stderr
    run(*line, "--conversations")


def test_removing_leaves_no_token_behind(home):
    others = '{"mcpServers": {"other": {"command": "x", "env": {"KEY": "theirs"}}}}'
    write(home, {".cursor/mcp.json": others})
    clients = (*CLIENTS, "--client", "codex", "--client", "gemini")
    tokens = ["zq-first", f"lorebank_{'ab' * 24}", "zq-third"]
    for token in tokens:
        run("configure", "--url", f"http://127.0.0.1:{free_port()}", "--token", token, *clients, "--yes")
    write(home, {".cursor/mcp.json.lorebank-cut.bak": f'{{"x": "{tokens[1]}'})
    assert all(files_with(token, home) for token in tokens)
    said = run("configure", "--remove", "--yes").stdout
    assert [(token in said, files_with(token, home)) for token in tokens] == [(False, [])] * 3
    assert len(files_with("theirs", home)) == 5
