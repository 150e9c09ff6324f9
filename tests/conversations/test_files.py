"""Transcripts as other tools leave them, and records that are too large."""

import gzip
import json
import tracemalloc

import pytest

from lorebank_core.conversations.transcripts import json_files
from lorebank_core.conversations.transcripts.collector import import_from
from tests.support import transcripts
from tests.support.transcripts import WRITERS, Turn, jsonl

pytestmark = pytest.mark.slow

TURNS = [Turn("Why two charges? 数据", "The retry had no key."), Turn("Fix it.", "Done.")]
PROMPTS = [each.prompt for each in TURNS]
IN_TEXT = [each for each in WRITERS if each not in (transcripts.codex_compressed, transcripts.cursor_editor)]
CHANGES = {
    "CR": lambda name, content: (name, content.replace(b"\n", b"\r")),
    "CRLF and a BOM": lambda name, content: (name, b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")),
    "capitals": lambda name, content: (
        f"{name.rpartition('.')[0]}.{name.rpartition('.')[2].upper()}",
        content,
    ),
    "rotated": lambda name, content: (f"{name}.1", content),
    "gzip": lambda name, content: (f"{name}.gz", gzip.compress(content)),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("writer", IN_TEXT)
def test_another_form_of_a_file_is_found_and_read(home, shop, new_destination, writer, change):
    path = writer(home, shop, TURNS)
    name, content = CHANGES[change](path.name, path.read_bytes())
    path.unlink()
    path.with_name(name).write_bytes(content)
    import_from(home, imported := new_destination())
    assert [each.prompt for each in new_destination().collect().only] == PROMPTS
    assert [each.prompt for each in imported.only] == PROMPTS


def test_one_json_object_is_read_under_the_name_of_json_lines(home, shop, found):
    path = transcripts.gemini_older(home, shop, TURNS)
    path.with_suffix(".jsonl").write_text(json.dumps(json.loads(path.read_text()), indent=2))
    assert [each.prompt for each in found.collect().only] == PROMPTS


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda text: text.encode("utf-16"), "UTF-16"), (lambda text: text[:-9].encode(), "unfinished"),
     (lambda _: b"{}", "no list of messages")],
)  # fmt: skip
def test_the_cause_is_named(home, shop, found, change, cause):
    path = transcripts.gemini_older(home, shop, TURNS)
    path.write_bytes(change(path.read_text()))
    assert cause in found.collect().known[path.name].problem


@pytest.mark.parametrize("filling", ["{},", "[", '"ab",'])
@pytest.mark.parametrize("writer", [each for each in IN_TEXT if each is not transcripts.cursor_text])
def test_a_record_of_countless_values_is_skipped_in_little_memory(
    home, shop, found, monkeypatch, writer, filling
):
    monkeypatch.setattr(json_files, "MOST_VALUES", 1000)
    monkeypatch.setattr(json_files, "LONGEST_LINE_BYTES", 1 << 20)
    path, count = writer(home, shop, TURNS), 100_000
    record = '{"type": "user", "v": [' + filling * count + "0" + "]" * count * (filling == "[") + "]}"
    content = path.read_text()
    path.write_text(
        content + f"{record}\n" if path.suffix == ".jsonl" else content.replace("[", f"[{record},", 1)
    )
    tracemalloc.start()
    found.collect()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [each.prompt for each in found.only] == PROMPTS
    assert found.known[path.name].unreadable == 1
    assert peak < 45 * count


def test_commas_in_a_text_are_no_values(home, shop, found, monkeypatch):
    monkeypatch.setattr(json_files, "MOST_VALUES", 1000)
    path = transcripts.claude_code(home, shop, [], "s1")
    path.write_text(jsonl(transcripts.claude_lines(shop, Turn('{"a"}, ' * 2000, "Yes."), "s1")))
    assert found.collect().only[0].prompt.count(",") == 2000
