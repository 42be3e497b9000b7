"""The commands that make and keep a sweep's results."""

import json
import os
import shlex
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dse.cli.queries import AsJson, OneDesign, OneFolder, print_front
from neura.errors import Mismatch
from userfiles.errors import InputError

if TYPE_CHECKING:
    from dse.experiment.definition import Experiment

MANY_FILES = 500
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; by default all.")]
Address = Annotated[
    str | None, typer.Option(metavar="RAY", help="A Ray cluster to run on; by default RAY_ADDRESS.")
]


@contextmanager
def resumable() -> Iterator[None]:
    """Ends the command with the signal's status if it is interrupted."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        typer.echo(
            "Interrupted. What had finished is stored; run the same command again to resume.", err=True
        )
        raise typer.Exit(128 + getattr(interrupt, "number", signal.SIGINT)) from None


def run(
    experiment_file: Annotated[
        Path, typer.Argument(metavar="EXPERIMENT", help="An experiment file, or a bundled experiment's name.")
    ],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A folder or URL; by default results/ and the file's name."),
    ] = None,
    workers: Workers = None,
    address: Address = None,
    pairs: Annotated[
        str | None,
        typer.Option(metavar="PARAMETER", help="Evaluate the stored feasible designs at its other values."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the size of the space and an estimate of the time.")
    ] = False,
) -> None:
    """Run an experiment, or resume it.

    Example: dse run quickstart --out results/quickstart
    """
    from dse.experiment.definition import load_experiment

    experiment = load_experiment(experiment_file)  # before the slow imports, so a mistake is told at once
    from dse.runtime.sweep import check_options, default_folder
    from dse.runtime.sweep import run as run_sweep
    from dse.storage.folder import Folder

    if dry_run and pairs:
        raise InputError("give --dry-run or --pairs, not both; the report counts the designs of each --pairs")
    if dry_run:
        from dse.runtime.estimate import dry_run_text

        check_options(experiment, workers, pairs)
        typer.echo(dry_run_text(experiment, workers or os.cpu_count() or 1))
        return
    out, started = out or str(default_folder(experiment)), time.monotonic()
    with resumable():
        results = run_sweep(experiment, out, workers=workers, address=address, pairs=pairs)
    print_front(results)
    if not pairs and (limit := _limit_reached(experiment, len(results.designs), time.monotonic() - started)):
        typer.echo(limit)
    folder = Folder.at(out)
    typer.echo(f"\nTables: {folder.name}/evaluations and {folder.name}/designs")
    typer.echo(f"Next: dse report {shlex.quote(folder.argument)}")
    if folder.local and len(folder.parts("evaluations")) > MANY_FILES:
        typer.echo(f"Queries are quicker after: dse compact {shlex.quote(folder.argument)}")
    if wrong := int((results.evaluations["status"] == "mismatch").sum()):
        raise Mismatch(f"the simulated result differs from the native one in {wrong} of the rows")
    if not results.designs["feasible"].any():
        raise typer.Exit(1)


def _limit_reached(experiment: "Experiment", designs: int, seconds: float) -> str:
    """Or a user who widens the space would take an unchanged front for the answer."""
    search, covered = experiment.search, f"{designs:,} of {experiment.space.size:,} designs"
    if experiment.planned_designs <= designs < experiment.space.size:
        return f"The search reached its `trials` with {covered}; raise it to go on."
    if designs < experiment.planned_designs and search.seconds and seconds > search.seconds:
        return f"The search reached its `seconds` with {covered}; the same command goes on."
    return ""


def status(folder: OneFolder, as_json: AsJson = False) -> None:
    """Tell how far a sweep is, also while it runs.

    Example: dse status results/quickstart
    """
    from dse.storage.status import Status
    from dse.storage.store import Store

    found = Status.of(Store.open(folder))
    typer.echo(json.dumps(asdict(found)) if as_json else str(found))


def export(
    folder: OneFolder,
    design: OneDesign,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="By default, the design's id.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The mapper's seed; by default that of the median cycles.")
    ] = None,
    rtl: Annotated[bool, typer.Option(help="Write the Verilog, and each kernel's test bench.")] = True,
) -> None:
    """Write a design's architecture and Verilog, and each kernel's mapping and bitstream.

    Example: dse export results/quickstart best --out chosen
    """
    from dse.results import load

    typer.echo("\n".join(load(folder).export(design, out, seed, rtl)))


def compact(
    folder: OneFolder,
    to: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write a merged copy there, and leave the original.")
    ] = None,
) -> None:
    """Merge each table's files into one, for quicker queries.

    Example: dse compact results/quickstart
    """
    from dse.storage import compact as merging
    from dse.storage.store import Store

    store = Store.open(folder)
    before = merging.compact_to(store, to) if to else merging.compact(store)
    typer.echo(f"Merged {sum(before.values())} files into {len(before)}.")
