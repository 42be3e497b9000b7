"""The surrogate model of `auto`: how far designs stay from their bounds, and whether they map at all."""

from collections import deque
from typing import NamedTuple

import numpy as np

from dse.experiment.metrics import METRICS, HardwareMetric
from dse.experiment.space import Point
from dse.search.bounds import BoundedDesign, DesignBounds
from dse.search.gaussian_process import GaussianProcess, similarities, support

_MEMORY = 160
"""Results that the models are fitted to: a fixed number, so that a proposal's cost does not grow."""
_PRIOR = (0.0, 0.1)
_LOOSE_PRIOR = (1.0, 0.7)
"""The mean and spread of the logarithm of a gap."""


class Prediction(NamedTuple):
    """A row for each design."""

    mean: np.ndarray
    deviation: np.ndarray
    chance: np.ndarray
    """That every kernel maps."""
    support: np.ndarray
    """About how many evaluated designs have the same bound and shape."""


class Surrogate:
    def __init__(self, bounds: DesignBounds) -> None:
        self._bounds = bounds
        self._gaps = {
            at: GaussianProcess(*(_PRIOR if METRICS[name].tight_bound else _LOOSE_PRIOR))
            for at, name in enumerate(bounds.names)
            if not isinstance(METRICS[name], HardwareMetric)
        }
        self._success = GaussianProcess(1.0, 0.5)
        self._results: deque[tuple[Point, np.ndarray | None]] = deque(maxlen=_MEMORY)
        self._fitted: tuple[np.ndarray, np.ndarray] | None = None

    def learn(self, point: Point, scores: np.ndarray | None) -> None:
        """With no scores, a kernel failed."""
        self._results.append((point, scores))
        self._fitted = None

    def predict(self, candidates: list[BoundedDesign]) -> Prediction:
        features = np.array([candidate.features for candidate in candidates])
        known, mapped = self._fitted = self._fitted or self._fit(features.shape[1])
        terms = similarities(features, known, self._bounds.groups)
        mean = np.array([candidate.bound for candidate in candidates])
        stalling = np.array([candidate.stalling for candidate in candidates])
        deviation, chance, supported = np.zeros_like(mean), np.ones(len(mean)), support(terms)
        if not mapped.all():
            chance, terms = np.clip(self._success.predict(terms)[0], 0.05, 1) ** 2, terms[:, :, mapped]
        for at, model in self._gaps.items():
            gap, deviation[:, at] = model.predict(terms)
            mean[:, at] += np.maximum(gap + stalling[:, at], 0)
        return Prediction(mean, deviation, chance, supported)

    def _fit(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        known = [
            (candidate, scores) for point, scores in self._results if (candidate := self._bounds.of(point))
        ]
        features = np.array([candidate.features for candidate, _ in known]).reshape(-1, width)
        mapped = np.array([scores is not None for _, scores in known], dtype=bool)
        gaps = [scores - one.bound - one.stalling for one, scores in known if scores is not None]
        terms = similarities(features, features, self._bounds.groups)
        if not mapped.all():
            self._success.fit(terms, mapped.astype(float))
            terms = terms[:, mapped][:, :, mapped]
        for at, model in self._gaps.items():
            model.fit(terms, np.array([each[at] for each in gaps]))
        return features, mapped
