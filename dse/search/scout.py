"""Where to look in a space that is too large to look at in full.

A bound takes milliseconds, which is too long to spend on every neighbour of a good design. So the scout
remembers what each change did to the bounds before, and guesses that it will do the like again.
"""

from collections import defaultdict, deque
from random import Random
from typing import NamedTuple

import numpy as np

from dse.experiment.space import Point, Space
from dse.search.orders import neighbour
from dse.search.outlook import Outlook, Outlooks

_REMEMBERED = 8
_HOPE = -0.05
"""What a change that was never tried is guessed to do to every score."""


class Guess(NamedTuple):
    outlook: Outlook
    parent: Outlook


class Scout:
    def __init__(self, space: Space, outlooks: Outlooks, random: Random) -> None:
        self._space = space
        self._outlooks = outlooks
        self._random = random
        self._effects: dict[tuple[int, ...], deque[np.ndarray | None]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED)
        )

    def guess(self, parent: Outlook, changes: int) -> Guess | None:
        """A design a few changes away. None if one of them is guessed to make it unmappable."""
        point, best = parent.point, parent.best
        for _ in range(changes):
            moved = neighbour(self._space, point, self._random)
            [(kind, size)] = self._changes(point, moved)
            past = self._effects.get(kind)
            if not past and changes > 1:
                continue
            effect = self._random.choice(past) if past else np.full(len(best), _HOPE / size)
            if effect is None:
                return None
            point, best = moved, best + effect * size
        return Guess(self._outlooks.imagined(point, best, parent), parent)

    def learn(self, guess: Guess, found: Outlook | None) -> None:
        """Only a single change shows its own effect."""
        changes = self._changes(guess.parent.point, guess.outlook.point)
        if len(changes) == 1:
            [(kind, size)] = changes
            self._effects[kind].append(None if found is None else (found.best - guess.parent.best) / size)

    def _changes(self, start: Point, end: Point) -> list[tuple[tuple[int, ...], float]]:
        """Each one's kind and size. Along numbers, all steps in one direction are of one kind."""
        changes: list[tuple[tuple[int, ...], float]] = []
        for axis, (old, new) in enumerate(zip(start, end, strict=True)):
            if old == new:
                continue
            if self._space.ordered[axis] and self._space.shape[axis] > 4:
                table = self._outlooks.axis_features[axis]
                changes.append(((axis, new > old), abs(table[new, 0] - table[old, 0])))
            else:
                changes.append(((axis, old, new), 1.0))
        return changes
