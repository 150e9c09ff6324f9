"""Our own parsers, on whatever they are given. HYPOTHESIS_PROFILE=long tries many more."""

import contextlib
import tomllib

from hypothesis import example, given
from hypothesis import strategies as st

from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.connections import Launch
from lorebank_cli.setup.entries import entry_edit
from lorebank_cli.setup.guidance import guidance_edit
from lorebank_cli.setup.hooks import hook_edit
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.documents.files.routing import domains_covering, parse_routes
from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.markdown.chunker import ROUGH_WINDOW, chunk_markdown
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


@given(st.sampled_from(["", "---\ntitle: ", "---\ntags:\n"]), MARKDOWN, st.sampled_from(["", "\n---\nx"]))
def test_markdown_and_front_matter(start, middle, end):
    result = chunk_markdown(text := start + middle + end, ROUGH_WINDOW)
    for chunk in result.chunks:
        assert term_weights(chunk.keywords)
        assert "".join([chunk.text, chunk.embedded, *chunk.headings, *result.front_matter.tags]).encode()
    assert "<div>" not in render_markdown(text)


@given(st.binary(max_size=60))
def test_any_bytes_are_text_or_are_refused(data):
    with contextlib.suppress(UnreadableFileError):
        assert isinstance(decode(data).text.encode(), bytes)


@given(
    made_of("\n", "  ", "a", ":", "[", "]", "'", '"', ",", "- ", "#", "**", "/", "```"), st.text(max_size=9)
)
def test_a_routing_file(text, path):
    routes = parse_routes(f"```yaml\n{text}")
    assert domains_covering(routes, path) <= routes.keys()


@given(
    made_of("/", "\\", "file:", "//", "E:", "e%3A", "%2F", "%00", "%", "..", ".", "?", " ", "localhost", "a")
)
@example("file:%00")
def test_a_clients_path(text):
    with contextlib.suppress(InvalidInputError):
        path = HostPath.parse(text)
        assert not any(part in ("", ".") or {"/", "\\", "\0"} & set(part) for part in path.parts)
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


@given(st.lists(st.sampled_from(TOML_LINES), max_size=6).map("\n".join))
def test_editing_toml_changes_only_our_entry(text):
    def others(text):
        document = tomllib.loads(text)
        return {k: v for k, v in document.pop("mcp_servers", {}).items() if k != "lorebank"}, document

    for connection in (Launch("lorebank", ["a"], {"B": "c"}), None):
        rewrite = entry_edit(CODEX, ROOT / "config.toml", connection).rewrite
        try:
            new = rewrite(text)
        except ValueError:
            continue
        assert (others(new), rewrite(new)) == (others(text), new)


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


@given(
    st.lists(st.sampled_from(JSON_PIECES), max_size=5).map("".join),
    st.sampled_from(["%s", '{"hooks":%s}', '{"hooks":{"SessionStart":%s}}']),
)
def test_editing_hooks_settles_at_once(text, frame):
    for program in ("/a b/lorebank", None):
        with contextlib.suppress(ValueError):
            new = hook_edit(ROOT, program).rewrite(frame % text)
            assert hook_edit(ROOT, program).rewrite(new) == new


@given(made_of("\n", "\r\n", "mine", "<!-- lorebank:begin -->", "\\1"))
@example("\r")
def test_instructions_come_back_as_they_were(text):
    block = "<!-- lorebank:begin -->\nours\n<!-- lorebank:end -->\n"
    with contextlib.suppress(ValueError):
        added = guidance_edit(ROOT, "", block).rewrite(text)
        assert guidance_edit(ROOT, "", block).rewrite(added) == added
        assert guidance_edit(ROOT, "", None).rewrite(added).rstrip() == text.rstrip()
