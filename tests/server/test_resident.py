"""The one process that serves a store's local clients."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from mcp import types

from lorebank_cli.resident import address, wire
from lorebank_core.system import local_socket
from lorebank_core.system.local_service import VERSION
from tests.support import LOREBANK, ROOT, eventually, write
from tests.support.clients import stdio
from tests.support.git import commit, git, repository
from tests.support.processes import killed, processes_with, run, run_json, running, suspended

pytestmark = pytest.mark.slow


def residents(data_dir):
    return processes_with("resident.process", data_dir)


def contents(agent):
    return [each["content"] for each in agent.call("memory_list").json["items"]]


def test_clients_share_one_and_keep_their_own_author_tools_and_sources(projects, data_dir):
    with (
        stdio(projects / "shop", "--author", "ann") as ann,
        stdio(projects / "shop", "--author", "bob", "--read-only") as bob,
        stdio(projects / "weather-cli", "--author", "cy") as cy,
    ):
        ann.call("memory_write", content="Vouchers expire after a year")
        assert [hit["author"] for hit in bob.call("memory_search", query="vouchers").json] == ["ann"]
        assert bob.lacks("memory_write", content="Bob may not")
        eventually(lambda: cy.finds("forecast") and bob.finds("idempotency"))
        assert bob.misses("forecast")
        assert cy.misses("idempotency")
        assert len(residents(data_dir)) == 1


def test_a_clients_root_does_not_become_anothers_source(tmp_path):
    shop, lab = repository(tmp_path / "shop"), repository(tmp_path / "lab")
    commit(shop, {"a.md": "The numbat is in the shop."})
    commit(lab, {"b.md": "The bilby is in the lab."})

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=lab.as_uri())])

    with stdio(cwd=shop) as stays, stdio(cwd=shop, mode="legacy", list_roots_callback=roots) as roams:
        eventually(lambda: stays.finds("numbat") and roams.finds("bilby"))
        assert stays.misses("bilby")


def test_a_client_in_a_worktree_gets_its_notes_beside_one_in_the_main_checkout(tmp_path):
    shop = repository(tmp_path / "code/shop")
    commit(shop, {"a.md": "The port is 8080."})
    git(shop, "worktree", "add", "-b", "next", tmp_path / "next")
    write(tmp_path / "next", {"a.md": "The port is 9090."})
    with stdio(shop.parent, cwd=shop) as main, stdio(shop.parent, cwd=tmp_path / "next") as other:
        eventually(lambda: main.finds("8080") and other.finds("9090"))
        assert main.misses("9090")


@pytest.mark.parametrize("blow", [killed, suspended])
def test_the_next_write_succeeds_once_whatever_befalls_it(data_dir, blow):
    with stdio() as first, stdio() as second:
        first.call("memory_write", content="One")
        assert contents(second) == ["One"]
        [resident] = residents(data_dir)
        with blow(resident):
            second.call("memory_write", content="Two")
            first.call("memory_write", content="Three")
            assert sorted(contents(first)) == ["One", "Three", "Two"]
            assert len(residents(data_dir)) == 1


def test_a_write_that_it_dies_in_is_not_repeated(data_dir):
    with stdio() as agent, ThreadPoolExecutor() as threads:
        agent.call("memory_write", content="One")
        [resident] = residents(data_dir)
        with closing(sqlite3.connect(data_dir / "lorebank.db", isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            waiting = threads.submit(agent.attempt, "memory_write", content="Two")
            time.sleep(2)
            resident.kill()
            assert "may or may not have been saved" in waiting.result().text
        assert contents(agent) == ["One"]


@pytest.mark.usefixtures("cold_starts")
def test_it_outlives_the_client_that_started_it_and_not_the_last(data_dir):
    with ExitStack() as later:
        with running(stdin=subprocess.PIPE) as starter:
            [resident] = eventually(lambda: residents(data_dir))
            agent = later.enter_context(stdio())
            agent.call("memory_write", content="One")
            starter.kill()
        assert contents(agent) == ["One"]
        assert residents(data_dir) == [resident]
    eventually(lambda: not processes_with(data_dir))
    assert not list(data_dir.glob("resident-*"))


def test_clients_that_start_together_end_up_with_one(data_dir):
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        agents = list(threads.map(lambda _: stack.enter_context(stdio()), range(4)))
        list(threads.map(lambda at: agents[at].call("memory_write", content=f"Fact {at}"), range(4)))
        assert len(contents(agents[0])) == 4
        eventually(lambda: len(residents(data_dir)) == 1)


def test_the_hook_and_search_use_the_one_that_is_open(home, projects, data_dir, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    with stdio(projects) as agent:
        agent.call("handoff_write", content="Next: vouchers", project="shop")
        eventually(agent.is_settled)
        [resident] = residents(data_dir)
        assert "vouchers" in run("hook", projects, input=json.dumps({"cwd": str(projects / "shop")})).stdout
        assert run_json("search", "forecast")["hits"][0]["project"] == "weather-cli"
        assert residents(data_dir) == [resident]


def test_after_an_upgrade_a_new_client_gets_the_new_code(tmp_path, data_dir):
    for package in ROOT.glob("*/lorebank_*"):
        shutil.copytree(package, tmp_path / "site" / package.name)
    env, handoffs = {"PYTHONPATH": str(tmp_path / "site")}, tmp_path / "site/lorebank_server/prompts.py"

    def prompt(agent):
        return agent.run(agent.client.get_prompt, "resume-session").messages[0].content.text

    with stdio(env=env) as old:
        assert "Take up" in prompt(old)
        [before] = residents(data_dir)
        handoffs.write_text(handoffs.read_text().replace("Take up", "Pick up"))
        with stdio(env=env) as new:
            assert "Pick up" in prompt(new)
            assert "Take up" in prompt(old)
            with killed(before):
                assert "Pick up" in prompt(old)


def test_a_client_in_another_time_zone_gets_its_own(data_dir):
    with stdio(env={"TZ": "Pacific/Kiritimati"}) as east, stdio(env={"TZ": "Pacific/Niue"}) as west:
        east.call("memory_write", content="The numbat sleeps")
        assert len({agent.search("numbat").text.split("Changed: ")[1][:10] for agent in (east, west)}) == 2


def test_its_folder_is_private_and_strangers_get_nothing(data_dir):
    with stdio() as agent:
        assert contents(agent) == []
        [folder] = data_dir.glob("resident-*")
        assert folder.stat().st_mode & 0o077 == 0
        for hello in (b"junk", wire.encode({"secret": "wrong", "version": VERSION, "client": "a"})):
            with local_socket.connect(folder, 30)[0] as connection, pytest.raises(ConnectionError):
                local_socket.ask(connection, hello, 30)
        with local_socket.connect(folder, 30)[0] as connection:
            answer = local_socket.ask(
                connection, wire.encode({"secret": "", "version": VERSION + 1, "client": "a"}), 30
            )
        assert "Restart the client" in answer.decode()
        assert contents(agent) == []


def test_it_has_none_of_its_starters_settings_in_its_environment(monkeypatch):
    monkeypatch.setenv("LOREBANK_EMBEDDING_API_KEY", "secret")
    assert "secret" not in address.environment().values()


def test_the_folder_of_one_that_was_killed_is_cleared(data_dir):
    abandoned = write(data_dir / "resident-0000", {"lock": "", "log": ""})
    os.utime(abandoned, (0, 0))
    with stdio() as agent:
        assert contents(agent) == []
    assert not abandoned.exists()


@pytest.mark.parametrize("arguments", [[], ["hook"], ["search", "anything"]])
def test_a_relay_imports_neither_the_sdk_nor_the_store(home, arguments):
    line = [sys.executable, "-X", "importtime", LOREBANK, *arguments]
    said = subprocess.run(line, input="", capture_output=True, text=True, check=True).stderr
    imported = {each.rpartition("|")[2].strip() for each in said.splitlines()}
    assert "lorebank_cli.resident.client" in imported
    assert not imported & {"mcp", "httpx", "anyio", "numpy", "sqlite3", "lorebank_core.app", "filelock"}


def test_parallel_first_calls_from_a_root_all_succeed_and_give_others_nothing(tmp_path):
    lab = repository(tmp_path / "lab", files={"b.md": "The bilby is in the lab."})

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=lab.as_uri())])

    with stdio(cwd=tmp_path) as stays, stdio(cwd=tmp_path, mode="legacy", list_roots_callback=roots) as roams:
        with ThreadPoolExecutor(4) as threads:
            answers = list(threads.map(lambda n: roams.call("memory_write", content=f"zq{n}x"), range(4)))
        assert not any("shutting down" in each.notices for each in answers)
        eventually(lambda: roams.finds("bilby"))
        assert stays.misses("bilby")


def test_a_folder_that_becomes_a_repository_is_its_own_clients_alone(tmp_path):
    one, two = (
        write(tmp_path / "one", {"a.md": "The numbat is here."}),
        write(tmp_path / "two", {"b.txt": ""}),
    )
    with stdio("--rescan-seconds", 0.2, cwd=one) as first, stdio("--rescan-seconds", 0.2, cwd=two) as second:
        for agent in (first, second):
            agent.call("memory_write", content="Something to find")
        repository(one)
        eventually(lambda: first.finds("numbat"))
        assert second.misses("numbat")


def test_a_new_client_works_after_the_database_was_replaced_under_another(data_dir):
    with stdio() as old:
        old.call("memory_write", content="One")
        (data_dir / "lorebank.db").rename(data_dir / "aside.db")
        assert "Restart" in old.refusal("memory_list")
        with stdio() as new:
            new.call("memory_write", content="Two")
            assert "Restart" in old.refusal("memory_list")
            assert contents(new) == ["Two"]


def test_it_ends_with_its_last_client_though_an_endpoint_never_answers(data_dir):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = (
            "--embedding-url",
            f"http://127.0.0.1:{silent.getsockname()[1]}/v1",
            "--embedding-model",
            "m",
        )
        with running(*endpoint, stdin=subprocess.PIPE) as client, silent.accept()[0]:
            client.kill()
            eventually(lambda: not residents(data_dir))


def test_a_relative_mount_is_from_the_clients_folder(tmp_path):
    write(tmp_path, {"notes/a.md": "The okapi is shy."})
    found = run_json("search", "okapi", "notes", "--host-root", "/Users/ann/notes=notes", cwd=tmp_path)
    assert found["hits"][0]["source"] == "/Users/ann/notes/a.md"
