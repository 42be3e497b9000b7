"""Parts at their prices, and the paths through them."""

from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from arch_space.cost.bills import Bill, Terms
from arch_space.technology import CostTable

DECODING_LEVELS = 2.6
"""A part that is timed alone first decodes its instruction. In a tile, that is done before operands come."""


class Priced(NamedTuple):
    area_um2: float = 0.0
    hurry_um2: float = 0.0
    flip_flops: float = 0.0
    delay_ns: float = 0.0
    gates_ns: float = 0.0
    energy_pj: float = 0.0


def total(terms: Terms, prices: Mapping[str, float]) -> float:
    return sum(map(mul, terms.values(), map(prices.__getitem__, terms)))


@lru_cache(maxsize=4096)
def priced(bill: Bill, table: CostTable) -> Priced:
    prices, size, depth = table.parts[bill.part], bill.size, bill.depth
    return Priced(
        total(size, prices.area_um2),
        total(size, prices.hurry_um2),
        total(size, prices.flip_flops),
        total(depth, prices.delay_ns),
        total(depth, prices.gates_ns),
        total(bill.work, prices.energy_pj),
    )


class Hurry(IntEnum):
    """Kinds of logic, on which synthesis spends different shares of what it spends on the part alone."""

    ARRAYS = 0
    """Of adders, as in a multiplier."""
    ARITHMETIC = 1
    STEERING = 2
    """Multiplexers."""


class TimingPath(NamedTuple):
    """From a register to a register, through a tile's functional unit."""

    gates_ns: float = 0
    """Through parts that were timed alone, if no gate had a load."""
    loads_ns: float = 0
    """What their loads add."""
    levels: float = 0
    """Of two-way multiplexers between them."""
    from_operands: bool = False
    to_crossbar: bool = False
    to_banks: bool = False
    hurry_um2: float = 0
    """What synthesis spends on its last part, if it is the longest."""
    hurry: Hurry = Hurry.STEERING

    def through(
        self,
        part: Priced,
        share: float = 1,
        levels: float = 0,
        area: float = 1,
        hurry: Hurry = Hurry.ARITHMETIC,
    ) -> "TimingPath":
        """On through a `share` of the part's delay, which holds that share of its `area`."""
        return self._replace(
            gates_ns=self.gates_ns + share * part.gates_ns,
            loads_ns=self.loads_ns + share * (part.delay_ns - part.gates_ns),
            levels=self.levels + levels,
            hurry_um2=area * part.hurry_um2,
            hurry=hurry,
        )


class Piece(NamedTuple):
    part: str
    price: Priced
    paths: tuple[TimingPath, ...] = ()
