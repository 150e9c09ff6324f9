"""Our own parsers, on whatever they are given. HYPOTHESIS_PROFILE=long tries many more."""

import json
import re
import tomllib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.connections import Launch
from lorebank_cli.setup.entries import entry_edit
from lorebank_cli.setup.guidance import guidance_edit
from lorebank_cli.setup.hooks import hook_edits
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.files.routing import domains_covering, parse_routes
from lorebank_core.markup.chunker import ROUGH_WINDOW, chunk_text
from lorebank_core.system.reading import decode
from lorebank_core.workspace.host_paths import HostPath
from lorebank_server.dashboard.rendering import render_markdown
from tests.support import ROOT


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=30).map("".join)


MARKDOWN = made_of(
    *(
        "\n",
        "\n\n",
        "\r",
        "---\n",
        "```",
        "~~~",
        "# ",
        "> ",
        "- ",
        "1. ",
        "    ",
        "\t",
        "|",
        "|-|",
        "[a]: ",
        "<div>",
    ),
    *(
        "title: ",
        "tags: ",
        "[",
        "]",
        "{",
        "}",
        "&a ",
        "*a",
        "!!x ",
        "? ",
        '"',
        "\\ud800",
        "\\U00110000",
        "\\x00",
        "(",
        ")",
    ),
)
STARTS = st.sampled_from(["", "---\ntitle: ", "---\ntags:\n"])
ENDS = st.sampled_from(["", "\n---\nx"])


@given(STARTS, MARKDOWN, ENDS)
def test_any_markdown_gives_chunks_that_can_be_indexed(start, middle, end):
    result = chunk_text(text := start + middle + end, ROUGH_WINDOW)
    if text.strip():
        assert result.chunks
    for chunk in result.chunks:
        assert term_weights(chunk.keywords)
        assert "".join([chunk.text, chunk.embedded, *chunk.headings, *result.front_matter.tags]).encode()


@given(STARTS, MARKDOWN, ENDS)
def test_any_markdown_is_rendered_without_its_html(start, middle, end):
    assert "<div>" not in render_markdown(start + middle + end)


@given(st.binary(max_size=60))
def test_any_bytes_are_text_or_are_refused_for_a_control_character(data):
    try:
        text = decode(data).text
    except UnreadableFileError:
        assert min(data) < ord(" ")
    else:
        assert isinstance(text.encode(), bytes)


@given(
    made_of("\n", "  ", "a", ":", "[", "]", "'", '"', ",", "- ", "#", "**", "/", "```"), st.text(max_size=9)
)
def test_a_route_holds_whatever_follows_it_in_the_file(text, path):
    routes = parse_routes(f"```yaml\n{text}")
    assert domains_covering(routes, path) <= routes.keys()
    routes = parse_routes(f"```yaml\nbilling: [src/pay]\n{text}")
    assert "billing" in domains_covering(routes, f"src/pay/{path}")


@given(
    made_of("/", "\\", "file:", "//", "E:", "e%3A", "%2F", "%00", "%", "..", ".", "?", " ", "localhost", "a")
)
@example("file:%00")
def test_a_clients_path_has_plain_parts_or_is_refused_for_a_nul(text):
    try:
        path = HostPath.parse(text)
    except InvalidInputError:
        assert re.search("\0|%00", text)
        return
    for part in path.parts:
        assert part not in ("", ".")
        assert {"/", "\\", "\0"}.isdisjoint(part)
    assert path.joined("x").below(path) == ("x",)


CODEX = Client("codex", "Codex", True, [], servers_key="mcp_servers")
TOML_LINES = [
    *(
        "",
        "# note",
        "x = 1",
        "[ui]",
        "[mcp_servers]",
        "[mcp_servers.other]",
        "[mcp_servers.lorebank]",
        "url = 'u'",
    ),
    *(
        "[mcp_servers.lorebank.env]",
        "mcp_servers.other.x = 1",
        "mcp_servers = {a = {x = 1}}",
        "lorebank = {x = 1}",
    ),
    *(
        "lorebank = 1",
        "[[mcp_servers]]",
        'y = """\n[mcp_servers.lorebank]\nz = 1\n"""',
        "args = [\n'a', # note\n]",
    ),
]


