"""Rewriting the figures in docs/benchmarks.md and benchmarks/README.md."""

import re
from collections import Counter

from benchmarks.banks import HALVES
from benchmarks.chart import chart
from benchmarks.datasets import NAMES
from benchmarks.file_servers import EMPTY, IN_PROCESS
from benchmarks.stack import CLIENTS
from benchmarks.start_up import CODEX_RUNS
from lorebank_core.text import count_of
from tests.support import ROOT
from tests.support.reference import table


def publish(results: dict) -> None:
    """Rewrites each table for which all parts have been measured."""
    tables = {
        "quality": _quality,
        "banks": _banks,
        "repositories": _repositories,
        "fixed-cost": _fixed_cost,
        "outdated": _outdated,
        "facts": _facts,
        "history": _history,
        "check": _check,
        "conversations": _conversations,
        "failures": _failures,
        "proportion": _proportion,
        "watching": _watching,
        "stack": _stack,
        "replicas": _replicas,
    }
    figures = {name: make(results[name]) for name, make in tables.items() if name in results}
    if "conversations" in results:
        figures["importing"] = _importing(results["conversations"])
    if results.keys() >= {"start-up", "files", "memories", "cold"}:
        files = {name: row for name, row in results["files"].items() if name not in (EMPTY, IN_PROCESS)}
        memories = results["memories"]
        figures["peers"] = _peers([*files.items(), *memories.items()])
        figures["targets"] = _targets(results)
        (ROOT / "docs/benchmarks.svg").write_text(_chart(files, memories))
    for page in (ROOT / "docs/benchmarks.md", ROOT / "benchmarks/README.md"):
        text = re.sub(
            r"(?s)<!-- ([\w-]+) -->.*?<!-- end -->",
            lambda m: f"<!-- {m[1]} -->\n{figures[m[1]]}\n<!-- end -->" if m[1] in figures else m[0],
            page.read_text(),
        )
        page.write_text(text)


def _chart(files: dict, memories: dict) -> str:
    panels = [
        (f"{what}: {title}", form, {name: pick(row) for name, row in rows.items()})
        for what, rows in (("Files", files), ("Memories", memories))
        for title, form, pick in (
            ("nDCG@10 (higher is better)", "{:.3f}", lambda row: row["ndcg"]),
            ("search p50 (lower is better)", "{:.0f} ms", lambda row: row["search"]["p50"]),
        )
    ]
    return chart(panels)


def _three(score: dict) -> str:
    return f"**{score['ndcg']:.3f}** / {score['recall']:.3f} / {score['mrr']:.3f}"


def _quality(quality: dict) -> str:
    modes = {"default": "Default", "rrf": "`--fusion rrf`", "rerank": "`--rerank`"}
    rows = [
        (
            label,
            *(_three(quality[name][mode]) for name in NAMES),
            ", ".join(f"{quality[name][mode]['p50']:.0f}" for name in NAMES),
        )
        for mode, label in modes.items()
        if mode in quality[NAMES[0]]
    ]
    return table(["nDCG@10 / recall@5 / MRR", *NAMES, "p50, ms"], rows)


def _banks(halves: dict) -> str:
    measures = {
        "Questions with an answer, and without": lambda half: f"{half['answered']}, {half['unanswerable']}",
        "The right passage is first": lambda half: f"{half['first']:.0%}",
        "It is in the top five": lambda half: f"{half['top_five']:.0%}",
        "An id finds its own entry first": lambda half: f"{half['id_first']:.0%}",
        "A question without an answer is signalled": lambda half: f"{half['signalled']:.0%}",
        "One with an answer is": lambda half: f"{half['false_signals']:.0%}",
        "Characters in a reply, on average": lambda half: f"{half['characters']:,.0f}",
    }
    rows = [(name, *map(show, halves.values())) for name, show in measures.items()]
    return table(["Measure", *(f"The {name} half" for name in halves)], rows)


def _repositories(halves: dict) -> str:
    measures = {
        "Questions with an answer, and without one": "{answered}, {unanswerable}",
        "The answer is the first hit": "{first:.0%}",
        "The answer is in the reply": "{in_reply:.0%}",
        "A question without an answer is called weak or unknown": "{signalled:.0%}",
        "A question with an answer is called so by mistake": "{false_signals:.0%}",
        "Characters in a reply": "{characters:,.0f}",
    }
    rows = [(name, *(form.format(**half) for half in halves.values())) for name, form in measures.items()]
    return table(["Measure", "Tuning", "Held out"], rows)


