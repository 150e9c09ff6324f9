"""What a call reads and where it writes, by what it says of its place. Each project has a word of its own."""

import json
import os
import re

import pytest

from lorebank_core.settings import Settings
from tests.support import eventually, write
from tests.support.clients import connect_with, stdio
from tests.support.git import commit, repository
from tests.support.processes import gateway, run, run_json
from tests.support.team import new_token, web

PROJECTS = {"acme": "clients/acme", "globex": "clients/globex", "blog": "blog"}
QUESTION = "our pricing plan"


def say(word):
    return f"Our pricing plan is called {word}."


def words_in(text):
    return set(re.findall(r"zq(\w+)", text))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Three repositories with a note, a commit, a decision and a handoff each, and a global record."""
    top = tmp_path_factory.mktemp("reach")
    flags = (top / "code", "--data-dir", top / "data")
    for name, path in PROJECTS.items():
        folder = repository(top / "code" / path, f"https://example.com/{name}/app-{name}")
        commit(folder, {"pricing.md": f"# Pricing\n\n{say(f'zq{name}')}"}, f"Plan\n\n{say(f'zq{name}')}")
    write(top, {"code/loose.md": "# Loose\n\nNothing here.", "taxes/2025.txt": ""})
    repository(top / "job-hunt", files={"cv.txt": ""})
    with stdio(*flags) as agent:
        for name, path in PROJECTS.items():
            project = str(top / "code" / path)
            agent.call("add_decision", decision=say(f"zq{name}"), project=project)
            agent.call("handoff_write", content=say(f"zq{name}"), project=project)
        agent.call("memory_write", content=say("zqglobal"), project="global")
        eventually(agent.is_settled)
        yield top, flags


def read_by(agent, **arguments):
    replies = [
        agent.search(QUESTION, topK=10, **arguments),
        agent.call("memory_search", query=QUESTION, **arguments),
        agent.call("memory_list", **arguments),
    ]
    found = [words_in(each.text + each.notices) for each in replies]
    assert found[0] == found[1] == found[2]
    assert words_in(agent.call("handoff_list", **arguments).text) == found[0] - {"global"}
    return found[0] - {"global"} if "global" in found[0] else None


EVERY = set(PROJECTS)


@pytest.mark.parametrize(
    ("folder", "is_named", "expected"),
    [
        ("code/clients/acme", False, {"acme"}),
        ("code/clients/acme", True, {"acme"}),
        ("code/clients", False, {"acme", "globex"}),
        ("code", True, EVERY),
        ("job-hunt", False, set()),
        ("taxes", True, EVERY),
        ("taxes", False, EVERY),
    ],
)
def test_searches_and_lists_keep_to_the_clients_folder(world, folder, is_named, expected):
    top, flags = world
    place = {"env": {"CLAUDE_PROJECT_DIR": str(top / folder)}} if is_named else {"cwd": top / folder}
    with stdio(*flags, **place) as agent:
        assert read_by(agent) == expected
        assert read_by(agent, project="*") == EVERY
        assert read_by(agent, project="blog") == {"blog"}
        assert "To share" in agent.refusal("memory_write", content="Anywhere", project="*")


def test_the_connections_project_narrows_and_a_star_does_not(world):
    top, flags = world
    for project, expected in (("globex", {"globex"}), ("*", EVERY)):
        with stdio(*flags, "--project", project, cwd=top / "code/clients/acme") as agent:
            assert read_by(agent) == expected


def test_a_path_or_a_tag_names_another_project_and_a_bare_name_does_not(world):
    top, flags = world
    with stdio(*flags, cwd=top / "job-hunt") as agent:
        assert "not found" in agent.refusal("get_memory_file", filePath="pricing.md")
        for path in ("blog/pricing.md", str(top / "code/blog/pricing.md")):
            assert "zqblog" in agent.call("get_memory_file", filePath=path).text
        assert words_in(agent.call("memory_list", tags=["project:blog"]).text) == {"blog"}
        assert not EVERY & set(agent.search(QUESTION).notices.replace(",", " ").split())


def test_a_weak_search_says_that_it_was_narrowed(world):
    top, flags = world
    with stdio(*flags, cwd=top / "code/blog") as agent:
        assert 'Only blog was searched; project "*"' in agent.search("quokka husbandry").notices
        assert "Only" not in agent.search(QUESTION).notices


def test_the_originals_keep_their_reach(world):
    top, flags = world
    toolsets = ("--toolsets", "context-bridge,copilot-memory,memory-exchange,memexa")
    with stdio(*flags, *toolsets, cwd=top / "code/blog") as agent:
        for tool in ("memory_search", "recall_memories", "search_memory_bank"):
            more = {"topK": 10} if tool == "search_memory_bank" else {}
            assert words_in(agent.call(tool, query=QUESTION, **more).text) >= EVERY, tool
        for tool in ("memory_list", "handoff_list"):
            assert words_in(agent.call(tool).text) >= EVERY, tool
        assert words_in(agent.call("search_memory", query=QUESTION).text) == {"blog", "global"}


@pytest.mark.slow
def test_the_terminal_keeps_to_its_folder_too(world):
    top, (_, *store) = world

    def words(*line, folder="code/blog"):
        return words_in(run(*line, *store, cwd=top / folder).stdout) - {"global"}

    for line in (("search", QUESTION, "--limit", 20), ("list",), ("handoff",)):
        assert (words(*line), words(*line, "--all")) == ({"blog"}, EVERY)
        assert words(*line, folder="code/clients") == {"acme", "globex"}
    assert words("search", QUESTION, top / "code/clients/acme", "--kind", "file") == {"acme"}


def test_a_wrong_id_changes_nothing_in_another_project(world):
    top, flags = world
    with stdio(*flags, "--toolsets", "all", cwd=top / "code/clients/acme") as agent:
        [record] = agent.call("memory_list", project="globex", type="decision").json["items"]
        [handoff] = agent.call("handoff_list", project="globex").json
        before = agent.call("memory_list", project="*").json
        for tool, arguments in (
            ("memory_write", {"content": "New", "supersedes": record["id"]}),
            ("memory_write", {"content": "New", "supersedes": [record["id"]], "project": "acme"}),
            ("memory_batch_write", {"memories": [{"content": "New", "supersedes": record["id"]}]}),
            ("update_context", {"decisions": [{"decision": "New", "supersedes": record["id"]}]}),
            ("memory_update", {"id": record["id"], "content": "New"}),
            ("memory_delete", {"id": record["id"]}),
            ("forget_memory", {"memory_id": record["id"]}),
            ("handoff_acknowledge", {"id": handoff["id"]}),
        ):
            assert "project='globex'" in agent.refusal(tool, **arguments), tool
        for arguments in ({"supersedes": True}, {"supersedes": [True]}):
            assert "supersedes" in agent.refusal("memory_write", content="New", **arguments)
        assert "takes a number" in agent.refusal("memory_delete", id=True)
        assert agent.call("memory_list", project="*").json == before
        assert agent.tools()["memory_write"].input_schema["properties"]["supersedes"]["type"] == "array"


def test_a_correction_names_what_it_retired_and_may_name_another_project(code, shop):
    with stdio(code, cwd=shop) as agent:
        old = agent.call("memory_write", content="Posts are drafts at first.", project="blog").json["id"]
        reply = agent.call("memory_write", content="They are live.", project="blog", supersedes=old)
        assert reply.json["retired"] == [old]
        assert f"{old} (Posts are drafts at first.)" in reply.notices
        assert agent.call("memory_delete", id=reply.json["id"], project="blog").json["deleted"]


def test_what_is_written_outside_every_project_is_its_authors_alone(shop, data_dir, tmp_path):
    taxes = write(tmp_path / "taxes", {"2025.txt": ""})
    ann, bob = (new_token(data_dir, name, "admin") for name in ("ann", "bob"))
    with gateway(shop) as url:
        with stdio("--url", url, env={"LOREBANK_TOKEN": ann}, cwd=taxes) as agent:
            for tool, arguments in (
                ("memory_write", {"content": say("zqmemory")}),
                ("memory_write", {"content": say("zqprivate"), "private": True}),
                ("add_decision", {"decision": say("zqdecision")}),
                ("handoff_write", {"content": say("zqhandoff")}),
                ("update_context", {"progress": {"current_task": say("zqtask")}, "summary": "zqsummary"}),
            ):
                assert "for you alone" in agent.call(tool, **arguments).notices, tool
            assert len(words_in(agent.call("get_context").text)) == 5
        with stdio("--url", url, env={"LOREBANK_TOKEN": ann}, cwd=shop) as agent:
            assert "memory" in words_in(agent.search(QUESTION, topK=10).text)
            assert not words_in(agent.call("get_context", task_hint=QUESTION).text)
        event = {"hook_event_name": "UserPromptSubmit", "cwd": str(shop), "prompt": say("zqmemory")}
        line = ("hook", "--url", url)
        assert not run(*line, input=json.dumps(event), env={**os.environ, "LOREBANK_TOKEN": ann}).stdout
        with connect_with(bob, f"{url}/mcp") as agent, web(url, bob) as http:
            seen = [agent.call(tool, project="*").text for tool in ("memory_list", "handoff_list")]
            seen += [agent.search(QUESTION).text, agent.call("get_context").text]
            seen += [http.get(f"/dashboard{page}").text for page in ("", "/records", "/history", "/handoffs")]
            assert not words_in("".join(seen))


@pytest.mark.parametrize("folder", ["home", "root", "elsewhere"])
def test_a_client_that_works_in_no_folder_writes_to_the_only_project(shop, tmp_path, folder):
    cwd = {"home": write(tmp_path / "home", {"x": ""}), "root": "/", "elsewhere": tmp_path / "home"}[folder]
    env = {"HOME": str(cwd), "LOREBANK_MODEL_CACHE": str(Settings().model_cache)} if folder == "home" else {}
    if folder != "elsewhere":
        env["CLAUDE_PROJECT_DIR"] = str(cwd)
    with stdio(shop, env=env, cwd=cwd) as agent:
        assert agent.call("add_decision", decision="Prices are in cents.").json["project"] == "shop"


def test_a_project_that_holds_only_private_things_is_not_named_to_others(shop, data_dir, tmp_path):
    hunt = repository(tmp_path / "job-hunt", files={"cv.txt": ""})
    ann, bob = (new_token(data_dir, name, "admin") for name in ("ann", "bob"))
    with gateway(shop) as url, connect_with(bob, f"{url}/mcp") as other, web(url, bob) as http:

        def seen():
            replies = [other.attempt("get_context", project=name) for name in ("job", "nothing")]
            replies.append(other.call("memory_write", content="A slip", project=f"jobhunts{len(replies[0])}"))
            resources = other.run(other.client.list_resources).resources
            pages = [http.get(f"/dashboard{page}").text for page in ("", "/records", "/tokens", "/search")]
            return "".join([*(each.text + each.notices for each in replies), str(resources), *pages])

        with stdio("--url", url, env={"LOREBANK_TOKEN": ann}, cwd=hunt) as agent:
            agent.call("update_context", summary="Applied", progress={"current_task": "Apply"}, private=True)
            assert "Apply" in agent.call("get_context").text
            assert "job-hunt" not in seen()
            assert "no project" in other.call("memory_list", project="job-hunt").notices
            assert "job-hunt" not in [each["name"] for each in run_json("project", "list")]
            agent.call("memory_write", content="This one is for the team.")
            assert "job-hunt" in seen()


@pytest.mark.slow
def test_a_bank_that_is_kept_apart_is_read_from_any_repository_and_joins_none(bank, code, shop):
    write(bank, {"activeContext.md": "# Current focus\n\nThe zqbank migration."})
    with stdio("--source-path", bank, cwd=shop) as agent:
        eventually(lambda: agent.finds("zqbank"))
        assert agent.call("add_decision", decision=say("zqshop")).json["project"] == "shop"
        assert words_in(agent.call("get_context").text) == {"bank", "shop"}
    with stdio("--source-path", bank, cwd=code / "blog") as agent:
        assert words_in(agent.call("get_context", task_hint=QUESTION).text) == {"bank"}
    with stdio("--source-path", shop / "memory-bank", cwd=code / "blog") as agent:
        assert not agent.search("Orders are kept in Postgres").sources


@pytest.mark.slow
def test_our_toolsets_are_capped_unless_more_is_asked_for(code, shop):
    def sizes(*flags):
        with stdio(code, *flags, cwd=shop) as agent:
            memories = [{"content": f"Note {n} on pricing. " + "word " * 2400} for n in range(8)]
            agent.call("memory_batch_write", memories=memories)
            return len(agent.call("memory_list")), len(
                agent.call("memory_search", query="pricing", max_tokens=40_000)
            )

    listed, searched = sizes()
    assert listed <= 40_000 < 90_000 < searched
    assert sizes("--max-reply-tokens", 50_000)[0] > 90_000
    assert sizes("--toolsets", "context-bridge")[0] > 90_000
    assert len(run("list", cwd=shop).stdout) > 90_000


def test_a_handoff_past_its_time_says_so_when_it_is_opened():
    with stdio() as agent:
        id_ = agent.call("handoff_write", content="Next: vouchers", ttlDays=0).json["id"]
        assert "is expired" in agent.call("get_memory_file", filePath=f"lorebank://records/{id_}").notices
