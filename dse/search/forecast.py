"""How far designs fall short of their bounds, learned from those that were evaluated."""

from collections import deque

import numpy as np

from dse.search.outlook import Outlook, Outlooks
from dse.search.regression import Regression
from dse.space import Point

_MEMORY = 160
"""Results that the model is fitted to: a fixed number, so that a proposal's cost does not grow."""
_TO_LOGISTIC = 0.55
"""A logistic distribution's scale, for a standard deviation of one."""


def _prior(name: str) -> tuple[float, float]:
    """The mean and spread of the logarithm of the shortfall."""
    if name == "area_mm2":
        return 0.0, 1e-9
    return (1.0, 0.7) if name.endswith("utilization") else (0.15, 0.2)


class Forecast:
    def __init__(self, outlooks: Outlooks) -> None:
        self._outlook_of = outlooks.of
        self._priors = np.array([_prior(name) for name in outlooks.names]).T
        self._results: deque[tuple[Point, np.ndarray | None]] = deque(maxlen=_MEMORY)
        self._models: tuple[Regression, Regression] | None = None

    def learn(self, point: Point, scores: np.ndarray | None) -> None:
        """With no scores, a kernel failed."""
        self._results.append((point, scores))
        self._models = None

    def predict(self, outlooks: list[Outlook]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean and logistic scale of each score, and the chance that every kernel maps."""
        features = np.array([outlook.features for outlook in outlooks])
        self._models = self._models or self._fit(features.shape[1])
        shortfall, deviation = self._models[0].predict(features)
        success = self._models[1].predict(features)[0][:, 0]
        mean = np.array([outlook.best for outlook in outlooks]) + np.maximum(shortfall, 0)
        return mean, deviation * _TO_LOGISTIC, np.clip(success, 0.05, 1) ** 2

    def _fit(self, width: int) -> tuple[Regression, Regression]:
        known = [(outlook, scores) for point, scores in self._results if (outlook := self._outlook_of(point))]
        features = np.array([outlook.features for outlook, _ in known]).reshape(-1, width)
        mapped = np.array([scores is not None for _, scores in known], dtype=bool)
        shortfalls = np.array([scores - outlook.best for outlook, scores in known if scores is not None])
        return (
            Regression(features[mapped], shortfalls.reshape(-1, self._priors.shape[1]), *self._priors),
            Regression(features, mapped[:, None].astype(float), np.ones(1), np.ones(1)),
        )
