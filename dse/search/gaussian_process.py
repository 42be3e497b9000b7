"""A Gaussian process, small enough to refit after every result.

Its covariance is a weighted sum of fixed similarities, and the weights are learned. So it finds out
whether results turn on routing, on where units are, or on nothing but the bound.
"""

from typing import NamedTuple

import numpy as np

# How fast each similarity falls with squared distance. `trend` is a broad one along the bound.
_FALL = {"trend": 1.0, "bound": 30.0, "shape": 3.0, "routing": 3.0, "units": 1.0}
# Each term is a product of similarities, with its share of the variance beforehand.
_TERMS = {
    (): 0.2,
    ("trend",): 0.2,
    ("routing",): 0.05,
    ("bound", "shape"): 0.2,
    ("trend", "shape", "routing"): 0.1,
    ("bound", "shape", "units"): 0.1,
    ("bound", "shape", "routing"): 0.1,
    ("bound", "shape", "routing", "units"): 0.03,
}
_NOISE = 0.01
_SAMENESS = 8
"""Sharpens a similarity: a bound that is one cycle of II higher is another problem for the mapper."""
_PRIOR_COUNT = 3.0
"""How many observations a weight's first value counts for."""


class Groups(NamedTuple):
    """Which columns of the features tell about what."""

    bound: np.ndarray
    shape: np.ndarray
    routing: np.ndarray
    units: np.ndarray


def similarities(these: np.ndarray, those: np.ndarray, groups: Groups) -> np.ndarray:
    """A matrix for each term."""
    squared = {name: _squared_distances(these[:, at], those[:, at]) for name, at in groups._asdict().items()}
    factors = {name: np.exp(-_FALL[name] * distance) for name, distance in squared.items()}
    factors["trend"] = np.exp(-_FALL["trend"] * squared["bound"])
    terms = np.ones((len(_TERMS), len(these), len(those)))
    for term, names in zip(terms, _TERMS, strict=True):
        for name in names:
            term *= factors[name]
    return terms


def support(terms: np.ndarray) -> np.ndarray:
    """For each row, about how many of the others have its bound and shape."""
    return (terms[list(_TERMS).index(("bound", "shape"))] ** _SAMENESS).sum(axis=1)


def _squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.maximum((these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T, 0)


class GaussianProcess:
    """Of one target. With no data it answers with its prior."""

    def __init__(self, mean: float, spread: float) -> None:
        self._mean = mean
        self._prior = np.array([*_TERMS.values(), _NOISE]) * spread**2
        self._weights = self._next_weights = self._prior
        self._inverse, self._alpha = np.empty((0, 0)), np.empty(0)

    def fit(self, terms: np.ndarray, targets: np.ndarray) -> None:
        """Each fit moves the weights one step of MacKay's fixed point towards the likeliest."""
        terms = np.concatenate([terms, np.eye(len(targets))[None]])
        self._weights = self._next_weights
        self._inverse = np.linalg.inv(np.tensordot(self._weights, terms, 1))
        self._alpha = self._inverse @ (targets - self._mean)
        explained = self._weights**2 * (terms @ self._alpha @ self._alpha)
        freedom = self._weights * np.tensordot(terms, self._inverse, 2)
        self._next_weights = (explained + _PRIOR_COUNT * self._prior) / (freedom + _PRIOR_COUNT)

    def predict(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        covariance = np.tensordot(self._weights[:-1], terms, 1)
        variance = self._weights.sum() - ((covariance @ self._inverse) * covariance).sum(axis=1)
        return self._mean + covariance @ self._alpha, np.sqrt(np.maximum(variance, self._weights[-1]))
