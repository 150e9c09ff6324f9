"""Several stdio clients and the command line on one data folder."""

from contextlib import ExitStack

import pytest

from tests.support import eventually, many_notes, write
from tests.support.clients import stdio
from tests.support.processes import processes_with, run, run_json, running


def test_each_client_searches_only_its_own_sources(projects):
    with (
        stdio(projects / "shop") as shop,
        stdio(projects / "weather-cli") as weather,
        stdio(projects) as both,
    ):
        for word, finders in [("idempotency", [shop, both]), ("forecast", [weather, both])]:
            eventually(lambda: [a for a in (shop, weather, both) if a.finds(word)] == finders)  # noqa: B023
        assert run_json("search", "forecast")["hits"][0]["project"] == "weather-cli"


def test_clients_with_different_exclusions_do_not_undo_each_other(bank):
    write(bank, {"a.md": "numbat", "drafts/b.md": "bilby"})
    with stdio(bank) as everything, stdio(bank, "--exclude", "drafts") as tidy:
        eventually(lambda: tidy.finds("numbat") and everything.finds("bilby"))
        assert not tidy.finds("bilby")


@pytest.mark.parametrize("blow", ["kill", "suspend"])
def test_the_others_carry_on_when_the_client_that_indexes_is_struck(bank, data_dir, blow):
    write(bank, many_notes(300))
    with ExitStack() as stack:
        first = stack.enter_context(stdio(bank, "--fusion", "rrf"))
        eventually(lambda: first.finds("zq0x"))
        [victim] = processes_with(bank, "rrf")
        stack.callback(lambda: victim.is_running() and victim.kill())
        others = [stack.enter_context(stdio(bank)) for _ in range(2)]
        getattr(victim, blow)()
        assert all(agent.finds("zq0x") for agent in others)
        write(bank, {"late.md": "numbat"})
        eventually(lambda: all(agent.finds("numbat") and agent.is_settled() for agent in others))
        status = run_json("status")
        assert (status["chunks"], status["pending"], status["awaiting_vectors"]) == (301, 0, 0)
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
        eventually(lambda: run_json("status", bank)["indexed_files"])
        indexing.kill()
        for host in processes_with("edge.host", data_dir):
            host.kill()
    status = run_json("index", bank)
    assert (status["indexed_files"], status["chunks"], status["awaiting_vectors"]) == (300, 300, 0)
