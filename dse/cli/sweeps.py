"""The commands that make and keep a sweep's results."""

import json
import os
import shlex
import signal
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dse import bundled
from dse.cli.queries import AsJson, OneFolder, print_front

MANY_FILES = 500


def run(
    experiment_file: Annotated[
        Path, typer.Argument(metavar="EXPERIMENT", help="An experiment file, or a bundled experiment's name.")
    ],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A folder or URL; by default results/ and the file's name."),
    ] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Cores to use; by default all.")] = None,
    address: Annotated[
        str | None, typer.Option(metavar="RAY", help="A Ray cluster to run on; by default RAY_ADDRESS.")
    ] = None,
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
    from dse.experiment import load_experiment
    from dse.folder import Folder
    from dse.sweep import check_options, default_folder
    from dse.sweep import run as run_sweep

    experiment = load_experiment(bundled.file_or_experiment(experiment_file))
    if dry_run:
        from dse.estimate import forecast

        check_options(experiment, workers, pairs)
        typer.echo(forecast(experiment, workers or os.cpu_count() or 1))
        return
    out = out or str(default_folder(experiment))
    try:
        results = run_sweep(experiment, out, workers=workers, address=address, pairs=pairs)
    except KeyboardInterrupt as interrupt:
        typer.echo(
            "Interrupted. What had finished is stored; run the same command again to resume.", err=True
        )
        raise typer.Exit(128 + getattr(interrupt, "number", signal.SIGINT)) from None
    print_front(results)
    folder = Folder.at(out)
    typer.echo(f"\nTables: {folder.name}/evaluations and {folder.name}/designs")
    typer.echo(f"Next: dse report {shlex.quote(folder.name)}")
    if folder.local and len(folder.parts("evaluations")) > MANY_FILES:
        typer.echo(f"Queries are quicker after: dse compact {shlex.quote(folder.name)}")
    if wrong := int((results.evaluations["status"] == "mismatch").sum()):
        typer.echo(
            f"error: the simulated result differs from the native one in {wrong} of the rows", err=True
        )
        raise typer.Exit(1)


def status(folder: OneFolder, as_json: AsJson = False) -> None:
    """Tell how far a sweep is, also while it runs.

    Example: dse status results/quickstart
    """
    from dse.status import Status
    from dse.store import Store

    found = Status.of(Store.open(folder))
    typer.echo(json.dumps(asdict(found)) if as_json else str(found))


def export(
    folder: OneFolder,
    design: Annotated[
        str, typer.Argument(metavar="DESIGN_ID", help="A design's id, the start of it, or `best`.")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="By default, the design's id.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The mapper's seed; by default that of the median cycles.")
    ] = None,
) -> None:
    """Write a design's architecture, mappings and instructions.

    Example: dse export results/quickstart best --out chosen
    """
    from dse import export as exporting
    from dse.results import NoDesign, load
    from dse.store import Store
    from neura.errors import Mismatch

    try:
        design_id = load(folder).design(design)["design_id"] if design == "best" else design
        written = exporting.export(Store.open(folder), design_id, out, seed)
    except (Mismatch, NoDesign) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from None
    typer.echo("\n".join(written))


def compact(
    folder: OneFolder,
    to: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write a merged copy there, and leave the original.")
    ] = None,
) -> None:
    """Merge each table's files into one, for quicker queries.

    Example: dse compact results/quickstart
    """
    from dse import compact as merging
    from dse.store import TABLES, Store

    store = Store.open(folder)
    before = merging.compact_to(store, to) if to else merging.compact(store)
    typer.echo(f"Merged {before} files into {len(TABLES)}.")
