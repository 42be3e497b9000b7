"""Lower bounds on a design's objectives, and the features that the surrogate sees, without mapping it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arch_space.spec import OPERAND_PORTS, Array, register_files
from dse.experiment.definition import Experiment
from dse.experiment.design import Design
from dse.experiment.metrics import METRICS
from dse.experiment.parameters import MAPPER, PARAMETERS
from dse.experiment.rows import BoundFunction, Row, best_case
from dse.experiment.space import Point, Space
from dse.search.gaussian_process import Groups
from neura.errors import Unmappable
from neura.flow.evaluation import Bound

_ROUTING = tuple(name for name, parameter in PARAMETERS.items() if parameter.routing)
_SMALLEST = 1e-4
_ARRAY_FEATURES = ("bound", "shape", "shape", "routing")


class BoundedDesign(NamedTuple):
    point: Point
    bound: np.ndarray
    """For each of `DesignBounds.names`, a score that the design cannot beat."""
    stalling: np.ndarray
    """What bank conflicts are likely to add to those."""
    features: np.ndarray
    """Designs that lie close together here tend to miss their bounds by as much."""


class DesignBounds:
    """Objectives become scores: logarithms, signed so that less is better."""

    def __init__(self, experiment: Experiment, bound: BoundFunction) -> None:
        self._experiment = experiment
        self._space = experiment.space
        self._bound = bound
        self._shared_bounds = lru_cache(maxsize=20_000)(self._kernel_bounds)
        self.of = lru_cache(maxsize=4096)(self._of)
        self.names = tuple(dict.fromkeys([*experiment.objectives, *experiment.constraints]))
        self._signs = np.array([METRICS[name].sign for name in self.names])
        self.axis_features = [
            _axis_features(values, ordered)
            for values, ordered in zip(self._space.varied.values(), self._space.ordered, strict=True)
        ]
        self.groups = _groups(self._space, self.axis_features)

    def scores(self, figures: Row) -> np.ndarray:
        """Keeps the order of distinct values, zero included."""
        floors = [_SMALLEST if sign < 0 else 1e-300 for sign in self._signs]
        return self._signs * np.log(
            [figures[name] + floor for name, floor in zip(self.names, floors, strict=True)]
        )

    def _of(self, point: Point) -> BoundedDesign | None:
        """None for a design on which some kernel cannot be mapped, or that another point stands for."""
        if not self._space.is_canonical(point):
            return None
        design = self._space.design(point)
        bounds = self._shared_bounds(_Relaxed.of(design))
        if bounds is None:
            return None
        best = likely = best_case(self._experiment, design, bounds)
        if any(one.likely_stall_cycles for one in bounds):
            likely = best_case(self._experiment, design, [*map(_stalled, bounds)])
        scores, features = self.scores(best), self._features(point, _array_features(design.array, likely))
        return BoundedDesign(point, scores, self.scores(likely) - scores, features)

    def extrapolated(self, point: Point, best: np.ndarray, like: BoundedDesign) -> BoundedDesign:
        """For a design that is not built, and whose array is taken to be like another's."""
        return BoundedDesign(
            point, best, like.stalling, self._features(point, like.features[-len(_ARRAY_FEATURES) :])
        )

    def _features(self, point: Point, of_array: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [*(table[at] for table, at in zip(self.axis_features, point, strict=True)), of_array]
        )

    def _kernel_bounds(self, relaxed: "_Relaxed") -> list[Bound] | None:
        try:
            return [self._bound(relaxed.example, kernel.name) for kernel in self._experiment.kernels]
        except Unmappable:
            return None


@dataclass(frozen=True)
class _Relaxed:
    """Designs that share their bounds: of routing, those see only how many operands can enter each tile."""

    parameters: tuple[Any, ...]
    operands: tuple[int, ...]
    example: Design = field(compare=False)

    @staticmethod
    def of(design: Design) -> "_Relaxed":
        ways_in = [register_files(tile.registers) for tile in design.array.tiles]
        for link in design.array.links:
            ways_in[link.target] += 1
        kept = (
            value
            for name, value in design.parameters.items()
            if name not in (*_ROUTING, *MAPPER, "technology")
        )
        return _Relaxed(tuple(kept), tuple(min(ways, OPERAND_PORTS) for ways in ways_in), design)


def _stalled(bound: Bound) -> Bound:
    cycles = bound.cycles + round(bound.likely_stall_cycles)
    return replace(bound, cycles=cycles, activity=replace(bound.activity, cycles=cycles))


def _axis_features(values: tuple[Any, ...], ordered: bool) -> np.ndarray:
    if not ordered:
        return np.eye(len(values))[:, :64] * 0.5
    logs = np.log(np.array(values, dtype=float) + 0.5 * (values[0] == 0))
    return ((logs - logs[0]) / (logs[-1] - logs[0]))[:, None]


def _array_features(array: Array, best: Row) -> np.ndarray:
    tiles = len(array.tiles)
    figures = (max(best["cycles"], 1), tiles, max(array.rows, array.columns), 1 + len(array.links) / tiles)
    return np.log(figures)


def _groups(space: Space, tables: list[np.ndarray]) -> Groups:
    """The array's own features tell its shape better than the axes that set it."""
    kinds = {"size": "", "rows": "", "columns": ""} | dict.fromkeys((*_ROUTING, *MAPPER), "routing")
    of_axes = [
        kinds.get(name, "units") for name, table in zip(space.varied, tables, strict=True) for _ in table[0]
    ]
    columns = np.array([*of_axes, *_ARRAY_FEATURES])
    return Groups(*(np.flatnonzero(columns == group) for group in Groups._fields))
