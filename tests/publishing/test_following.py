"""A published record and its note, through merges, edits and old checkouts."""

import os

import pytest

from tests.publishing.clones import REDIS, Clone
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import commit, git
from tests.support.processes import gateway, run
from tests.support.team import new_token


def name_of(path):
    return path.rpartition("/")[2]


def shows(clone, word):
    """Where a word is found once the index has caught up, and how often the briefing has it."""
    eventually(clone.agent.is_settled)
    lines = [line for line in clone.briefing().splitlines() if line.startswith("- [") and word in line]
    return sorted(name for name in clone.found(word)), len(lines)


def record(clone, id_):
    return clone.agent.call("get_memory_file", filePath=f"lorebank://records/{id_}")


@pytest.fixture
def published(ann):
    """Ann has published a decision on a branch, and pushed that."""
    ann.git("switch", "--create", "sessions")
    id_ = ann.decide()
    [path] = ann.publish()
    ann.push(branch="sessions")
    return id_, path


def squash(clone, branch="sessions"):
    clone.git("fetch")
    clone.git("merge", "--squash", f"origin/{branch}")
    return clone.push()


def test_the_note_stands_for_the_record_only_where_it_is(ann, bob, published):
    id_, path = published
    eventually(lambda: shows(ann, "Redis") == ([name_of(path)], 1))
    assert len(ann.all_found("Redis")) == 1
    listed = ann.agent.call("memory_list", type="decision").json
    assert (listed["items"], len(listed["notes"])) == ([], 1)
    assert ann.agent.call("validate_context").json["findings"] == []
    assert ann.agent.call("memory_search", query="Redis").json[0]["published"] == path

    ann.git("switch", "main")
    squash(bob)
    ann.git("fetch")
    eventually(lambda: shows(ann, "Redis") == (["record"], 1))
    assert "Branch" not in ann.found("Redis")["record"]
    ann.pull()
    eventually(lambda: shows(ann, "Redis") == ([name_of(path)], 1))
    assert "on the trunk already" in ann.run("publish", id_, status=1).stderr
    assert path in ann.run("delete", id_).stderr


def test_parallel_branches_merge_without_conflicts(ann, bob):
    for clone in (ann, bob):
        clone.git("switch", "--create", "work")
        clone.decide()
        clone.json("add", "Use tabs in Makefiles.", "--type", "convention")
    paths = ann.publish() + bob.publish()
    ann.push()
    commit(bob.folder)
    bob.pull()
    assert sorted(bob.git("ls-files", "docs/decisions", "docs/notes").split("\n")) == sorted(set(paths))
    assert len(set(paths)) == 4


def test_one_record_published_on_two_branches_merges_too(ann):
    id_ = ann.decide()
    for branch in ("one", "two"):
        ann.git("switch", "--create", branch, "main")
        [path] = ann.publish(id_)
        commit(ann.folder, message=branch)
    ann.git("merge", "one")
    assert ann.git("ls-files", "docs/decisions") == path


def test_an_edit_on_the_trunk_holds_in_every_checkout(ann, bob, published):
    id_, path = published
    squash(bob)
    bob.push({path: bob.read(path).replace("Redis", "Valkey")})
    ann.git("fetch")
    assert record(ann, id_).text == REDIS.replace("Redis", "Valkey")
    eventually(lambda: shows(ann, "Valkey") == (["record"], 1))
    assert f"an earlier version; record {id_}" in ann.found("Redis")[name_of(path)]["Outdated"]
    assert "Redis" not in ann.briefing()
    assert "Edit that file" in ann.agent.refusal("memory_update", id=id_, content="Sessions are in cookies.")


@pytest.mark.parametrize("is_seen_merged", [True, False])
def test_a_revert_retires_the_record_and_reverting_that_brings_it_back(ann, bob, published, is_seen_merged):
    id_, path = published
    merged = squash(bob)
    if is_seen_merged:
        ann.git("fetch")
        assert "is active" in record(ann, id_).notices
    bob.git("revert", "--no-edit", merged)
    bob.git("push", "origin", "main")
    ann.git("fetch")
    assert "is deleted" in record(ann, id_).notices
    eventually(lambda: shows(ann, "Redis") == ([name_of(path)], 0))
    assert "deleted on the trunk" in ann.found("Redis")[name_of(path)]["Outdated"]

    bob.git("revert", "--no-edit", "HEAD")
    bob.git("push", "origin", "main")
    ann.git("fetch")
    assert "is active" in record(ann, id_).notices
    assert shows(ann, "Redis") == ([name_of(path)], 1)


def test_an_old_clone_on_the_same_store_revives_nothing(ann, bob, remote, published):
    id_, path = published
    squash(bob)
    with Clone.of(remote, "old", store="ann") as old:
        assert "is active" in record(old, id_).notices
        bob.push({path: bob.read(path).replace("accepted", "deprecated")})
        ann.git("fetch")
        assert "is deleted" in record(ann, id_).notices
        old.git("branch", "stir")
        assert "is deleted" in record(old, id_).notices
        eventually(lambda: shows(old, "Redis") == ([name_of(path)], 0))
        assert "retired on the trunk" in old.found("Redis")[name_of(path)]["Outdated"]


