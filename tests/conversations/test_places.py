"""Each exchange belongs to the project of its own folder, whatever has become of that."""

import hashlib
import shutil

import pytest

from tests.support import write
from tests.support.clients import stdio
from tests.support.git import git, repository
from tests.support.processes import run, run_json
from tests.support.transcripts import Turn, claude_code, claude_lines, codex, jsonl, tool_use

TURN = Turn("Where does the wombat sleep?", "In a burrow.")


def read(folder):
    run("index", folder, "--conversations")
    return {each["id"]: each["project"] for each in run_json("conversation", "list")["conversations"]}


def session(home, *steps, more=()):
    lines = [
        line
        for at, (folder, turn) in enumerate(steps)
        for line in claude_lines(folder, turn, "s1", time=f"2026-03-04T10:0{at}:00Z")
    ]
    write(home, {".claude/projects/lossy/s1.jsonl": jsonl([*lines, *more])})


@pytest.mark.slow
def test_a_session_that_moves_is_split_and_what_is_not_served_is_nowhere(home, shop, tmp_path, data_dir):
    blog, diary = repository(shop.with_name("blog"), files={"a.md": "A."}), repository(tmp_path / "diary")
    secret = Turn("My zqdiary?", "Zqentries.", "zqfile.md", "cat zqcommand")
    [*_, last] = claude_lines(shop, TURN, "s1", time="2026-03-04T10:09:00Z")
    calls = [
        tool_use("Read", file_path=str(diary / "zqread.md")),
        tool_use("Read", file_path="../../zqup.md"),
    ]
    session(
        home,
        (shop / "src", TURN),
        (diary, secret),
        (blog, Turn("A post on numbats?", "Drafted.")),
        (shop, Turn("Back to the shop.", "Yes.")),
        more=[
            last | {"message": {"content": calls}},
            last | {"cwd": str(diary), "message": {"content": [tool_use("Bash", command="cat zqran")]}},
            last | {"type": "user", "isCompactSummary": True, "message": {"content": "So far: zqsummary."}},
            {"type": "ai-title", "aiTitle": "Wombats and zqtitle"},
        ],
    )
    (blogs_id,) = (found := read(shop.parent)).keys() - {"s1"}
    assert found == {"s1": "my shop", blogs_id: "blog"}
    shown = run_json("conversation", "show", "s1")
    assert [(each["prompt"], each["files"]) for each in shown["exchanges"]] == [
        (TURN.prompt, ["src/src/pay.py"]),
        ("Back to the shop.", ["src/pay.py"]),
    ]
    stored = b"".join(each.read_bytes() for each in data_dir.glob("lorebank.db*")).lower()
    for word in ("diary?", "entries", "file", "command", "read", "up.md", "ran", "summary", "title"):
        assert f"zq{word}".encode() not in stored
    assert f"part of it was held in {diary}" in run("status").stdout

    assert run_json("conversation", "forget", "--project", "blog", "--yes") == {"forgotten": [blogs_id]}
    session(home, (shop, TURN), (blog, Turn("More numbats?", "No.")), (shop, Turn("Still here?", "Yes.")))
    assert read(shop.parent) == {"s1": "my shop"}
    assert "Still here?" in run("conversation", "show", "s1").stdout


@pytest.mark.slow
def test_forgetting_a_session_by_its_id_covers_all_its_projects(home, shop):
    blog = repository(shop.with_name("blog"), files={"a.md": "A."})
    session(home, (shop, TURN), (blog, Turn("A post?", "Drafted.")))
    assert len(read(shop.parent)) == 2
    run("conversation", "forget", "s1", "--yes")
    assert read(shop.parent) == {}


def test_one_that_begins_above_the_repository_is_placed_where_it_went(home, shop):
    lines = claude_lines(shop.parent, TURN, "s1")
    write(home, {".claude/projects/lossy/s1.jsonl": jsonl([*lines[:-1], lines[-1] | {"cwd": str(shop)}])})
    assert read(shop) == {"s1": "my shop"}


@pytest.mark.parametrize(
    ("place", "branch", "ending"),
    [
        ("code/my shop/.claude/worktrees/a", "main", "removed"),
        ("elsewhere/a", "main", "deleted"),
        ("code/a", "refunds", "removed"),
        ("elsewhere/my-shop/a", "refunds", "merged"),
        ("code/my-shop-refunds", "fix/refunds", "squashed"),
    ],
)
def test_a_worktree_that_is_gone_is_placed(home, shop, tmp_path, place, branch, ending):
    folder = tmp_path / place
    git(shop, "worktree", "add", "-b", "spare" if branch == "main" else branch, folder)
    claude_code(home, folder / "src", [TURN], "s1", branch=branch)
    if ending == "deleted":
        shutil.rmtree(folder)
    else:
        git(shop, "worktree", "remove", folder)
    if ending == "merged":
        git(shop, "switch", branch)
        git(shop, "switch", "main")
    if ending in ("merged", "squashed"):
        git(shop, "branch", "-D", branch)
    assert read(shop) == {"s1": "my shop"}


