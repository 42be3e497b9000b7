"""A Gaussian process with fixed length scales, small enough to refit after every result."""

import numpy as np

_NOISE = 0.05
_PRIOR_WEIGHT = 3
"""How many observations the prior spread counts for."""


class Regression:
    """Several targets over the same features. With no data it answers with its priors."""

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, mean: np.ndarray, spread: np.ndarray
    ) -> None:
        self._features = features
        self._mean = mean
        self._inverse = np.linalg.inv(_similarity(features, features) + _NOISE * np.eye(len(features)))
        self._weights = self._inverse @ (targets - mean)
        fit = ((targets - mean) * self._weights).sum(axis=0)
        self._spread = np.sqrt((fit + _PRIOR_WEIGHT * spread**2) / (len(features) + _PRIOR_WEIGHT))

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each target's mean and standard deviation."""
        similar = _similarity(features, self._features)
        unexplained = 1 + _NOISE - ((similar @ self._inverse) * similar).sum(axis=1)
        deviation = np.sqrt(np.maximum(unexplained, _NOISE))[:, None] * self._spread
        return self._mean + similar @ self._weights, deviation


def _similarity(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """A broad trend, and local departures from it."""
    squared = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    squared = np.maximum(squared, 0)
    return 0.6 / (1 + 0.25 * squared) + 0.4 * np.exp(-2 * squared)