def test_a_renamed_note_is_followed_and_a_reset_is_too(ann, published):
    id_, path = published
    ann.git("mv", path, "docs/decisions/0007-sessions.md")
    eventually(lambda: shows(ann, "Redis") == (["0007-sessions.md"], 1))
    commit(ann.folder)
    ann.git("switch", "main")
    ann.git("merge", "sessions")
    assert "published as docs/decisions/0007-sessions.md" in record(ann, id_).notices
    commit(ann.folder, {"docs/decisions/0007-sessions.md": None})
    assert "is deleted" in record(ann, id_).notices
    ann.git("reset", "--hard", "HEAD~")
    assert "is active" in record(ann, id_).notices


@pytest.mark.slow
def test_a_record_can_supersede_a_note_or_a_section_of_one(ann, published):
    id_, path = published
    assert "is neither" in ann.agent.refusal("memory_write", content="x", supersedes=["docs/none.md"])
    assert "no heading" in ann.agent.refusal("memory_write", content="x", supersedes=["docs/guide.md#None"])
    new = ann.json("add", "Product pages are cached by the CDN.", "--supersedes", "docs/guide.md#caching")[
        "id"
    ]
    eventually(ann.agent.is_settled)
    assert f"superseded by record {new}: Product pages" in ann.found("Varnish")["guide.md"]["Outdated"]
    assert "Outdated" not in ann.found("Postfix")["guide.md"]
    ann.git("switch", "main")
    eventually(lambda: "Outdated" not in ann.found("Varnish")["guide.md"])
    ann.git("switch", "sessions")
    ann.run("delete", new)
    assert "Outdated" not in ann.found("Varnish")["guide.md"]

    later = ann.decide("Sessions are kept in signed cookies.", supersedes=[path])
    assert f"superseded by lorebank://records/{later}" in record(ann, id_).notices
    eventually(lambda: shows(ann, "Redis") == ([name_of(path)], 0))
    [successor] = ann.publish(later)
    ann.push()
    with Clone.of(ann.folder.parents[1] / "shop.git", "cloud") as cloud:
        eventually(lambda: shows(cloud, "Redis") == ([name_of(path)], 0))
        assert name_of(successor) in cloud.found("Redis")[name_of(path)]["Outdated"]


def test_a_laptop_publishes_through_a_server_and_tells_it_of_the_trunk(remote, data_dir, tmp_path):
    git(tmp_path, "clone", remote, laptop := tmp_path / "laptop" / "shop")
    git(laptop, "remote", "set-url", "origin", "https://example.com/team/shop.git")
    tokens = {role: new_token(data_dir, role, role) for role in ("write", "read")}
    with gateway() as url:
        flags = {role: ("--url", f"{url}/mcp", "--token", token) for role, token in tokens.items()}
        with stdio(*flags["write"], cwd=laptop) as agent:
            id_ = agent.call("add_decision", decision=REDIS).json["id"]
            assert "write" in run("publish", id_, "--yes", *flags["read"], cwd=laptop, status=1).stderr
            assert git(laptop, "status", "--porcelain") == ""
            run("publish", id_, "--yes", *flags["write"], cwd=laptop)
            [note] = laptop.glob("docs/decisions/*")
            commit(laptop, {note.relative_to(laptop): note.read_text().replace("Redis", "Valkey")})
            eventually(lambda: agent.finds("Valkey"))
            commit(laptop, {note.relative_to(laptop): None})
            eventually(lambda: not agent.call("memory_list").json["items"])


@pytest.mark.usefixtures("each_database")
def test_the_links_hold_on_each_database_and_survive_an_export(remote, tmp_path):
    git(tmp_path, "clone", remote, shop := tmp_path / "clone" / "shop")
    git(shop, "switch", "--create", "sessions")
    run(
        "add",
        "Pages are cached by the CDN.",
        "--type",
        "preference",
        "--supersedes",
        "docs/guide.md",
        cwd=shop,
    )
    run("publish", "--yes", cwd=shop)
    run("export", tmp_path / "export.jsonl")
    elsewhere = {"LOREBANK_DATA_DIR": str(tmp_path / "other"), "LOREBANK_DATABASE_URL": ""}
    run("import", tmp_path / "export.jsonl", env=os.environ | elsewhere)
    for env in ({}, elsewhere):
        with stdio(cwd=shop, env=env) as agent:
            eventually(agent.is_settled)
            answer = agent.search("how are pages cached?", kinds=["file", "record"], topK=5)
            assert "superseded by record 1" in answer.text
            assert not any(each.startswith("lorebank://") for each in answer.sources)
