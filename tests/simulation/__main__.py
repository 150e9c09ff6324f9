"""The long form: one seed after another, until the time is up or one fails."""

import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import click

from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.settings import Settings
from tests.simulation.branches import run_branches
from tests.simulation.full_disk import DISK_MEGABYTES
from tests.simulation.plan import OPTIONAL
from tests.simulation.rounds import ROUNDS, SeedFailedError, run_seed
from tests.support.disks import small_disk
from tests.support.postgres import running_postgres


@click.command()
@click.option("--seed", "first", default=1, help="The first seed.")
@click.option("--minutes", default=0.0, help="Go on to the next seed for this long. Default: one seed.")
@click.option("--rounds", default=ROUNDS, show_default=True, help="Of each seed.")
@click.option("--without", multiple=True, type=click.Choice(OPTIONAL), help="Leave this out. Repeatable.")
@click.option("--keep-going", is_flag=True, help="Go on after a seed has failed.")
@click.option(
    "--postgresql", is_flag=True, help="Keep the store in a PostgreSQL server, started for the run."
)
@click.option("--full-disks", default=0, help="Rounds to add in which the disk fills. It needs root.")
def main(first, minutes, rounds, without, keep_going, postgresql, full_disks):
    """Run real processes through random, overlapping operations, and check them against a model."""
    model = MiniLM(Settings().model_cache)
    model.load()
    server = click.get_current_context().with_resource(running_postgres()) if postgresql else None
    started, counts, failed = time.monotonic(), Counter(), []
    for seed in itertools.count(first):
        folder = Path(tempfile.mkdtemp(prefix=f"lorebank-seed-{seed}-")).resolve()
        try:
            with small_disk(folder / "data", DISK_MEGABYTES) if full_disks else nullcontext():
                database_url = server and server.new_database()
                journal = run_seed(seed, folder, model, rounds, without, database_url, full_disks)
            journal.counts += run_branches(seed, folder / "branches", steps=10 * rounds).counts
        except SeedFailedError as failure:
            click.echo(failure)
            failed.append(seed)
        else:
            shutil.rmtree(folder)
            counts += journal.counts
            click.echo(f"Seed {seed} passed: {journal.counts.total():,} operations.")
        elapsed = (time.monotonic() - started) / 60
        if elapsed >= minutes or (failed and not keep_going):
            break
    click.echo(", ".join(f"{name} {count:,}" for name, count in counts.most_common()))
    click.echo(
        f"Seeds {first} to {seed}: {seed - first + 1 - len(failed)} passed, with {counts.total():,} "
        f"operations, in {elapsed:.1f} minutes. Failed: {', '.join(map(str, failed)) or 'none'}."
    )
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
