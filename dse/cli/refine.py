"""`dse refine`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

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
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Each tries up to ten arrays.")] = 8,
    survey: Annotated[
        bool, typer.Option(help="Run the bundled kernels on the first array and the last.")
    ] = True,
    workers: Workers = None,
    address: Address = None,
) -> None:
    """Specialise a design for the sweep's kernels: remove the units, links and registers that they can spare.

    Example: dse refine results/quickstart best --out results/refined
    """
    from dashboards.terminal import print_text
    from dse.experiment.kernel_entries import KernelEntry
    from dse.refine.refinement import RefineSettings, survey_folder
    from dse.refine.refinement import refine as refine_design
    from dse.results import load
    from dse.storage.folder import Folder
    from dse.storage.store import Store
    from neura.cli.options import or_bundled
    from neura.options import KernelSource

    source, chosen = Store.open(folder), load(folder).design(design)["design_id"]
    (row,) = source.table("designs", design_id=[chosen]).to_pylist()
    sources = (or_bundled(KernelSource(Path(name))) for name in keep or ())
    kept = [KernelEntry(one.path.stem, 0, replace(one, path=one.path.absolute())) for one in sources]
    with resumable():
        first, last = refine_design(
            source, row, out, RefineSettings(kept, slack / 100, rounds, survey, workers, address)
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
        surveyed = survey_folder(out)
        print_text(
            _survey(
                Store.open(surveyed).table("evaluations").to_pylist(),
                last["architecture"],
                first["architecture"],
            )
        )
        print_text(f"They are a results folder too, for dse report and dse show: {Folder.at(surveyed).name}")


def _survey(rows: list[dict[str, Any]], last: str, first: str) -> str:
    times = {(row["kernel"], row["architecture"]): row["time_us"] for row in rows if row["status"] == "ok"}
    ran = sorted({kernel for kernel, array in times if array == first})
    slower = [
        f"{name} {times[name, last] / times[name, first]:.2f}×" for name in ran if (name, last) in times
    ]
    lost = [name for name in ran if (name, last) not in times]
    lines = [f"Of the {len(ran)} bundled kernels that ran before, {len(slower)} still do."]
    lines += [f"Their time: {', '.join(slower)}."] * bool(slower) + [f"Lost: {', '.join(lost)}."] * bool(lost)
    return "\n".join(lines)
