"""`dse refine`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from dse.cli.queries import OneFolder
from dse.cli.sweeps import Address, Workers, resumable


def refine(
    folder: OneFolder,
    design: Annotated[str, typer.Argument(help="A design's id, the start of one, or best.")],
    out: Annotated[str, typer.Option(metavar="NEW", help="The results folder to write, or to resume.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="KERNEL", help="Another kernel that must still run.")
    ] = None,
    slack: Annotated[
        float, typer.Option(min=0, max=1000, metavar="PERCENT", help="How much more time to allow.")
    ] = 5,
    goal: Annotated[
        Literal["area", "product"], typer.Option(help="What to minimise within that: area, or time x area.")
    ] = "area",
    trials: Annotated[int, typer.Option(min=1, max=1000, help="About how many arrays to evaluate.")] = 28,
    survey: Annotated[
        bool, typer.Option(help="Run the bundled kernels on the first array and the last.")
    ] = True,
    workers: Workers = None,
    address: Address = None,
) -> None:
    """Specialise a design for the sweep's kernels: remove the units, links and registers that they can spare.

    Example: dse refine results/quickstart best --out results/refined
    """
    from dashboards.survey import survey_summary
    from dashboards.terminal import print_text
    from dse.experiment.kernel_entries import KernelEntry
    from dse.refine.refinement import RefineSettings
    from dse.refine.refinement import refine as refine_design
    from dse.results import load
    from dse.results.survey import read_survey
    from dse.storage.store import Store
    from neura.cli.options import or_bundled
    from neura.options import KernelSource

    source, chosen = Store.open(folder), load(folder).design(design)["design_id"]
    (row,) = source.table("designs", design_id=[chosen]).to_pylist()
    sources = (or_bundled(KernelSource(Path(name))) for name in keep or ())
    kept = [KernelEntry(one.path.stem, 0, replace(one, path=one.path.absolute())) for one in sources]
    with resumable():
        first, last = refine_design(
            source, row, out, RefineSettings(kept, slack / 100, goal, trials, survey, workers, address)
        )
    experiment = Store.open(out).experiment
    logic = [experiment.hardware(experiment.space.from_row(one)).logic_area_mm2 for one in (first, last)]
    print_text(f"Design {last['design_id']} in {out}, beside {chosen}:")
    for label, unit, (before, after) in (
        ("logic", "mm²", logic),
        ("area", "mm²", (first["area_mm2"], last["area_mm2"])),
        ("time", "µs", (first["time_us"], last["time_us"])),
    ):
        print_text(f"  {label:6} {after:.4g} {unit}, from {before:.4g} ({after / before - 1:+.0%})")
    if survey:
        surveyed = read_survey(Store.open(out))
        print_text(survey_summary(surveyed))
        if lost := list(surveyed.index[surveyed["status"] != "ok"]):
            print_text(f"Lost: {', '.join(lost)}. `dse report` says why.")
