"""Type legalisation: gives each integer the words that its range needs, and each operation a form on them."""

from dataclasses import replace

import numpy as np

from neura.ir import RESULT, Address, Const, Function, Global, Op, Operand, Type, Value
from neura.ir.opcodes import DIVISIONS, LOADS, PHIS, STORES
from neura.passes.legalise.address_sums import AddressSum
from neura.passes.legalise.conversions import from_float, to_float
from neura.passes.legalise.division import divide
from neura.passes.legalise.intervals import shift_amounts
from neura.passes.legalise.memory import MemorySplitter, WideAccess
from neura.passes.legalise.multiword import Integer
from neura.passes.legalise.ranges import Ranges
from neura.passes.legalise.values import SplitValues

_MERGES = PHIS | {"reserve", "grant_once", "grant_always", "constant"}
_ON_LOW_BITS = frozenset({"add", "sub", "mul", "mul_add", "and", "or", "xor"})


class Unsplittable(Exception):
    """An operation has no form on words."""


def split_into_words(function: Function, ranges: Ranges) -> Function:
    splitter = _Splitter(function, ranges)
    for op in function.ops():
        splitter.lower(op)
    return replace(splitter.build.finish(function), globals=splitter.memory.globals)


class _Splitter:
    def __init__(self, function: Function, ranges: Ranges) -> None:
        self.values = values = SplitValues(ranges)
        self.function, self.build, self.multi = function, values.build, values.multi
        self.memory = MemorySplitter(values, function)

    def lower(self, op: Op) -> None:
        values, build = self.values, self.build
        build.line = op.line
        if op.name in STORES:
            build.accesses[op] = self.memory.store(WideAccess.of(op), values[op.operands[0]])
        elif op.name in LOADS:
            loaded, build.accesses[op] = self.memory.load(WideAccess.of(op))
            values.define(op, op.result, loaded)
        elif op.name in _MERGES:
            self._merge(op)
        elif op.name == "loop_control":
            results = [Value(self._word_type(result.type)) for result in op.results]
            build.add(op.name, [values.exactly(operand) for operand in op.operands], results, op.attrs)
            for result, word in zip(op.results, results, strict=True):
                values.define_merged(op, result, [word])
        elif op.name == "ctrl_mov":
            for position, reserved in enumerate(values[op.operands[1]].words):
                word = build.routed(values.exactly(op.operands[0], position))
                build.add(op.name, [word, reserved], [], op.attrs)
        elif op.name == "return_value":
            self._return(op)
        elif op.results:
            values.define(op, op.result, self._compute(op))
        else:
            build.add(op.name, [values.exactly(operand) for operand in op.operands], [], op.attrs)

    def _word_type(self, type: Type) -> Type:
        return type if self.build.target.is_native(type) else self.build.type

    def _merge(self, op: Op) -> None:
        values, build, words = self.values, self.build, []
        for position in range(self.multi.length(values.range(op.result))):
            operands = [values.exactly(operand, position) for operand in op.operands]
            operands = [build.routed(x) for x in operands] if op.name in PHIS else operands
            words.append(build.emit(op.name, self._word_type(op.result.type), *operands))
        values.define_merged(op, op.result, words)

    def _return(self, op: Op) -> None:
        values, build, (result,) = self.values, self.build, op.operands
        returns = self.function.returns
        assert returns is not None
        is_number = result.type.kind == "int" and result.type.bits > 1
        type = Type("int", 8 * returns.itemsize) if is_number else result.type
        if build.target.is_native(type):
            build.add(op.name, [build.as_type(values.exactly(result), type)], [], op.attrs)
            return
        self.memory.globals[RESULT] = Global(bytes(type.size), np.dtype(returns), observable=False)
        self.memory.store(WideAccess(op, AddressSum(Address(RESULT), [], 0), type), values[result])
        build.add("return_void", [values.exactly(result)], [], {})

    def _compute(self, op: Op) -> Integer:
        values, multi, build = self.values, self.multi, self.build
        name, first = op.attrs.get("cast_type", op.name), op.operands[0]
        operands, bits = [values[operand] for operand in op.operands], op.result.type.bits
        if name == "grant_predicate":
            signal, holds = values.exactly(op.operands[1]), values.validity.true(op.operands[1])
            return operands[0]._replace(words=tuple(build.grant(x, signal, holds) for x in operands[0].words))
        if name == "gep":
            return self.memory.gep(op)
        if name in ("sext", "zext", "trunc"):
            if name == "sext" and first.type.bits == 1:
                return multi.negated(operands[0])
            extended = multi.unsigned(operands[0], first.type.bits) if name == "zext" else operands[0]
            return multi.truncated(extended, bits)
        if name in ("ashr", "lshr") and (high := self._high_product(op)):
            return high if name == "ashr" else multi.unsigned(high, bits // 2)
        is_native = all(build.target.is_native(value.type) for value in (op.result, *op.operands))
        lacks_unit = name in DIVISIONS | {"mul"} and name not in build.operations
        if is_native and not (lacks_unit and bits > 1 and isinstance(op.operands[1], Const)):
            return self._copy(op, name, operands)
        return self._on_words(op, name, operands)

    def _copy(self, op: Op, name: str, operands: list[Integer]) -> Integer:
        """An operation that a unit does at its own width."""
        build, type, first = self.build, op.result.type, op.operands[0].type
        words = [operand.words[0] for operand in operands]
        if name == "icmp":
            predicate = op.attrs["cmpType"]
            if first.bits == 1 and predicate[0] == "s":  # true is -1
                predicate = "u" + predicate[1:].translate(str.maketrans("lg", "gl"))
            return self.values.whole(build.compare(predicate, *words))
        if name in _ON_LOW_BITS or name == "shl":
            count = 1 if name == "shl" else len(words)
            words[:count] = [build.low_bits(word, type.bits) for word in words[:count]]
        elif first.kind == "int" and name in ("lshr", "uitofp", "sitofp", "bitcast", "dot"):
            reads_top_bit = name != "sitofp" and operands[0].range.low < 0
            if reads_top_bit or name in ("bitcast", "dot") or 1 in (first.bits, words[0].type.bits):
                words[0] = build.as_type(words[0], first)
        elif name in DIVISIONS:
            words[1] = self._divisor(op, *words)
        attrs = {key: value for key, value in op.attrs.items() if key != "nsw"}
        return self.values.whole(build.instruction(op.name, type, *words, **attrs))

    def _on_words(self, op: Op, name: str, operands: list[Integer]) -> Integer:
        multi, build, type, first = self.multi, self.build, op.result.type, op.operands[0].type
        a, b = operands[0], operands[-1]
        match name:
            case "add" | "sub" | "mul":
                return {"add": multi.add, "sub": multi.subtract, "mul": multi.multiply}[name](a, b, type.bits)
            case "mul_add":
                return multi.add(multi.multiply(a, operands[1], type.bits), b, type.bits)
            case "and" | "or" | "xor":
                return multi.bitwise(name, a, b)
            case "shl" | "lshr" | "ashr":
                amount = Integer(b.words[:1], shift_amounts(b.range, type.bits))
                if name == "shl":
                    return multi.shift_left(a, amount, type.bits)
                shifted = multi.shift_right(a if name == "ashr" else multi.unsigned(a, type.bits), amount)
                return multi.truncated(shifted, type.bits)
            case "div" | "rem" | "udiv" | "urem":
                a, b = (multi.unsigned(x, type.bits) if name[0] == "u" else x for x in (a, b))
                b = b._replace(words=(self._divisor(op, a.words[0], b.words[0]), *b.words[1:]))
                return multi.truncated(divide(multi, a, b)[name.endswith("rem")], type.bits)
            case "icmp" | "not":
                other = b if name == "icmp" else multi.constant(0)
                return self.values.whole(multi.compare(op.attrs.get("cmpType", "eq"), a, other))
            case "sel":
                return multi.select(a.words[0], operands[1], b)
            case "sitofp" | "uitofp":
                return self.values.opaque(
                    to_float(multi, a if name == "sitofp" else multi.unsigned(a, first.bits), type)
                )
            case "fptosi" | "fptoui":
                return from_float(multi, a.words[0], type.bits)
            case "bitcast" if first.kind == "ptr":
                return self.values.whole(build.emit("cast", build.type, a.words[0], cast_type="trunc"))
            case "bitcast" if "float" in (first.kind, type.kind):
                return self.memory.reinterpret(op)
        raise Unsplittable(op.name)

    def _divisor(self, op: Op, dividend: Operand, divisor: Operand) -> Operand:
        """One that cannot trap in a wave in which the source does not divide."""
        is_safe = isinstance(op.operands[1], Const) or self.values.covers(op, [dividend, divisor])
        return divisor if is_safe else self.values.during(op, divisor)

    def _high_product(self, shift: Op) -> Integer | None:
        """The upper half of a product of two half-width factors is one `mul_high`, even on a wide word."""
        product, half = (
            self.values.ranges.producers.get(shift.operands[0]),
            Type("int", shift.result.type.bits // 2),
        )
        if not (
            product and product.name == "mul" and shift.operands[1] == Const(shift.result.type, half.bits)
        ):
            return None
        factors = [self.values[operand] for operand in product.operands]
        fit = (
            half.bits > 1
            and self.build.target.is_native(half)
            and all(x.range.fits(half.bits) for x in factors)
        )
        if not fit or "mul" not in self.build.operations or self.build.target.is_upstream:
            return None
        return self.values.whole(self.build.op("mul_high", factors[0].words[0], factors[1].words[0], half))
