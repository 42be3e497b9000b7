"""Local search for promising designs, in a space that is too large to bound in full.

A bound takes milliseconds, which is too long to spend on every neighbour of a good design. So this
remembers what each change of a parameter did to the bounds before, and extrapolates from that.
"""

from collections import defaultdict, deque
from random import Random
from typing import NamedTuple

import numpy as np

from dse.experiment.space import Point, Space
from dse.search.bounds import BoundedDesign, DesignBounds
from dse.search.orders import neighbour

_REMEMBERED = 8
_UNTRIED_EFFECT = -0.05
"""What a change that was never tried is guessed to do to every score."""


class Guess(NamedTuple):
    candidate: BoundedDesign
    parent: BoundedDesign


class LocalSearch:
    def __init__(self, space: Space, bounds: DesignBounds, random: Random) -> None:
        self._space = space
        self._bounds = bounds
        self._random = random
        self._effects: dict[tuple[int, ...], deque[np.ndarray | None]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED)
        )

    def guess(self, parent: BoundedDesign, changes: int) -> Guess | None:
        """A design a few changes away. None if one of them is guessed to make it unmappable."""
        point, bound = parent.point, parent.bound
        for _ in range(changes):
            moved = neighbour(self._space, point, self._random)
            [(kind, size)] = self._changes(point, moved)
            past = self._effects.get(kind)
            if not past and changes > 1:
                continue
            effect = self._random.choice(past) if past else np.full(len(bound), _UNTRIED_EFFECT / size)
            if effect is None:
                return None
            point, bound = moved, bound + effect * size
        return Guess(self._bounds.extrapolated(point, bound, parent), parent)

    def learn(self, guess: Guess, found: BoundedDesign | None) -> None:
        """Only a single change shows its own effect."""
        changes = self._changes(guess.parent.point, guess.candidate.point)
        if len(changes) == 1:
            [(kind, size)] = changes
            self._effects[kind].append(None if found is None else (found.bound - guess.parent.bound) / size)

    def _changes(self, start: Point, end: Point) -> list[tuple[tuple[int, ...], float]]:
        """Each one's kind and size. Along numbers, all steps in one direction are of one kind."""
        changes: list[tuple[tuple[int, ...], float]] = []
        for axis, (old, new) in enumerate(zip(start, end, strict=True)):
            if old == new:
                continue
            if self._space.ordered[axis] and self._space.shape[axis] > 4:
                table = self._bounds.axis_features[axis]
                changes.append(((axis, new > old), abs(table[new, 0] - table[old, 0])))
            else:
                changes.append(((axis, old, new), 1.0))
        return changes
