"""Chooses a kernel's integer scalars so that every loop runs and the declared arrays are covered.

It is a hill climb. A move is kept if it wakes a loop, or if an array's coverage grows in proportion to it;
so a time step, a mode or a threshold, which covers nothing more, stays as it is.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import product
from typing import NamedTuple

USUAL_SIZE = 16
"""What an integer scalar is given where no declaration bounds it."""
_WORTHWHILE = 0.1
"""Of one array's elements."""
_MAX_TRIALS = 400
_MAX_OPERATIONS = 300_000_000
"""Of all trials together: a few seconds."""
Scalars = Mapping[str, int]


class Work(NamedTuple):
    """What a kernel did on some inputs."""

    idle_loops: tuple[int, ...] = ()
    """The headers of those that never ran."""
    coverage: tuple[float, ...] = ()
    """The share of each declared array that it touched."""
    operations: int = 0
    depth: int = 0
    """Of the deepest loop that ran."""


def covering_sizes(
    scalars: Scalars, work: Work, dimensions: Collection[int], trial: Callable[[Scalars], Work | None]
) -> tuple[Scalars, Work]:
    """Starts from `scalars`, which gave `work`. `trial` gives None for values that the kernel traps on."""
    climb = _Climb(scalars, work, dimensions, trial)
    climb.wake_loops()
    if min(work.coverage, default=1) < 1:
        climb.grow()
        climb.shrink()
        climb.wake_loops()
    climb.enlarge_unbounded()
    return climb.scalars, climb.work


class _Climb:
    def __init__(
        self,
        scalars: Scalars,
        work: Work,
        dimensions: Collection[int],
        trial: Callable[[Scalars], Work | None],
    ) -> None:
        self.scalars, self.work = dict(scalars), work
        self._dimensions, self._trial = sorted(dimensions), trial
        self._tried: dict[tuple[int, ...], Work | None] = {}
        self._spent = 0

    def wake_loops(self) -> None:
        for name in self.scalars:
            value = self.scalars[name]
            for other in (
                2 * value,
                value // 2,
                *self._dimensions,
                16 * value,
                256 * value,
                value - 1,
                1,
                2,
                0,
            ):
                if self.work.idle_loops:
                    self._move({name: other}, lambda work: False)

    def shrink(self) -> None:
        """A small stride or first index leaves room for the others to grow."""

        def loses_nothing(work: Work) -> bool:
            return sum(work.coverage) >= sum(self.work.coverage) and work.operations >= self.work.operations

        for name, value in product(self.scalars, (0, 1)):
            scalars, work = self.scalars, self.work
            if min(work.coverage) < 1 - _WORTHWHILE and self._move({name: value}, loses_nothing):
                self.grow()
                if sum(self.work.coverage) < sum(work.coverage) + _WORTHWHILE:
                    self.scalars, self.work = scalars, work

    def grow(self) -> None:
        """By doubling, but stopping at each declared dimension; then by bisection, together and singly."""
        names = list(self.scalars)
        while sum(self._grow([name], self._next_size) for name in names) or self._grow(
            names, self._next_size
        ):
            pass
        bounded = [name for name in names if self._outcome({name: 2 * self.scalars[name]}) is None]
        for group in (bounded, *([name] for name in bounded)):
            step = min((self.scalars[name] for name in group), default=0) // 2
            while step:
                if not self._grow(group, step.__add__):
                    step //= 2

    def enlarge_unbounded(self) -> None:
        """One small array is no reason for the sizes of the others to be small."""
        for name in self.scalars:
            if self.scalars[name] < USUAL_SIZE:
                self._move({name: USUAL_SIZE}, lambda work: work.coverage == self.work.coverage)

    def _next_size(self, value: int) -> int:
        return min([2 * value or 1, *(size for size in self._dimensions if size > value)])

    def _grow(self, names: Collection[str], larger: Callable[[int], int]) -> bool:
        changes = {name: larger(self.scalars[name]) for name in names}
        growth = min((value / max(1, self.scalars[name]) - 1 for name, value in changes.items()), default=0)

        def gains(work: Work) -> bool:
            pairs = zip(self.work.coverage, work.coverage, strict=True)
            in_proportion = any(new > old * (1 + growth / 4) for old, new in pairs)
            return in_proportion and sum(work.coverage) > sum(self.work.coverage)

        return min(self.work.coverage) < 1 and self._move(changes, gains)

    def _move(self, changes: Scalars, gains: Callable[[Work], bool]) -> bool:
        if (work := self._outcome(changes)) is None:
            return False
        woken = len(self.work.idle_loops) - len(work.idle_loops)
        if better := woken > 0 or (woken == 0 and gains(work)):
            self.scalars, self.work = {**self.scalars, **changes}, work
        return better

    def _outcome(self, changes: Scalars) -> Work | None:
        scalars = {**self.scalars, **changes}
        key = tuple(scalars.values())
        if key not in self._tried and len(self._tried) < _MAX_TRIALS and self._spent < _MAX_OPERATIONS:
            work = self._tried[key] = self._trial(scalars)
            self._spent += (work or self.work).operations
        return self._tried.get(key)
