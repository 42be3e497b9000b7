"""The designs that `auto` has looked at and not yet ruled out."""

import numpy as np

from dse.experiment.space import Point
from dse.search.bounds import BoundedDesign


class CandidatePool:
    """Each candidate with the gain that it promised when last rated; infinite for one never rated."""

    def __init__(self, axes: int) -> None:
        self.candidates = np.empty(0, dtype=object)
        self.bound = np.empty((0, axes))
        self.gains = np.empty(0)

    def __len__(self) -> int:
        return len(self.gains)

    def extend(self, candidates: list[BoundedDesign]) -> None:
        self.candidates = np.concatenate([self.candidates, np.fromiter(candidates, dtype=object)])
        self.bound = np.vstack([self.bound, *(candidate.bound for candidate in candidates)])
        self.gains = np.concatenate([self.gains, np.full(len(candidates), np.inf)])

    def keep(self, which: np.ndarray) -> None:
        self.candidates, self.bound, self.gains = self.candidates[which], self.bound[which], self.gains[which]

    def leaders(self, count: int) -> np.ndarray:
        """The positions of the most promising, in no order."""
        if count >= len(self):
            return np.arange(len(self))
        return np.argpartition(-self.gains, count)[:count]

    def shed(self, count: int) -> list[Point]:
        """Keeps that many of the most promising, and gives the others."""
        kept = np.zeros(len(self), dtype=bool)
        kept[self.leaders(count)] = True
        others = [candidate.point for candidate in self.candidates[~kept]]
        self.keep(kept)
        return others

    def pop(self, at: int) -> BoundedDesign:
        candidate: BoundedDesign = self.candidates[at]
        self.keep(np.arange(len(self)) != at)
        return candidate
