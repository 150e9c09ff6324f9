"""The one command."""

import json
import os
from pathlib import Path

import click

from benchmarks import (
    banks,
    check,
    conversations,
    facts,
    failures,
    file_servers,
    fixed_cost,
    history,
    memory_servers,
    outdated,
    proportion,
    quality,
    replicas,
    repositories,
    stack,
    start_up,
    watching,
)
from benchmarks.run import Run

PARTS = {
    "start-up": start_up.measure,
    "files": file_servers.measure,
    "memories": memory_servers.measure,
    "cold": quality.measure_cold_index,
    "quality": quality.measure,
    "banks": banks.measure,
    "fixed-cost": fixed_cost.measure,
    "repositories": repositories.measure,
    "outdated": outdated.measure,
    "facts": facts.measure,
    "history": history.measure,
    "check": check.measure,
    "conversations": conversations.measure,
    "failures": failures.measure,
    "proportion": proportion.measure,
    "watching": watching.measure,
    "stack": stack.measure,
    "replicas": replicas.measure,
}
_ON_REPOSITORIES = (
    "banks",
    "repositories",
    "fixed-cost",
    "outdated",
    "facts",
    "history",
    "check",
    "conversations",
    "failures",
)
_FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False, resolve_path=True))
@click.option(
    "--work", type=_FOLDER, default=Path.home() / ".cache/lorebank/benchmarks", help="For peers and results."
)
@click.option(
    "--only", multiple=True, type=click.Choice([*PARTS, "report"]), help="Redo only this part. Repeatable."
)
@click.option("--peer-python", default="3.12", help="A Python 3.12 that can load SQLite extensions.")
@click.option("--rerank-model", type=_FOLDER, help="A copy of the cross-encoder, to measure --rerank too.")
@click.option(
    "--repositories", "clones", type=_FOLDER, help="Clones of the repositories in benchmarks/README.md."
)
def main(data, work, only, peer_python, rerank_model, clones):
    """Measure on the sets in DATA, and rewrite the figures in the docs."""
    from benchmarks import report

    work.mkdir(parents=True, exist_ok=True)
    file = work / "results.json"
    results = json.loads(file.read_text()) if only and file.exists() else {}
    run = Run(data, work, peer_python, rerank_model, clones)
    for name in only or PARTS:
        if name in ("stack", "replicas") and not {"TEST_QDRANT_URL", "TEST_REDIS_URL"} <= os.environ.keys():
            click.echo(f"{name} is not measured: set TEST_QDRANT_URL and TEST_REDIS_URL to real servers.")
        elif name in _ON_REPOSITORIES and not clones:
            click.echo(f"{name} is not measured: give --repositories.")
        elif name in PARTS:
            results[name] = PARTS[name](run)
            file.write_text(json.dumps(results, indent=1))
            click.echo(f"{name}: {json.dumps(results[name])}")
    report.publish(results)


if __name__ == "__main__":
    main()
