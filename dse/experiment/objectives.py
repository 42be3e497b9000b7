"""What designs are judged by, and the rows that hold those figures."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from statistics import fmean, median
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from arch_space.cost import AREA_PARTS, ENERGY_PARTS, Hardware
from arch_space.technology import CostTable
from dse.experiment.space import Design
from neura.errors import Unmappable
from neura.flow.evaluation import UNDECIDED, Bound, Evaluation
from userfiles.documents import one_of

if TYPE_CHECKING:
    from dse.experiment.definition import Experiment

Row = Mapping[str, Any]
Figures = dict[str, float]
BoundFunction = Callable[[Design, str], Bound]
"""From a design and a kernel's name. Raises `Unmappable`."""


class Objective(NamedTuple):
    name: str
    direction: Literal["minimize", "maximize"]

    @property
    def sign(self) -> int:
        """Multiplied by this, less is better."""
        return 1 if self.direction == "minimize" else -1


_UTILIZATIONS = ("fu_utilization", "link_utilization", "register_utilization", "useful_utilization")
OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("cycles", "minimize"),
        Objective("ii_per_iteration", "minimize"),
        Objective("area_mm2", "minimize"),
        Objective("energy_nj", "minimize"),
        Objective("edp", "minimize"),
        *(Objective(name, "maximize") for name in _UTILIZATIONS),
    )
}
OBJECTIVE_NAME = one_of(
    "objective",
    OBJECTIVES,
    {"ii": "ii_per_iteration", "area": "area_mm2", "energy": "energy_nj", "energy_delay_product": "edp"}
    | {name.replace("ization", "isation"): name for name in OBJECTIVES},
)
AREA_COLUMNS = tuple(f"area_mm2_{part}" for part in AREA_PARTS)
ENERGY_COLUMNS = tuple(f"energy_nj_{part}" for part in ENERGY_PARTS)
BOUND_COLUMNS = tuple(f"bound_{name}" for name in ("cycles", "ii_per_iteration", "energy_nj", "edp"))
"""For a design that is undecided: no kernel is proven to fail, but one has no result."""
DESIGN_FIGURES = (*OBJECTIVES, *AREA_COLUMNS, *ENERGY_COLUMNS, *BOUND_COLUMNS)
"""The float columns of the designs table. Its others: `design_id`, the parameters, `feasible`, `message`."""

_BY_KERNEL = ("cycles", "ii_per_iteration", "energy_nj", *_UTILIZATIONS)


def evaluation_row(
    design: Design, kernel: str, seed: int, evaluation: Evaluation, table: CostTable
) -> dict[str, Any]:
    """Every field of `evaluation` but its activity, which becomes energy."""
    hardware = _hardware(design, table)
    row = {"design_id": design.id, "kernel": kernel, "seed": seed, **design.parameters}
    row |= {
        each.name: getattr(evaluation, each.name)
        for each in fields(evaluation)
        if each.name not in ("activity", "phases")
    }
    row |= _area(hardware) | dict.fromkeys(("energy_nj", "edp", *ENERGY_COLUMNS))
    if evaluation.activity is not None:
        parts = hardware.energy(evaluation.activity).values()
        row |= dict(zip(ENERGY_COLUMNS, parts, strict=True))
        row |= {"energy_nj": sum(parts), "edp": sum(parts) * evaluation.activity.cycles}
    return row


def design_row(
    experiment: "Experiment", design: Design, rows: Iterable[Row], bound: BoundFunction | None = None
) -> dict[str, Any]:
    """From the rows of every kernel and seed. `bound` fills `BOUND_COLUMNS`."""
    hardware = _hardware(design, experiment.cost)
    row = {"design_id": design.id, **design.parameters, "feasible": False, "message": ""}
    row |= dict.fromkeys(DESIGN_FIGURES) | _area(hardware)
    stored = {(each["kernel"], each["seed"]): each for each in rows}
    runs = [[stored[kernel.name, seed] for seed in range(experiment.seeds)] for kernel in experiment.kernels]
    failures = [run for seeds in runs for run in seeds if run["status"] != "ok"]
    if failures:
        proven = [run for run in failures if run["status"] not in UNDECIDED]
        first = (proven or failures)[0]
        row["message"] = f"{first['kernel']}: {first['status']}: {first['message']}".removesuffix(": ")
        if bound and not proven:
            row |= _undecided(experiment, design, hardware, bound)
        return row
    medians = [{name: median(run[name] for run in seeds) for name in _BY_KERNEL} for seeds in runs]
    row |= _combine(experiment, medians) | _energy_parts(experiment, runs, medians)
    broken = [name for name, limit in experiment.constraints.items() if limit.excess(row[name]) > 0]
    message = ", ".join(f"{name} of {row[name]:.6g} is outside its constraint" for name in broken)
    return row | {"feasible": not broken, "message": message}


def best_case(experiment: "Experiment", hardware: Hardware, bounds: Sequence[Bound]) -> Figures:
    """A value of each objective that no evaluation can beat, from each kernel's bound."""
    figures = [
        dict.fromkeys(_UTILIZATIONS, 1.0)
        | {"cycles": bound.cycles, "ii_per_iteration": bound.ii_per_iteration}
        | {"energy_nj": sum(hardware.energy(bound.activity).values())}
        for bound in bounds
    ]
    return _combine(experiment, figures) | {"area_mm2": sum(hardware.area.values())}


@lru_cache(maxsize=256)
def _hardware(design: Design, table: CostTable) -> Hardware:
    return Hardware(design.array, table)


def _area(hardware: Hardware) -> Figures:
    parts = hardware.area.values()
    return {"area_mm2": sum(parts), **dict(zip(AREA_COLUMNS, parts, strict=True))}


def _undecided(experiment: "Experiment", design: Design, hardware: Hardware, bound: BoundFunction) -> Figures:
    try:
        best = best_case(experiment, hardware, [bound(design, kernel.name) for kernel in experiment.kernels])
    except Unmappable:
        return {}
    return {column: best[column.removeprefix("bound_")] for column in BOUND_COLUMNS}


def _combine(experiment: "Experiment", by_kernel: Sequence[Figures]) -> Figures:
    weights = [kernel.weight for kernel in experiment.kernels]
    combined = {}
    for name in _BY_KERNEL:
        values = [figures[name] for figures in by_kernel]
        if experiment.combine == "geomean":
            combined[name] = _geometric_mean(values, weights)
        elif name in ("cycles", "energy_nj"):
            combined[name] = math.fsum(value * weight for value, weight in zip(values, weights, strict=True))
        else:
            combined[name] = fmean(values, weights)
    return combined | {"edp": combined["energy_nj"] * combined["cycles"]}


def _geometric_mean(values: list[float], weights: list[float]) -> float:
    if min(values) in (0, max(values)):
        return float(min(values))
    return math.exp(fmean(map(math.log, values), weights))


def _energy_parts(experiment: "Experiment", runs: list[list[Row]], medians: list[Figures]) -> Figures:
    """Splits the design's energy as its kernels split theirs, so that the parts add up to it."""
    shares = dict.fromkeys(ENERGY_COLUMNS, 0.0)
    for kernel, seeds, figures in zip(experiment.kernels, runs, medians, strict=True):
        weight = kernel.weight * (figures["energy_nj"] if experiment.combine == "sum" else 1)
        spent = sum(run["energy_nj"] for run in seeds) or 1
        for column in shares:
            shares[column] += weight * sum(run[column] for run in seeds) / spent
    scale = _combine(experiment, medians)["energy_nj"] / (sum(shares.values()) or 1)
    return {column: share * scale for column, share in shares.items()}
