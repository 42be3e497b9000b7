"""The `auto` sampler: multi-objective Bayesian optimisation, with pruning as in branch and bound.

Only a bound drops a design. The surrogate and the acquisition function choose the order of the rest.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, takewhile
from random import Random

import numpy as np
from threadpoolctl import ThreadpoolController

from dse.experiment.definition import Experiment
from dse.experiment.rows import BoundFunction, Row
from dse.experiment.space import Point
from dse.search.acquisition import Acquisition
from dse.search.bounds import DesignBounds
from dse.search.hypervolume import Front
from dse.search.local_search import LocalSearch
from dse.search.orders import shuffled
from dse.search.pool import CandidatePool

BOUNDED_IN_FULL = 10_000
"""A space up to this size is looked at in full before the first proposal."""
PATIENCE = 20_000
"""The search ends once this many new designs in a row are ruled out."""
_FIRST_SAMPLE, _FIRST_ROUNDS, _FIRST_SHARE = 16, 12, 0.3
_GUESSES, _BOUNDED_GUESSES = 96, 3
_RATED = 100
_POOL_LIMIT = 20_000
_WHAT_IS_EVALUATED = ("compile_options", "map_options", "array")


class Auto:
    def __init__(self, experiment: Experiment, bound: BoundFunction, deadline: float) -> None:
        self._deadline = deadline
        self._experiment, self._space = experiment, experiment.space
        self._random = Random(experiment.search.seed)
        self._bounds = DesignBounds(experiment, bound)
        self._acquisition = Acquisition(experiment, self._bounds)
        self._local_search = LocalSearch(self._space, self._bounds, self._random)
        self._unvisited = shuffled(self._space, experiment.search.seed)
        self._seen: set[Point] = set()
        self._started = False
        self._pool = CandidatePool(len(self._bounds.names))
        # The front of the bounds, constraints aside: somewhere to start from while nothing is feasible.
        self._bound_front = Front(len(self._bounds.names))
        self._by_area: dict[float, set[Point]] = defaultdict(set)
        self._threads = ThreadpoolController()

    def learn(self, point: Point, row: Row) -> None:
        self._seen.add(point)
        self._by_area[row["area_mm2"]].add(point)
        if self._acquisition.learn(point, row):
            self._pool.keep(~self._acquisition.ruled_out(self._pool.bound))

    def propose(self, taken: set[Point], pending: set[Point]) -> Point | None:
        # The workers have the cores, and BLAS threads that wait for one are very slow.
        with self._threads.limit(limits=1):
            if not self._started:
                self._bound_first_designs()
            self._explore()
            while self._pool or (not pending and self._bound_until_candidate()):
                candidate = self._pool.pop(self._most_promising())
                point = candidate.point
                if point not in taken and self._is_new(point):
                    self._acquisition.expect(candidate)
                    return point
        # With every design ruled out, one row still tells the user why, and by how much.
        return None if taken else self._space.point(self._space.design(self._acquisition.nearest_miss[1]))

    def _bound_first_designs(self) -> None:
        """In at most a part of the time that is left, so that there is some for evaluating."""
        self._started = True
        until = time.monotonic() + _FIRST_SHARE * (self._deadline - time.monotonic())
        if self._space.size <= BOUNDED_IN_FULL:
            while points := list(islice(self._unvisited, min(1 + len(self._seen), _FIRST_SAMPLE))):
                self._bound_each(points)
                if time.monotonic() > until:
                    break
            return
        self._bound_each(islice(self._unvisited, _FIRST_SAMPLE))
        for _ in takewhile(lambda _: time.monotonic() < until, range(_FIRST_ROUNDS)):
            self._explore()

    def _explore(self) -> None:
        """Looks at the best of many guesses near good designs, and now and then at one from anywhere."""
        if len(self._seen) >= self._space.size or time.monotonic() > self._deadline:
            return
        leaders = [candidate.point for candidate in self._pool.candidates[self._pool.leaders(8)]]
        groups = [
            group for group in (self._acquisition.front.labels, self._bound_front.labels, leaders) if group
        ]
        starts = [self._random.choice(self._random.choice(groups)) for _ in range(_GUESSES if groups else 0)]
        parents = filter(None, map(self._bounds.of, starts))
        drawn = (self._local_search.guess(parent, self._random.choice((1, 1, 2, 4))) for parent in parents)
        fresh = {
            each.candidate.point: each for each in drawn if each and each.candidate.point not in self._seen
        }
        if guesses := list(fresh.values()):
            gains = self._acquisition.gains([guess.candidate for guess in guesses], guessed=True)
            chosen = [guesses[at] for at in np.argsort(-gains)[:_BOUNDED_GUESSES]]
            self._bound_each(guess.candidate.point for guess in chosen)
            for guess in chosen:
                self._local_search.learn(guess, self._bounds.of(guess.candidate.point))
        if not guesses or self._random.random() < 0.25:
            self._bound_each(islice(self._unvisited, 1))

    def _bound_until_candidate(self) -> bool:
        """Until a design is found that could improve the front."""
        for _ in takewhile(lambda _: time.monotonic() < self._deadline, range(PATIENCE // 50)):
            self._explore()
            if self._pool or not (points := list(islice(self._unvisited, 50))):
                break
            self._bound_each(points)
        return bool(self._pool)

    def _bound_each(self, points: Iterable[Point]) -> None:
        found = []
        for point in points:
            if point not in self._seen:
                self._seen.add(point)
                if (candidate := self._bounds.of(point)) is None:
                    continue
                if self._space.size > BOUNDED_IN_FULL:
                    self._bound_front.add(candidate.bound, point)
                if self._acquisition.admit(candidate):
                    found.append(candidate)
        self._pool.extend(found)
        if len(self._pool) > _POOL_LIMIT:
            # What is forgotten may be found again.
            self._seen.difference_update(self._pool.shed(_POOL_LIMIT // 2))

    def _is_new(self, point: Point) -> bool:
        """Different parameters can give one array, as a 2x2 mesh and torus do."""
        design = self._space.design(point)
        rivals = self._by_area[self._experiment.hardware(design).area_mm2]
        for other in map(self._space.design, rivals):
            if all(getattr(other, part) == getattr(design, part) for part in _WHAT_IS_EVALUATED):
                return False
        rivals.add(point)
        return True

    def _most_promising(self) -> int:
        """Gains mostly fall as results arrive, so only the leaders and a sample are rated afresh."""
        pool = self._pool
        count = _RATED if self._space.size > BOUNDED_IN_FULL else 4 * _RATED
        sample = self._random.sample(range(len(pool)), min(len(pool), count))
        rated = np.union1d(pool.leaders(count + int(np.isinf(pool.gains).sum())), sample)
        pool.gains[rated] = self._acquisition.gains(list(pool.candidates[rated]))
        return int(rated[np.argmax(pool.gains[rated])])
