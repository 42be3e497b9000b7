"""Predicate analysis: the set of waves in which each part of a nest runs.

A wave starts at the function's entry, at a loop's header or in a pause, and runs forward until a loop
goes round again. So the inner loops of a body cut it into segments that may run in different waves.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from neura.ir import I1, Const, Operand
from neura.passes.optimise.graph_builder import Wire
from neura.passes.optimise.nest import Guard, Item, Loop, Path, Step, Test, loops, walk
from neura.passes.optimise.wave_sets import Conditions, WaveSet


class Moment(NamedTuple):
    """A point in the program: the waves that pass it, and the signals that hold in just those."""

    waves: WaveSet
    factors: tuple[Wire, ...]


@dataclass(eq=False)
class Region:
    """The function's body or a loop's, while it is being flattened."""

    loop: Loop | None
    parent: "Region | None"
    active: WaveSet
    """The waves in which one of its iterations is under way."""
    running: tuple[Wire, ...] | None
    """Signals that hold in just those waves; None where no counter tells."""
    waits: list[WaveSet]
    """For each cut, the waves that start inside it."""
    entry: Moment
    """Where its loop is entered."""
    steady: bool
    """It is active from the first wave to its last, if at all."""
    follows: int = 0
    """The segment of its parent that comes before it."""
    segments: list[Moment] = field(default_factory=list)

    @property
    def now(self) -> int:
        return len(self.segments) - 1

    def onward(self, segment: int) -> WaveSet:
        """The waves of an iteration from the one that runs `segment`."""
        waves = self.segments[segment].waves
        for waiting in self.waits[segment:]:
            waves |= waiting
        return waves

    def is_within(self, other: "Region") -> bool:
        return self is other or (self.parent is not None and self.parent.is_within(other))


class Timeline:
    """The sets of waves that follow from the program alone."""

    def __init__(self, body: list[Item]) -> None:
        self.conditions = Conditions()
        self._unclaimed: dict[object, WaveSet] = {}
        self._cases: dict[object, WaveSet] = {}
        self._truths: dict[Operand, WaveSet] = {}
        self._steps: dict[Operand, tuple[Step, Path]] = {
            step.result: (step, path) for step, path in walk(body) if isinstance(step, Step) and step.result
        }
        self.first_wave = self._one_of("starts")
        self.repeating = {loop: self._one_of("starts") for loop in loops(body)}
        """The waves that start at each loop's header."""
        self.pausing = {loop: self._one_of("starts") for loop in loops(body) if loop.pause}
        self.waking = {loop: self._one_of("starts") for loop in self.pausing}
        self.inside: dict[Loop, WaveSet] = {}
        """The waves that start anywhere in each loop."""
        self._narrow(body, self.conditions.always)

    def truth(self, operand: Operand) -> WaveSet:
        """Where the latest instance of a condition is true."""
        if isinstance(operand, Const):
            return self.conditions.always if operand.word else self.conditions.never
        if operand not in self._truths:
            self._truths[operand] = (
                self._derive(*self._steps[operand]) if operand in self._steps else self.conditions.unknown()
            )
        return self._truths[operand]

    def holds(self, guard: Guard) -> WaveSet:
        waves = self.conditions.always
        for part in guard:
            if isinstance(part, Test):
                waves &= self.truth(part.value) if part.wanted else ~self.truth(part.value)
            else:
                options = self.conditions.never
                for option in part.options:
                    options |= self.holds(option)
                waves &= options
        return waves

    def waits(self, body: list[Item], loop: Loop | None) -> list[WaveSet]:
        inner = [self.inside[item] for item in body if isinstance(item, Loop)]
        return [*inner, self.pausing[loop] | self.waking[loop]] if loop and loop.pause else inner

    def _derive(self, step: Step, path: Path) -> WaveSet:
        if step.name in ("and", "or", "not") and step.operands[0].type == I1:
            left, right = self.truth(step.operands[0]), self.truth(step.operands[-1])
            return {"and": left & right, "or": left | right, "not": ~left}[step.name]
        if step.name == "icmp" and step.attrs["cmpType"] == "eq" and isinstance(step.operands[1], Const):
            return self._case(step.operands[0], step.operands[1], path)
        return self.conditions.unknown()

    def _case(self, value: Operand, constant: Const, path: Path) -> WaveSet:
        """As in a switch, a value equals at most one constant."""
        if (value, constant, path) not in self._cases:
            self._cases[value, constant, path] = self._one_of((value, path))
        return self._cases[value, constant, path]

    def _one_of(self, family: object) -> WaveSet:
        """A new set that shares no wave with the others of its family."""
        unclaimed = self._unclaimed.get(family, self.conditions.always)
        claimed = unclaimed & self.conditions.unknown()
        self._unclaimed[family] = unclaimed & ~claimed
        return claimed

    def _narrow(self, body: list[Item], reached: WaveSet) -> None:
        """A wave starts inside a loop only if the guards that lead there held."""
        for loop in (item for item in body if isinstance(item, Loop)):
            entered = reached & self.holds(loop.guard + loop.nonempty)
            for starts in (self.repeating, self.pausing, self.waking):
                if loop in starts:
                    starts[loop] &= entered
            self._narrow(loop.body, entered)
            self.inside[loop] = self.repeating[loop]
            for waiting in self.waits(loop.body, loop):
                self.inside[loop] |= waiting
