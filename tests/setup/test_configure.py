"""In scratch homes. For macOS and Windows only the system's name is changed: no client is run."""

import codecs
import json
import platform
import shlex
import tomllib

import pytest
from click.testing import CliRunner

from lorebank_cli.main import lorebank
from lorebank_cli.setup.clients import CLIENT_NAMES
from lorebank_cli.setup.launching import in_docker
from lorebank_core import jsonc
from lorebank_core.settings import Settings
from tests.support import LOREBANK, ROOT, eventually, write
from tests.support.clients import connect_with, stdio
from tests.support.processes import free_port, gateway, run
from tests.support.team import new_token

APPLICATIONS = {"Linux": ".config", "Darwin": "Library/Application Support", "Windows": "AppData/Roaming"}
FILES = [
    *(".claude.json", "{}/Claude/claude_desktop_config.json", "{}/Code/User/mcp.json", ".cursor/mcp.json"),
    *(".cline/data/settings/cline_mcp_settings.json", ".copilot/mcp-config.json", ".codex/config.toml"),
    *(".codeium/windsurf/mcp_config.json", ".gemini/settings.json", ".gemini/config/mcp_config.json"),
]
EVERY_CLIENT = [word for name in CLIENT_NAMES for word in ("--client", name)]
OTHERS = {
    ".json": '// Mine\n{\n    "%s": {\n        "other": {"command": "x"} // Keep\n    }\n}\n',
    ".toml": '# Mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "x" # Keep\n\n'
    "# About the next\n[ui]\nx = 1\n",
}


def configure(*arguments):
    result = CliRunner().invoke(lorebank, ["configure", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def entry_in(path):
    document = (tomllib if path.suffix == ".toml" else jsonc).loads(path.read_text())
    return next(document[key] for key in ("mcpServers", "servers", "mcp_servers") if key in document)[
        "lorebank"
    ]


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and path.suffix != ".bak"}


@pytest.fixture(params=APPLICATIONS)
def files(request, home, monkeypatch):
    """Every client's config file on one system, each with another server in it."""
    monkeypatch.setattr(platform, "system", lambda: request.param)
    files = [home / name.format(APPLICATIONS[request.param]) for name in FILES]
    files.append(
        home / ("AppData/Roaming" if request.param == "Windows" else ".config") / "devin/mcp_config.json"
    )
    for file in files:
        key = "servers" if "Code" in file.parts else "mcpServers"
        write(file.parent, {file.name: OTHERS[file.suffix].replace("%s", key)})
    write(home, {".claude/CLAUDE.md": "My rules", ".claude/settings.json": '{\n  "model": "x"\n}\n'})
    return files


def test_a_dry_run_changes_nothing(home, projects, files):
    before = contents(home)
    assert "would change" in configure(projects, "--dry-run")
    assert contents(home) == before


def test_every_client_is_found_backed_up_and_set_up(home, projects, files):
    before = contents(home)
    configure(projects, "--yes")
    for file in files:
        assert entry_in(file)["command"] == LOREBANK
        assert entry_in(file)["args"][0] == str(projects)
        assert "Keep" in file.read_text()
        assert [copy.read_bytes() for copy in file.parent.glob(f"{file.name}.*.bak")] == [before[file]]
    assert len([data for data in contents(home).values() if b"lorebank:begin" in data]) == 9


def test_a_second_run_changes_nothing(home, projects, files):
    configure(projects, "--yes")
    paths, before = set(home.rglob("*")), contents(home)
    assert configure(projects, "--yes").count("nothing to change") == 11
    assert set(home.rglob("*")) == paths
    assert contents(home) == before


def test_removing_restores_every_file(home, projects, files):
    before = contents(home)
    configure(projects, "--yes")
    assert contents(home) != before
    configure("--remove", "--yes")
    assert contents(home) == before


def test_it_asks_before_it_changes_a_file(home, projects):
    write(home, {".gemini/settings.json": ""})
    assert "--yes" in run("configure", projects, input="n\n", status=1).stderr
    assert (home / ".gemini/settings.json").read_text() == ""


def test_it_goes_on_past_a_file_that_it_cannot_parse(home, projects):
    write(
        home,
        {
            ".cursor/mcp.json": '{"mcpServers": {\n oops',
            ".gemini/settings.json": "",
            ".codex/config.toml": "[",
        },
    )
    said = run("configure", projects, input="y\n", status=1).stderr
    assert ".cursor/mcp.json was left alone: cannot be parsed: Expected a value: line 2" in said
    assert "config.toml was left alone" in said
    assert (home / ".cursor/mcp.json").read_text().endswith("oops")
    entry = entry_in(home / ".gemini/settings.json")
    with stdio(*entry["args"], command=entry["command"], env={"LOREBANK_DATA_DIR": ""}) as agent:
        eventually(lambda: agent.finds("idempotency"))


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
)
def test_encoding_line_ends_links_and_the_users_additions_stay(home, mark, encoding):
    text = '{\r\n\t"mcpServers": {"lorebank": {"url": "http://old", "autoApprove": ["é"]}}\r\n}\r\n'
    write(home, {"dotfiles/mcp.json": mark + text.encode(encoding), ".cursor/x": ""})
    (home / ".cursor/mcp.json").symlink_to(home / "dotfiles/mcp.json")
    configure("--yes")
    data = (home / "dotfiles/mcp.json").read_bytes()
    text = data.removeprefix(mark).decode(encoding)
    assert data.startswith(mark)
    assert text.count("\n") == text.count("\r\n")
    assert json.loads(text)["mcpServers"]["lorebank"].keys() == {"command", "args", "env", "autoApprove"}


