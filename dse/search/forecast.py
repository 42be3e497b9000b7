"""How far designs fall short of their bounds, learned from those that were evaluated."""

from collections import deque
from typing import NamedTuple

import numpy as np

from dse.experiment.space import Point
from dse.search.outlook import Outlook, Outlooks
from dse.search.regression import Regression, familiarity, similarities

_MEMORY = 160
"""Results that the models are fitted to: a fixed number, so that a proposal's cost does not grow."""
_PRIOR = (0.0, 0.1)
_UTILIZATION_PRIOR = (1.0, 0.7)
"""The mean and spread of the logarithm of a shortfall."""


class Prediction(NamedTuple):
    """A row for each design."""

    mean: np.ndarray
    deviation: np.ndarray
    chance: np.ndarray
    """That every kernel maps."""
    familiarity: np.ndarray


class Forecast:
    def __init__(self, outlooks: Outlooks) -> None:
        self._outlooks = outlooks
        self._shortfalls = {
            at: Regression(*(_UTILIZATION_PRIOR if name.endswith("utilization") else _PRIOR))
            for at, name in enumerate(outlooks.names)
            if name != "area_mm2"
        }
        self._success = Regression(1.0, 0.5)
        self._results: deque[tuple[Point, np.ndarray | None]] = deque(maxlen=_MEMORY)
        self._fitted: tuple[np.ndarray, np.ndarray] | None = None

    def learn(self, point: Point, scores: np.ndarray | None) -> None:
        """With no scores, a kernel failed."""
        self._results.append((point, scores))
        self._fitted = None

    def predict(self, outlooks: list[Outlook]) -> Prediction:
        features = np.array([outlook.features for outlook in outlooks])
        known, mapped = self._fitted = self._fitted or self._fit(features.shape[1])
        terms = similarities(features, known, self._outlooks.groups)
        mean = np.array([outlook.best for outlook in outlooks])
        deviation, chance, familiar = np.zeros_like(mean), np.ones(len(mean)), familiarity(terms)
        if not mapped.all():
            chance, terms = np.clip(self._success.predict(terms)[0], 0.05, 1) ** 2, terms[:, :, mapped]
        for at, model in self._shortfalls.items():
            shortfall, deviation[:, at] = model.predict(terms)
            mean[:, at] += np.maximum(shortfall, 0)
        return Prediction(mean, deviation, chance, familiar)

    def _fit(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        known = [
            (outlook, scores) for point, scores in self._results if (outlook := self._outlooks.of(point))
        ]
        features = np.array([outlook.features for outlook, _ in known]).reshape(-1, width)
        mapped = np.array([scores is not None for _, scores in known], dtype=bool)
        shortfalls = [scores - outlook.best for outlook, scores in known if scores is not None]
        terms = similarities(features, features, self._outlooks.groups)
        if not mapped.all():
            self._success.fit(terms, mapped.astype(float))
            terms = terms[:, mapped][:, :, mapped]
        for at, model in self._shortfalls.items():
            model.fit(terms, np.array([each[at] for each in shortfalls]))
        return features, mapped
