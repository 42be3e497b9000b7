"""What a design could add to the front: nothing for certain, or so much on average."""

import numpy as np

from dse.experiment.definition import Experiment
from dse.experiment.objectives import OBJECTIVES, Row
from dse.experiment.space import Point
from dse.search.forecast import Forecast, Prediction
from dse.search.hypervolume import Boxes, Front, added_volumes, covered, open_boxes, without
from dse.search.outlook import Outlook, Outlooks

_GUESS_ERROR = 0.03
_MAX_BOXES = 2_000
_LUCK, _LUCK_WEIGHT = 2.0, 0.02
_SURPRISE, _SURPRISE_WEIGHT, _FADE = 0.3, 0.3, 0.7


class Prospects:
    """Scores have a column for each objective, and then one for each other figure that is constrained."""

    def __init__(self, experiment: Experiment, outlooks: Outlooks) -> None:
        self._outlooks = outlooks
        self._forecast = Forecast(outlooks)
        self._axes = len(experiment.objectives)
        self._lowest, self._highest = _allowed_scores(experiment, outlooks)
        self._exact = np.array([name == "area_mm2" for name in outlooks.names])
        self._span = _ends(np.inf, -np.inf, self._axes)
        self._boxes: Boxes | None = None
        self._expected: dict[Point, np.ndarray] = {}
        self.front = Front(self._axes)
        self.nearest_miss = (np.inf, experiment.space.point_at(experiment.space.size - 1))
        """How far outside the constraints, and where. The last design stands in while none is mappable."""

    def learn(self, point: Point, row: Row) -> bool:
        """Whether the result changes the front."""
        self._expected.pop(point, None)
        scores = None if row["cycles"] is None else self._outlooks.scores(row)
        self._forecast.learn(point, scores)
        if scores is None or not row["feasible"]:
            return False
        self._widen_span(scores)
        if joined := self.front.add(scores[: self._axes], point):
            self._boxes = None
        return joined

    def expect(self, outlook: Outlook) -> None:
        """A pending design counts with its expected scores, so that parallel proposals spread out."""
        self._expected[outlook.point] = self._forecast.predict([outlook]).mean[0, : self._axes]

    def admit(self, outlook: Outlook) -> bool:
        """Whether the design might meet the constraints and improve the front."""
        best = outlook.best
        if ((best > self._highest) | (self._exact & (best < self._lowest))).any():
            self.nearest_miss = min(self.nearest_miss, (self._excess(best[None])[0], outlook.point))
            return False
        self._widen_span(best)
        return not self.ruled_out(best[None])[0]

    def ruled_out(self, best: np.ndarray) -> np.ndarray:
        return covered(best[:, : self._axes], self.front.values)

    def gains(self, outlooks: list[Outlook], guessed: bool = False) -> np.ndarray:
        """The expected gain in hypervolume. With `guessed`, the bounds themselves are uncertain."""
        best = np.array([outlook.best for outlook in outlooks])
        if np.isinf(self._span).any():
            # No design within the constraints is known yet: head towards them.
            return 1 / (1 + self._excess(best))
        prediction = self._forecast.predict(outlooks)
        reference = self._span[1] + 0.1 * (self._span[1] - self._span[0]) + 0.05
        boxes, gains = self._open_boxes(), np.zeros(len(outlooks))
        for scores, weight in _outcomes(best, prediction):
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


def _outcomes(best: np.ndarray, prediction: Prediction) -> list[tuple[np.ndarray, np.ndarray | float]]:
    """What may happen, and its weight. Luck with the mapper moves every objective at once."""
    mean = prediction.mean
    return [
        (mean, 1.0),
        (np.maximum(mean - _LUCK * prediction.deviation, best), _LUCK_WEIGHT),
        # One bad mapping says little of designs with the same bound: until several agree, hope for more.
        (best + _SURPRISE * (mean - best), _SURPRISE_WEIGHT * _FADE**prediction.familiarity),
        # Orders the designs that only their bounds keep open.
        (best, 1e-9),
    ]


def _ends(first: float, second: float, columns: int) -> np.ndarray:
    return np.array([[first] * columns, [second] * columns])


def _allowed_scores(experiment: Experiment, outlooks: Outlooks) -> np.ndarray:
    ends = _ends(-np.inf, np.inf, len(outlooks.names))
    for name, limit in experiment.constraints.items():
        at = outlooks.names.index(name)
        for end, value in enumerate((limit.min, limit.max)[:: OBJECTIVES[name].sign]):
            if value is not None:
                ends[end, at] = outlooks.scores(dict.fromkeys(outlooks.names, value))[at]
    return ends
