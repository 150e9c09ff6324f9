"""A store with something of everything in it, written by a released program."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.values.caller import local_author_id
from tests.compatibility.sandbox import signed_in
from tests.support import ROOT, originals, write
from tests.support.clients import connect
from tests.support.transcripts import Turn, codex

GIT_CONFIG = '[remote "origin"]\n\turl = git@git.example:team/shop.git\n'
NON_ASCII = "Größen stehen in Zentimetern: 尺寸, размеры, 📏\u2028and a second line"
PURGED = "The pangolin note was a mistake"

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?")
_TOKENS = {
    "admin": ("--role", "admin"),
    "limited": ("--role", "write", "--project", "shop", "--expires", "90d"),
    "reader": ("--role", "read", "--project", "forecast"),
    "writer": ("--role", "write"),
    "revoked": ("--role", "write"),
}


@dataclass(frozen=True)
class Store:
    """Tests only read these; they work on copies."""

    projects: Path
    data: Path
    backup: Path
    export: Path
    transcripts: Path
    """Not imported."""
    model: Path
    ids: dict[str, int]
    """Of the records and snapshots that tests name."""
    tokens: dict[str, str]
    cookies: dict[str, str]
    """Of a browser that is signed in with the limited token."""
    times: frozenset[str]
    """Every moment that is stored."""

    def comparable(self, text, sandbox):
        """Without what differs between any two runs: the sandbox's place and the time of the call."""
        text = _TIME.sub(lambda time: time[0] if time[0] in self.times else "NOW", text)
        return text.replace(str(sandbox.folder), "SANDBOX")


def write_store(old):
    projects = shutil.copytree(ROOT / "examples", old.folder / "projects")
    write(projects / "shop/.git", {"config": GIT_CONFIG, "description": "", "HEAD": "ref: refs/heads/main\n"})
    with old.gateway(projects, "--toolsets", "all") as url:
        with connect(f"{url}/mcp") as agent:
            ids = _write_memories(agent) | _write_sessions(agent) | _write_handoffs(agent)
            _rearrange(old, agent, ids)
        tokens = _make_tokens(old)
        with signed_in(url, tokens["limited"]) as browser:
            cookies = dict(browser.cookies)
    with old.stdio("--author", "bob") as agent:
        agent.call("memory_write", content="Bob reviews the narwhal module", project="shop")
        agent.call("handoff_write", content="Bob left the tax rates half done", project="shop")
    old.run("index", projects)
    old.run("backup", backup := old.folder / "backup.db")
    old.run("export", export := old.folder / "export.jsonl")
    times = frozenset(_TIME.findall(export.read_text() + json.dumps(old.run_json("token", "list"))))
    model = Path(old.run_json("model", "download")["path"])
    for name in ("first", "second"):
        codex(transcripts := old.folder / "chats", "/code/shop", [Turn(f"The {name} question", "Yes.")], name)
    old.wait_until_closed()
    return Store(
        projects, old.data, backup, export, transcripts / ".codex", model, ids, tokens, cookies, times
    )


def _write_memories(agent):
    def remember(content, **more):
        return agent.call("memory_write", content=content, **more).json["id"]

    ids = {
        "revised": remember("Deploy on Mondays", tags=["project:shop", "type:convention", "release"]),
        "non_ascii": remember(NON_ASCII, tags=["größe", "尺寸"], project="shop"),
        "superseded": remember("The walrus cache lives for an hour", project="shop"),
        "deleted": remember("The dodo server is in the cellar", project="shop"),
        "restored": remember("The phoenix job runs at night", project="shop"),
        "purged": remember(PURGED, project="shop"),
        "global": remember("Write commit subjects in the imperative", project="global"),
        "unassigned": remember("Ann prefers the ocelot theme"),
        "renamed": remember("The barometer feed updates hourly", project="weather-cli"),
        "merged": remember("The till prints a receipt", project="till"),
        "long": remember("\n\n".join(f"Step {n} of the axolotl drill." for n in range(120)), project="shop"),
    }
    ids["successor"] = remember("The walrus cache lives for a day", supersedes=ids["superseded"])
    agent.call("memory_update", id=ids["revised"], content="Deploy on Tuesdays")
    agent.call("memory_update", id=ids["revised"], content="Deploy on Wednesdays", tags=["release", "weekly"])
    agent.call("memory_delete", id=ids["deleted"])
    agent.call("memory_delete", id=ids["restored"])
    kinds = {"preference": "quokka", "pattern": "tapir", "reference": "okapi"}
    batch = [{"content": f"The {word} is a {kind}", "tags": [f"type:{kind}"]} for kind, word in kinds.items()]
    agent.call("memory_batch_write", memories=batch, project="shop")
    agent.call("save_memory", content="Pin the lemur driver", category="lesson", tags=["db"], project="shop")
    agent.call("recall_memories", query="lemur", limit=1)
    return ids


def _write_sessions(agent):
    def save(**session):
        return agent.call("update_context", project="shop", **session).json["snapshot"]

    first = save(
        decisions=[{"decision": "Use Postgres for orders", "context": "Joins", "alternatives": ["MongoDB"]}],
        bugs=[{"description": "Totals drift", "cause": "Floats", "solution": "Cents", "file": "src/sum.py"}],
        progress={"completed_tasks": ["Basket"], "current_task": "Refunds", "blockers": ["No sandbox key"]},
        files_changed=["src/sum.py", "src/größe.py"],
        summary="Orders and totals",
    )
    undone = save(decisions=[{"decision": "Rewrite it all in Cobol"}], summary="A bad idea")
    decision = agent.call("add_decision", decision="Use MongoDB for orders", project="shop").json["id"]
    bug = agent.call("log_bug", description="Coupons apply twice", cause="A retry", project="shop").json["id"]
    last = save(progress={"completed_tasks": ["Refunds"], "current_task": "Vouchers"}, summary="Refunds")
    return {"first_session": first, "undone": undone, "last_session": last, "decision": decision, "bug": bug}


def _write_handoffs(agent):
    def leave(content, **more):
        return agent.call("handoff_write", content=content, project="shop", **more).json["id"]

    agent.call("handoff_acknowledge", id=leave("The basket is done"))
    return {"handoff": leave("Next: voucher codes", ttlDays=30, branch="vouchers")}


def _rearrange(old, agent, ids):
    old.run("project", "rename", "weather-cli", "forecast")
    old.run("project", "merge", "till", "shop")
    old.run("rollback", ids["undone"], "--yes")
    old.run("rollback", "--record", ids["restored"], "--yes")
    old.run("purge", ids["purged"], "--yes")
    originals.context_bridge(old.folder / "memories.db").close()
    old.run("import", old.folder / "memories.db")
    old.run("import", originals.copilot_memory(old.folder / "memory.db"), "--project", "Büro")
    agent.call("memory_write", content="The thermometer reads in kelvin", project="weather-cli")


def _make_tokens(old):
    flags = dict(_TOKENS)
    # Replies are compared as the author of the unassigned records gets them, where a token can be hers.
    if "--author-id" in old.run("token", "create", "--help").stdout:
        flags["admin"] += ("--author-id", local_author_id("ann"))
    tokens = {name: old.run("token", "create", name, *how).stdout.strip() for name, how in flags.items()}
    old.run("token", "revoke", "revoked")
    return tokens
