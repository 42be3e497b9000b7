"""The address of an access as a sum, and what staying inside its buffer says about the sum's terms."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from neura.ir import Address, Argument, Const, Global, Op, Operand, Param
from neura.ir.capacities import base_position
from neura.passes.legalise.intervals import Interval, point


class AddressSum(NamedTuple):
    """`base` + `offset` + each index times its stride. An `i1` index counts as 0 or 1."""

    base: Operand
    terms: list[tuple[Operand, int]]
    offset: int

    @staticmethod
    def of(op: Op) -> "AddressSum":
        base, *indices = op.operands[base_position(op) :]
        terms = _signed(list(zip(indices, op.attrs.get("strides", ()), strict=True)))
        fixed = sum(index.word * stride for index, stride in terms if isinstance(index, Const))
        moving = [term for term in terms if not isinstance(term[0], Const)]
        return AddressSum(base, moving, op.attrs.get("offset", 0) + fixed)

    def through_geps(self, producers: Mapping[Operand, Op]) -> "AddressSum":
        address = self
        while (gep := producers.get(address.base)) and gep.name == "gep":
            base, terms, offset = AddressSum.of(gep)
            address = AddressSum(base, terms + address.terms, offset + address.offset)
        return address

    @property
    def operands(self) -> list[Operand]:
        return [self.base, *(index for index, _ in self.terms)]

    @property
    def attrs(self) -> dict[str, Any]:
        return {"strides": tuple(stride for _, stride in _signed(self.terms)), "offset": self.offset}


def _signed(terms: list[tuple[Operand, int]]) -> list[tuple[Operand, int]]:
    """An address extends a true `i1` to -1."""
    return [(index, -stride if index.type.bits == 1 else stride) for index, stride in terms]


def reach(
    globals: Mapping[str, Global], params: Sequence[Param], base: Operand, size: int, address_bits: int
) -> Interval:
    """How far from `base` an access of `size` bytes can start."""
    if isinstance(base, Address):
        return Interval(0, len(globals[base.name].data) - size)
    if isinstance(base, Argument):
        return Interval(0, (params[base.index].extent or 1 << address_bits) - size)
    return Interval(-(1 << address_bits), 1 << address_bits)


def index_bounds(total: Interval, stride: int, others: Sequence[tuple[Interval, int]]) -> Interval:
    """Of an index, if it and the other terms of an address, each times its stride, sum to within `total`."""
    for interval, other_stride in others:
        total = total.minus(interval.times(point(other_stride)))
    low, high = total if stride > 0 else (-total.high, -total.low)
    return Interval(-(-low // abs(stride)), high // abs(stride))