def _outdated(repositories: dict) -> str:
    def row(name: str, counts: Counter) -> tuple:
        flags, cases = counts["true"] + counts["false"], counts["found"] + counts["missed"]
        shares = [
            f"{part} of {whole} ({part / whole:.0%})" if whole else "none"
            for part, whole in ((counts["true"], flags), (counts["found"], cases))
        ]
        return name, *shares, str(counts["elsewhere"])

    counts = {name: Counter(each) for name, each in repositories.items()}
    rows = [row(*each) for each in [*counts.items(), ("**All**", sum(counts.values(), Counter()))]]
    return table(
        ["Repository", "Flags that are true", "True cases found", "Paths said to be elsewhere"], rows
    )


def _facts(halves: dict) -> str:
    rows = [
        (
            label,
            *(
                f"{each[f'{sort} marked']} of {each[sort]} ({each[f'{sort} marked'] / each[sort]:.0%})"
                for each in halves.values()
            ),
        )
        for label, sort in (
            ("Became false, and is flagged", "false"),
            ("Still holds, and is flagged", "true"),
        )
    ]
    return table(["A fact that", "Tuning", "Held out"], rows)


def _history(found: dict) -> str:
    rows = [
        ("Files indexed, s", f"{found['files']:.0f}", f"{found['files_without']:.0f}", "no later"),
        (
            "Dates, flags and commits ready after the files, s",
            f"{found['after_files']:.0f}",
            "",
            "at most 60",
        ),
        ("Search p50, ms", f"{found['search']:.1f}", f"{found['search_without']:.1f}", "at most 10% more"),
        ("From a commit until it is found, s", f"{found['new_commit']:.1f}", "", "at most 30"),
        ("Peak RSS while indexing, MB", f"{found['rss']:.0f}", f"{found['rss_without']:.0f}", "under 500"),
    ]
    return table(["Measure", f"With {found['commits']:,} commits", "Without git", "Target"], rows)


def _check(found: dict) -> str:
    counts = {name: Counter(each) for name, each in found["findings"].items()}
    counts["**All**"] = sum(counts.values(), Counter())
    findings = [
        (
            name,
            each["commits"],
            f"{each['mend']} of {each['findings']}",
            *(each[verdict] for verdict in ("leave", "wrong")),
            each["hints"],
        )
        for name, each in counts.items()
    ]
    times = [
        (
            f"{name}: {each['commits']:,} commits, {each['files']:,} files",
            count_of(int(length), "commit"),
            f"{row['ms']:.0f}",
            f"{row['git_ms']:.0f}",
            f"{row['ratio']:.1f}x",
            f"{row['worst']:.1f}x",
        )
        for name, each in found["speed"].items()
        for length, row in each["changes"].items()
    ]
    verdicts = ["Worth mending", "False, but not worth an edit", "Wrong"]
    return "\n\n".join(
        [
            table(["Repository", "Commits", *verdicts, "Hints"], findings),
            table(["History", "Change", "Check, ms", "Git, ms", "Ratio, median", "Worst"], times),
        ]
    )


def _conversations(found: dict) -> str:
    products = [(name, found[name]) for name in ("Lorebank", "deja-vu") if name in found]
    ranks = [(name, *(f"{row[key]:.2f}" for key in ("first", "top_five", "mrr"))) for name, row in products]
    told = [
        (f"A bug's {name}", f"{each['delivered']:.0%}", f"{each['silent']:.0%}")
        for name, each in found["recall"].items()
    ]
    hook = ["The prompt", "The hook gives the right conversation", "It is silent when that is not stored"]
    return f"{table(['Product', 'First', 'In the top five', 'MRR'], ranks)}\n\n{table(hook, told)}"


def _importing(found: dict) -> str:
    large = found["large"]
    rows = [
        ("Until all are found by keyword, s", f"{found['keywords']:.1f}", "at most 10"),
        (
            f"Until all have vectors, as a multiple of the {found['as_markdown']:.0f} s for their "
            "prose as markdown",
            f"{found['full'] / found['as_markdown']:.2f}",
            "at most 1.2",
        ),
        (
            f"Peak RSS for {large['gigabytes']:.1f} GB of transcripts, one of them of 250 MB, in MB",
            f"{large['rss']:.0f}",
            "under 500",
        ),
    ]
    return table(["Measure", "Figure", "Target"], rows)


