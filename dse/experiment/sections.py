"""The keys of an experiment file, and their JSON Schema."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema, field_validator, model_validator

from arch_space.custom_entries import UnitEntry
from dse.experiment.kernel_entries import WrittenKernel
from dse.experiment.metrics import METRIC_NAME, METRICS
from dse.experiment.space_file import space_schema
from userfiles.documents import (
    BYTES,
    Mistake,
    Section,
    as_list,
    number,
    one_of,
    whole,
    within,
)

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


class ExperimentFile(Section):
    """Kernels, a space of arrays to run them on, and how to search it."""

    name: str | None = None
    """By default, the file's."""
    description: str = ""
    kernels: Annotated[list[WrittenKernel], Field(min_length=1, max_length=1000, fail_fast=True)]
    """Bundled names, or paths relative to this file."""
    keep: Annotated[list[WrittenKernel], Field(max_length=1000, fail_fast=True)] = Field(default_factory=list)
    """More kernels, which a design must run at any speed, also once it is refined."""
    combine: Annotated[str, one_of("combine", ("geomean", "sum"), {"geometric_mean": "geomean"})] = "geomean"
    """How the kernels' weighted figures make a design's."""
    space: Annotated[dict[str, Any], WithJsonSchema(space_schema())] = Field(default_factory=dict)
    units: Annotated[tuple[UnitEntry, ...], Field(fail_fast=True)] = ()
    """Custom units of your own, for every design."""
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
        lists = {key: as_list(written[key]) for key in ("kernels", "keep", "objectives") if written.get(key)}
        return written | lists

    @field_validator("constraints", mode="before")
    @classmethod
    def _names_objectives(cls, written: Any) -> Any:
        """Before the values, of which a wrong file could have very many."""
        if isinstance(written, dict):
            check_distinct_objectives({key: key for key in written})
        return written


def json_schema() -> dict[str, Any]:
    """For completion and checks in an editor."""
    schema = ExperimentFile.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Experiment"}


def check_distinct_objectives(written: dict[Any, str]) -> None:
    names: list[str] = []
    for key, spelling in written.items():
        with within(key):
            if (name := METRIC_NAME.read(spelling)) in names:
                raise Mistake(f"objective '{name}' is repeated")
            names.append(name)
