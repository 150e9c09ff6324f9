"""A new kind of document is a folder and a line in the factory. The real program then covers it."""

import json
import os
import shutil

import pytest

from tests.support import ROOT, write
from tests.support.clients import stdio
from tests.support.processes import run, run_json

ADDRESS = "lorebank://glossary/quokka"
MEANING = "A quokka is our word for a cart that was abandoned at checkout."
LIST_OF_KINDS = "kinds: list[DocumentKind] = [\n"


def core_with_glossary(folder):
    core = shutil.copytree(ROOT / "core/lorebank_core", folder / "lorebank_core")
    shutil.copytree(ROOT / "tests/search/glossary", core / "glossary")
    factory = (core / "app/factory.py").read_text()
    assert factory.count(LIST_OF_KINDS) == 1
    factory = factory.replace(
        LIST_OF_KINDS, f"{LIST_OF_KINDS}GlossaryKind(settings.data_dir, index, builder),\n"
    )
    (core / "app/factory.py").write_text(f"from lorebank_core.glossary.kind import GlossaryKind\n{factory}")
    return folder


@pytest.mark.slow
def test_a_new_kind_is_indexed_searched_opened_and_cited(bank, data_dir, tmp_path):
    env = os.environ | {"PYTHONPATH": str(core_with_glossary(tmp_path / "code"))}
    write(bank, {"zoo.md": "The quokka lives on an island."})
    write(data_dir, {"glossary.json": json.dumps({"quokka": MEANING})})
    run("index", bank, env=env)
    with stdio(bank, "--toolsets", "full", env=env) as agent:
        agent.call("memory_write", content="Email the owner of each quokka.")
        found = agent.search("quokka", topK=5)
        assert sorted(found.names) == ["1", "quokka", "zoo.md"]
        assert MEANING in found.text
        assert agent.search("quokka", kinds=["term"]).sources == [ADDRESS]
        assert agent.call("get_memory_file", filePath=ADDRESS).text == MEANING
        assert f"{ADDRESS}, lines 1-1:\n> {MEANING}" in agent.call("get_context", task_hint="quokka").text
        assert [each["id"] for each in agent.call("memory_search", query="quokka").json] == [1]
        assert ADDRESS in [hit["source"] for hit in run_json("search", "quokka", bank, env=env)["hits"]]

        write(data_dir, {"glossary.json": "{}"})
        assert ADDRESS not in agent.search("quokka", topK=5).sources