def test_a_gateway_that_answers_is_used_in_each_clients_spelling(home, projects, data_dir, monkeypatch):
    token, port = new_token(data_dir, "ann"), free_port()
    monkeypatch.setenv("LOREBANK_TOKEN", token)
    with gateway(projects, port=port) as url:
        assert token not in configure(*EVERY_CLIENT, "--port", port, "--project", "shop", "--yes")
        code, desktop, editor, _, cline, copilot, codex, windsurf, _, _ = (
            entry_in(home / f.format(".config")) for f in FILES
        )
        address, headers = (
            f"{url}/mcp?project=shop&max_reply_tokens=10000",
            {"Authorization": f"Bearer {token}"},
        )
        assert code == editor == {"type": "http", "url": address, "headers": headers}
        assert cline["type"] == "streamableHttp"
        assert cline["timeout"] == 60
        assert copilot["tools"] == ["*"]
        assert windsurf["serverUrl"] == address
        assert codex["http_headers"] == headers
        assert (home / ".claude.json").stat().st_mode & 0o077 == 0
        monkeypatch.delenv("LOREBANK_TOKEN")
        configure(*EVERY_CLIENT, "--port", port, "--project", "shop", "--max-reply-tokens", 900, "--yes")
        again = entry_in(home / ".claude.json")
        assert (again["url"].rpartition("=")[2], again["headers"]) == ("900", headers)
        for connection in (stdio(*desktop["args"], env=desktop["env"]), connect_with(token, code["url"])):
            with connection as agent:
                assert "Context of shop" in agent.call("get_context").text
        configure(*EVERY_CLIENT, "--local", "--yes")
    assert [path for path, data in contents(home).items() if token.encode() in data] == []


