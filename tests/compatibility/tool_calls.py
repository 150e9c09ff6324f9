"""The calls that are recorded from a released server. Each scenario runs in order on a copy of the store."""

from dataclasses import dataclass

from tests.compatibility.replies import (
    ANYTHING,
    JSON,
    JSON_HITS,
    LABELLED,
    LINES,
    SEARCH_RESULTS,
    TEXT,
    TIMED_LINES,
    Form,
    mentioning,
)

_EVER = {"since": "2020-01-01", "until": "2999-01-01"}


@dataclass(frozen=True)
class Call:
    tool: str
    form: Form
    arguments: dict
    is_error: bool = False


def call(tool, form=JSON, **arguments):
    return Call(tool, form, arguments)


def refused(tool, **arguments):
    return Call(tool, ANYTHING, arguments, is_error=True)


def reading_files(store):
    shop, payments = store.projects / "shop", "memory-bank/domains/billing/payments.md"
    return [
        call("get_index_status", LABELLED),
        call("search_memory_bank", SEARCH_RESULTS, query="WebhookInbox"),
        call("search_memory_bank", SEARCH_RESULTS, query="lemur driver", top_k=3, project="*"),
        call(
            "search_memory_bank",
            SEARCH_RESULTS,
            query="idempotency key",
            currentFilePath=str(shop / "src/billing/pay.py"),
            topK=3,
            project="shop",
        ),
        call("get_memory_file", TEXT, filePath=str(shop / payments)),
        call("get_memory_file", TEXT, filePath=payments, startLine=3, endLine=5, project="shop"),
        call("get_memory_file", TEXT, filePath=payments, section="Pay", startColumn=3, project="shop"),
        call("get_memory_file", LINES, filePath=payments, outline=True, project="shop"),
        call("search_memory_bank", SEARCH_RESULTS, query="WebhookInbox", kinds=["files"], **_EVER),
        call("get_memory_file", LINES, filePath=f"lorebank://records/{store.ids['non_ascii']}"),
        call("loadMemoryBank", LINES, projectPath=str(shop)),
        call("loadMemoryBank", LINES, projectPath=f"{shop.parent}/weather-cli", memoryBankDir="memory-bank"),
        refused("get_memory_file", filePath="absent.md", project="shop"),
        refused("loadMemoryBank", projectPath=str(shop), memoryBankDir="absent"),
        refused("search_memory_bank"),
    ]


def reading_records(store):
    return [
        call("memory_stats", LINES),  # First, for a search counts as a use of whatever it finds.
        call("memory_status"),
        call("memory_list", pageSize=100),
        call("memory_list", project="till", page=2, pageSize=3),
        call("memory_list", tags=["größe", "weekly"], **_EVER),
        call("memory_list", type="bug"),
        call("memory_list", until="2026-01-03"),
        call("memory_list", since="2999-01-01"),
        call("memory_list", ids=[store.ids["long"], store.ids["global"]]),
        call("memory_search", JSON_HITS, query="totals drift"),
        call("memory_search", JSON_HITS, query="Postgres", until="2026-01-03", limit=1),
        call("memory_search", JSON_HITS, query="Postgres for orders", tags=["type:decision"], limit=1),
        call("memory_search", JSON_HITS, query="retry", project="shop", type="bug", max_tokens=500, **_EVER),
        call("search_memory", JSON_HITS, query="Postgres joins", type="decision", limit=2, project="shop"),
        call("recall_memories", LINES, limit=4, page=2, project="shop"),
        call("recall_memories", LINES, category="bug"),
        call("recall_memories", LINES, query="lemur", category="lesson", tags="db,other", limit=1),
        call("handoff_list", project="*"),
        call("handoff_list", project="shop", page=2),
    ]


def reading_context(store):
    facts = ("Next: voucher codes", "No sandbox key", "Deploy on Wednesdays", "Totals drift", "tea importer")
    gone = ("Cobol", "dodo", "The basket is done", "barometer")
    return [
        call("get_context", mentioning(*facts, but_not=gone), project="shop"),
        call("get_context", mentioning("barometer"), project="weather-cli", task_hint="feed", max_tokens=900),
        call("get_project_status", project="shop"),
        call("compare_sessions", project="shop"),
        call("compare_sessions", project="shop", n=4),
        call("validate_context", project="shop"),
        refused("compare_sessions", project="shop", n=0),
    ]


