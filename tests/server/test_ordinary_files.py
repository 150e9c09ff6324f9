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
    assert [name for name in SAVED if reply(name) != reply("clean.md")] == []


@pytest.mark.parametrize("number", range(len(NAMES)), ids=NAMES)
def test_any_name_is_indexed_and_its_path_opens(served, number):
    source = served.agent.search(f"name{number}x", project="names").sources[0]
    assert served.agent.call("get_memory_file", filePath=source).text == f"The word is name{number}x."


def test_odd_files_are_found_with_the_match_in_sight_or_are_named(served):
    for query, name in {
        "zq599x": "table.md",
        "bilby": "line.md",
        "Numbat": "heading.md",
        "连接池 优惠券": "cjk.md",
    }.items():
        answer = served.agent.search(query, project="odd", topK=10)
        assert answer.names[0] == name
        assert query.split()[0] in answer.text.partition("--- Result 2")[0]
    assert set(served.agent.search("wombat", project="odd", topK=2).names) == {"bold.md", "unclosed.md"}
    for query in ("don't", "C++", '"', "-", "NOT"):
        assert served.agent.search(query).sources
    status = run_json("status", "--data-dir", served.data_dir)
    remarks = [{os.path.basename(each["path"]) for each in status[kind]} for kind in ("failures", "warnings")]
    assert remarks == [{"zip.md", "pipe.md", "socket.md"}, {"bold.md", "unclosed.md", "windows.mdx"}]


def test_every_way_of_saving_leaves_one_current_entry(served):
    file = served.projects / "clean/edited.md"

    def by_renaming(text):
        write(file.parent, {".edited.md.swp": text, "edited.md~": text, "edited.md.tmp": text})
        (file.parent / "edited.md.tmp").rename(file)

    def by_recreating(text):
        file.unlink()
        file.write_text(text)

    for number, save in enumerate((file.write_text, file.write_text, by_renaming, by_recreating)):
        save(f"---\ntags: [tag{number}x]\n---\nThe word is dingo." + " And more." * (number > 1))
        eventually(lambda: served.agent.finds(f"tag{number}x"))  # noqa: B023
        assert served.agent.search("dingo", topK=10).text.count("dingo") == 1


def test_without_events_the_rescan_finds_all_and_nothing_deleted_meanwhile_is_served(bank):
    write(bank, {"edited.md": "old", "deleted.md": "dingo", "ghost.md": "ghost777"})
    run_json("index", bank)
    (bank / "ghost.md").unlink()
    with stdio(bank, "--poll", "--debug") as agent:
        assert not agent.finds("ghost777")
        assert agent.refusal("get_memory_file", filePath="ghost.md")
        write(bank, {"added.md": "bilby", "edited.md": "# A\n\none\n\n# B\n\ntwo"})
        (bank / "deleted.md").unlink()
        eventually(lambda: "chunks:** 3\n- **Indexed files:** 2" in agent.call("get_index_status").text)
