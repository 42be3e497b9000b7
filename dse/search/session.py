"""Asking for designs and telling their results, the same way for every sampler."""

import math
from collections.abc import Iterator
from itertools import islice
from random import Random

from dse.experiment.definition import Experiment
from dse.experiment.design import Design
from dse.experiment.rows import BoundFunction, Row
from dse.experiment.space import Point
from dse.search.auto import BOUNDED_IN_FULL, Auto
from dse.search.orders import in_grid_order, nearby, shuffled
from dse.search.study import Study, Trials

_REDRAWS = 3


class Search:
    """Never proposes a design twice. The caller keeps the time limit, by not asking."""

    def __init__(self, experiment: Experiment, bound: BoundFunction, deadline: float = math.inf) -> None:
        """`deadline`, by `time.monotonic`, ends the bounding of designs."""
        self._experiment = experiment
        self._space = space = experiment.space
        self._taken: set[Point] = set()
        self._pending: set[Point] = set()
        self._repeats: set[Point] = set()
        """Points met so far that another stands for."""
        self._trials = Trials(experiment)
        sampler, seed = experiment.search.sampler, experiment.search.seed
        self._random = Random(seed)
        self._auto = Auto(experiment, bound, deadline) if sampler == "auto" else None
        # These two plan their designs beforehand, so no result and no interruption changes the set.
        order = {"grid": in_grid_order(space), "random": shuffled(space, seed)}.get(sampler)
        self._plan = order and islice(
            filter(space.is_canonical, order), min(experiment.planned_designs, 2**62)
        )

    @property
    def study(self) -> Study:
        return self._trials.study

    def bounding_order(self) -> Iterator[Point]:
        """The designs whose bounds the search is sure to ask for, in that order."""
        is_sure = self._auto and self._space.size <= BOUNDED_IN_FULL and not self._experiment.search.seconds
        return shuffled(self._space, self._experiment.search.seed) if is_sure else iter(())

    def ask(self) -> Design | None:
        """None when there is nothing to propose until more is told: the end, if nothing is pending."""
        if self._plan is not None:
            point = self._start(next((point for point in self._plan if point not in self._taken), None))
        elif len(self._taken) >= self._experiment.planned_designs:
            return None
        elif self._auto is not None:
            point = self._start(self._auto.propose(self._taken, self._pending))
        else:
            point = self._suggest()
        if point is None:
            return None
        self._taken.add(point)
        self._pending.add(point)
        return self._space.design(point)

    def adopt(self, design: Design) -> None:
        """Counts a design as proposed. Its result is told later."""
        if (point := self._space.point(design)) is not None and point not in self._taken:
            self._taken.add(point)
            self._pending.add(point)

    def tell(self, design: Design, row: Row) -> None:
        """Takes a `design_row`, new or stored. A design outside the space plays no part."""
        point = self._space.point(design)
        if point is None or (point in self._taken and point not in self._pending):
            return
        self._taken.add(point)
        self._pending.discard(point)
        self._trials.add(point, row)
        if self._auto is not None:
            self._auto.learn(point, row)

    def _start(self, point: Point | None) -> Point | None:
        if point is not None:
            self._trials.start(point)
        return point

    def _suggest(self) -> Point | None:
        for _ in range(_REDRAWS):
            point, started = self._trials.suggest(self._taken)
            if started:
                return point
        while len(used := self._taken | self._repeats) < self._space.size:
            if self._space.is_canonical(point := nearby(self._space, point, used, self._random)):
                return self._start(point)
            self._repeats.add(point)
        return None
