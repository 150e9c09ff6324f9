"""The manual says what is so. `make docs` rewrites the output that it shows."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import LOREBANK, ROOT

_CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
# Today's dates, a new record's hashes and the last digit of a score differ between runs.
_VARYING = re.compile(r"20(?!26-0)\d\d-\d\d-\d\d(?:T\S+)?|\b[0-9a-f]{8}\b|(?<=score )[\d.]+")
_LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "tests/README.md", ROOT / "benchmarks/README.md"]


def shows(page, output_of):
    text = page.read_text(encoding="utf-8")
    true = _CONSOLE.sub(lambda block: output_of(block[0]), text)
    if os.environ.get("UPDATE_GENERATED") and _VARYING.sub("", true) != _VARYING.sub("", text):
        page.write_text(text := true, encoding="utf-8")
    assert _VARYING.sub("", text) == _VARYING.sub("", true), "run `make docs`"


def test_the_readme_and_the_first_day_show_real_output(tmp_path):
    env = os.environ | {"TZ": "UTC", "PATH": f"{Path(LOREBANK).parent}{os.pathsep}{os.environ['PATH']}"}
    demo = subprocess.check_output([ROOT / "deploy/demo.sh", LOREBANK, tmp_path], env=env, text=True)
    assert "Outdated: " in demo
    assert "This error is known" in demo
    shows(ROOT / "README.md", lambda _: demo.lstrip())

    def typed(line):
        variables = env | {"LOREBANK_DATA_DIR": "../store", "LOREBANK_AUTHOR": "me"}
        options = {"cwd": tmp_path / "shop", "env": variables, "stdout": subprocess.PIPE, "text": True}
        done = subprocess.run(["sh", "-c", f"exec 2>&1; {line[2:]}"], check=False, **options)
        assert done.returncode == ("lorebank check" in line), done.stdout
        return f"{line}\n{done.stdout}".rstrip() + "\n"

    shows(ROOT / "docs/first-day.md", lambda block: "".join(map(typed, re.findall(r"(?m)^\$ .*", block))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in _LINK.findall(page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path
