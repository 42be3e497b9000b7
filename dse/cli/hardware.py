"""The commands that check designs against their RTL and against synthesis."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dse.cli.queries import AsJson, OneDesign, OneFolder
from dse.cli.sweeps import Address, Workers, resumable
from neura.errors import Mismatch
from userfiles.errors import InputError

Liberty = Annotated[
    list[Path] | None, typer.Option(metavar="FILE...", help="The Liberty files of a standard-cell library.")
]
MoreFiles = Annotated[list[Path] | None, typer.Argument(metavar="", hidden=True)]
"""An option takes one value, so the files after the first arrive as arguments."""


def verify(
    folder: OneFolder,
    designs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DESIGN_ID]...", help="By default, all on the Pareto front."),
    ] = None,
    workers: Workers = None,
    address: Address = None,
) -> None:
    """Run the front's rows on the generated RTL, and record in the tables whether they agree.

    Example: dse verify results/quickstart
    """
    from dashboards.measures import count
    from dashboards.terminal import print_text
    from dse.results import load
    from dse.runtime.verification import verify as verify_rows
    from dse.storage.store import Store

    results = load(folder)
    if not designs:
        results.best()  # raises if there is no front, and says why
    chosen = [results.design(each)["design_id"] for each in designs or results.pareto()["design_id"]]
    with resumable():
        rows = verify_rows(Store.open(folder), chosen, workers, address)
    failed = [row for row in rows if not row["rtl_verified"]]
    for row in failed:
        print_text(f"{row['design_id']} {row['kernel']} seed {row['seed']}: {row['rtl_message']}")
    print_text(
        f"{len(rows) - len(failed):,} of {count(len(rows), 'row')} of {count(len(set(chosen)), 'design')} "
        "ran on the RTL with the native result and the simulator's cycles."
    )
    if failed or not rows:
        raise Mismatch(f"the RTL has not confirmed {count(len(failed), 'row') if rows else 'any row'}")


def calibrate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE.yaml", help="The table to write.")],
    more: MoreFiles = None,
    liberty: Liberty = None,
    workers: Workers = None,
    address: Address = None,
) -> None:
    """Make a technology table by synthesising the array's parts. It takes minutes, and resumes.

    Example: dse calibrate --liberty cells/*.lib -o mine.yaml
    """
    from arch_space.technology import table_yaml
    from userfiles.outputs import check_files, write_files

    files, command = _liberty_files(liberty, more), f"dse calibrate {output.name}"
    check_files(output.parent, [output.name], command)
    from dse.runtime.calibration import calibrate as calibrated

    with resumable():
        table = calibrated(files, output.stem, workers, address)
    write_files(output.parent, {output.name: table_yaml(table)}, command)
    typer.echo(f"Wrote {output}. To use it, put `technology: {output}` in an experiment's space.")


def synthesize(
    folder: OneFolder,
    design: OneDesign,
    more: MoreFiles = None,
    liberty: Liberty = None,
    as_json: AsJson = False,
) -> None:
    """Synthesise a design whole, and print its logic area and clock beside the model's. It takes minutes.

    Example: dse synthesize results/quickstart best --liberty cells/*.lib
    """
    import pandas as pd

    from dashboards.measures import change, number
    from dashboards.terminal import print_table, print_text
    from dse.results import load

    files = _liberty_files(liberty, more)
    results = load(folder)
    row = results.design(design)
    from dse.results.synthesis import synthesis_against_model
    from dse.runtime.progress_bar import progress_bar

    with progress_bar(None) as show:
        show("synthesising the whole array", 0)
        found = synthesis_against_model(results.store_of(row), row["design_id"], files)
    if as_json:
        typer.echo(json.dumps({"design_id": row["design_id"], **found._asdict()}))
        return
    print_text(f"{row['design_id']}  {results.sweep.describe(row['design_id'])}", "bold")
    print_text(f"The model is for {found.technology}; synthesis used {', '.join(found.libraries)}.\n")
    titles = {"logic_area_mm2": "Logic area (mm²)", "clock_ns": "Clock period (ns)"}
    model, made = (pd.Series(figures)[list(titles)] for figures in (found.model, found.synthesized))
    table = {
        "Model": model.map(number),
        "Synthesised": made.map(number),
        "Model's error": (model / made).map(change),
    }
    print_table(pd.DataFrame({"": titles, **table}))
    print_text(
        f"Memories are not synthesised: the model gives them {number(found.model['memory_area_mm2'])} mm²."
    )


def _liberty_files(first: list[Path] | None, more: list[Path] | None) -> list[Path]:
    from neura.rtl.design import check_installed

    if not first:
        raise InputError("give the standard cells with --liberty FILE...; no library comes with this package")
    check_installed()
    return [*first, *(more or ())]
