"""Moving in from other products."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lorebank_cli.wiring import open_records
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.transfer import formats
from lorebank_core.transfer.formats import import_path
from lorebank_core.values.caller import Caller
from tests.support import ROOT, write
from tests.support.clients import stdio
from tests.support.originals import context_bridge, copilot_memory
from tests.support.processes import run, run_json

GRAPH = [
    {"type": "entity", "name": "Zoë", "entityType": "person", "observations": ["Likes tea", "Owns billing"]},
    {"type": "entity", "name": "project:x", "entityType": "", "observations": []},
    {"type": "relation", "from": "Zoë", "to": "Acme", "relationType": "works at"},
]


@pytest.fixture
def store(data_dir):
    with open_records(Settings(data_dir=data_dir)) as store:
        yield store


def imported(store, path):
    summary = import_path(store, Caller(), path)
    again = import_path(store, Caller(), path)
    assert (again.records, again.revisions, again.snapshots) == (0, 0, 0)
    return summary, {record.body.content: record for record in store.log.where("1")}


def test_a_context_bridge_database_in_use_is_read_whole_and_left_untouched(tmp_path):
    (folder := tmp_path / "Context Bridge #1").mkdir()
    with closing(context_bridge(file := folder / "memories.db")) as original:
        before = {path: path.read_bytes() for path in folder.iterdir()}
        assert "Would add 1 project, 3 records" in run("import", file, "--dry-run").stdout
        summary = run_json("import", file)
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
        assert (summary["records"], summary["notes"]) == (3, ["Left out: 1 deleted row."])
        assert summary["skipped"][0].startswith("memory 4: The text is blank")
        with stdio() as agent:
            hit = agent.call("memory_search", query="which database").json[0]
            assert (hit["project"], hit["type"], hit["tags"]) == (
                "shop",
                "decision",
                ["project:shop", "type:decision"],
            )
            assert (hit["created_at"][:19], hit["updated_at"][:10]) == ("2026-01-02T03:04:05", "2026-02-01")
            assert agent.call("handoff_list", project="shop").json[0]["expires_at"].startswith("2100")
            agent.call("memory_delete", id=hit["id"])
            original.execute("UPDATE memories SET content = content || '!' WHERE id < 4")
            assert run_json("import", file)["revisions"] == 1
            assert [item["content"] for item in agent.call("memory_list").json["items"]] == ["Tabs 数!"]


def test_a_copilot_memory_database_says_what_was_not_understood(store, tmp_path):
    summary, records = imported(store, copilot_memory(tmp_path / "memory.db"))
    first, second, odd = records.values()
    assert (first.body.kind, first.body.tags, first.access_count) == ("preference", ("python", "tests"), 7)
    assert (second.body.tags, second.created_at[:19], odd.body.tags) == (
        ("asyncio",),
        first.created_at[:19],
        ("?!",),
    )
    assert re.search("columns importance .* tables sessions.* time of 1 row", " ".join(summary.notes))


def test_claude_codes_folders_in_both_layouts_find_their_projects(store, tmp_path):
    (project := tmp_path / "my-code" / "web_shop").mkdir(parents=True)
    folder = tmp_path / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"
    write(
        folder,
        {
            "MEMORY.md": "# Index\n\n- [Tabs](tabs.md) - about tabs\n",
            "tabs.md": "---\nname: Tabs\ndescription: Why\ntype: feedback\n"
            "modified: 2026-03-01T00:00:00Z\n---\nUse tabs.",
            "ci.md": "---\nmetadata:\n  type: reference\n---\nCI is there.".encode("utf-16"),
            "plain.md": "No front matter.",
        },
    )
    write(
        tmp_path,
        {".claude/projects/-gone-api/memory/MEMORY.md": "# Notes\n\nWritten straight into the index."},
    )
    _, records = imported(store, tmp_path / ".claude")
    assert {text: (r.body.kind, store.scopes.name_of(r.scope)) for text, r in records.items()} == {
        "Tabs: Why\n\nUse tabs.": ("preference", "web_shop"),
        "CI is there.": ("reference", "web_shop"),
        "No front matter.": ("memory", "web_shop"),
        "# Notes\n\nWritten straight into the index.": ("memory", "gone-api"),
    }
    assert records["Tabs: Why\n\nUse tabs."].created_at.startswith("2026-03-01")
    assert import_path(store, Caller(), folder).records == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_knowledge_graph_becomes_one_memory_for_each_fact(store, tmp_path, encoding):
    lines = [*(json.dumps(line, ensure_ascii=False) for line in GRAPH), "", '{"type": "enti']
    (file := tmp_path / "memory.jsonl").write_text("\r\n".join(lines), encoding=encoding)
    summary, records = imported(store, file)
    assert list(records) == [
        "Zoë (person): Likes tea",
        "Zoë (person): Owns billing",
        "project:x",
        "Zoë works at Acme",
    ]
    assert (summary.projects, summary.notes[-1][:6]) == (0, "Line 5")


def test_what_cannot_be_imported_is_named(store, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE orders (id, total)")
    cut = copilot_memory(tmp_path / "whole.db").read_bytes()[:5000]
    write(
        tmp_path, {"cut.db": cut, "notes/a.md": "x", "empty": "", "long": "x" * 1001, "large": "\n" * 99_000}
    )
    monkeypatch.setattr(formats, "MAX_LINE_CHARACTERS", 1000)
    monkeypatch.setattr(formats, "MAX_IMPORT_BYTES", 98_000)
    reasons = {
        "other.db": r"orders \(id, total\)",
        "cut.db": "damaged",
        "notes": "needs no import",
        "absent": "no such file",
    }
    for name, reason in (
        reasons | {"empty": "is not a Lorebank export", "long": "a line of over", "large": "limit"}
    ).items():
        with pytest.raises(InvalidInputError, match=reason):
            import_path(store, Caller(), tmp_path / name)
    assert store.log.head() == 0


EXPORT = (ROOT / "tests/records/released/export-v1.jsonl").read_bytes()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([EXPORT, "\n".join(map(json.dumps, GRAPH)).encode()]), st.data())
def test_a_damaged_file_is_imported_or_refused_and_never_crashes(store, tmp_path, original, data):
    values = list(re.finditer(rb'(?<=:) ?("[^"]*"|\d+|null|\[\])', original))
    value = data.draw(st.sampled_from(values))
    odd = data.draw(
        st.sampled_from(
            [b'""', b"-1", b"9" * 19, b"null", b"[[]]", b'"\\ud800"', b'"\\u0000"', b"\xff", b'"*"']
        )
    )
    (file := tmp_path / "damaged").write_bytes(original[: value.start()] + odd + original[value.end() :])
    try:
        assert import_path(store, Caller(), file, dry_run=True).records
    except InvalidInputError:
        assert store.log.head() == 0
