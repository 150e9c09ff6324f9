import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import anyio
import pytest

from tests.stand_ins.service import StandIn
from tests.support import eventually
from tests.support.clients import connect, stdio
from tests.support.processes import free_port, gateway, processes_with

pytestmark = pytest.mark.slow

MONITORS = {"monitor_command", "watch_file", "poll_url", "run_long_command"}


@pytest.fixture(scope="module")
def agent():
    with stdio("--toolsets", "copilot-memory", env={"COPILOT_MEMORY_MAX_MONITOR": "30"}) as agent:
        yield agent


@pytest.fixture
def family():
    """A command whose grandchild ignores SIGTERM, and a way to ask whether it lives."""
    seconds = f"600.{secrets.randbelow(10**9)}"
    return f"(trap '' TERM; sleep {seconds}) & echo up; wait", lambda: processes_with(f"sleep {seconds}")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with gateway(
        "--toolsets", "copilot-memory,monitor", "--data-dir", tmp_path_factory.mktemp("data")
    ) as url:
        yield url


def test_their_toolset_offers_them(agent):
    assert agent.tools().keys() > MONITORS


def test_neither_the_toolset_all_nor_their_variable_offers_them():
    with stdio("--toolsets", "all", env={"COPILOT_MEMORY_MAX_MONITOR": "9"}) as agent:
        assert "save_memory" in agent.tools()
        assert MONITORS.isdisjoint(agent.tools())


def test_read_only_leaves_only_the_one_that_watches_a_file():
    with stdio("--toolsets", "monitor", "--read-only") as agent:
        assert agent.tools().keys() == {"watch_file"}


@pytest.mark.parametrize("address", ["/mcp", "/mcp?toolsets=monitor", "/sse?toolsets=copilot-memory"])
def test_a_gateway_never_runs_them(url, address):
    with connect(url + address) as agent:
        assert agent.lacks("run_long_command", command="true")


def test_a_bridge_runs_them_where_the_client_is(url, tmp_path):
    with stdio("--url", url, "--toolsets", "copilot-memory", cwd=tmp_path) as agent:
        assert MONITORS | {"save_memory"} < agent.tools().keys()
        assert agent.call("run_long_command", command="pwd").text.endswith(str(tmp_path))


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ({"stop_pattern": "^2$"}, "pattern matched"),
        ({"stop_on_change": True}, "changed"),
        ({"stop_on_exit_code": 2}, "code 2"),
    ],
)
def test_a_command_is_repeated_until_its_condition(agent, tmp_path, condition, reason):
    command = f"echo >> {tmp_path}/n; wc -l < {tmp_path}/n; exit $(wc -l < {tmp_path}/n)"
    text = agent.call(
        "monitor_command", command=command, interval_seconds=0, max_snapshots=1, **condition
    ).text
    assert f"{reason}. 2 runs; the last 1 shown" in text
    assert text.endswith("exit code 2 ---\n> 2")


def test_output_is_bounded_and_stdin_is_not_the_protocols(agent):
    answer = agent.call(
        "run_long_command", command="cat; seq 300000; echo oops >&2; exit 3", tail_lines=10**6
    )
    assert "exit code 3" in answer.text
    assert answer.text.endswith("300000\noops")
    assert "cut to 30" in answer.notices
    assert len(answer) <= 8000


def test_a_flood_of_output_is_searched_in_full(agent):
    flood = agent.call("run_long_command", command="seq 100000; yes", stop_pattern="^77777$")
    assert "pattern matched" in flood.text
    assert len(flood) <= 8000


@pytest.mark.parametrize("ending", ["time-out", "match", "own exit"])
def test_the_whole_group_dies_with_the_call(agent, family, ending):
    command, alive = family
    arguments = {
        "time-out": {"command": command, "timeout_seconds": 3},
        "match": {"command": command, "stop_pattern": "up"},
        "own exit": {"command": command.removesuffix("; wait")},
    }
    assert agent.call("run_long_command", **arguments[ending]).text.endswith("up")
    eventually(lambda: not alive(), 10)


def test_other_calls_go_on_meanwhile_and_a_cancellation_ends_the_whole_group(agent, family):
    command, alive = family
    totals = []

    async def note(done, total, message):
        totals.append(total)

    async def start_and_cancel():
        monitor = partial(agent.client.call_tool, "monitor_command", progress_callback=note)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(monitor, {"command": command})
            await anyio.to_thread.run_sync(eventually, lambda: alive() and totals)
            assert not (await agent.client.call_tool("memory_stats", {})).is_error
            tasks.cancel_scope.cancel()

    agent.run(start_and_cancel)
    assert totals[0] == 30
    eventually(lambda: not alive(), 10)


def test_children_die_with_a_server_that_is_killed(family, tmp_path):
    command, alive = family
    with stdio(tmp_path, "--toolsets", "monitor") as agent, ThreadPoolExecutor() as threads:
        threads.submit(agent.attempt, "run_long_command", command=command)
        eventually(lambda: len(alive()) > 1)
        processes_with(tmp_path, "--toolsets")[0].kill()
        eventually(lambda: not alive(), 10)


def test_a_broken_pattern_is_refused(agent):
    assert "no regular expression" in agent.refusal("watch_file", path="x", pattern="(")


def test_a_pattern_cannot_hang_it(agent):
    slow = {"command": f"echo {'a' * 60}!", "stop_pattern": "(a+)+$"}
    assert "Simplify" in agent.refusal("run_long_command", **slow)


def test_watching_a_file_that_never_comes_times_out(agent, tmp_path):
    assert "Timed out" in agent.call("watch_file", path=str(tmp_path / "absent"), timeout_seconds=0.2).text


def test_a_folder_is_not_watched(agent, tmp_path):
    assert "not a regular file" in agent.refusal("watch_file", path=str(tmp_path))


def test_any_change_ends_a_watch_unless_it_waits_for_a_pattern(agent, tmp_path):
    log = tmp_path / "build.log"
    with ThreadPoolExecutor() as threads:
        change = threads.submit(agent.call, "watch_file", path=str(log))
        match = threads.submit(agent.call, "watch_file", path=str(log), pattern="^Dönë$", tail_lines=1)
        eventually(lambda: log.write_text("Started\n") and change.done())
        assert not match.done()
        log.write_text("Dönë\r\n" + "more\r\n" * 200_000, encoding="utf-16")
        assert match.result().text.endswith("matched.\n\n[earlier output left out]\nmore")
    assert "Timed out" not in change.result().text


class Health(StandIn):
    """A stand-in for a service, whose state is whatever a header says."""

    def answer(self, method, path, query, headers, body):
        return 200, {"state": headers["X-State"]}


@pytest.fixture
def service():
    with closing(Health()) as service:
        yield service


def poll(agent, service, **arguments):
    headers = "X-State: healthy\nX-Other: 1"
    return agent.call("poll_url", url=service.url, headers=headers, interval_seconds=2, **arguments).text


def test_a_url_is_polled_until_status_and_body_match(agent, service):
    service.faults.append((503, {}))
    assert "2 attempts" in poll(agent, service, expected_body_pattern="healthy")


def test_polling_for_another_body_times_out(agent, service):
    assert "Timed out" in poll(agent, service, expected_body_pattern="no", timeout_seconds=0.5)


def test_polling_a_closed_port_says_that_there_was_no_answer(agent):
    closed = f"http://127.0.0.1:{free_port()}"
    assert "no answer" in agent.call("poll_url", url=closed, timeout_seconds=0.5).text


def test_only_http_is_polled(agent):
    assert "such as http" in agent.refusal("poll_url", url="file:///absent")
