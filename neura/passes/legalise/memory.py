"""Loads, stores and addresses on words: loads extend, stores truncate, and a wide access becomes several."""

from collections import Counter
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from neura.ir import I64, PTR, Address, Const, Function, Global, Op, Operand, Ordering, Type, Value
from neura.ir.capacities import needs_multiplier
from neura.ir.opcodes import LOADS, PURE, STORES
from neura.passes.buffers import accessed_type
from neura.passes.legalise.address_sums import AddressSum, reach
from neura.passes.legalise.addresses import ScaledIndex, fit_address
from neura.passes.legalise.intervals import Interval
from neura.passes.legalise.multiword import Integer
from neura.passes.legalise.values import SplitValues

_LOW_BIT_USERS = frozenset({"add", "sub", "mul", "and", "or", "xor", "zext"})
_SHARED_FROM = 4
"""Guards. With fewer, guarding each product costs about what sharing it spares."""


class WideAccess(NamedTuple):
    cause: Op
    """The operation that it is done for. It happens in the same waves."""
    address: AddressSum
    type: Type
    once: bool = False
    """Whether only the first wave stores, though the data is valid in all."""

    @staticmethod
    def of(op: Op) -> "WideAccess":
        return WideAccess(op, AddressSum.of(op), accessed_type(op))