def _failures(found: dict) -> str:
    replay = found["replay"]

    def share(part: int, whole: int) -> str:
        return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "not labelled"

    measures = {
        "The hook gives the recorded fix": ("delivered", "known"),
        "It gives a fix from another place": ("from_elsewhere", "known"),
        "It speaks on an error that nothing records": ("spoken", "unknown"),
    }
    fixes = [
        (name, *(share(found[half][part], found[half][whole]) for half in HALVES))
        for name, (part, whole) in measures.items()
    ]
    replayed = [
        ("Failed calls on which the hook speaks", share(replay["spoken"], replay["failed"])),
        ("Messages that are to the point", share(replay["to_the_point"], replay["labelled"])),
        ("Characters in a message", f"{replay['characters']:.0f}"),
    ]
    return (
        f"{table(['Recorded fixes', 'Tuning', 'Held out'], fixes)}\n\n"
        f"{table(['The replay', 'Figure'], replayed)}"
    )


def _peers(products: list) -> str:
    measures = {
        "nDCG@10": lambda row: f"{row['ndcg']:.3f}",
        "Search p50, ms": lambda row: f"{row['search']['p50']:.1f}",
        "Write p50, ms": lambda row: f"{row['write']['p50']:.1f}" if "write" in row else "",
        "Index, s": lambda row: f"{row['index']:.0f}" if "index" in row else "",
        "Edit to searchable, s": lambda row: f"{row['edit']:.2f}" if "edit" in row else "",
        "Spawn to tools/list, s": lambda row: f"{row['spawn']:.1f}" if "spawn" in row else "",
        "Peak RSS, MB": lambda row: f"{row['rss']:.0f}",
    }
    rows = [
        (name, "memories" if "write" in row else "files", *(show(row) for show in measures.values()))
        for name, row in products
    ]
    return table(["Product", "Data", *measures], rows)


def _targets(results: dict) -> str:
    files, memories, start, cold = (results[name] for name in ("files", "memories", "start-up", "cold"))
    ours = files["Lorebank"]

    def faster(rows, peer, key, product="Lorebank"):
        theirs, own = (rows[name][key] for name in (peer, product))
        return theirs["p50"] / own["p50"] if isinstance(own, dict) else theirs / own

    at_least = [
        (f"Runs of Codex, of {CODEX_RUNS}, whose first request has the tools", start["codex"], CODEX_RUNS),
        ("Search: times as fast as memsearch", faster(files, "memsearch", "search"), 3),
        ("The same, both timed in their own process", faster(files, "memsearch", "search", IN_PROCESS), 3),
        ("Search: times as fast as basic-memory", faster(files, "basic-memory", "search"), 20),
        (
            "Memory search: times as fast as mcp-memory-service",
            faster(memories, "mcp-memory-service", "search"),
            1,
        ),
        ("Write: times as fast as mcp-memory-service", faster(memories, "mcp-memory-service", "write"), 1),
        ("Write: times as fast as mcp-server-qdrant", faster(memories, "mcp-server-qdrant", "write"), 1.3),
        ("Full index: times as fast as memsearch", faster(files, "memsearch", "index"), 2.5),
        ("Full index: share of the bare model's throughput", ours["bare"] / ours["index"], 0.8),
        ("Edit to searchable: times as fast as memsearch", faster(files, "memsearch", "edit"), 3),
        ("Edit to searchable: times as fast as basic-memory", faster(files, "basic-memory", "edit"), 3),
    ]
    at_most = [
        (
            f"Search: times an empty tool call's {files[EMPTY]['search']['p50']:.2f} ms",
            faster(files, "Lorebank", "search", EMPTY),
            6,
        ),
        (
            f"Spawn to tools/list: times an empty SDK server's {start['cold_empty']:.2f} s",
            start["cold"] / start["cold_empty"],
            0.4,
        ),
        ("A second client, spawn to first answer, likewise", start["second"] / start["empty"], 0.4),
        ("The start hook while a client is open, likewise", start["hook"] / start["empty"], 0.3),
        *(
            (f"A silent hook after {what}: times a bare interpreter's start", start[key] / start["bare"], 3)
            for what, key in (
                ("a read", "silent_read"),
                ("a prompt", "silent_prompt"),
                ("a command is proposed", "silent_command"),
                ("a command has failed", "silent_failure"),
            )
        ),
        ("Each further client's RSS, MB", start["client_rss"], 40),
        (
            f"1,000 files, cold: first hits, as a share of the full {cold['full']:.0f} s",
            cold["first"] / cold["full"],
            0.1,
        ),
        ("The same, until every file is found by keyword", cold["keywords"] / cold["full"], 0.1),
        ("Search p95 meanwhile, ms", cold["search"]["p95"], 100),
        ("Peak RSS meanwhile, MB", cold["rss"], 450),
        ("Idle CPU afterwards, %", cold["idle_cpu"], 1),
    ]
    rows = [
        (name, f"{value:.3g}", f"at least {goal}", "yes" if value >= goal else "**no**")
        for name, value, goal in at_least
    ]
    rows += [
        (name, f"{value:.3g}", f"at most {goal}", "yes" if value <= goal else "**no**")
        for name, value, goal in at_most
    ]
    return table(["Measure", "Figure", "Target", "Met"], rows)


