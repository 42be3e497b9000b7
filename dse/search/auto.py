"""The `auto` sampler: rule designs out by their bounds, and try first those that promise the most."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from random import Random

import numpy as np
from threadpoolctl import ThreadpoolController

from arch_space.cost import area
from dse.experiment.definition import Experiment
from dse.experiment.objectives import BoundFunction, Row
from dse.experiment.space import Point
from dse.search.hypervolume import Front
from dse.search.orders import shuffled
from dse.search.outlook import Outlooks
from dse.search.pool import Pool
from dse.search.prospects import Prospects
from dse.search.scout import Scout

SURVEYED_WHOLE = 10_000
"""A space up to this size is looked at in full before the first proposal."""
PATIENCE = 20_000
"""The search ends once this many new designs in a row are ruled out."""
_FIRST_SAMPLE, _FIRST_ROUNDS = 16, 12
_GUESSES, _LOOKS = 96, 3
_RATED = 100
_POOL_LIMIT = 20_000
_WHAT_IS_EVALUATED = ("compile_options", "map_options", "array")


class Auto:
    def __init__(self, experiment: Experiment, bound: BoundFunction) -> None:
        self._space, self._cost = experiment.space, experiment.cost
        self._random = Random(experiment.search.seed)
        self._outlooks = Outlooks(experiment, bound)
        self._prospects = Prospects(experiment, self._outlooks)
        self._scout = Scout(self._space, self._outlooks, self._random)
        self._unvisited = shuffled(self._space, experiment.search.seed)
        self._seen: set[Point] = set()
        self._surveyed = False
        self._pool = Pool(len(self._outlooks.names))
        # The front of the bounds, constraints aside: somewhere to start from while nothing is feasible.
        self._hopes = Front(len(self._outlooks.names))
        self._by_area: dict[float, set[Point]] = defaultdict(set)
        self._threads = ThreadpoolController()

    def learn(self, point: Point, row: Row) -> None:
        self._seen.add(point)
        self._by_area[row["area_mm2"]].add(point)
        if self._prospects.learn(point, row):
            self._pool.keep(~self._prospects.ruled_out(self._pool.best))

    def propose(self, taken: set[Point], pending: set[Point]) -> Point | None:
        # The workers have the cores, and BLAS threads that wait for one are very slow.
        with self._threads.limit(limits=1):
            if not self._surveyed:
                self._survey()
            self._explore()
            while self._pool or (not pending and self._look_further()):
                outlook = self._pool.pop(self._most_promising())
                point = outlook.point
                if point not in taken and self._is_new(point) and self._outlooks.fits(point):
                    self._prospects.expect(outlook)
                    return point
        # With every design ruled out, one row still tells the user why, and by how much.
        return None if taken else self._prospects.nearest_miss[1]

    def _survey(self) -> None:
        self._surveyed = True
        if self._space.size <= SURVEYED_WHOLE:
            self._look_at(self._unvisited)
            return
        self._look_at(islice(self._unvisited, _FIRST_SAMPLE))
        for _ in range(_FIRST_ROUNDS):
            self._explore()

    def _explore(self) -> None:
        """Looks at the best of many guesses near good designs, and now and then at one from anywhere."""
        if len(self._seen) >= self._space.size:
            return
        leaders = [outlook.point for outlook in self._pool.outlooks[self._pool.leaders(8)]]
        groups = [group for group in (self._prospects.front.labels, self._hopes.labels, leaders) if group]
        starts = [self._random.choice(self._random.choice(groups)) for _ in range(_GUESSES if groups else 0)]
        parents = filter(None, map(self._outlooks.of, starts))
        drawn = (self._scout.guess(parent, self._random.choice((1, 1, 2, 4))) for parent in parents)
        fresh = {each.outlook.point: each for each in drawn if each and each.outlook.point not in self._seen}
        if guesses := list(fresh.values()):
            gains = self._prospects.gains([guess.outlook for guess in guesses], guessed=True)
            chosen = [guesses[at] for at in np.argsort(-gains)[:_LOOKS]]
            self._look_at(guess.outlook.point for guess in chosen)
            for guess in chosen:
                self._scout.learn(guess, self._outlooks.of(guess.outlook.point))
        if not guesses or self._random.random() < 0.25:
            self._look_at(islice(self._unvisited, 1))

    def _look_further(self) -> bool:
        """Until a design is found that could improve the front."""
        for _ in range(PATIENCE // 50):
            self._explore()
            if self._pool or not (points := list(islice(self._unvisited, 50))):
                break
            self._look_at(points)
        return bool(self._pool)

    def _look_at(self, points: Iterable[Point]) -> None:
        found = []
        for point in points:
            if point not in self._seen:
                self._seen.add(point)
                if (outlook := self._outlooks.of(point)) is None:
                    continue
                if self._space.size > SURVEYED_WHOLE:
                    self._hopes.add(outlook.best, point)
                if self._prospects.admit(outlook):
                    found.append(outlook)
        self._pool.extend(found)
        if len(self._pool) > _POOL_LIMIT:
            # What is forgotten may be found again.
            self._seen.difference_update(self._pool.shed(_POOL_LIMIT // 2))

    def _is_new(self, point: Point) -> bool:
        """Different parameters can give one array, as a 2x2 mesh and torus do."""
        design = self._space.design(point)
        rivals = self._by_area[sum(area(design.array, self._cost).values())]
        for other in map(self._space.design, rivals):
            if all(getattr(other, part) == getattr(design, part) for part in _WHAT_IS_EVALUATED):
                return False
        rivals.add(point)
        return True

    def _most_promising(self) -> int:
        """Gains mostly fall as results arrive, so only the leaders and a sample are rated afresh."""
        pool = self._pool
        count = _RATED if self._space.size > SURVEYED_WHOLE else 4 * _RATED
        sample = self._random.sample(range(len(pool)), min(len(pool), count))
        rated = np.union1d(pool.leaders(count + int(np.isinf(pool.gains).sum())), sample)
        pool.gains[rated] = self._prospects.gains(list(pool.outlooks[rated]))
        return int(rated[np.argmax(pool.gains[rated])])
