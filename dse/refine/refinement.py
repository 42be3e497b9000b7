"""Refining one design of a sweep into a results folder of its own."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from dse.experiment.definition import Experiment
from dse.experiment.kernel_entries import KernelEntry
from dse.experiment.parameters import ARRAY
from dse.experiment.rows import Row
from dse.experiment.sections import AllowedRange, SearchSettings
from dse.experiment.space import Space
from dse.refine.descent import START, Descent, Goal
from dse.refine.growing_sweep import GrowingSweep
from dse.results.survey import survey_folder
from dse.runtime.address import ray_address
from dse.runtime.batch import check_workers
from dse.storage.folder import Folder, Location
from dse.storage.store import Store
from neura import kernels
from userfiles.errors import InputError

_OBJECTIVES = {"area": ("area_mm2",), "product": ("time_us", "area_mm2")}


class RefineSettings(NamedTuple):
    keep: Sequence[KernelEntry] = ()
    """Kernels that must still run, at any speed."""
    slack: float = 0.05
    """How much longer the sweep's kernels may take."""
    goal: Goal = "area"
    trials: int = 28
    survey: bool = True
    workers: int | None = None
    address: str | None = None


def refine(source: Store, row: Row, out: Location, settings: RefineSettings) -> tuple[Row, Row]:
    """The rows, in `out`, of the design that `row` is and of the best that came of it."""
    check_workers(settings.workers)
    if Folder.at(out).root == source.folder.root:
        raise InputError(f"{out}: holds the sweep itself; --out needs another folder")
    if row["time_us"] is None:
        raise InputError(
            f"design {row['design_id']} has no run time to keep: {row['message'] or 'run the sweep again'}"
        )
    design = source.experiment.space.from_row(row)
    experiment = _experiment(source.experiment, row, settings)
    with ExitStack() as stack:
        cluster = stack, ray_address(settings.address), settings.workers
        trials = GrowingSweep(experiment, out, *cluster)
        trials.adopt_stored()
        if trials.measure({START: design.array})[START] is None:
            raise InputError(f"design {row['design_id']} cannot be refined: {trials.row(START)['message']}")
        limit_us = experiment.constraints["time_us"].max or row["time_us"]
        descent = Descent(experiment.hardware(design).table, limit_us, trials.measure, trials.demand)
        best = descent.run(design.array, settings.trials, settings.goal)
        if settings.survey:
            ends = {START: design.array, "refined": trials.demand(best).array}
            GrowingSweep(_of_bundled_kernels(experiment), survey_folder(out), *cluster).measure(ends)
    return trials.row(START), trials.row(best)


def _experiment(original: Experiment, row: Row, settings: RefineSettings) -> Experiment:
    """With the design's compiler, mapper and technology, and no array yet."""
    axes: dict[str, tuple[Any, ...]] = {
        name: (row[name],) for name in original.space.axes if name not in (*ARRAY, "size", "architecture")
    }
    names = {kernel.name for kernel in original.kernels}
    kept = {one.name: replace(one, weight=0) for one in settings.keep if one.name not in names}
    own = original.constraints.get("time_us", AllowedRange.model_construct())
    limit_us = row["time_us"] * (1 + settings.slack)
    return replace(
        original,
        name=f"{original.name}, refined from {row['design_id']}",
        kernels=(*original.kernels, *kept.values()),
        space=Space(axes, {}, original.space.folder, original.space.defaults),
        objectives=_OBJECTIVES[settings.goal],
        constraints=original.constraints | {"time_us": AllowedRange(max=min(own.max or limit_us, limit_us))},
        search=SearchSettings(sampler="grid"),
    )


def _of_bundled_kernels(experiment: Experiment) -> Experiment:
    entries = (KernelEntry(name, 1, kernels.bundled(name)) for name in kernels.names())
    small = tuple(one for one in entries if one.source.inputs)
    return replace(experiment, kernels=small, constraints={}, rate_hz=None, seeds=1)
