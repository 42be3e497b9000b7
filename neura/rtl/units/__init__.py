"""The arithmetic units of a tile. Each gives the meaning that `ir.opcodes` defines, for any operands."""

from arch_space.datapath import UnitBlock, blocks_of
from arch_space.spec import Array
from neura.rtl.units.alu import Alu
from neura.rtl.units.divider import Divider
from neura.rtl.units.float_arithmetic import FloatArithmetic
from neura.rtl.units.float_comparator import FloatComparator
from neura.rtl.units.float_converter import FloatConverter
from neura.rtl.units.float_divider import FloatDivider
from neura.rtl.units.multiplier import Multiplier
from neura.rtl.units.packed import DotProduct, PackedAlu
from neura.rtl.units.unit import Unit

__all__ = ["Unit", "unit_for", "units_of"]

_CLASSES: dict[str, type[Unit]] = {
    "alu": Alu,
    "multiplier": Multiplier,
    "divider": Divider,
    "float_arithmetic": FloatArithmetic,
    "float_divider": FloatDivider,
    "float_comparator": FloatComparator,
    "float_converter": FloatConverter,
    "dot_product": DotProduct,
    "packed_alu": PackedAlu,
}


def units_of(units: frozenset[str], array: Array) -> list[Unit]:
    """The components of a tile that has these units. No operation is in two of them."""
    return [unit_for(block) for block in blocks_of(units, array)]


def unit_for(block: UnitBlock) -> Unit:
    return _CLASSES[block.kind](block)
