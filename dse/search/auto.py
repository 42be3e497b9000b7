"""The `auto` sampler: rule designs out by their bounds, and try first those that promise the most."""

from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

import numpy as np

from dse.experiment import Experiment
from dse.objectives import OBJECTIVES, BoundFunction, Row
from dse.search.forecast import Forecast
from dse.search.hypervolume import Boxes, Front, covered, expected_gain, open_boxes, without
from dse.search.orders import neighbour, shuffled
from dse.search.outlook import Outlook, Outlooks
from dse.search.pool import Pool
from dse.space import Point

SURVEYED_WHOLE = 5_000
"""A space up to this size is looked at in full before the first proposal."""
PATIENCE = 20_000
"""The search ends once this many new designs in a row are ruled out."""
_FIRST_LOOK, _LOOK = 400, 16
_RATED = 200
_POOL_LIMIT = 20_000


class Auto:
    def __init__(self, experiment: Experiment, bound: BoundFunction) -> None:
        self._space = experiment.space
        self._outlooks = Outlooks(experiment, bound)
        self._forecast = Forecast(self._outlooks)
        self._axes = len(experiment.objectives)
        self._lowest, self._highest = self._allowed_scores(experiment)
        self._random = Random(experiment.search.seed)
        self._unvisited = shuffled(self._space, experiment.search.seed)
        self._seen: set[Point] = set()
        self._pool = Pool(len(self._outlooks.names))
        self._front = Front(self._axes)
        self._boxes: Boxes | None = None
        self._hopes = Front(len(self._outlooks.names))
        """The front of the bounds, constraints aside. Its neighbours are worth a look."""
        self._span = np.array([[np.inf], [-np.inf]]).repeat(self._axes, axis=1)
        self._expected: dict[Point, np.ndarray] = {}
        self._tried: set[int] = set()

    def learn(self, point: Point, row: Row) -> None:
        self._expected.pop(point, None)
        scores = None if row["cycles"] is None else self._outlooks.scores(row)
        self._forecast.learn(point, scores)
        if scores is not None and row["feasible"]:
            self._widen_span(scores)
            if self._front.add(scores[: self._axes], point):
                self._boxes = None
                self._pool.keep(~covered(self._pool.best[:, : self._axes], self._front.values[-1:]))

    def propose(self, taken: set[Point], pending: set[Point]) -> Point | None:
        if not self._seen:
            self._survey()
        self._look_at(self._offspring(_LOOK))
        while self._pool or (not pending and self._look_further()):
            outlook, expected = self._take_most_promising()
            if outlook.point not in taken and self._is_new(outlook.point):
                self._expected[outlook.point] = expected
                return outlook.point
        return None

    def _allowed_scores(self, experiment: Experiment) -> np.ndarray:
        ends = np.array([[-np.inf], [np.inf]]).repeat(len(self._outlooks.names), axis=1)
        for name, limit in experiment.constraints.items():
            at = self._outlooks.names.index(name)
            for end, value in enumerate((limit.min, limit.max)[:: OBJECTIVES[name].sign]):
                if value is not None:
                    ends[end, at] = self._outlooks.scores(dict.fromkeys(self._outlooks.names, value))[at]
        return ends

    def _survey(self) -> None:
        if self._space.size <= SURVEYED_WHOLE:
            self._look_at(self._unvisited)
            return
        self._look_at([(0,) * len(self._space.shape), *islice(self._unvisited, 2 * _LOOK)])
        for _ in range(_FIRST_LOOK // _LOOK):
            self._look_at(self._offspring(_LOOK))

    def _look_further(self) -> bool:
        """Until a design is found that could improve the front."""
        start = len(self._seen)
        while not self._pool and len(self._seen) < min(start + PATIENCE, self._space.size):
            if not (points := list(islice(self._unvisited, _LOOK))):
                break
            self._look_at([*points, *self._offspring(_LOOK)])
        return bool(self._pool)

    def _offspring(self, count: int) -> Iterator[Point]:
        """Designs near the best known ones, and now and then one from anywhere."""
        if len(self._seen) >= self._space.size:
            return
        leaders = [outlook.point for outlook in self._pool.outlooks[self._pool.leaders(8)]]
        groups = [group for group in (self._front.labels, self._hopes.labels, leaders) if group]
        yield from islice(self._unvisited, 1 if groups else count)
        for _ in range(count - 1 if groups else 0):
            point = self._random.choice(self._random.choice(groups))
            for _ in range(4):
                point = neighbour(self._space, point, self._random)
                if point not in self._seen:
                    break
            yield point

    def _look_at(self, points: Iterable[Point]) -> None:
        found = []
        for point in points:
            if point not in self._seen:
                self._seen.add(point)
                if (outlook := self._outlooks.of(point)) is not None and self._is_open(outlook):
                    found.append(outlook)
        self._pool.extend(found)
        if len(self._pool) > _POOL_LIMIT:
            self._shed()

    def _is_open(self, outlook: Outlook) -> bool:
        """Whether the design might meet the constraints and improve the front."""
        best = outlook.best
        if self._space.size > SURVEYED_WHOLE:
            self._hopes.add(best, outlook.point)
        too_small = (best < self._lowest) & [name == "area_mm2" for name in self._outlooks.names]
        if (too_small | (best > self._highest)).any():
            return False
        self._widen_span(best)
        return not covered(best[None, : self._axes], self._front.values)[0]

    def _shed(self) -> None:
        """Forgets the less promising half, which may be found again."""
        kept = np.zeros(len(self._pool), dtype=bool)
        kept[self._pool.leaders(_POOL_LIMIT // 2)] = True
        self._seen.difference_update(outlook.point for outlook in self._pool.outlooks[~kept])
        self._pool.keep(kept)

    def _widen_span(self, scores: np.ndarray) -> None:
        np.minimum(self._span[0], scores[: self._axes], out=self._span[0])
        np.maximum(self._span[1], scores[: self._axes], out=self._span[1])

    def _is_new(self, point: Point) -> bool:
        """Different parameters can give one array, as a 2x2 mesh and torus do."""
        design, before = self._space.design(point), len(self._tried)
        self._tried.add(hash((design.array, design.compile_options, design.map_options)))
        return len(self._tried) > before

    def _take_most_promising(self) -> tuple[Outlook, np.ndarray]:
        """Gains mostly fall as results arrive, so only the leaders and a sample are rated afresh."""
        pool = self._pool
        sample = self._random.sample(range(len(pool)), min(len(pool), _RATED))
        rated = np.union1d(pool.leaders(_RATED + int(np.isinf(pool.gains).sum())), sample)
        mean, scale, chance = self._forecast.predict(list(pool.outlooks[rated]))
        inside = np.tanh((self._highest - mean) / scale / 2) - np.tanh((self._lowest - mean) / scale / 2)
        chance = chance * np.maximum(inside / 2, 1e-6).prod(axis=1)
        reference = self._span[1] + 0.1 * (self._span[1] - self._span[0]) + 0.05
        figures = (each[:, : self._axes] for each in (pool.best[rated], mean, scale))
        pool.gains[rated] = chance * expected_gain(self._open_boxes(), reference, *figures)
        winner = int(np.argmax(pool.gains[rated]))
        return pool.pop(rated[winner]), mean[winner, : self._axes]

    def _open_boxes(self) -> Boxes:
        """Pending designs count with their expected scores, so that parallel proposals spread out."""
        boxes = self._boxes = self._boxes or open_boxes(self._front.values)
        for expected in self._expected.values():
            if len(boxes[0]) < 2_000:
                boxes = without(boxes, expected)
        return boxes
