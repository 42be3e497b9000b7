"""An experiment: which kernels, on which designs, judged how."""

import math
import os
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from arch_space.cost import Hardware
from arch_space.technology import TECHNOLOGIES, CostTable, load_table
from dse.experiment.bundled import file_or_experiment
from dse.experiment.custom_units import read_units
from dse.experiment.design import Design
from dse.experiment.kernel_entries import KernelEntry, read_kernels
from dse.experiment.metrics import METRIC_NAME
from dse.experiment.sections import (
    AllowedRange,
    ExperimentFile,
    Limits,
    SearchSettings,
    check_distinct_objectives,
)
from dse.experiment.space import Space
from dse.experiment.space_file import existing_file, read_space
from neura.llvm.clang import KERNEL_SUFFIXES
from neura.options import MODEL_SUFFIXES
from userfiles.documents import (
    Mistake,
    load_document,
    within,
)
from userfiles.errors import InputError


@dataclass(frozen=True)
class Experiment:
    name: str
    description: str
    path: Path
    kernels: tuple[KernelEntry, ...]
    combine: str
    space: Space
    seeds: int
    objectives: tuple[str, ...]
    constraints: dict[str, AllowedRange]
    search: SearchSettings
    limits: Limits
    cost_tables: dict[str, CostTable]
    """By the value of the parameter `technology`. The table that `cost` names is under the empty string."""
    rate_hz: float | None = None

    @property
    def planned_designs(self) -> int:
        """The most that the search evaluates. `auto` usually ends sooner."""
        return min(self.space.size, self.search.trials or self.space.size)

    def hardware(self, design: Design) -> Hardware:
        return _hardware(design, self.cost_tables[design.parameters["technology"] or ""])

    def to_json(self) -> dict[str, Any]:
        """Holds the architectures and the cost tables, so that `from_json` reads no file."""
        return dict(_adapter().dump_python(self, mode="json"))

    @staticmethod
    def from_json(content: dict[str, Any]) -> "Experiment":
        return _adapter().validate_python(content)


@lru_cache(maxsize=256)
def _hardware(design: Design, table: CostTable) -> Hardware:
    return Hardware(design.array, table)


@cache
def _adapter() -> TypeAdapter[Experiment]:
    return TypeAdapter(Experiment)


def load_experiment(path: Path | str) -> Experiment:
    """From a file or a bundled name. Checks all of it, and that the files it names exist."""
    file = file_or_experiment(Path(os.path.expanduser(path)))
    if file.suffix in (*KERNEL_SUFFIXES, *MODEL_SUFFIXES):
        raise InputError(f"{file}: a kernel, not an experiment; `dse init` writes an experiment for it")
    return load_document(file, lambda content: _interpret(content, file.absolute()))


def _interpret(content: Any, path: Path) -> Experiment:
    file = ExperimentFile.model_validate(content)
    with within("kernels"):
        kernels = read_kernels(file.kernels, path.parent)
    with within("keep"):
        timed = {kernel.name for kernel in kernels}
        kept = [
            replace(one, weight=0) for one in read_kernels(file.keep, path.parent) if one.name not in timed
        ]
    with within("space"):
        space = read_space(file.space, path.parent)
    with within("units"):
        if file.units and space.architectures:
            raise Mistake("an architecture file has its own `custom_units`; give them there")
        space = replace(space, units=read_units(file.units, path.parent))
    if file.cost:
        if "technology" in space.axes:
            raise Mistake("the parameter 'technology' chooses the table too; give only one of them", "cost")
        space = replace(space, defaults=space.defaults | {"technology": None})
    if file.rate_hz and file.combine != "sum" and "combine" in file.model_fields_set and kernels[1:]:
        raise Mistake("a rate is that of all the kernels in turn, so they must combine by 'sum'", "combine")
    with within("objectives"):
        check_distinct_objectives(dict(enumerate(file.objectives)))
    return Experiment(
        name=file.name or path.stem,
        description=file.description,
        path=path,
        kernels=(*kernels, *kept),
        combine="sum" if file.rate_hz else file.combine,
        space=space,
        seeds=file.seeds,
        objectives=file.objectives,
        constraints=_constraints(file),
        search=file.search,
        limits=file.limits,
        cost_tables=_cost_tables(file.cost, space),
        rate_hz=file.rate_hz,
    )


def _constraints(file: ExperimentFile) -> dict[str, AllowedRange]:
    """With the longest run time that the rate allows."""
    constraints = {METRIC_NAME.read(name): limit for name, limit in file.constraints.items()}
    if file.rate_hz:
        own = constraints.get("time_us", AllowedRange.model_construct())
        with within("rate_hz"):
            constraints["time_us"] = AllowedRange(
                min=own.min, max=min(own.max or math.inf, 1e6 / file.rate_hz)
            )
    return constraints


def _cost_tables(cost: str | None, space: Space) -> dict[str, CostTable]:
    def table(name: str) -> CostTable:
        return load_table(name if name in TECHNOLOGIES else existing_file(name, space.folder))

    if cost:
        with within("cost"):
            return {"": table(cost)}
    with within("space", "technology"):
        return {name: table(name) for name in map(str, space.axes.get("technology", TECHNOLOGIES[:1]))}