def writing_memories(store):
    ids = store.ids
    batch = [
        {"content": "The heron is grey", "tags": ["birds"], "project": "forecast"},
        {"content": "The till prints two receipts", "supersedes": ids["merged"]},
    ]
    return [
        call(
            "memory_write", content="Ship on Fridays", tags=["a"], project="shop", supersedes=ids["revised"]
        ),
        call("memory_write", content="The phoenix job runs at night", tags='["repeat"]', project="shop"),
        call("memory_batch_write", memories=batch, project="shop"),
        call("memory_update", id=ids["non_ascii"], content="Maße", tags=["ß"], expected_revision=1),
        call("memory_update", id=9999, content="Nothing has this id"),
        refused("memory_update", id=ids["non_ascii"], content="Too late", expected_revision=1),
        refused("memory_write", content=" "),
        call("memory_delete", id=ids["global"]),
        call("memory_delete", id=ids["deleted"]),
        call(
            "save_memory",
            LINES,
            content="The barometer feed updates daily",
            category="environment",
            tags=["feeds"],
            project="forecast",
            supersedes=ids["renamed"],
        ),
        call(
            "update_memory",
            LINES,
            memory_id=ids["unassigned"],
            content="Ann prefers the lynx theme",
            category="preference",
            tags=["themes"],
            expected_revision=1,
        ),
        call("forget_memory", LINES, memory_id=ids["long"]),
        refused("forget_memory", memory_id=9999),
        call("memory_list", pageSize=100),
    ]


def writing_sessions(store):
    ids = store.ids
    decision = {"decision": "Use SQLite for orders", "context": "One machine", "alternatives": ["Oracle"]}
    bug = {"description": "Coupons apply thrice", "cause": "Two retries", "solution": "A key", "file": "a.py"}
    return [
        call(
            "update_context",
            decisions=[decision | {"supersedes": ids["decision"]}],
            bugs=[bug | {"supersedes": ids["bug"]}],
            progress={"completed_tasks": ["Vouchers"], "current_task": "Invoices", "blockers": ["No logo"]},
            files_changed=["src/vouchers.py"],
            summary="Vouchers",
            project="shop",
        ),
        call("add_decision", **decision, supersedes=ids["renamed"], project="forecast"),
        call("log_bug", **bug, supersedes=ids["global"], project="forecast"),
        call("handoff_write", content="Next: invoices", project="shop", ttlDays=2.5, branch="invoices"),
        call("handoff_acknowledge", id=ids["handoff"]),
        call("handoff_acknowledge", id=9999),
        call("handoff_list", project="shop"),
        call("get_project_status", project="shop"),
        call("compare_sessions", project="shop", n=2),
        call("memory_list", pageSize=100),
    ]


def writing_in_private(store):
    ids, private = store.ids, {"private": True}
    own = {"project": "shop", **private}
    return [
        call("memory_write", content="The heron is mine", **own),
        call("memory_batch_write", memories=[{"content": "The egret is mine", **private}], **own),
        call("save_memory", LINES, content="The stork is mine", **own),
        call("add_decision", decision="Count birds by hand", **own),
        call("log_bug", description="Birds are counted twice", status="open", **own),
        call("handoff_write", content="Next: the cranes", **own),
        call(
            "update_context",
            decisions=[{"decision": "Ring the swans", **private}],
            bugs=[{"description": "Rings fall off", "status": "fixed", **private}],
            **own,
        ),
        call("memory_list", project="shop", pageSize=100),
        call(
            "memory_update", id=ids["bug"], cause="Two retries", solution="A key", file="a.py", status="fixed"
        ),
        call("memory_update", id=ids["long"], type="decision", context="Drills", alternatives=["None"]),
        call("memory_list", ids=[ids["bug"], ids["long"]]),
    ]


def monitoring(store, url):
    file = str(store.projects / "shop/memory-bank/progress.md")
    waiting = {"timeout_seconds": 60, "interval_seconds": 2}
    return [
        call(
            "monitor_command", TIMED_LINES, command="echo up", stop_pattern="up", max_snapshots=3, **waiting
        ),
        call("monitor_command", TIMED_LINES, command="exit 3", stop_on_exit_code=3, stop_on_change=True),
        call("watch_file", TIMED_LINES, path=file, pattern="Progress", tail_lines=3, **waiting),
        call("run_long_command", TIMED_LINES, command="echo a; echo b", tail_lines=1, timeout_seconds=60),
        call(
            "run_long_command",
            TIMED_LINES,
            command="echo built; /bin/sleep 60",
            stop_pattern="built",
            stream_check_interval=1,
        ),
        call(
            "poll_url",
            TIMED_LINES,
            url=url,
            method="GET",
            headers="Accept: text/plain",
            expected_status=200,
            expected_body_pattern="healthy",
            **waiting,
        ),
    ]


READING = [reading_files, reading_records, reading_context]
WRITING = [writing_memories, writing_sessions, writing_in_private]