def test_a_worktree_that_was_served_is_remembered(home, shop):
    git(shop, "worktree", "add", "--detach", folder := shop.with_name("scratch"))
    run("index", shop.parent)
    git(shop, "worktree", "remove", folder)
    run("index", shop.parent)
    claude_code(home, folder, [TURN], "s1", branch="HEAD")
    assert read(shop.parent) == {"s1": "my shop"}


@pytest.mark.parametrize(("name", "branch"), [("my-shop-admin", "refunds"), ("my-shop-main", "main")])
def test_a_deleted_repository_next_door_is_not_taken_for_a_worktree(home, shop, name, branch):
    path = claude_code(home, shop.with_name(name), [TURN], "s1", branch=branch)
    assert read(shop.parent) == {}
    [unread] = run_json("status")["conversations"]["unread"]
    assert (unread["path"], "is gone" in unread["reason"]) == (str(path), True)


@pytest.mark.slow
def test_a_folder_that_was_renamed_is_placed(home, shop, tmp_path):
    run("index", shop)
    claude_code(home, shop / "src", [TURN], "s1")
    codex(home, tmp_path / "never seen", [TURN], remote="git@example.com:acme/shop.git")
    assert read(shop.rename(shop.with_name("store"))) == {"s1": "my shop", "c1": "my shop"}


def test_a_hashed_folder_is_placed(home, shop):
    digest = hashlib.sha256(str(shop).encode()).hexdigest()
    lines = [{"sessionId": "g1", "projectHash": digest}, {"id": "u", "type": "user", "content": TURN.prompt}]
    write(home, {f".gemini/tmp/{digest}/chats/session-1.jsonl": jsonl(lines)})
    assert read(shop) == {"g1": "my shop"}


def test_a_session_that_no_person_held_is_found_but_is_not_my_last_conversation(home, shop):
    claude_code(home, shop, [TURN], "mine")
    lines = claude_lines(shop, Turn("Review the numbat.", "Reviewed."), "job", time="2026-03-05T10:00:00Z")
    write(
        home, {".claude/projects/lossy/job.jsonl": jsonl(each | {"entrypoint": "sdk-py"} for each in lines)}
    )
    assert read(shop).keys() == {"mine", "job"}
    with stdio(shop, cwd=shop) as agent:
        briefing = agent.call("get_context").text
    assert ("wombat" in briefing, "numbat" in briefing) == (True, False)


def test_files_of_one_name_and_no_id_are_conversations_apart(tmp_path):
    def chat(folder, *prompts):
        requests = [{"message": {"text": each}, "response": [{"value": "Yes."}]} for each in prompts]
        write(
            tmp_path / folder, {"chat.json": jsonl([{"responderUsername": "Copilot", "requests": requests}])}
        )
        run("conversation", "import", tmp_path / folder / "chat.json", "--project", "shop")
        return {each["id"]: each["exchanges"] for each in run_json("conversation", "list")["conversations"]}

    chat("a", "Wombats?")
    assert chat("b", "Numbats?") == {"chat": 1, "chat-2": 1}
    assert chat("b", "Numbats?", "Bilbies?") == chat("c", "Wombats?") == {"chat": 1, "chat-2": 2}
    run("conversation", "forget", "chat", "--yes")
    assert chat("a", "Wombats?") == {"chat-2": 2}
    assert chat("d", "Quokkas?") == {"chat-2": 2, "chat-3": 1}


@pytest.mark.slow
def test_status_names_each_transcript_that_is_not_read(home, shop, tmp_path):
    claude_code(home, shop, [TURN], "fine")
    folder = write(tmp_path / "more", {"other.jsonl": '{"event": "said"}\n', "package.json": "{}"})
    write(
        home,
        {".claude/projects/lossy/new.jsonl": '{"type": "turn"}\n', ".claude/projects/lossy/empty.jsonl": ""},
    )
    claude_code(home, "", [TURN], "nowhere")
    review = {"id": "r1", "cwd": str(shop), "source": {"subagent": {"other": "guardian"}}}
    write(home, {".codex/sessions/rollout-r1.jsonl": jsonl([{"type": "session_meta", "payload": review}])})
    run("index", shop, "--conversations", "--conversation-path", folder)
    named = [line for line in run("status").stdout.splitlines() if line.startswith("Not read: ")]
    assert sorted(line.split(": ")[1].rpartition("/")[2] for line in named) == [
        "new.jsonl",
        "nowhere.jsonl",
        "other.jsonl",
    ]
    (folder / "other.jsonl").unlink()
    assert len(run_json("status")["conversations"]["unread"]) == 2
