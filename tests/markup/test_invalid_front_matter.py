"""One value that is not valid YAML does not cost the others their meaning."""

import pytest

from lorebank_core.markup.front_matter import parse_front_matter
from lorebank_core.transfer.foreign.claude_code import read_memory_folders
from tests.support import write


@pytest.mark.parametrize("description", ["Tests: never mock the database", '"Real" is better', "`x` is *it*"])
@pytest.mark.parametrize(
    "metadata",
    [
        "\n  type: feedback\n  modified: 2025-03-04T05:06:07Z",
        "\n  note: this: too\n  type: feedback\n  modified: '2025-03-04T05:06:07Z'",
        " {type: feedback, modified: 2025-03-04}",
    ],
    ids=["nested", "invalid too", "inline"],
)
def test_a_claude_code_memory_keeps_its_type_and_date(tmp_path, description, metadata):
    text = f"---\nname: tests\ndescription: {description}\nmetadata:{metadata}\n---\nBody"
    [item] = read_memory_folders([write(tmp_path / "memory", {"tests.md": text})], None).items
    assert item.content == f"tests: {description}\n\nBody"
    assert item.kind == "preference"
    assert item.created_at.startswith("2025-03-04")


def test_lists_beside_an_invalid_value_are_read():
    text = "---\ntitle: Rules: all\n  of them\ntags:\n- a\n- b\nglobs:\n  - *.ts\n  - src/**\n---"
    front_matter = parse_front_matter(text.split("\n"))
    assert front_matter.title == "Rules: all of them"
    assert front_matter.tags == ("a", "b")
    assert front_matter.apply_to == ("*.ts", "src/**")
    assert "not valid YAML" in front_matter.warning


@pytest.mark.parametrize(
    ("block", "globs"),
    [
        (
            "description: Rules: for TypeScript\nglobs: *.ts,**/*.tsx\nalwaysApply: false",
            ("*.ts", "**/*.tsx"),
        ),
        ("paths:\n  - **/*.py\n  - *.pyi", ("**/*.py", "*.pyi")),
        ("title: {{title}}\ncreated: {{date:YYYY-MM-DD}} {{time}}\ntags: [daily]", ()),
        ('created: <% tp.date.now("YYYY-MM-DD: HH") %>', ()),
    ],
)
def test_what_cursor_and_obsidian_write_raises_no_warning(block, globs):
    front_matter = parse_front_matter(f"---\n{block}\n---".split("\n"))
    assert front_matter.warning is None
    assert front_matter.apply_to == globs
