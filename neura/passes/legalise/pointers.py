"""Replaces routed pointers by integers, for an array whose words cannot hold one.

A pointer becomes its buffer's number above a 32-bit offset, and every access gets a buffer as its base. The
number is computed only if something reads it: an access that may touch several buffers becomes one for each.
"""

from neura.ir import I32, I64, PTR, Address, Argument, Const, Function, Op, Operand, Type, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.buffers import buffers_of
from neura.passes.legalise.address_sums import AddressSum
from neura.passes.legalise.emitter import Emitter
from neura.passes.rewrite import producers_of

_OFFSET = I32
_NUMBER = Type("int", 16)


def lower_pointers(function: Function) -> Function:
    lowering = _PointerLowering(function)
    for op in function.ops():
        lowering.lower(op)
    return lowering.finish(function)


class _PointerLowering(Emitter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.producers, self.buffers_of = producers_of(function), buffers_of(function)
        arguments = [Argument(PTR, at) for at, param in enumerate(function.params) if param.type == PTR]
        buffers: list[Operand] = [*arguments, *map(Address, function.globals)]
        self.numbers = {buffer: number for number, buffer in enumerate(buffers, start=1)}
        self.integers = {value: Value(I64) for value in self.producers if value.type == PTR}
        self.has_null = any(Const(PTR, 0) in op.operands for op in function.ops())

    def lower(self, op: Op) -> None:
        self.line = op.line
        operands = [self._integer(operand) for operand in op.operands]
        results = [self.integers.get(result, result) for result in op.results]
        if op.name == "gep":
            self.add("sext", [self._sum(AddressSum.of(op))], results, {})
        elif op.name in LOADS or op.name in STORES:
            self._access(op, operands[: op.name in STORES], results)
        elif op.name == "cast" and PTR in (op.operands[0].type, op.result.type):
            self.add("sext", operands, results, {})
        else:
            if op.name == "icmp" and not self.has_null and len(self._buffers(*op.operands)) == 1:
                operands = [self._offset(x) for x in operands] if op.operands[0].type == PTR else operands
            self.add(op.name, operands, results, op.attrs)

    def _integer(self, operand: Operand) -> Operand:
        if operand.type != PTR:
            return operand
        if isinstance(operand, Value):
            return self.integers[operand]
        return Const(
            I64, operand.word if isinstance(operand, Const) else self.numbers[operand] << _OFFSET.bits
        )

    def _buffers(self, *pointers: Operand) -> list[Operand]:
        found = set().union(*map(self.buffers_of, pointers))
        return [buffer for buffer in self.numbers if buffer in found or None in found or not found]

    def _offset(self, integer: Operand) -> Value:
        return self.emit("cast", _OFFSET, integer, cast_type="trunc")

    def _sum(self, address: AddressSum) -> Operand:
        total: Operand = self.emit("add", I64, self._integer(address.base), Const.of(I64, address.offset))
        for index, stride in address.terms:
            total = self.emit("add", I64, total, self.emit("mul", I64, index, Const.of(I64, stride)))
        return total

    def _access(self, op: Op, stored: list[Operand], results: list[Value]) -> None:
        address = AddressSum.of(op).through_geps(self.producers)
        if address.base in self.numbers:
            addresses = [address]
        elif len(buffers := self._buffers(address.base)) == 1:
            addresses = [
                AddressSum(
                    buffers[0],
                    [(self._offset(self._integer(address.base)), 1), *address.terms],
                    address.offset,
                )
            ]
        else:
            total = self._sum(address)
            number = self.emit(
                "cast", _NUMBER, self.emit("ashr", I64, total, Const(I64, 32)), cast_type="trunc"
            )
            chosen = (self.test("eq", number, Const(_NUMBER, self.numbers[buffer])) for buffer in buffers)
            offsets = [self.emit("grant_predicate", _OFFSET, self._offset(total), test) for test in chosen]
            addresses = [
                AddressSum(buffer, [(offset, 1)], 0) for buffer, offset in zip(buffers, offsets, strict=True)
            ]
        name = "store_indexed" if stored else "load_indexed"
        self.accesses[op] = made = [
            self.add(name, [*stored, *one.operands], [Value(x.type) for x in results], one.attrs)
            for one in addresses
        ]
        if results:
            loaded = made[0].result
            for other in made[1:]:
                loaded = self.emit("phi", loaded.type, loaded, other.result)
            self.ops[-1].results = results
