"""Instruction selection: each LLVM instruction that is not control flow, in the machine's operations."""

from collections.abc import Callable
from functools import partial, reduce
from math import gcd, prod
from typing import cast

from neura.errors import Unsupported
from neura.ir import I1, I8, I64, PTR, Const, Operand, Type
from neura.ir.opcodes import CASTS
from neura.llvm.expansions.builder import Builder, checked
from neura.llvm.expansions.double_words import DoubleWords
from neura.llvm.importing.calls import BULK, HINTS, expansion, operation, refusal
from neura.llvm.importing.operands import OperandReader
from neura.llvm.memory import bulk
from neura.llvm.memory.address_space import AddressSpace
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import (
    DOUBLE_WORD,
    ArrayType,
    LlvmType,
    StructType,
    Tokens,
    scalars,
    size_of,
    symbol,
)

_RENAMED = {"sdiv": "div", "srem": "rem"}
_BINARY = ("add", "sub", "mul", "udiv", "urem", "and", "or", "xor", "shl", "lshr", "ashr", *_RENAMED)
_CONVERSIONS = ("sext", "zext", "ptrtoint", "ptrtoaddr", "inttoptr", *CASTS)


class Selector:
    """`evaluate` builds one instruction or constant expression, and returns its value."""

    def __init__(self, module: LlvmModule, build: Builder, space: AddressSpace) -> None:
        self.operands = OperandReader(module, build, space, self.evaluate)
        self.bulk_calls: list[bulk.BulkCall] = []
        self.allocations: list[bulk.BulkCall] = []
        """The fill that goes with each `malloc`."""
        self._build, self._double_words = build, DoubleWords(build)
        self._readers: dict[str, Callable[[str, list[str], Tokens], list[Operand]]] = {
            **dict.fromkeys((*_BINARY, "fadd", "fsub", "fmul", "fdiv"), self._binary),
            "frem": self._remainder,
            **dict.fromkeys(_CONVERSIONS, self._convert),
            **dict.fromkeys(("icmp", "fcmp"), self._compare),
            **dict.fromkeys(("fneg", "freeze"), self._unary),
            **dict.fromkeys(("extractvalue", "insertvalue"), self._member),
            **dict.fromkeys(("extractelement", "insertelement"), self._lane),
            **dict.fromkeys(("call", "tail", "notail", "musttail"), self._call),
            "shufflevector": self._shuffle,
            "select": self._select,
            "getelementptr": self._address,
            "load": self._load,
            "store": self._store,
        }

    def evaluate(self, tokens: Tokens) -> list[Operand]:
        opcode, flags = tokens.take(), []
        if opcode not in self._readers:
            raise Unsupported(f"the LLVM instruction '{opcode}' is not supported")
        if opcode in ("call", "tail", "notail", "musttail"):
            flags = tokens.flags()
        while not tokens.at_type():  # a constant expression has its operands in brackets
            flags.append(tokens.take())
        return self._readers[opcode](opcode, flags, tokens)

    def _pair(self, tokens: Tokens) -> list[tuple[Operand, Operand]]:
        type = tokens.type()
        left = self.operands.read(tokens, type)
        return list(zip(left, self.operands.read(tokens, type), strict=True))

    def _binary(self, opcode: str, flags: list[str], tokens: Tokens) -> list[Operand]:
        name = "add" if "disjoint" in flags else _RENAMED.get(opcode, opcode)
        if tokens.peek() == "i128":
            return self._double_words.binary(name, *zip(*self._pair(tokens), strict=True))
        attrs = {"nsw": True} if "nsw" in flags or "disjoint" in flags else {}
        return [
            self._build.value("not", I1, a)
            if name == "xor" and b == Const(I1, 1)
            else self._build.binary(name, a, b, **attrs)
            for a, b in self._pair(tokens)
        ]

    def _remainder(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        return [self._expand("fmod", [[a], [b]], a.type)[0] for a, b in self._pair(tokens)]

    def _compare(self, _opcode: str, flags: list[str], tokens: Tokens) -> list[Operand]:
        predicate = flags[-1]
        if "samesign" in flags and predicate.startswith("u"):
            predicate = "s" + predicate[1:]
        if tokens.peek() == "i128":
            return [self._double_words.compare(predicate, *zip(*self._pair(tokens), strict=True))]
        return [self._build.compare(predicate, a, b) for a, b in self._pair(tokens)]

    def _unary(self, opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        value = self.operands.typed(tokens)
        return value if opcode == "freeze" else [self._build.value(opcode, lane.type, lane) for lane in value]

    def _select(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        conditions, then, otherwise = (self.operands.typed(tokens) for _ in range(3))
        conditions = conditions * (len(then) // len(conditions))
        return [self._build.select(*lane) for lane in zip(conditions, then, otherwise, strict=True)]

    def _convert(self, opcode: str, flags: list[str], tokens: Tokens) -> list[Operand]:
        build, source = self._build, tokens.type()
        value, _to, target = self.operands.read(tokens, source), tokens.take(), tokens.type()
        types = [type for _, type in scalars(target)]
        if DOUBLE_WORD in (source, target) and opcode != "bitcast":
            if opcode == "trunc" and isinstance(target, Type):
                return [build.resize(value[0], checked(target).bits)]
            if opcode not in ("sext", "zext") or target != DOUBLE_WORD:
                raise Unsupported("128-bit integers can only be converted to and from other integers")
            return self._double_words.extended(value[0], signed=opcode == "sext")
        if len(types) != len(value):
            return self._regroup(value, types)
        if opcode in CASTS:
            return [build.cast(opcode, lane, types[0]) for lane in value]
        signed = opcode == "sext" or "nneg" in flags
        resized = [build.resize(build.bits(lane), types[0].bits, signed) for lane in value]
        return [build.cast("bitcast", lane, types[0]) for lane in resized]

    def _regroup(self, value: list[Operand], types: list[Type]) -> list[Operand]:
        """A `bitcast` between vectors of different lengths."""
        build, old, new = self._build, value[0].type.bits, types[0].bits
        words, parts = [build.bits(lane) for lane in value], []
        for low in range(0, new * len(types), new):
            pieces = []
            for index in range(low // old, (low + new - 1) // old + 1):
                shift, word = index * old - low, words[index]
                word = build.resize(build.binary("lshr", word, -shift) if shift < 0 else word, new)
                pieces.append(build.binary("shl", word, shift) if shift > 0 else word)
            parts.append(build.cast("bitcast", reduce(partial(build.binary, "or"), pieces), types[0]))
        return parts

    def _member(self, opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        type = tokens.type()
        offsets, whole = [offset for offset, _ in scalars(type)], self.operands.read(tokens, type)
        inserted = self.operands.typed(tokens) if opcode == "insertvalue" else None
        start = 0
        while tokens.peek().isdigit():
            offset, type = _step_into(type, int(tokens.take()))
            start += offset
            tokens.accept(",")
        first = sum(offset < start for offset in offsets)
        end = first + len(scalars(type))
        return whole[first:end] if inserted is None else [*whole[:first], *inserted, *whole[end:]]

    def _lane(self, opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        lanes = self.operands.typed(tokens)
        inserted = self.operands.typed(tokens) if opcode == "insertelement" else None
        (index,) = self.operands.typed(tokens)

        def at(position: int, then: Operand, otherwise: Operand) -> Operand:
            if isinstance(index, Const):
                return then if index.word == position else otherwise
            return self._build.select(self._build.compare("eq", index, position), then, otherwise)

        if inserted:
            return [at(position, inserted[0], lane) for position, lane in enumerate(lanes)]
        return [
            reduce(lambda rest, position: at(position, lanes[position], rest), range(1, len(lanes)), lanes[0])
        ]

    def _shuffle(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        lanes = self.operands.typed(tokens) + self.operands.typed(tokens)
        return [lanes[index.word] for index in self.operands.typed(tokens) if isinstance(index, Const)]

    def _address(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        type: LlvmType = ArrayType(tokens.type(), 0, 1)
        tokens.take()
        base, offset, scaled = self._scalar(tokens), 0, []
        while tokens.at_type():
            index = self._scalar(tokens)
            step, type = _step_into(type, index.word if isinstance(index, Const) else 1)
            if isinstance(index, Const):
                offset += step
            else:
                scaled.append((index, step))
        return [self._build.address(base, offset, *scaled)]

    def _scalar(self, tokens: Tokens) -> Operand:
        first, *others = self.operands.typed(tokens)
        if others:
            raise Unsupported("vectors of addresses are not supported")
        return first

    def _load(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        type, _, base, build = tokens.type(), tokens.take(), self._scalar(tokens), self._build
        alignment = tokens.attributes()
        return [build.load(scalar, base, offset, gcd(alignment, offset)) for offset, scalar in scalars(type)]

    def _store(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        type = tokens.type()
        value, base = self.operands.read(tokens, type), self._scalar(tokens)
        alignment = tokens.attributes()
        for lane, (offset, _) in zip(value, scalars(type), strict=True):
            self._build.store(lane, base, offset, gcd(alignment, offset))
        return []

    def _call(self, _opcode: str, _flags: list[str], tokens: Tokens) -> list[Operand]:
        returns = tokens.type()
        if tokens.peek() == "(":  # the type of a variadic function
            while tokens.take() != ")":
                pass
        if not tokens.peek().startswith("@"):
            how = "run inline assembly" if tokens.peek() == "asm" else "call a function through a pointer"
            raise Unsupported(f"an array cannot {how}")
        callee, _, arguments = symbol(tokens.take()), tokens.take(), []
        if HINTS.match(callee):
            return [Const(PTR, 0)]
        if "i128" in callee:
            raise Unsupported(f"'{operation(callee)}' of 128-bit integers is not supported")
        alignments = []
        while not tokens.accept(")"):
            type, alignment = tokens.type(), tokens.attributes()
            arguments.append(self.operands.read(tokens, type))
            alignments.append(alignment)
        if operation(callee) in BULK:
            ends = (argument[0] for argument in arguments[:3])
            self.bulk_calls.append(
                bulk.defer(self._build, operation(callee), *ends, alignments=tuple(alignments))
            )
            return arguments[0]
        if callee == "calloc":
            return [self._allocate([argument[0] for argument in arguments])]
        return [] if callee == "free" else self._expand(callee, arguments, returns)

    def _allocate(self, factors: list[Operand]) -> Operand:
        if not all(isinstance(factor, Const) for factor in factors):
            raise Unsupported(refusal("malloc"))
        size = prod(factor.word % 2**64 for factor in factors if isinstance(factor, Const))
        buffer = self.operands.allocated(size)
        pointer = self._build.value("gep", PTR, buffer, strides=(), offset=0)
        self.allocations.append(
            bulk.defer(self._build, "memset", buffer, Const(I8, 0), Const(I64, size), alignments=(8,))
        )
        return pointer

    def _expand(self, callee: str, arguments: list[list[Operand]], returns: LlvmType) -> list[Operand]:
        name, build = operation(callee), self._build
        if name.startswith("vector.reduce."):
            name = name.removeprefix("vector.reduce.")
            combine = expansion(f"llvm.{name}") or (lambda build, a, b: build.binary(name, a, b))
            every_lane = [lane for argument in arguments for lane in argument]
            return [reduce(lambda a, b: cast(Operand, combine(build, a, b)), every_lane)]
        expand = expansion(callee)
        if expand is None:
            raise Unsupported(refusal(callee))
        lanes = [
            [argument[lane % len(argument)] for argument in arguments] for lane in range(len(arguments[0]))
        ]
        results = [expand(build, *lane) for lane in lanes]
        parts = zip(*(result if isinstance(result, list) else [result] for result in results), strict=True)
        flat = zip((lane for part in parts for lane in part), scalars(returns), strict=True)
        return [
            build.resize(lane, type.bits, True) if lane.type != type else lane for lane, (_, type) in flat
        ]


def _step_into(type: LlvmType, index: int) -> tuple[int, LlvmType]:
    """The offset and type of an element or a field."""
    if isinstance(type, StructType):
        return type.fields[index]
    assert isinstance(type, ArrayType)
    return index * size_of(type.element), type.element
