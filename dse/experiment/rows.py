"""The rows of the tables: an evaluation priced, and a design's kernels combined."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from statistics import fmean, median
from typing import Any

from arch_space.cost import Hardware
from arch_space.custom_text import expression
from dse.experiment.definition import Experiment
from dse.experiment.design import Design
from dse.experiment.metrics import (
    BOUND_COLUMNS,
    DERIVED,
    METRIC_COLUMNS,
    OF_HARDWARE,
    OF_KERNELS,
    Figures,
    KernelMetric,
    Metric,
)
from neura.errors import Unmappable
from neura.flow.evaluation import UNDECIDED, Bound, Evaluation

Row = Mapping[str, Any]
BoundFunction = Callable[[Design, str], Bound]
"""From a design and a kernel's name. Raises `Unmappable`."""
EVALUATION_FIELDS = tuple(each.name for each in fields(Evaluation) if each.name not in ("activity", "phases"))


def evaluation_row(
    experiment: Experiment, design: Design, kernel: str, seed: int, evaluation: Evaluation
) -> dict[str, Any]:
    hardware = experiment.hardware(design)
    row = {"design_id": design.id, "kernel": kernel, "seed": seed, **design.parameters}
    row |= dict.fromkeys(METRIC_COLUMNS) | {name: getattr(evaluation, name) for name in EVALUATION_FIELDS}
    row |= _of_hardware(hardware)
    if evaluation.activity is None:
        return row
    for metric in OF_KERNELS:
        if metric.value:
            row |= _columns(metric, metric.value(hardware, evaluation))
    return _with_derived(hardware, row, None)


def design_row(
    experiment: Experiment, design: Design, rows: Iterable[Row], bound: BoundFunction | None = None
) -> dict[str, Any]:
    """From the rows of every kernel and seed. `bound` fills `BOUND_COLUMNS`."""
    hardware = experiment.hardware(design)
    row = {"design_id": design.id, **design.parameters, "feasible": False, "message": ""}
    row["units"] = "; ".join(f"{name} = {expression(body)}" for name, body in design.array.custom_units)
    row |= dict.fromkeys((*METRIC_COLUMNS, *BOUND_COLUMNS.values())) | _of_hardware(hardware)
    stored = {(each["kernel"], each["seed"]): each for each in rows}
    runs = [[stored[kernel.name, seed] for seed in range(experiment.seeds)] for kernel in experiment.kernels]
    row["rtl_verified"] = rtl_verified(stored.values())
    failures = [run for seeds in runs for run in seeds if run["status"] != "ok"]
    if failures:
        proven = [run for run in failures if run["status"] not in UNDECIDED]
        first = (proven or failures)[0]
        row["message"] = f"{first['kernel']}: {first['status']}: {first['message']}".removesuffix(": ")
        return row | _undecided(experiment, design, bound) if bound and not proven else row
    for metric in OF_KERNELS:
        medians = [median(run[metric.name] for run in seeds) for seeds in runs]
        row[metric.name] = _combine(experiment, metric, medians)
        row |= _split(experiment, metric, runs, medians, row[metric.name])
    row = _with_derived(hardware, row, experiment.rate_hz)
    broken = [name for name, limit in experiment.constraints.items() if limit.excess(row[name]) > 0]
    message = ", ".join(f"{name} of {row[name]:.6g} is outside its constraint" for name in broken)
    return row | {"feasible": not broken, "message": message}


def rtl_verified(rows: Iterable[Row]) -> bool | None:
    """Of a design: None while no row disagrees with the RTL and one has not run on it."""
    verdicts = {row.get("rtl_verified") for row in rows}
    return False if False in verdicts else None if None in verdicts else True


def best_case(experiment: Experiment, design: Design, bounds: Sequence[Bound]) -> Figures:
    """A value of each metric that no evaluation can beat, from each kernel's bound."""
    hardware = experiment.hardware(design)
    figures = {
        metric.name: _combine(experiment, metric, [metric.bound(hardware, each) for each in bounds])
        for metric in OF_KERNELS
    }
    figures |= _of_hardware(hardware)
    for derived in DERIVED:
        figures[derived.name] = (derived.bound or derived.value)(hardware, figures, experiment.rate_hz)
    return figures


def _columns(metric: Metric, value: Any) -> Figures:
    if not metric.parts:
        return {metric.name: value}
    parts = {column: value[part] for part, column in metric.part_columns.items()}
    return {metric.name: sum(parts.values()), **parts}


def _of_hardware(hardware: Hardware) -> Figures:
    return {
        name: value for each in OF_HARDWARE for name, value in _columns(each, each.value(hardware)).items()
    }


def _with_derived(hardware: Hardware, figures: dict[str, Any], rate_hz: float | None) -> dict[str, Any]:
    for metric in DERIVED:
        figures[metric.name] = metric.value(hardware, figures, rate_hz)
    return figures


def _undecided(experiment: Experiment, design: Design, bound: BoundFunction) -> Figures:
    try:
        best = best_case(experiment, design, [bound(design, kernel.name) for kernel in experiment.kernels])
    except Unmappable:
        return {}
    return {column: best[name] for name, column in BOUND_COLUMNS.items()}


def _combine(experiment: Experiment, metric: KernelMetric, by_kernel: list[float]) -> float:
    """A kernel that is only kept has no weight, and plays no part."""
    weights = [kernel.weight for kernel in experiment.kernels if kernel.weight]
    by_kernel = [value for value, kernel in zip(by_kernel, experiment.kernels, strict=True) if kernel.weight]
    if experiment.combine == "sum" and metric.summed:
        return math.fsum(value * weight for value, weight in zip(by_kernel, weights, strict=True))
    if experiment.combine == "sum":
        return fmean(by_kernel, weights)
    if min(by_kernel) in (0, max(by_kernel)):
        return float(min(by_kernel))
    return math.exp(fmean(map(math.log, by_kernel), weights))


def _split(
    experiment: Experiment, metric: Metric, runs: list[list[Row]], medians: list[float], total: float
) -> Figures:
    """Splits a design's total as its kernels split theirs, so that the parts add up to it."""
    shares = dict.fromkeys(metric.part_columns.values(), 0.0)
    for kernel, seeds, middle in zip(experiment.kernels, runs, medians, strict=True):
        weight = kernel.weight * (middle if experiment.combine == "sum" else 1)
        spent = sum(run[metric.name] for run in seeds) or 1
        for column in shares:
            shares[column] += weight * sum(run[column] for run in seeds) / spent
    scale = total / (sum(shares.values()) or 1)
    return {column: share * scale for column, share in shares.items()}
