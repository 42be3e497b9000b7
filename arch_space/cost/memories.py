"""An estimate of SRAM macros, which standard-cell libraries do not have. docs/cost.md gives its sources."""

from math import sqrt
from typing import NamedTuple

from arch_space.technology import CostTable

_GROWTH_WITH_A_PORT = 0.4
"""Of each side of a cell: a port adds a word line and a pair of bit lines."""
_COLUMN_CELLS, _DECODER_CELLS = 20, 8
"""A port's circuits, in cells: for each bit of the word, and for each row of a square of cells."""
_WIRES_SWITCHED = 2.3
"""By an access, for each bit of the word. Each is as long as the macro's side."""


class Sram(NamedTuple):
    area_um2: float
    access_pj: float


def sram(bits: float, word_bits: int, ports: int, table: CostTable) -> Sram:
    cells = bits * (1 + _GROWTH_WITH_A_PORT * (ports - 1)) ** 2
    periphery = ports * (_COLUMN_CELLS * word_bits + _DECODER_CELLS * sqrt(bits))
    area = (cells + periphery) * table.sram_bit_um2
    return Sram(area, _WIRES_SWITCHED * word_bits * wire_pj(sqrt(area), table))


def wire_pj(length_um: float, table: CostTable) -> float:
    """To charge and discharge it."""
    return length_um * table.wire_ff_per_um * table.volts**2 / 1000
