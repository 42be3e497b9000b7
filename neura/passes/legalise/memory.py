"""Loads, stores and addresses on words: loads extend, stores truncate, and a wide access becomes several."""

import numpy as np

from neura.ir import PTR, Address, Function, Global, Op, Operand, Ordering, Type, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.legalise.addresses import Term, fit_address
from neura.passes.legalise.intervals import Interval
from neura.passes.legalise.multiword import Integer
from neura.passes.legalise.places import Place, reach
from neura.passes.legalise.values import SplitValues

_LOW_BIT_USERS = frozenset({"add", "sub", "mul", "and", "or", "xor", "zext"})


class Accesses:
    def __init__(self, values: SplitValues, function: Function) -> None:
        self.values, self.multi, self.build, self.function = values, values.multi, values.build, function
        self.globals = dict(function.globals)
        self._unsigned = _read_as_unsigned(function)

    def gep(self, op: Op) -> Integer:
        place, _ = self._fit("gep", Place.of(op), self._reach(Value(PTR), 0))
        if not place.terms and not place.offset:
            return self.values.opaque(place.base)
        return self.values.opaque(self.build.emit("gep", PTR, *place.operands, **place.attrs))

    def load(self, op: Op, place: Place, type: Type) -> tuple[Integer, list[Op]]:
        """`op` is what it is done for: it happens in the same waves."""
        multi, pieces = self.multi, self._pieces(type)
        if len(pieces) == 1 and (type.kind != "int" or type.bits in (1, 8 * type.size)):
            if op.result in self._unsigned and type.bits < multi.bits:
                wider = Type("int", 2 * type.bits)
                made = self._access(op, place, type, 0, None, wider, memory_bits=type.bits, zero_extend=True)
                return multi.truncated(
                    Integer((made[0].result,), Interval(0, (1 << type.bits) - 1)), type.bits
                ), made
            made = self._access(op, place, type, 0, None, type)
            return self.values.whole(made[0].result), made
        piece = Type("int", 8 * pieces.step)
        made = [access for at in pieces for access in self._access(op, place, type, at, None, piece)]
        if piece.bits == multi.bits:
            loaded = Integer(tuple(access.result for access in made), Interval.of_width(8 * type.size))
        else:
            loaded = multi.constant(0)
            for at, access in zip(pieces, made, strict=True):
                part = multi.unsigned(self.values.whole(access.result), piece.bits)
                loaded = multi.bitwise("or", loaded, multi.shift_left(part, multi.constant(8 * at)))
        return multi.truncated(loaded, type.bits), made

    def store(self, op: Op, place: Place, type: Type, value: Integer) -> list[Op]:
        if type.kind != "int":
            return self._access(op, place, type, 0, value.words[0], None)
        multi, pieces, made = self.multi, self._pieces(type), []
        for at in pieces:
            position, shift = divmod(8 * at, multi.bits)
            word = self.build.low_bits(
                self.build.op("ashr", multi.word(value, position), shift), 8 * pieces.step
            )
            attrs = {} if word.type.size == pieces.step else {"memory_bits": 8 * pieces.step}
            made += self._access(op, place, type, at, word, None, **attrs)
        return made

    def reinterpret(self, op: Op) -> Integer:
        """A float as words, or the reverse. No unit takes a wide value apart, but memory does."""
        name, source = f"bitcast.{len(self.globals)}", op.operands[0]
        self.globals[name] = Global(bytes(source.type.size), np.dtype(np.uint8), observable=False)
        place = Place(Address(name), [], 0)
        stores = self.store(op, place, source.type, self.values[source])
        value, loads = self.load(op, place, op.result.type)
        for store in stores:
            for load in loads:
                self.build.orderings += [Ordering(store, load, 0), Ordering(load, store, 1)]
        return value

    def _pieces(self, type: Type) -> range:
        """The offsets of the accesses that move it: each a power of two bytes, and at most a word."""
        size = type.size
        return range(0, size, min(size & -size, self.multi.bits // 8) if type.kind == "int" else size)

    def _reach(self, base: Operand, size: int) -> Interval:
        return reach(self.globals, self.function.params, base, size, self.build.target.address_bits)

    def _fit(self, name: str, place: Place, within: Interval) -> tuple[Place, list[int]]:
        terms, offset = [], place.offset
        for index, stride in place.terms:
            index, addend = self.values.without_addend(index)
            terms.append(Term(self.values[index], stride))
            offset += addend * stride
        return fit_address(self.multi, name, self.values[place.base].words[0], terms, offset, within)

    def _access(
        self,
        op: Op,
        place: Place,
        whole: Type,
        at: int,
        stored: Operand | None,
        type: Type | None,
        **attrs: int,
    ) -> list[Op]:
        """One load of a `type`, or one store, `at` bytes into a `whole`."""
        build, name = self.build, "load" if stored is None else "store"
        place, unsigned = self._fit(name, place, self._reach(place.base, whole.size))
        place, data = place._replace(offset=place.offset + at), [] if stored is None else [stored]
        if not self.values.covers(op, [*data, *place.operands]):
            place, data = self._guarded(op, place, data)
        is_plain = not (place.terms or place.offset)
        if not is_plain and f"{name}_indexed" not in build.operations and build.target.routes_pointers:
            place, is_plain = Place(build.emit("gep", PTR, *place.operands, **place.attrs), [], 0), True
        elif is_plain and f"{name}_indexed" in build.operations:
            is_plain = op.name == name or (op.name not in LOADS | STORES and name in build.operations)
        address = (
            {} if is_plain else place.attrs | ({"unsigned_indices": tuple(unsigned)} if unsigned else {})
        )
        name += "" if is_plain else "_indexed"
        return [build.add(name, [*data, *place.operands], [Value(type)] if type else [], address | attrs)]

    def _guarded(self, op: Op, place: Place, data: list[Operand]) -> tuple[Place, list[Operand]]:
        if data:
            return place, [self.values.during(op, data[0])]
        routed = [at for at, (index, _) in enumerate(place.terms) if isinstance(index, Value)]
        if routed:
            terms = list(place.terms)
            terms[routed[-1]] = self.values.during(op, terms[routed[-1]][0]), terms[routed[-1]][1]
            return place._replace(terms=terms), data
        if self.build.target.routes_pointers:
            return place._replace(base=self.values.during(op, place.base)), data
        return place._replace(terms=[*place.terms, (self.values.during(op, self.multi.zero), 1)]), data


def _read_as_unsigned(function: Function) -> set[Operand]:
    """The values that something extends with zeros, and whose sign nothing reads."""
    extended, signed = set(), set()
    for op in function.ops():
        if op.name == "zext" and op.operands[0].type.bits > 1:
            extended.add(op.operands[0])
        elif op.name not in _LOW_BIT_USERS:
            signed.update(op.operands[op.name in STORES :])
    return extended - signed
