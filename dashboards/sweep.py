"""A sweep's tables, and what is needed to read them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from dashboards.measures import Measure, count, listed, number
from userfiles.errors import InputError

SHORT_ID = 8
SHAPE = ("size", "rows", "columns", "topology", "architecture")


class Constraint(NamedTuple):
    """A column of the designs table is at most (`max`), at least (`min`) or equal to (`is`) a value."""

    column: str
    relation: str
    value: Any

    def __str__(self) -> str:
        words = {"max": "at most", "min": "at least", "is": "="}[self.relation]
        return f"{self.column} {words} {number(self.value)}"


class SearchExtent(NamedTuple):
    """How far the search of one folder went."""

    folder: str
    evaluated: int
    size: int
    is_exact: bool
    """If not, `size` counts some designs more than once."""
    ending: Literal["complete", "ruled_out", "cut_short", "unfinished"]


@dataclass(frozen=True, eq=False)
class Sweep:
    name: str
    designs: pd.DataFrame
    """Indexed by `design_id`, in the order in which they were evaluated."""
    evaluations: pd.DataFrame
    phases: pd.DataFrame
    parameters: tuple[str, ...]
    array_parameters: tuple[str, ...]
    """Those that describe the hardware, and not how kernels are compiled for it."""
    factors: Mapping[str, tuple[str, ...]]
    """What the experiment chooses independently, and the parameters that each choice sets."""
    options: Mapping[str, pd.DataFrame]
    """For each factor that can be run in pairs, its parameters at each value, evaluated or not."""
    new_designs: Callable[[pd.DataFrame], pd.DataFrame]
    """From values of the factors, the parameters of those designs that are not stored, each once."""
    has_repeats: bool
    """Whether different values of the factors can give one design."""
    measures: tuple[Measure, ...]
    """Every figure of merit in the designs table."""
    objectives: tuple[Measure, ...]
    weights: Mapping[str, float]
    """By kernel."""
    summed: bool = False
    """Kernels combine by weighted sum, not by weighted geometric mean."""
    rate_hz: float | None = None
    constraints: tuple[Constraint, ...] = ()
    parts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For area and for energy, the column of the designs table that holds each part."""
    description: str = ""
    progress: str = ""
    """A sentence on how far an unfinished sweep is; empty for a finished one."""
    versions: tuple[str, ...] = ()
    """Of the compiler, each once."""
    coverage: tuple[SearchExtent, ...] = ()
    folders: Mapping[str, str] = field(default_factory=dict)
    """By the name in the tables' column `sweep`, each as a command takes it."""
    experiment_file: str = "EXPERIMENT.yaml"
    survey: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of a refinement: other kernels on its last array, as `survey.paired` gives them."""
    found_units: pd.DataFrame = field(default_factory=pd.DataFrame)
    """With `name`, `expression`, `latency`, `tiles`, and the forecast factors on `time` and `area`."""

    @property
    def kernels(self) -> list[str]:
        return list(self.weights)

    @property
    def folder(self) -> str:
        return next(iter(self.folders.values()))

    @property
    def notices(self) -> list[str]:
        """What a reader must know before trusting the answers."""
        mixed = f"These results mix compiler versions {listed(list(self.versions))}."
        refuted = int(self.designs["rtl_verified"].eq(False).sum())
        differs = f"On the RTL, {count(refuted, 'design')} gave another result or other cycles." * bool(
            refuted
        )
        return [*filter(None, [self.progress, differs]), *([mixed] if len(self.versions) > 1 else [])]

    @property
    def performance(self) -> Measure:
        """What area is traded for."""
        return next((each for each in self.objectives if each.name != "area_mm2"), self.measure("cycles"))

    def measure(self, name: str) -> Measure:
        return next(each for each in self.measures if each.name == name)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Where each kernel's inputs came from, and their sizes."""
        known = self.evaluations.dropna(subset="inputs_from").groupby("kernel")["inputs_from"].first()
        return {kernel: known[kernel] for kernel in self.kernels if kernel in known}

    @property
    def assumptions(self) -> list[str]:
        """What the figures of a design take for granted."""
        rate = f"Power is the mean at {number(self.rate_hz)} runs a second, idle time included."
        left_out = (
            "The sum over kernels leaves out reconfiguring between them and keeping all their data at once; "
            "to count those, make one kernel that calls them in turn."
        )
        return [rate] * bool(self.rate_hz) + [left_out] * (self.summed and len(self.weights) > 1)

    @cached_property
    def seeds(self) -> int:
        return int(self.evaluations["seed"].nunique())

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The designs that ran every kernel, inside the constraints or not."""
        return self.designs[self.designs["cycles"].notna()]

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Each design's value of each factor that varies, as ordered categories of text."""
        columns = {name: self.designs[list(parameters)] for name, parameters in self.factors.items()}
        varied = {
            name: categories(own) for name, own in columns.items() if own.nunique(dropna=False).max() > 1
        }
        return pd.DataFrame(varied, index=self.designs.index)

    def alike_but_for(self, *factors: str) -> pd.Series:
        """A number for each design, shared by those that are equal in all other factors."""
        if factors not in self._groups:
            others = [name for name in self.settings if name not in factors]
            self._groups[factors] = (
                self.settings.groupby(others, observed=True).ngroup()
                if others
                else pd.Series(0, index=self.designs.index)
            )
        return self._groups[factors]

    @cached_property
    def _groups(self) -> dict[tuple[str, ...], pd.Series]:
        return {}

    def distinctions(self, design_id: str) -> dict[str, str]:
        """A design's value of each factor that varies, its size and interconnect aside."""
        return self.settings.loc[design_id].drop(list(SHAPE), errors="ignore").to_dict()

    def describe(self, design_id: str) -> str:
        """Such as `4×4 mesh, registers 8`."""
        rest = [f"{name} {value}" for name, value in self.distinctions(design_id).items()]
        return ", ".join([array_name(self.designs.loc[design_id]), *rest])

    def find(self, prefix: str) -> str:
        """The one design whose id starts so."""
        ids = self.designs.index
        found = ids[ids.str.startswith(prefix.strip().lower())]
        if len(found) == 1:
            return str(found[0])
        if len(found):
            raise InputError(
                f"{self.folder}: {len(found)} designs start with '{prefix}'; give more of the id"
            )
        raise InputError(
            f"{self.folder}: no design '{prefix}'; `dse pareto` lists the best ones. {self.progress}".rstrip(
                ". "
            )
        )

    def combine(self, by_kernel: pd.DataFrame) -> pd.Series:
        """One value for each row of a table with a column for each kernel; missing where any is."""
        weights = pd.Series(self.weights, dtype=float)
        values = by_kernel.reindex(columns=weights.index).astype(float)
        if self.summed:
            return values @ weights
        return (values ** (weights / weights.sum())).prod(axis=1, skipna=False)


def array_name(design: pd.Series) -> str:
    links = design["topology"] if pd.notna(design["topology"]) else design["architecture"]
    return f"{design['rows']}×{design['columns']} {links}"


def categories(columns: pd.DataFrame) -> pd.Categorical:
    """Each row as text, in natural order: numbers by size, and arrays by their count of tiles."""
    codes = columns.groupby(list(columns), dropna=False, sort=False).ngroup().to_numpy()
    distinct = list(columns.iloc[np.unique(codes, return_index=True)[1]].itertuples(index=False))
    if list(columns) == ["rows", "columns"]:
        texts = [f"{rows}×{cols}" for rows, cols in distinct]
        keys = [(rows * cols, text) for (rows, cols), text in zip(distinct, texts, strict=True)]
    else:
        texts = ["none" if pd.isna(row[0]) else str(row[0]).removesuffix(".0") for row in distinct]
        keys = list(zip(pd.to_numeric(pd.Series(texts), errors="coerce").fillna(np.inf), texts, strict=True))
    order = list(dict.fromkeys(text for _, text in sorted(keys)))
    return pd.Categorical(np.array(texts, dtype=object)[codes], categories=order, ordered=True)