def test_a_container_is_given_the_users_time_zone(monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Kiritimati")
    assert "TZ=Pacific/Kiritimati" in in_docker(Settings(), "lorebank").args


def test_docker_mounts_the_folder_read_only_beside_the_volume(home):
    write(home, {"my, code/memory-bank/a.md": "x"})
    configure(home / "my, code", "--docker", "--client", "claude-desktop", "--toolsets", "lean", "--yes")
    args = entry_in(home / FILES[1].format(".config"))["args"]
    assert args[:5] == [
        "run",
        "-i",
        "--rm",
        "--mount",
        f'type=bind,"src={home}/my, code","dst=/projects/my, code",ro',
    ]
    assert {"lorebank:/data", "lean"} < set(args)


def test_instructions_for_vs_code_do_not_pass_for_copilot_cli(home):
    (home / ".config/Code/User").mkdir(parents=True)
    configure("--yes")
    said = configure("--yes")
    assert "VS Code" in said
    assert "Copilot CLI" not in said


def test_the_hook_joins_the_users_own_and_survives_a_space_in_its_path(home, monkeypatch):
    own = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}}
    write(home, {".claude/settings.json": json.dumps(own)})
    for module in ("launching", "planning"):
        monkeypatch.setattr(f"lorebank_cli.setup.{module}.own_program", lambda: f"{home}/lorebank")
    configure("--yes")
    _, ours = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    assert shlex.split(ours["hooks"][0]["command"]) == [f"{home}/lorebank", "hook"]
    configure("--remove", "--yes")
    assert json.loads((home / ".claude/settings.json").read_text()) == own


@pytest.mark.parametrize(("hooks", "is_told_to_ask"), [("start", False), ("file", True)])
def test_claude_code_is_told_to_ask_for_a_briefing_only_without_the_start_hook(home, hooks, is_told_to_ask):
    configure("--client", "claude-code", "--hooks", hooks, "--yes")
    assert ("get_context" in (home / ".claude/CLAUDE.md").read_text()) == is_told_to_ask


def test_hooks_stay_while_a_client_that_shares_their_file_is_set_up(home, projects):
    configure(projects, "--client", "vscode", "--client", "copilot-cli", "--conversations", "--yes")
    assert "switches conversations off" in configure(projects, "--client", "vscode", "--yes")
    for client, stays in (("vscode", True), ("copilot-cli", False)):
        configure("--remove", "--client", client, "--yes")
        assert (home / ".copilot/hooks/lorebank.json").exists() == stays


def test_antigravity_is_told_from_gemini_and_shares_its_instructions(home):
    write(home, {".gemini/antigravity-cli/settings.json": "{}", ".gemini/config/mcp_config.json": ""})
    url = f"http://127.0.0.1:{free_port()}"
    assert "Gemini CLI" not in configure("--yes", "--url", url)
    assert entry_in(home / ".gemini/config/mcp_config.json")["serverUrl"].startswith(f"{url}/mcp")
    configure("--yes", "--client", "gemini")
    configure("--yes", "--remove", "--client", "antigravity")
    assert (home / ".gemini/GEMINI.md").read_text().count("## Lorebank") == 1


def test_the_plugin_has_the_hooks_of_configure_and_neither_doubles_the_other(home, monkeypatch):
    for name in ("LOREBANK_DATA_DIR", "LOREBANK_MODEL_CACHE"):
        monkeypatch.delenv(name)  # They would be settings to pass on.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    plugin = json.loads((ROOT / "plugin/.mcp.json").read_text())["mcpServers"]["lorebank"]["args"]
    settings = write(home, {".claude/settings.json": '{"enabledPlugins": {"lorebank@lorebank": true}}'})
    assert "all that it needs" in configure("--yes")
    assert not (home / ".claude.json").exists()
    with stdio(*plugin) as agent:
        assert "get_context" in agent.tools()

    assert "stand aside" in configure("--yes", home / ".claude")
    ours = (
        (settings / ".claude/settings.json").read_text().replace(f"{LOREBANK} hook", "lorebank hook --plugin")
    )
    assert json.loads(ours)["hooks"] == json.loads((ROOT / "plugin/hooks/hooks.json").read_text())["hooks"]
    with stdio(*plugin) as agent:
        assert not agent.tools()
    assert run("hook", "--plugin").stdout == ""
