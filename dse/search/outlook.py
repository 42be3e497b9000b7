"""What is known about a design without mapping it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arch_space.cost import Hardware
from arch_space.spec import Array
from dse.experiment.definition import Experiment
from dse.experiment.objectives import OBJECTIVES, BoundFunction, Row, best_case
from dse.experiment.parameters import DEFAULTS, MAPPER
from dse.experiment.space import Design, Point, Space
from dse.search.regression import Groups
from neura.errors import Unmappable
from neura.flow.evaluation import Bound

_ROUTING = ("topology", "link_latency", "registers")
_SMALLEST = 1e-4
_ARRAY_FEATURES = ("bound", "shape", "shape", "routing")


class Outlook(NamedTuple):
    point: Point
    best: np.ndarray
    """For each of `Outlooks.names`, a score that the design cannot beat."""
    features: np.ndarray
    """Designs that lie close together here tend to miss their bounds by as much."""


class Outlooks:
    """Objectives become scores: logarithms, signed so that less is better."""

    def __init__(self, experiment: Experiment, bound: BoundFunction) -> None:
        self._experiment = experiment
        self._space = experiment.space
        self._bound = bound
        self._shared_bounds = lru_cache(maxsize=20_000)(
            lambda values, architecture: self._bounds(Design(dict(values), architecture))
        )
        self.of = lru_cache(maxsize=4096)(self._of)
        self.names = tuple(dict.fromkeys([*experiment.objectives, *experiment.constraints]))
        self._signs = np.array([OBJECTIVES[name].sign for name in self.names])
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

    def _of(self, point: Point) -> Outlook | None:
        """None for a design on which some kernel cannot be mapped."""
        design = self._space.design(point)
        bounds = self._shared_bounds(_relaxed(design), design.architecture_yaml)
        if bounds is None:
            return None
        array = design.array
        best = best_case(self._experiment, Hardware(array, self._experiment.cost), bounds)
        return Outlook(point, self.scores(best), self._features(point, _array_features(array, best)))

    def fits(self, point: Point) -> bool:
        """With its own links and registers, which may be too few to bring an operation its operands."""
        return self._bounds(self._space.design(point)) is not None

    def imagined(self, point: Point, best: np.ndarray, like: Outlook) -> Outlook:
        """For a design that is not built, and whose array is taken to be like another's."""
        return Outlook(point, best, self._features(point, like.features[-len(_ARRAY_FEATURES) :]))

    def _features(self, point: Point, of_array: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [*(table[at] for table, at in zip(self.axis_features, point, strict=True)), of_array]
        )

    def _bounds(self, design: Design) -> list[Bound] | None:
        try:
            bounds = [self._bound(design, kernel.name) for kernel in self._experiment.kernels]
        except Unmappable:
            return None
        # Link ids differ between the designs that share these bounds.
        return [replace(each, activity=replace(each.activity, link_transfers=())) for each in bounds]


def _relaxed(design: Design) -> tuple[tuple[str, Any], ...]:
    """A bound takes routing to be free, so designs that differ only in it, or in the mapper, share one."""
    shared = (*MAPPER, *(() if design.architecture_yaml else _ROUTING))
    return tuple((design.parameters | {name: DEFAULTS[name] for name in shared}).items())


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