def has_a_table_of_servers(text):
    try:
        return isinstance(tomllib.loads(text).get("mcp_servers", {}), dict)
    except ValueError:
        return False


def ours_and_the_rest(text):
    document = {"mcp_servers": {}} | tomllib.loads(text)
    return document["mcp_servers"].pop("lorebank", None), document


@pytest.mark.parametrize("connection", [Launch("lorebank", ["a"], {"B": "c"}), None], ids=["add", "remove"])
@given(st.lists(st.sampled_from(TOML_LINES), max_size=6).map("\n".join))
def test_editing_toml_changes_only_our_entry(connection, text):
    rewrite = entry_edit(CODEX, ROOT / "config.toml", connection).rewrite
    try:
        new = rewrite(text)
    except ValueError:
        assert not has_a_table_of_servers(text)
        return
    ours, rest = ours_and_the_rest(new)
    assert rest == ours_and_the_rest(text)[1]
    if connection:
        assert ours["command"] == "lorebank"
    else:
        assert ours is None
    assert rewrite(new) == new


JSON_PIECES = [
    "{",
    "}",
    "[",
    "]",
    ",",
    '"hooks":',
    '"SessionStart":',
    "null",
    "1",
    '{"command":"lorebank hook"}',
]
HOOKS = st.sampled_from([{"command": "lorebank hook"}, {"command": "date"}])
GROUPS = st.lists(st.fixed_dictionaries({"hooks": st.lists(HOOKS, max_size=3)}), max_size=3)
PROGRAMS = pytest.mark.parametrize("program", ["/a b/lorebank", None], ids=["add", "remove"])


def start_hook_rewrite(program):
    client = Client("claude-code", "Claude Code", True, [], hooks=ROOT)
    [edit] = hook_edits(client, program or "", ["start"] if program else [])
    return edit.rewrite


def commands_in(text):
    groups = json.loads(text).get("hooks", {}).get("SessionStart", [])
    return [hook["command"] for group in groups for hook in group["hooks"]]


@PROGRAMS
@given(
    st.lists(st.sampled_from(JSON_PIECES), max_size=5).map("".join),
    st.sampled_from(["%s", '{"hooks":%s}', '{"hooks":{"SessionStart":%s}}']),
)
def test_editing_the_hooks_in_any_text_is_refused_or_settles_at_once(program, text, frame):
    rewrite = start_hook_rewrite(program)
    try:
        new = rewrite(frame % text)
    except ValueError:
        return  # The next test has the texts that must not be refused.
    assert rewrite(new) == new
    if program:
        assert "'/a b/lorebank' hook" in new


@PROGRAMS
@given(GROUPS)
def test_editing_sound_hooks_changes_only_ours(program, groups):
    rewrite = start_hook_rewrite(program)
    new = rewrite(text := json.dumps({"hooks": {"SessionStart": groups}}))
    assert commands_in(new).count("date") == commands_in(text).count("date")
    if program:
        assert commands_in(new).count("'/a b/lorebank' hook") == 1
    else:
        assert "lorebank" not in new
    assert rewrite(new) == new


BEGIN = "<!-- lorebank:begin -->"
BLOCK = f"{BEGIN}\nours\n<!-- lorebank:end -->\n"
INSTRUCTIONS = made_of("\n", "\r\n", "mine", "\\1")


@given(INSTRUCTIONS)
@example("\r")
def test_instructions_come_back_as_they_were(text):
    add, remove = guidance_edit(ROOT, "", BLOCK).rewrite, guidance_edit(ROOT, "", None).rewrite
    added = add(text)
    assert BLOCK in added.replace("\r\n", "\n")
    assert add(added) == added
    assert remove(added).rstrip() == text.rstrip()


@given(INSTRUCTIONS, INSTRUCTIONS)
def test_instructions_with_a_block_that_never_ends_are_refused(before, after):
    with pytest.raises(ValueError, match="not in pairs"):
        guidance_edit(ROOT, "", BLOCK).rewrite(before + BEGIN + after)
