"""Past a limit, that one item is refused, within a cap on memory and on processor time."""

import json
import resource
import sys

import pytest

from lorebank_core.markup.blocks import MAX_LINES
from lorebank_core.system.reading import MAX_FILE_BYTES
from tests.support import write
from tests.support.processes import run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (90, 90))


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_each_file_past_a_limit_is_named_and_the_others_are_indexed(bank):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    files = {
        "lines.md": "\n" * (MAX_FILE_BYTES - 1),
        "blocks.md": ("- " * 20 + "a\n") * MAX_LINES,
        "nested.md": "> " * 20_000 + "quokka",
        "matter.md": "---\nx: " + "y " * 40_000 + "\n---\nquokka",
        "deep-matter.md": "---\nx: " + "[" * 5000 + "\n---\nquokka",
        "aliases.md": f"---\n{bomb}tags: *a60\n---\nquokka",
        "image.md": "![quokka](data:image/png;base64," + "aB3+" * 2_000_000 + ")",
    }
    sparse(write(bank, files) / "size.md", 20 << 30)
    status = json.loads(run("index", bank, "--json", preexec_fn=capped).stdout)
    said = {
        each["path"].rpartition("/")[2]: each["reason"] for each in status["failures"] + status["warnings"]
    }
    causes = {"size.md": "10 MiB", "lines.md": "200,000 lines", "blocks.md": "200,000 paragraphs"}
    causes |= {"matter.md": "64 KiB", "deep-matter.md": "not valid YAML"}
    assert said.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in said[name]
    assert status["indexed_files"] == 5


def refusal(*arguments):
    return run(*arguments, status=1, preexec_fn=capped).stderr


def test_a_query_past_its_limit_is_refused():
    assert "10,000 characters" in refusal("search", "x" * 10_001)


@pytest.mark.parametrize(("size", "cause"), [(20 << 30, "2 GiB"), ((2 << 30) - 2, "a line of over")])
def test_an_import_past_its_limits_is_refused(tmp_path, size, cause):
    assert cause in refusal("import", sparse(tmp_path / "export", size))


def test_a_config_file_past_its_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBANK_CONFIG", str(sparse(tmp_path / "config.toml", 20 << 30)))
    assert "10 MiB" in refusal("status")
