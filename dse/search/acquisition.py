"""The acquisition function of `auto`: expected hypervolume improvement (Emmerich et al., 2006).

The expectation is over a few weighted outcomes, not an integral, and no outcome beats the design's bound.
Pending designs count at their predicted scores, as in the kriging believer of Ginsbourger et al. (2010).
"""

import numpy as np

from dashboards.analysis.dominance import covered
from dse.experiment.definition import Experiment
from dse.experiment.metrics import METRICS, HardwareMetric
from dse.experiment.rows import Row
from dse.experiment.space import Point
from dse.search.bounds import BoundedDesign, DesignBounds
from dse.search.hypervolume import Boxes, Front, added_volumes, open_boxes, without
from dse.search.surrogate import Prediction, Surrogate

_GUESS_ERROR = 0.03
_MAX_BOXES = 2_000
_TAIL_DEVIATIONS, _TAIL_WEIGHT = 2.0, 0.02
_OPTIMISTIC_GAP, _OPTIMISM_WEIGHT, _OPTIMISM_DECAY = 0.3, 0.3, 0.7


class Acquisition:
    """Scores have a column for each objective, and then one for each other figure that is constrained."""

    def __init__(self, experiment: Experiment, bounds: DesignBounds) -> None:
        self._bounds = bounds
        self._surrogate = Surrogate(bounds)
        self._axes = len(experiment.objectives)
        self._lowest, self._highest = _allowed_scores(experiment, bounds)
        self._exact = np.array([isinstance(METRICS[name], HardwareMetric) for name in bounds.names])
        self._span = _ends(np.inf, -np.inf, self._axes)
        self._boxes: Boxes | None = None
        self._expected: dict[Point, np.ndarray] = {}
        self.front = Front(self._axes)
        self.nearest_miss = (np.inf, experiment.space.point_at(experiment.space.size - 1))
        """How far outside the constraints, and where. The last design stands in while none is mappable."""

    def learn(self, point: Point, row: Row) -> bool:
        """Whether the result changes the front."""
        self._expected.pop(point, None)
        scores = None if row["cycles"] is None else self._bounds.scores(row)
        self._surrogate.learn(point, scores)
        if scores is None or not row["feasible"]:
            return False
        self._widen_span(scores)
        if joined := self.front.add(scores[: self._axes], point):
            self._boxes = None
        return joined

    def expect(self, candidate: BoundedDesign) -> None:
        """A pending design counts with its expected scores, so that parallel proposals spread out."""
        self._expected[candidate.point] = self._surrogate.predict([candidate]).mean[0, : self._axes]

    def admit(self, candidate: BoundedDesign) -> bool:
        """Whether the design might meet the constraints and improve the front."""
        bound = candidate.bound
        if ((bound > self._highest) | (self._exact & (bound < self._lowest))).any():
            self.nearest_miss = min(self.nearest_miss, (self._excess(bound[None])[0], candidate.point))
            return False
        self._widen_span(bound)
        return not self.ruled_out(bound[None])[0]

    def ruled_out(self, bound: np.ndarray) -> np.ndarray:
        return covered(bound[:, : self._axes], self.front.values)

    def gains(self, candidates: list[BoundedDesign], guessed: bool = False) -> np.ndarray:
        """The expected gain in hypervolume. With `guessed`, the bounds themselves are uncertain."""
        bound = np.array([candidate.bound for candidate in candidates])
        if np.isinf(self._span).any():
            # No design within the constraints is known yet: head towards them.
            return 1 / (1 + self._excess(bound))
        prediction = self._surrogate.predict(candidates)
        stalling = np.array([candidate.stalling for candidate in candidates])
        reference = self._span[1] + 0.1 * (self._span[1] - self._span[0]) + 0.05
        boxes, gains = self._open_boxes(), np.zeros(len(candidates))
        for scores, weight in _outcomes(bound, stalling, prediction):
            scores = scores - guessed * _GUESS_ERROR
            volumes = added_volumes(boxes, reference, scores[:, : self._axes])
            gains += weight * volumes * (self._excess(scores) == 0)
        return prediction.chance * gains

    def _excess(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(np.maximum(scores - self._highest, self._lowest - scores), 0).sum(axis=1)

    def _widen_span(self, scores: np.ndarray) -> None:
        np.minimum(self._span[0], scores[: self._axes], out=self._span[0])
        np.maximum(self._span[1], scores[: self._axes], out=self._span[1])

    def _open_boxes(self) -> Boxes:
        boxes = self._boxes = self._boxes or open_boxes(self.front.values)
        for expected in self._expected.values():
            if len(boxes[0]) < _MAX_BOXES:
                boxes = without(boxes, expected)
        return boxes


def _outcomes(
    bound: np.ndarray, stalling: np.ndarray, prediction: Prediction
) -> list[tuple[np.ndarray, np.ndarray | float]]:
    """Possible scores, with their weights. A good mapping improves every objective at once."""
    mean, hoped = prediction.mean, np.minimum(bound + stalling, prediction.mean)
    return [
        (mean, 1.0),
        (np.maximum(mean - _TAIL_DEVIATIONS * prediction.deviation, bound), _TAIL_WEIGHT),
        # One bad mapping says little of designs with the same bound: stay optimistic until several agree.
        (hoped + _OPTIMISTIC_GAP * (mean - hoped), _OPTIMISM_WEIGHT * _OPTIMISM_DECAY**prediction.support),
        # Orders the designs that only their bounds keep open.
        (bound, 1e-9),
    ]


def _ends(first: float, second: float, columns: int) -> np.ndarray:
    return np.array([[first] * columns, [second] * columns])


def _allowed_scores(experiment: Experiment, bounds: DesignBounds) -> np.ndarray:
    ends = _ends(-np.inf, np.inf, len(bounds.names))
    for name, limit in experiment.constraints.items():
        at = bounds.names.index(name)
        for end, value in enumerate((limit.min, limit.max)[:: METRICS[name].sign]):
            if value is not None:
                ends[end, at] = bounds.scores(dict.fromkeys(bounds.names, value))[at]
    return ends
