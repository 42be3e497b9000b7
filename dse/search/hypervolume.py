"""The hypervolume that a point would add to a Pareto front, by box decomposition. Less is better."""

import numpy as np

from dashboards.analysis.dominance import covered

Boxes = tuple[np.ndarray, np.ndarray]
"""Lower and upper corners, a row for each box."""

_MAX_BOXES = 400


class Front:
    """The non-dominated points so far, each with a label."""

    def __init__(self, axes: int) -> None:
        self.values = np.empty((0, axes))
        self.labels: list[tuple[int, ...]] = []

    def add(self, value: np.ndarray, label: tuple[int, ...]) -> bool:
        if covered(value[None], self.values)[0]:
            return False
        kept = np.flatnonzero(~covered(self.values, value[None]))
        self.values = np.vstack([self.values[kept], value])
        self.labels = [*(self.labels[at] for at in kept), label]
        return True


def open_boxes(front: np.ndarray) -> Boxes:
    """Disjoint boxes that make up what `front` does not cover. They reach to infinity."""
    axes = front.shape[1]
    boxes = np.full((1, axes), -np.inf), np.full((1, axes), np.inf)
    for point in front[np.lexsort(front.T[::-1])]:
        boxes = without(boxes, point)
        if len(boxes[0]) > _MAX_BOXES:
            # Many objectives: rank against every other point. Pruning always uses the whole front.
            return open_boxes(front[::2])
    return boxes


def without(boxes: Boxes, point: np.ndarray) -> Boxes:
    """Cuts away what the point covers."""
    hit = (point < boxes[1]).all(axis=1)
    lower, upper = boxes[0][hit], boxes[1][hit]
    lowers, uppers = [boxes[0][~hit]], [boxes[1][~hit]]
    for axis, value in enumerate(point):
        below = lower[:, axis] < value
        lowers.append(lower[below])
        uppers.append(upper[below])
        uppers[-1][:, axis] = value
        lower[below, axis] = value
    return np.concatenate(lowers), np.concatenate(uppers)


def added_volumes(boxes: Boxes, reference: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, the volume within `reference` that it alone would cover."""
    lower, upper = boxes[0], np.minimum(boxes[1], reference)
    volumes = np.ones((len(points), len(lower)))
    for axis in range(len(reference)):
        volumes *= np.maximum(upper[:, axis] - np.maximum(lower[:, axis], points[:, axis, None]), 0)
    return volumes.sum(axis=1)
