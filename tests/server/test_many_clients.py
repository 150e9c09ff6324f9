"""Several stdio clients and the command line on one data folder."""

import time
from contextlib import ExitStack

import psutil
import pytest

from tests.support import eventually, many_notes, write
from tests.support.clients import stdio
from tests.support.processes import killed, processes_with, run, run_json, running, suspended

pytestmark = pytest.mark.slow


def test_each_client_searches_only_its_own_sources(projects):
    with (
        stdio(projects / "shop") as shop,
        stdio(projects / "weather-cli") as weather,
        stdio(projects) as both,
    ):
        eventually(lambda: shop.is_settled() and weather.is_settled() and both.is_settled())
        assert shop.finds("idempotency")
        assert shop.misses("forecast")
        assert weather.finds("forecast")
        assert weather.misses("idempotency")
        assert both.finds("idempotency")
        assert both.finds("forecast")
        assert run_json("search", "forecast")["hits"][0]["project"] == "weather-cli"


@pytest.mark.usefixtures("cold_starts")  # Forks would share the seed of `hash`, as real clients do not.
def test_clients_with_different_exclusions_do_not_undo_each_other(bank):
    write(bank, {"a.md": "numbat", "drafts/b.md": "bilby"})
    with stdio(bank) as everything, stdio(bank, "--exclude", "drafts") as tidy:
        eventually(lambda: tidy.is_settled() and everything.is_settled())
        assert tidy.finds("numbat")
        assert tidy.misses("bilby")
        assert everything.finds("bilby")


@pytest.mark.parametrize("blow", [killed, suspended])
def test_the_others_carry_on_when_the_client_that_indexes_is_struck(bank, data_dir, blow):
    write(bank, many_notes(300))
    with ExitStack() as stack:
        first = stack.enter_context(stdio(bank, "--fusion", "rrf"))
        eventually(lambda: first.finds("zq0x"))
        [victim] = processes_with(bank, "rrf")
        others = [stack.enter_context(stdio(bank)) for _ in range(2)]
        stack.enter_context(blow(victim))
        for agent in others:
            assert agent.finds("zq0x")
        write(bank, {"late.md": "numbat"})
        eventually(lambda: all(agent.finds("numbat") and agent.is_settled() for agent in others))
        status = run_json("status")
        assert status["chunks"] == 301
        assert status["pending"] == 0
        assert status["awaiting_vectors"] == 0
    eventually(lambda: not processes_with(data_dir))


def test_during_indexing_a_second_client_and_the_command_line_get_answers(bank):
    write(bank, many_notes(600))
    with stdio(bank) as first, stdio(bank) as second:
        eventually(lambda: first.finds("zq0x"))
        assert second.finds("zq0x")
        assert "zq0x" in run("search", "zq0x").stdout


def test_indexing_resumes_after_a_kill_of_everything(bank, data_dir):
    write(bank, many_notes(300))
    with running("index", bank) as indexing:
        eventually(lambda: list(data_dir.glob("index/*/socket")))
        for seconds in (0.5, 1, 2, 4, 8, 16):
            time.sleep(seconds)
            # Held still, or it could finish in the time that `status` takes.
            with suspended(psutil.Process(indexing.pid)):
                before = run_json("status", bank)
                if before["indexed_files"]:
                    [host] = processes_with("edge.host", data_dir)
                    indexing.kill()
                    host.kill()
                    break
    assert before["indexed_files"] > 0
    assert before["pending"] + before["awaiting_vectors"] > 0
    after = run_json("index", bank)
    assert after["indexed_files"] == 300
    assert after["chunks"] == 300
    assert after["awaiting_vectors"] == 0