def _proportion(cases: dict) -> str:
    rows = [
        (name, f"{usual['ms']:,.1f} ms", *(f"{large[key] / usual[key]:.1f}" for key in ("ms", "mb")))
        for name, (usual, large) in cases.items()
    ]
    return table(["Input", "Time", "Time at ten times the size, as a ratio", "Memory, likewise"], rows)


def _fixed_cost(repositories: dict) -> str:
    rows = []
    for name, each in repositories.items():
        total = each["tools"] + each["instructions"] + max(each["claude-code"], each["codex"])
        sizes = [each[key] for key in ("tools", "instructions", "empty", "claude-code", "codex")]
        rows.append((name, *(f"{size:,}" for size in sizes), f"**{total:,}**", f"{each['block']:,}"))
    hooks = ("Hook, empty store", "Hook, Claude Code", "Hook, Codex")
    return table(["Characters", "Tool list", "Instructions", *hooks, "Together, at most", "Block"], rows)


def _watching(watching: dict) -> str:
    monorepo, polled, storm = (watching[name] for name in ("monorepo", "polled", "storm"))
    rows = [
        ("Monorepo: idle, share of a core (the target is under 1%)", f"{monorepo['idle']:.2f}%"),
        ("The same with `--poll`", f"{polled['idle']:.2f}%"),
        ("Monorepo: watches", f"{monorepo['watches']:,}"),
        ("Monorepo: processor time for a `mkdir`", f"{1000 * monorepo['mkdir']:.0f} ms"),
        ("Monorepo: a new note beside others is found after", f"{monorepo['near']:.1f} s"),
        ("The same with `--poll`", f"{polled['near']:.1f} s"),
        ("Monorepo: one in a folder that is not watched, at worst", f"{monorepo['far']:.0f} s"),
        ("200 projects: idle, share of a core", f"{storm['idle']:.2f}%"),
        ("200 projects: processor time for a build's 3,000 files", f"{1000 * storm['build']:.0f} ms"),
        ("200 projects: a note written right after a build is found after", f"{storm['note']:.1f} s"),
    ]
    return table(["Measure", "Figure"], rows)


def _stack(stack: dict) -> str:
    rows = [
        (f"Indexing the 200 files, {count_of(n, 'worker')}", f"{stack[f'index_{n}']:.0f} s") for n in (1, 2)
    ]
    rows += [
        (
            f"Searching, {label}",
            f"p50 {load['p50']:.0f} ms, p95 {load['p95']:.0f} ms, {load['per_second']:.0f} a second",
        )
        for label, load in (("1 client", stack["one"]), (f"{CLIENTS} clients", stack["many"]))
    ]
    rows.append(("The gateway's processor time for a search", f"{stack['one']['gateway_ms']:.0f} ms"))
    return table(["Measure", "Figure"], rows)


def _replicas(loads: dict) -> str:
    parts = ("Gateways", "Qdrant", "PostgreSQL", "Redis")
    labels = {"one": "Searches, one gateway", "two": "Searches, two", "writes": "Writes, two"}
    rows = [
        (
            label,
            *(f"{loads[name][key]:.0f}" for key in ("per_second", "p50", "p95")),
            *(f"{loads[name][part]:.1f}" for part in parts),
        )
        for name, label in labels.items()
    ]
    return table(
        [f"{CLIENTS} clients", "A second", "p50, ms", "p95, ms", *(f"{each}, ms" for each in parts)], rows
    )
