"""A custom unit as blocks of arithmetic in pipeline stages. The RTL and the cost model both read this."""

from math import ceil
from typing import NamedTuple

from arch_space.custom_units import Body, BodyStep
from arch_space.datapath import UnitBlock

ADDER_DELAY = 2
_DELAYS = {"multiplier": 7, "float_arithmetic": 9, "float_divider": 60, "float_converter": 5}
"""Roughly, beside an adder's. They only place the registers: the clock comes from the technology's table."""


class Stage(NamedTuple):
    step: BodyStep
    block: UnitBlock
    first: int
    """The unit's cycle in which the step starts."""

    @property
    def last(self) -> int:
        return self.first + self.block.cycles - 1


def _delay(step: BodyStep) -> int:
    chained = 1 + (step.operation in ("fmul_fadd", "fadd_fadd"))
    return 0 if step.is_wiring else chained * _DELAYS.get(step.block[0], ADDER_DELAY)


def _spans(body: Body) -> list[tuple[int, int]]:
    ends: dict[str, int] = {}
    for step in body.steps:
        ends[step.result.text] = max(ends.get(term.text, 0) for term in step.operands) + _delay(step)
    return [(ends[step.result.text] - _delay(step), ends[step.result.text]) for step in body.steps]


def depth(body: Body) -> int:
    """Its longest path, in the unit of `ADDER_DELAY`."""
    return _spans(body)[-1][1]


def stages(body: Body, cycles: int) -> list[Stage]:
    """Each step starts as soon as it can. One that is shorter than a cycle lies where its middle falls."""
    cycle, found = max(depth(body), 1) / cycles, []
    ready: dict[str, int] = {}
    for step, (start, end) in zip(body.steps, _spans(body), strict=True):
        is_long = end - start > cycle
        first = round(start / cycle) if is_long else ceil((start + end) / 2 / cycle) - 1
        first = min(max(first, *(ready.get(term.text, 0) for term in step.operands)), cycles - 1)
        last = min(max(first, round(end / cycle) - 1), cycles - 1) if is_long else first
        ready[step.result.text] = last
        found.append(Stage(step, _block(step, last - first + 1), first))
    return found


def _block(step: BodyStep, cycles: int) -> UnitBlock:
    kind, unit = step.block
    terms = (step.result, *step.operands)
    integers = (term.bits for term in terms if term.type[0] == "i" or kind in ("alu", "table"))
    floats = (term.bits for term in terms if term.type[0] == "f" and kind.startswith("float"))
    return UnitBlock(kind, frozenset({unit}), max([8, *integers]), max(floats, default=0), cycles)


def parity_masks(step: BodyStep) -> list[int] | None:
    """If its table is affine over GF(2), as a CRC's is: for each bit of an entry, those of the index that
    flip it. Such a table is built of exclusive ors."""
    table, first = step.table, step.table[0]
    if any(entry != table[at & at - 1] ^ table[at & -at] ^ first for at, entry in enumerate(table)):
        return None
    flips = [table[1 << at] ^ first for at in range(len(table).bit_length() - 1)]
    return [sum((one >> bit & 1) << at for at, one in enumerate(flips)) for bit in range(step.result.bits)]


def register_bits(body: Body, cycles: int) -> int:
    """Those between its steps."""
    placed = stages(body, cycles)
    made = dict.fromkeys(body.inputs, 0) | {stage.step.result: stage.last for stage in placed}
    needed = {
        term: max((one.first for one in placed if term in one.step.operands), default=cycles - 1)
        for term in made
    }
    return sum(term.bits * (needed[term] - cycle) for term, cycle in made.items())
