"""Whether an operation fits an array's instruction: its widths, its constants and its address."""

from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import OPERAND_PORTS, Array
from neura.ir.function import Op
from neura.ir.opcodes import LOADS, PACKED, STORES
from neura.ir.upstream_set import operation_fault
from neura.ir.values import Const, Operand, Type, Value

INTEGER_WIDTHS = (1, 8, 16, 32, 64)


def base_position(op: Op) -> int | None:
    """Where the address starts among the operands, if the operation has one."""
    return 1 if op.name in STORES else 0 if op.name in LOADS or op.name == "gep" else None


def constants_of(op: Op) -> list[Operand]:
    """The distinct immediates that take a constant field. The words 0 and 1, and an address's, take none."""
    immediates = (x for x in op.operands[: base_position(op)] if not isinstance(x, Value))
    fields = {x.word if isinstance(x, Const) else x: x for x in immediates}
    return [immediate for word, immediate in fields.items() if word not in (0, 1)]


def routed_strides(op: Op) -> list[int]:
    """Of each routed term of its address. Upstream's graphs have no strides, and count as having ones."""
    if (base := base_position(op)) is None:
        return []
    terms = op.operands[base:]
    strides = (1, *op.attrs.get("strides", (1,) * len(terms)))
    return [stride for term, stride in zip(terms, strides, strict=False) if isinstance(term, Value)]


def needs_multiplier(stride: int) -> bool:
    return abs(stride).bit_count() > 1


def term_limit(name: str, address_terms: int) -> int:
    """The routed terms that an operation's address may have. A store's value takes one of the ports."""
    return min(address_terms, OPERAND_PORTS - (name in STORES))


def encoding_fault(op: Op, array: Array) -> str | None:
    """Why no tile of the array could encode the operation, whatever its units; None if any could."""
    if array.instruction_set == "upstream" and (fault := operation_fault(op)):
        return fault
    routed = [operand for operand in op.operands if isinstance(operand, Value)]
    for value in (*op.results, *routed, *op.operands[: base_position(op)]):
        if fault := _width_fault(value.type, array):
            return fault
    if computes_on_floats(op) and not array.has_floats:
        return f"`{op.attrs.get('cast_type', op.name)}` needs floating point, which no tile has"
    if op.name in CUSTOM_UNITS:
        bodies = dict(zip(CUSTOM_UNITS, (str(unit.body) for unit in array.custom_units), strict=False))
        if bodies.get(op.name) != op.attrs.get("body"):
            return f"`{op.name}` has another body than the array's unit of that name"
    strides = routed_strides(op)
    ports = OPERAND_PORTS + (op.name == "loop_control")
    for count, limit, what in (
        (len(routed), ports, "routed operands"),
        (len(constants_of(op)), array.constants, "constants"),
        (_lanes_of(op), array.lanes, "lanes"),
        (len(strides), term_limit(op.name, array.address_terms), "address terms"),
        (sum(map(needs_multiplier, strides)), array.address_multipliers, "address multipliers"),
    ):
        if count > limit:
            return f"`{op.name}` has {count} {what}, a tile takes {limit}"
    return None


def _lanes_of(op: Op) -> int:
    if op.name not in PACKED:
        return 1
    type = op.result.type if op.name == "packed" else op.operands[0].type
    return max(2, type.bits // op.attrs.get("lane_bits", 8))


def _width_fault(type: Type, array: Array) -> str | None:
    if type.kind == "float":
        bits = min(array.float_bits, array.datapath_bits)
        return f"needs {type.bits}-bit floats, the array's have {bits} bits" if type.bits > bits else None
    bits, what = (array.pointer_bits, "pointers") if type.kind == "ptr" else (type.bits, "integers")
    if bits > array.word_bits:
        return f"needs {bits}-bit {what}, the array's words have {array.word_bits} bits"
    return None if type.kind == "ptr" or bits in INTEGER_WIDTHS else f"no unit has {bits}-bit integers"


def computes_on_floats(op: Op) -> bool:
    """Those that run on an integer unit's tile, but only in an array that has floating point."""
    is_conversion = op.name == "cast" and op.attrs["cast_type"] not in ("trunc", "bitcast")
    return op.name == "fcmp" or is_conversion
