"""Rewrites a flattened function in the instruction set `upstream`.

Where there is a choice, it takes the form that upstream's simulator, sarchlab/zeonica, also runs.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from math import gcd
from typing import Any

from neura.execution.semantics import fold
from neura.ir import I1, PTR, Const, Function, Op, Operand, Type, Value
from neura.ir.comparisons import INVERSE, SWAPPED
from neura.ir.opcodes import LOADS, PHIS, STORES
from neura.ir.upstream_set import holds_immediate
from neura.passes.buffers import address_of, buffers_of
from neura.passes.dead_code import remove_dead_code
from neura.passes.legalise.address_sums import AddressSum
from neura.passes.legalise.emitter import Emitter
from neura.passes.rewrite import substitute

_PREDICATES = ("eq", "sgt", "sge", "ult")
"""The simulator has `slt` too, but takes its operands as unsigned."""


def lower_to_upstream(function: Function, word_bits: int) -> Function:
    """What has no form there stays, for `encoding_fault` to name."""
    lowering = _UpstreamLowering(Type("int", word_bits), _element_sizes(function))
    for op in function.ops():
        lowering.lower(op)
    lowered = lowering.finish(function)
    remove_dead_code(lowered)
    return lowered


def _element_sizes(function: Function) -> dict[Op, int]:
    """For each `gep`, the bytes that its index counts in: the most that divide each step in its buffers."""
    pointed, sizes, geps = buffers_of(function), defaultdict[Hashable, int](int), {}
    for op in function.ops():
        if op.name == "gep":
            buffers = geps[op] = pointed(op.operands[0]) or {None}
            size = gcd(op.attrs.get("offset", 0), *op.attrs.get("strides", ()))
        elif op.name in LOADS or op.name in STORES:
            buffers = pointed(address_of(op))
            size = op.attrs.get("memory_bits", 0) // 8 or (op.results or op.operands)[0].type.size
        else:
            continue
        sizes.update({buffer: gcd(sizes[buffer], size) for buffer in buffers})
    return {op: gcd(*(sizes[buffer] for buffer in buffers)) or 1 for op, buffers in geps.items()}


class _UpstreamLowering(Emitter):
    def __init__(self, word: Type, element_sizes: dict[Op, int]) -> None:
        super().__init__()
        self.word, self.element_sizes = word, element_sizes
        self.names: dict[Value, Operand] = {}
        self.reserves: set[Operand] = set()
        self._shared: dict[Hashable, Operand] = {}
        self._negations: dict[Operand, Operand] = {}

    def lower(self, op: Op) -> None:
        self.line = op.line
        substitute(op, self.names)
        if op.name in PHIS:
            self.names[op.result] = self._merge(op.result.type, op.operands)
            return
        # Only a `phi_start` may take what comes from the wave before.
        read = op.operands[: 1 if op.name == "ctrl_mov" else None]
        op.operands[: len(read)] = [self._merge(x.type, [x]) for x in read]
        if (replacement := self._replacement(op)) is not None:
            self.names[op.result] = self._routed(replacement)
        elif "memory_bits" in op.attrs:
            self._plain_access(op)
        else:
            self.reserves.update(op.results if op.name == "reserve" else ())
            self._keep(op)

    def _keep(self, op: Op) -> None:
        if op.name == "mul_add" and not isinstance(op.operands[1], Value):
            op.operands[:2] = op.operands[1], op.operands[0]
        op.operands = [x if holds_immediate(op, at) else self._routed(x) for at, x in enumerate(op.operands)]
        self.ops.append(op)

    def _op(self, name: str, type: Type, *given: Operand | int, **attrs: Any) -> Operand:
        """Folded or shared if it can be."""
        operands = [Const.of(type, x) if isinstance(x, int) else x for x in given]
        if (key := (name, type, *operands, *attrs.values())) not in self._shared:
            op = Op(name, operands, [Value(type)], attrs, line=self.line)
            folds = type.kind == "int" and name != "constant" and all(isinstance(x, Const) for x in operands)
            if not (folded := fold(op) if folds else None):
                self._keep(op)
            self._shared[key] = folded or op.result
        return self._shared[key]

    def _routed(self, operand: Operand) -> Operand:
        return operand if isinstance(operand, Value) else self._op("constant", operand.type, operand)

    def _merge(self, type: Type, ways: list[Operand]) -> Operand:
        """Two at a time. Flattening leaves at most one way valid in a wave, so their order is free."""
        late, merged = [x for x in ways if x in self.reserves], [x for x in ways if x not in self.reserves]
        if not merged:
            merged = [self._op("grant_predicate", type, self._routed(Const(type, 0)), Const(I1, 0))]
        first = reduce(lambda a, b: self._op("phi", type, a, b), merged)
        return reduce(lambda a, reserve: self._op("phi_start", type, a, reserve), late, first)

    def _replacement(self, op: Op) -> Operand | None:
        if not op.results or not op.operands:
            return None
        a, b, result = op.operands[0], op.operands[-1], op.result.type
        type = max(result, a.type, key=lambda one: one.bits)
        match op.name:
            case "gep":
                return self._pointer(AddressSum.of(op), self.element_sizes[op])
            case "icmp":
                return self._compare(op.attrs["cmpType"], a, b)
            case "not" if result == I1:
                return self._negation(a)
            case "xor" if result == a.type == b.type == I1:
                return self._negation(a) if b == Const(I1, 1) else self._compare("ne", a, b)
            case "xor" if b == Const(b.type, -1):
                return self._op("sub", result, -1, a)
            case "xor":
                return self._op("sub", result, self._op("or", result, a, b), self._op("and", result, a, b))
            case "ashr":
                return self._truncated(self._shifted_right(type, a, b), result)
            case "lshr":
                kept = self._op("shl", type, 2, self._op("sub", type, a.type.bits - 1, b))
                mask = self._op("sub", type, kept, 1)
                return self._op("and", result, self._shifted_right(type, a, b), mask)
            case "udiv" | "urem" if result.bits < self.word.bits:
                a, b = (self._op("and", self.word, x, (1 << result.bits) - 1) for x in (a, b))
                return self._truncated(self._op(op.name[1:], self.word, a, b), result)
            case "fabs":
                return self._op("fmax", result, a, self._op("fneg", result, a), nan_semantic="maxnum")
        return None

    def _pointer(self, address: AddressSum, size: int) -> Operand:
        """A `gep` adds one index. Accesses that differ in a constant share the rest."""
        total: Operand | None = None
        for index, stride in sorted(address.terms, key=lambda term: term[1] != size):
            if stride == size and index.type != I1:
                total = self._op("add", self.word, total, index) if total else index
            elif total:
                total = self._op("mul_add", self.word, stride // size, index, total)
            else:
                total = self._op("mul", self.word, index, stride // size)
        pointer = address.base
        for step in (total, address.offset and Const.of(self.word, address.offset // size)):
            pointer = self._op("gep", PTR, pointer, step, strides=(size,)) if step else pointer
        return pointer

    def _compare(self, predicate: str, a: Operand, b: Operand) -> Operand:
        if predicate in _PREDICATES:
            return self._op("icmp", I1, a, b, cmpType=predicate)
        if SWAPPED[predicate] not in _PREDICATES:
            return self._negation(self._compare(INVERSE[predicate], a, b))
        # The first operand's width is the comparison's.
        if b.type.bits < a.type.bits:
            b = Const(a.type, b.word) if isinstance(b, Const) else self._widened(b, a.type)
        return self._compare(SWAPPED[predicate], b, a)

    def _negation(self, test: Operand) -> Operand:
        if test not in self._negations:
            self._negations[test] = negated = self._op("not", I1, test)
            self._negations.update({negated: test} if test.type == I1 else {})
        return self._negations[test]

    def _shifted_right(self, type: Type, number: Operand, amount: Operand) -> Operand:
        """Clears the bits that fall out, so that a division is exact. The last power of two is negative."""
        leaves_sign = self._compare("ult", Const.of(type, type.bits - 2), amount)
        sign = self._op("sub", type, 0, self._compare("sgt", Const(type, 0), number))
        power = self._op("shl", type, 1, self._select(type, leaves_sign, Const(type, 0), amount))
        multiple = self._op("and", type, number, self._op("sub", type, 0, power))
        return self._select(type, leaves_sign, sign, self._op("div", type, multiple, power))

    def _select(self, type: Type, test: Operand, then: Operand, otherwise: Operand) -> Operand:
        if isinstance(test, Const):
            return then if test.word else otherwise
        return self._op("sel", type, test, then, otherwise)

    def _widened(self, number: Operand, type: Type) -> Operand:
        return self._op("zext" if number.type == I1 else "sext", type, number)

    def _truncated(self, number: Operand, type: Type) -> Operand:
        return number if number.type == type else self._op("cast", type, number, cast_type="trunc")

    def _plain_access(self, op: Op) -> None:
        """A load that extends, or a store that truncates, as two operations."""
        held = Type("int", op.attrs.pop("memory_bits"))
        if op.name in STORES:
            resized = self._widened if op.operands[0].type.bits < held.bits else self._truncated
            op.operands[0] = resized(op.operands[0], held)
            self._keep(op)
        else:
            extension, whole = "zext" if op.attrs.pop("zero_extend", False) else "sext", op.result
            op.results = [Value(held)]
            self._keep(op)
            self.names[whole] = self._op(extension, whole.type, op.result)
