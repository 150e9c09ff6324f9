"""A project's records after some weeks of work. They are made up, and more than a start hook has room for."""

TASK = "Move the import of large files to a background job, behind the flag async_import"
HANDOFF = (
    "The background import works for files under 50 MB. Larger ones time out in the parser, which reads the "
    "whole file before it yields a row. Next: make the parser stream, then take the flag out of the staging "
    "settings. Open question: whether a failed import should keep the rows that it has written. Support "
    "wants that, but the totals would then be wrong until somebody runs it again."
)
DECISIONS = {
    "Ids are never reused after a deletion": "Links in old reviews pointed at the wrong item",
    "Settings are read once, at start": "Reloading left two workers with different limits",
    "Dates are stored in UTC and shown in local time": "Reports were a day out for people in Sydney",
    "The public API is versioned in the path": "Proxies at two customers drop unknown headers",
    "Migrations only add; columns go one release later": "A rollback lost data in March",
    "Search stays in the database": "A second service was not worth running for 40,000 rows",
    "Retries back off, and stop after five": "A retry storm kept the mail relay down for an hour",
    "Exports are written to a temporary name first": "Readers picked up half-written files",
    "Feature flags expire after two releases": "Nobody knew which of 31 flags were still in use",
    "Logs carry a request id and no e-mail addresses": "The privacy audit asked for it",
    "Integration tests use a real database": "The mock accepted queries that the real one refused",
    "Releases are cut from main each Tuesday": "Release branches drifted, and fixes were lost",
}
BUGS = {
    "The nightly build hangs on Windows": "Close the watcher before deleting its folder",
    "Titles with a colon break the front matter": "Quote each value when writing",
    "Two imports at once create the same id": "Take the id inside the transaction",
}
CONVENTIONS = (
    "Error messages name the cause and the next step",
    "A pull request changes one thing, and has a test that failed before",
    "No new dependency without a note on who maintains it",
)


def fill(agent):
    for content in CONVENTIONS:
        agent.call("memory_write", content=content, tags=["type:convention"])
    agent.call(
        "update_context",
        decisions=[{"decision": decision, "context": why} for decision, why in DECISIONS.items()],
        bugs=[{"description": bug, "solution": solution} for bug, solution in BUGS.items()],
        progress={
            "current_task": TASK,
            "completed_tasks": ["Add the job queue", "Show an import's progress"],
        },
    )
    agent.call("handoff_write", content=HANDOFF)
