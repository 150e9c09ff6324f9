"""Files as people save, name and edit them, through one running server."""

import os
import socket
import unicodedata
from types import SimpleNamespace

import pytest

from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.processes import run_json

NOTE = "---\ntitle: Café\n---\n\nRésumé\n------\n\nThe naïve “cache” costs 5 €.\n\n~~~\n# code\n~~~\n"
SAVED = {
    "clean.md": NOTE,
    "bom-crlf.MD": NOTE.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.markdown": NOTE.encode("utf-16"),
    "windows.mdx": NOTE.encode("cp1252"),
    "mac.mdc": unicodedata.normalize("NFD", NOTE).replace("\n", "\r"),
}
NAMES = [
    "🐘.md",
    "[.md",
    "my file.md",
    "my-file.md",
    "my_file.md",
    "-%20#?.md",
    unicodedata.normalize("NFD", "é.md"),
    "a\\b.md",
    " a\n.md",
]
BROKEN = {
    "bold.md": "---\ntitle: *Bold*\n---\nwombat",
    "unclosed.md": "---\ntitle: x\n\nwombat",
    "zip.md": b"PK\3\4\0\0\1",
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    for name, content in SAVED.items():
        write(root / "projects" / name.partition(".")[0], {name: content})
    write(root / "projects/names", {name: f"The word is name{n}x." for n, name in enumerate(NAMES)})
    write(root / "projects/edited", {"README.md": "Tests save their files here."})
    odd = write(
        root / "projects/odd",
        BROKEN | {"empty.md": "", "heading.md": "# Numbat", "cjk.md": "数据库连接池配置"},
    )
    table = "| part | shelf |\n|---|---|\n" + "".join(f"| zq{n}x | {n % 17} |\n" for n in range(600))
    write(odd, {"table.md": table, "line.md": "and so on " * 2000 + "bilby " + "and so on " * 2000})
    (odd / "loop").symlink_to(odd)
    (odd / "self.md").symlink_to("self.md")
    os.mkfifo(odd / "pipe.md")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.path.relpath(odd / "socket.md"))
    before = {path: path.read_bytes() for path in (root / "projects").glob("*/*") if path.is_file()}
    with stdio(root / "projects", "--data-dir", root / "data", "--rescan-seconds", 3600) as agent:
        eventually(agent.is_settled)
        yield SimpleNamespace(agent=agent, projects=root / "projects", data_dir=root / "data")
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    "query", ["résumé", "resume", unicodedata.normalize("NFD", "naïve"), "what is the price?"]
)
def test_however_it_was_saved_the_reply_is_the_same(served, query):
    def reply(name):
        text = served.agent.search(query, project=name.partition(".")[0]).text
        return [
            line for line in unicodedata.normalize("NFC", text).splitlines() if not line.startswith("Source")
        ]

    assert "Section: Café > Résumé" in reply("clean.md")
    for name in SAVED:
        assert reply(name) == reply("clean.md"), name


@pytest.mark.parametrize("number", range(len(NAMES)), ids=NAMES)
def test_any_name_is_indexed_and_its_path_opens(served, number):
    source = served.agent.search(f"name{number}x", project="names").sources[0]
    assert served.agent.call("get_memory_file", filePath=source).text == f"The word is name{number}x."


@pytest.mark.parametrize(
    ("query", "name"),
    [("zq599x", "table.md"), ("bilby", "line.md"), ("Numbat", "heading.md"), ("连接池 优惠券", "cjk.md")],
)
def test_an_odd_file_is_found_with_the_match_in_sight(served, query, name):
    answer = served.agent.search(query, project="odd", topK=10)
    assert answer.names[0] == name
    assert query.split()[0] in answer.text.partition("--- Result 2")[0]


def test_a_file_with_broken_front_matter_is_found(served):
    assert set(served.agent.search("wombat", project="odd", topK=2).names) == {"bold.md", "unclosed.md"}


@pytest.mark.parametrize("query", ["don't", "C++", '"', "-", "NOT"])
def test_a_query_that_looks_like_syntax_gets_hits(served, query):
    assert served.agent.search(query).sources


def test_the_status_names_the_files_that_failed_or_were_in_doubt(served):
    status = run_json("status", "--data-dir", served.data_dir)

    def names(kind):
        return {os.path.basename(each["path"]) for each in status[kind]}

    assert names("failures") == {"zip.md", "pipe.md", "socket.md"}
    assert names("warnings") == {"bold.md", "unclosed.md", "windows.mdx"}


def in_place(file, text):
    file.write_text(text)


def by_renaming(file, text):
    write(file.parent, {f".{file.name}.swp": text, f"{file.name}~": text, f"{file.name}.tmp": text})
    file.with_name(f"{file.name}.tmp").rename(file)


def by_recreating(file, text):
    file.unlink()
    file.write_text(text)


@pytest.mark.parametrize(
    ("save", "word", "addition"),
    [(in_place, "dingo", ""), (by_renaming, "galah", " And more."), (by_recreating, "taipan", " And more.")],
)
def test_every_way_of_saving_leaves_one_current_entry(served, save, word, addition):
    file = served.projects / f"edited/{save.__name__}.md"
    file.write_text(f"---\ntags: [{save.__name__}1]\n---\nThe word is {word}.")
    eventually(lambda: served.agent.finds(f"{save.__name__}1"))
    save(file, f"---\ntags: [{save.__name__}2]\n---\nThe word is {word}.{addition}")
    eventually(lambda: served.agent.finds(f"{save.__name__}2"))
    assert served.agent.search(word, topK=10).text.count(word) == 1


@pytest.mark.slow
def test_without_events_the_rescan_finds_all_and_nothing_deleted_meanwhile_is_served(bank):
    write(bank, {"edited.md": "old", "deleted.md": "dingo", "ghost.md": "ghost777"})
    assert run_json("index", bank)["indexed_files"] == 3
    (bank / "ghost.md").unlink()
    with stdio(bank, "--poll", "--debug") as agent:
        assert agent.misses("ghost777")
        assert "not found" in agent.refusal("get_memory_file", filePath="ghost.md")
        write(bank, {"added.md": "bilby", "edited.md": "# A\n\none\n\n# B\n\ntwo"})
        (bank / "deleted.md").unlink()
        eventually(lambda: "chunks:** 3\n- **Indexed files:** 2" in agent.call("get_index_status").text)
