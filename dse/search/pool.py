"""The designs that `auto` has looked at and not yet ruled out."""

import numpy as np

from dse.experiment.space import Point
from dse.search.outlook import Outlook


class Pool:
    """Each candidate with the gain that it promised when last rated; infinite for one never rated."""

    def __init__(self, axes: int) -> None:
        self.outlooks = np.empty(0, dtype=object)
        self.best = np.empty((0, axes))
        self.gains = np.empty(0)

    def __len__(self) -> int:
        return len(self.gains)

    def extend(self, outlooks: list[Outlook]) -> None:
        self.outlooks = np.concatenate([self.outlooks, np.fromiter(outlooks, dtype=object)])
        self.best = np.vstack([self.best, *(outlook.best for outlook in outlooks)])
        self.gains = np.concatenate([self.gains, np.full(len(outlooks), np.inf)])

    def keep(self, which: np.ndarray) -> None:
        self.outlooks, self.best, self.gains = self.outlooks[which], self.best[which], self.gains[which]

    def leaders(self, count: int) -> np.ndarray:
        """The positions of the most promising, in no order."""
        if count >= len(self):
            return np.arange(len(self))
        return np.argpartition(-self.gains, count)[:count]

    def shed(self, count: int) -> list[Point]:
        """Keeps that many of the most promising, and gives the others."""
        kept = np.zeros(len(self), dtype=bool)
        kept[self.leaders(count)] = True
        others = [outlook.point for outlook in self.outlooks[~kept]]
        self.keep(kept)
        return others

    def pop(self, at: int) -> Outlook:
        outlook: Outlook = self.outlooks[at]
        self.keep(np.arange(len(self)) != at)
        return outlook
