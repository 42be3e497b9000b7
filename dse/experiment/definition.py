"""An experiment: which kernels, on which designs, judged how."""

import math
import os
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, WithJsonSchema, field_validator, model_validator

from arch_space.cost import Hardware
from arch_space.technology import TECHNOLOGIES, CostTable, load_table
from dse.experiment.bundled import file_or_experiment
from dse.experiment.kernel_entries import KernelEntry, WrittenKernel, read_kernels
from dse.experiment.metrics import METRIC_NAME, METRICS
from dse.experiment.space import Design, Space
from dse.experiment.space_file import existing_file, read_space, space_schema
from neura.llvm.clang import KERNEL_SUFFIXES
from neura.options import MODEL_SUFFIXES
from userfiles.documents import (
    BYTES,
    Mistake,
    Section,
    as_list,
    load_document,
    number,
    one_of,
    whole,
    within,
)
from userfiles.errors import InputError

SAMPLERS = ("auto", "grid", "random", "tpe", "nsga2")
_Seconds = number(0.001, 1e9)


class AllowedRange(Section):
    """Both ends are allowed values."""

    min: Annotated[float | None, number(0, 1e30)] = None
    max: Annotated[float | None, number(0, 1e30)] = None

    @model_validator(mode="after")
    def _can_be_met(self) -> "AllowedRange":
        if self.min is None and self.max is None:
            raise Mistake("give 'min', 'max' or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Mistake(f"'min' is {self.min:g}, above 'max', which is {self.max:g}")
        return self

    def excess(self, value: float) -> float:
        """How far outside the value is; zero or less inside."""
        over = [] if self.max is None else [value - self.max]
        return max(over if self.min is None else [*over, self.min - value])


class SearchSettings(Section):
    sampler: Annotated[str, one_of("sampler", SAMPLERS)] = "auto"
    trials: Annotated[int | None, whole(1, 10**9)] = None
    """The most designs to evaluate."""
    seconds: Annotated[float | None, _Seconds] = None
    """No design is started after this long."""
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0


class Limits(Section):
    """On one evaluation."""

    seconds: Annotated[float, _Seconds] = 300.0
    memory: Annotated[int, BYTES] = 4 * 2**30
    """Bytes, or a size such as 4GB."""


class _ExperimentFile(Section):
    """Kernels, a space of arrays to run them on, and how to search it."""

    name: str | None = None
    """By default, the file's."""
    description: str = ""
    kernels: Annotated[list[WrittenKernel], Field(min_length=1, max_length=1000, fail_fast=True)]
    """Bundled names, or paths relative to this file."""
    combine: Annotated[str, one_of("combine", ("geomean", "sum"), {"geometric_mean": "geomean"})] = "geomean"
    """How the kernels' weighted figures make a design's."""
    space: Annotated[dict[str, Any], WithJsonSchema(space_schema())] = Field(default_factory=dict)
    seeds: Annotated[int, whole(1, 1000)] = 1
    """Mapper seeds for each kernel and design. Objectives use the median."""
    objectives: Annotated[tuple[Annotated[str, METRIC_NAME], ...], Field(min_length=1, fail_fast=True)] = (
        "time_us",
        "area_mm2",
    )
    constraints: Annotated[
        dict[str, AllowedRange], Field(json_schema_extra={"propertyNames": {"enum": list(METRICS)}})
    ] = Field(default_factory=dict)
    rate_hz: Annotated[float | None, number(1e-6, 1e9)] = None
    """How often the kernels all run. Slower designs are infeasible, and power is the mean at this rate."""
    search: SearchSettings = SearchSettings.model_construct()
    limits: Limits = Limits.model_construct()
    cost: str | None = None
    """A technology table of your own, for every design."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        lists = {key: as_list(written[key]) for key in ("kernels", "objectives") if written.get(key)}
        return written | lists

    @field_validator("constraints", mode="before")
    @classmethod
    def _names_objectives(cls, written: Any) -> Any:
        """Before the values, of which a wrong file could have very many."""
        if isinstance(written, dict):
            _distinct_objectives({key: key for key in written})
        return written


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


def json_schema() -> dict[str, Any]:
    """For completion and checks in an editor."""
    schema = _ExperimentFile.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Experiment"}


def _interpret(content: Any, path: Path) -> Experiment:
    file = _ExperimentFile.model_validate(content)
    with within("kernels"):
        kernels = read_kernels(file.kernels, path.parent)
    with within("space"):
        space = read_space(file.space, path.parent)
    if file.cost:
        if "technology" in space.axes:
            raise Mistake("the parameter 'technology' chooses the table too; give only one of them", "cost")
        space = replace(space, defaults=space.defaults | {"technology": None})
    if file.rate_hz and file.combine != "sum" and "combine" in file.model_fields_set and kernels[1:]:
        raise Mistake("a rate is that of all the kernels in turn, so they must combine by 'sum'", "combine")
    with within("objectives"):
        _distinct_objectives(dict(enumerate(file.objectives)))
    return Experiment(
        name=file.name or path.stem,
        description=file.description,
        path=path,
        kernels=kernels,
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


def _constraints(file: _ExperimentFile) -> dict[str, AllowedRange]:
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


def _distinct_objectives(written: dict[Any, str]) -> None:
    names: list[str] = []
    for key, spelling in written.items():
        with within(key):
            if (name := METRIC_NAME.read(spelling)) in names:
                raise Mistake(f"objective '{name}' is repeated")
            names.append(name)