class MemorySplitter:
    def __init__(self, values: SplitValues, function: Function) -> None:
        self.values, self.multi, self.build, self.function = values, values.multi, values.build, function
        self.globals = dict(function.globals)
        self._unsigned = _read_as_unsigned(function)

    def gep(self, op: Op) -> Integer:
        address, _ = self._fit("gep", AddressSum.of(op), self._reach(Value(PTR), 0))
        if not address.terms and not address.offset:
            return self.values.opaque(address.base)
        return self.values.opaque(self.build.emit("gep", PTR, *address.operands, **address.attrs))

    def load(self, access: WideAccess) -> tuple[Integer, list[Op]]:
        multi, type, pieces = self.multi, access.type, self._pieces(access.type)
        if type.kind != "int" or self.build.target.is_native(type):
            return self._load_whole(access)
        piece = Type("int", 8 * pieces.step)
        made = [self._emit(access, at, [], [Value(piece)], {}) for at in pieces]
        if piece.bits == multi.bits:
            loaded = Integer(tuple(load.result for load in made), Interval.of_width(8 * type.size))
        else:
            loaded = multi.constant(0)
            for at, load in zip(pieces, made, strict=True):
                part = multi.unsigned(self.values.whole(load.result), piece.bits)
                loaded = multi.bitwise("or", loaded, multi.shift_left(part, multi.constant(8 * at)))
        return multi.truncated(loaded, type.bits), made

    def store(self, access: WideAccess, value: Integer) -> list[Op]:
        if access.type.kind != "int":
            return [self._emit(access, 0, [value.words[0]], [], {})]
        pieces, made = self._pieces(access.type), []
        for at in pieces:
            position, shift = divmod(8 * at, self.multi.bits)
            shifted = self.build.op("ashr", self.multi.word(value, position), shift)
            word = self.build.low_bits(shifted, 8 * pieces.step)
            attrs = {} if word.type.size == pieces.step else {"memory_bits": 8 * pieces.step}
            made.append(self._emit(access, at, [word], [], attrs))
        return made

    def reinterpret(self, op: Op) -> Integer:
        """A float as words, or the reverse. No unit takes a wide value apart, but memory does."""
        name, source = f"bitcast.{len(self.globals)}", op.operands[0]
        self.globals[name] = Global(bytes(8), np.dtype(np.uint8), observable=False)
        address = AddressSum(Address(name), [], 0)
        # A store of an invariant would act in every wave, also in those behind the returning one.
        once = op.result in self._invariant
        stores = self.store(WideAccess(op, address, source.type, once), self.values[source])
        value, loads = self.load(WideAccess(op, address, op.result.type))
        for store, load in product(stores, loads):
            self.build.orderings += [Ordering(store, load, 0), Ordering(load, store, 1)]
        return value

    @cached_property
    def _invariant(self) -> set[Value]:
        """What pure operations make of immediates alone, and so is valid and the same in every wave."""
        found: set[Value] = set()
        for op in self.function.ops():
            if op.name in PURE and found.issuperset(use for use in op.operands if isinstance(use, Value)):
                found.update(op.results)
        return found

    @cached_property
    def _shared_indices(self) -> dict[tuple[Operand, int], Operand]:
        """Each guarded index and stride that is better multiplied once, before its guard and many others."""
        if self.build.target.address_multipliers:
            return {}
        ops = [*self.function.ops()]
        sources = {op.result: op.operands[0] for op in ops if op.name == "grant_predicate"}
        terms = {term for op in ops if "strides" in op.attrs for term in AddressSum.of(op).terms}
        guarded = {
            (x, stride): sources[x] for x, stride in terms if x in sources and needs_multiplier(stride)
        }
        uses = Counter((source, stride) for (_, stride), source in guarded.items())
        return {term: source for term, source in guarded.items() if uses[source, term[1]] >= _SHARED_FROM}

    def _load_whole(self, access: WideAccess) -> tuple[Integer, list[Op]]:
        bits = access.type.bits
        if access.cause.result not in self._unsigned or bits >= self.multi.bits:
            load = self._emit(access, 0, [], [Value(access.type)], {})
            return self.values.whole(load.result), [load]
        attrs = {"memory_bits": bits, "zero_extend": True}
        load = self._emit(access, 0, [], [Value(Type("int", 2 * bits))], attrs)
        return self.multi.truncated(Integer((load.result,), Interval(0, (1 << bits) - 1)), bits), [load]

    def _pieces(self, type: Type) -> range:
        """The offsets of the accesses that move it: each a power of two bytes, and at most a word."""
        size = type.size
        return range(0, size, min(size & -size, self.multi.bits // 8) if type.kind == "int" else size)

    def _reach(self, base: Operand, size: int) -> Interval:
        return reach(self.globals, self.function.params, base, size, self.build.target.address_bits)

    def _fit(self, name: str, address: AddressSum, within: Interval) -> tuple[AddressSum, list[int]]:
        terms, offset = [], address.offset
        for index, stride in address.terms:
            index, addend = self.values.without_addend(self._shared_indices.get((index, stride), index))
            terms.append(ScaledIndex(self.values[index], stride))
            offset += addend * stride
        offset = Const.of(I64, offset).word  # LLVM may add 2**62 - 1 to an index, for the wrap to subtract 1
        return fit_address(self.multi, name, self.values[address.base].words[0], terms, offset, within)

    def _emit(
        self, access: WideAccess, at: int, stored: list[Operand], results: list[Value], attrs: dict[str, Any]
    ) -> Op:
        """One load or store, `at` bytes into the access."""
        build, name = self.build, "store" if stored else "load"
        address, unsigned = self._fit(
            name, access.address, self._reach(access.address.base, access.type.size)
        )
        address = address._replace(offset=address.offset + at)
        if not self.values.covers(access.cause, [*stored, *address.operands]):
            address, stored = self._guarded(access.cause, address, stored)
        if access.once:
            stored = [build.emit("grant_once", stored[0].type, stored[0])]
        is_sum = bool(address.terms or address.offset)
        if f"{name}_indexed" in build.operations:
            is_indexed = is_sum or access.cause.name != name
        else:
            is_indexed = is_sum and not build.target.routes_pointers
        if is_indexed:
            attrs = address.attrs | attrs | ({"unsigned_indices": tuple(unsigned)} if unsigned else {})
            return build.add(f"{name}_indexed", [*stored, *address.operands], results, attrs)
        pointer = build.emit("gep", PTR, *address.operands, **address.attrs) if is_sum else address.base
        return build.add(name, [*stored, pointer], results, attrs)

    def _guarded(self, op: Op, address: AddressSum, data: list[Operand]) -> tuple[AddressSum, list[Operand]]:
        if data:
            return address, [self.values.during(op, data[0])]
        routed = [at for at, (index, _) in enumerate(address.terms) if isinstance(index, Value)]
        if routed:
            terms = list(address.terms)
            terms[routed[-1]] = self.values.during(op, terms[routed[-1]][0]), terms[routed[-1]][1]
            return address._replace(terms=terms), data
        if self.build.target.routes_pointers:
            return address._replace(base=self.values.during(op, address.base)), data
        return address._replace(terms=[*address.terms, (self.values.during(op, self.multi.zero), 1)]), data


def _read_as_unsigned(function: Function) -> set[Value]:
    """The loads that something extends with zeros, and whose sign nothing reads."""
    extended, signed = set(), set()
    for op in function.ops():
        if op.name == "zext" and op.operands[0].type.bits > 1:
            extended.add(op.operands[0])
        elif op.name not in _LOW_BIT_USERS:
            signed.update(op.operands[op.name in STORES :])
    return {op.result for op in function.ops() if op.name in LOADS} & extended - signed
