import json
import os

import pytest

from tests.support import LOREBANK, write
from tests.support.processes import free_port, run, run_json


def found(report, state):
    return {each["check"]: each["detail"] for each in report["checks"] if each["state"] == state}


@pytest.mark.slow
def test_a_healthy_set_up_passes_and_its_store_gets_no_probe(home, projects):
    run("index", projects)
    run("configure", projects, "--client", "cursor", "--client", "codex", "--yes")
    report = run_json("doctor")
    assert found(report, "ok").keys() == {
        "settings",
        "database",
        "model",
        "mounts",
        "index",
        "queue",
        "clients",
        "probe",
    }
    assert report["ok"] is True
    assert found(report, "warning") == {}
    assert run_json("history") == []


def test_each_failure_has_its_remedy_and_different_stores_are_named(home):
    def entry(*args, command=LOREBANK):
        return json.dumps({"mcpServers": {"lorebank": {"command": command, "args": args}}})

    write(
        home,
        {".cursor/mcp.json": entry("--data-dir", "/one"), ".gemini/settings.json": entry("--data-dir=/two")},
    )
    write(home, {".claude.json": entry(command="/gone/lorebank")})
    stack = (
        "--qdrant-url",
        f"http://127.0.0.1:{free_port()}",
        "--redis-url",
        f"redis://127.0.0.1:{free_port()}",
    )
    report = run_json("doctor", home / "absent", *stack, "--model-path", home, status=1)
    failed = found(report, "failed")
    remedies = {
        "model": "model download",
        "mounts": "mount",
        "index": "QDRANT_URL",
        "queue": "REDIS_URL",
        "clients": "configure",
    }
    for check, remedy in remedies.items():
        assert remedy in failed[check]
    assert "Cursor: the folder /one; Gemini CLI: the folder /two" in found(report, "warning")["clients"]


def test_a_wrong_setting_is_a_finding(home):
    report = run_json("doctor", env=os.environ | {"LOREBANK_PORT": "x"}, status=1)
    assert "LOREBANK_PORT" in found(report, "failed")["settings"]


def test_a_damaged_database_is_a_finding(home, data_dir):
    write(data_dir, {"lorebank.db": "not a database, but long enough to be taken for one" * 20})
    assert "lorebank restore BACKUP" in found(run_json("doctor", status=1), "failed")["database"]
