"""Pareto dominance, for the search and the queries alike. Points are rows, and less is better."""

import numpy as np


def covered(points: np.ndarray, front: np.ndarray) -> np.ndarray:
    """Marks each point that one of `front` weakly dominates: equals or beats on every axis."""
    found = np.ones((len(points), len(front)), dtype=bool)
    for axis in range(points.shape[1]):
        found &= front[:, axis] <= points[:, axis, None]
    return np.asarray(found.any(axis=1))


def non_dominated(points: np.ndarray) -> np.ndarray:
    """Marks the Pareto front. Equal points are on it or off it together."""
    if not len(points):
        return np.zeros(0, dtype=bool)
    distinct, positions = np.unique(points, axis=0, return_inverse=True)
    # A point has a lower sum of ranks than any it dominates, and points with low sums dominate the most.
    ranks = np.array([np.unique(axis, return_inverse=True)[1] for axis in distinct.T], dtype=np.int32)
    left = np.argsort(ranks.sum(axis=0))
    ranks = ranks[:, left]
    kept = np.zeros(len(distinct), dtype=bool)
    while len(left):
        kept[left[0]] = True
        rest = ~covered(ranks.T, ranks.T[:1])
        left, ranks = left[rest], ranks.compress(rest, axis=1)
    return kept[positions]
