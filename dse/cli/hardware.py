"""The commands that check designs against their RTL and against synthesis."""

from typing import Annotated

import typer

from dse.cli.queries import OneFolder
from dse.cli.sweeps import Address, Workers, resumable
from neura.errors import Mismatch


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
