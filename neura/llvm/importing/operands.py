"""Reads operands: values, constants, and the variables that they name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from neura.errors import Unsupported
from neura.ir import I8, I64, Address, Block, Const, Global, Operand, Type
from neura.ir.records import BYTE
from neura.llvm.expansions.builder import Builder, checked
from neura.llvm.expansions.floats import parse_float
from neura.llvm.importing.calls import refusal
from neura.llvm.memory.address_space import AddressSpace
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import (
    DOUBLE_WORD,
    EXPRESSIONS,
    ZEROS,
    LlvmType,
    Tokens,
    dtype_of,
    members,
    scalars,
    size_of,
    symbol,
    unescape,
)

MAX_BUFFER_BYTES = 1 << 30


class OperandReader:
    """An LLVM value is a list of machine operands: a struct or a vector has one for each of its numbers."""

    def __init__(
        self,
        module: LlvmModule,
        build: Builder,
        space: AddressSpace,
        evaluate: Callable[[Tokens], list[Operand]],
    ) -> None:
        self.values: dict[str, list[Operand]] = {}
        self.globals: dict[str, Global] = {}
        self.prologue = Block()
        """What constant expressions and tables of pointers need to be run first."""
        self.pointees: set[Address] = set()
        """The variables that initialisers point into."""
        self._module, self._build, self._space, self._evaluate = module, build, space, evaluate

    def typed(self, tokens: Tokens) -> list[Operand]:
        return self.read(tokens, tokens.type())

    def read(self, tokens: Tokens, type: LlvmType) -> list[Operand]:
        """Passes the attributes before the value, and the comma after it."""
        tokens.attributes()
        if tokens.peek().startswith("%"):
            value = self.values[tokens.take()]
        else:
            given = dict(self._constant(tokens, type, 0))
            value = [given.get(offset, Const(checked(scalar), 0)) for offset, scalar in scalars(type)]
        tokens.accept(",")
        return value

    def local_array(self, token: str, tokens: Tokens) -> Address:
        """The buffer of an `alloca`, which is named after its result."""
        tokens.flags()
        type = tokens.type()
        (count,) = self.typed(tokens) if tokens.accept(",") and tokens.at_type() else [Const(I8, 1)]
        if not isinstance(count, Const):
            raise Unsupported("a local array needs a size that is known at compile time")
        name = symbol(token) if token[1].isalpha() else f"local.{symbol(token)}"
        name += ".local" if name in self._module.variables else ""
        self.globals[name] = Global(bytes(_checked_size(size_of(type) * count.word)), dtype_of(type), False)
        return Address(name)

    def allocated(self, size: int) -> Address:
        """The buffer of one `malloc`."""
        name = f"heap.{sum(name.startswith('heap.') for name in self.globals)}"
        self.globals[name] = Global(bytes(_checked_size(size)), BYTE, False)
        return Address(name)

    def _constant(self, tokens: Tokens, type: LlvmType, start: int) -> Iterator[tuple[int, Operand]]:
        """Each number that is not zero, with its offset."""
        if tokens.peek() in EXPRESSIONS:
            with self._in_prologue():
                (result,) = self._evaluate(tokens)
            yield start, result
            while tokens.take() != ")":
                pass
        elif (token := tokens.take()) in ZEROS:
            return
        elif isinstance(type, Type):
            yield start, self._scalar(token, checked(type))
        elif type == DOUBLE_WORD:
            yield from ((start + at, Const.of(I64, int(token) >> 8 * at)) for at in (0, 8))
        elif token.startswith('c"'):
            yield from ((start + at, Const.of(I8, byte)) for at, byte in enumerate(unescape(token[2:-1])))
        elif token == "splat":
            _, (lane,), _ = tokens.take(), self.typed(tokens), tokens.take()
            yield from ((start + offset, lane) for offset, _ in members(type))
        else:
            packed = token == "<" and tokens.accept("{")
            for offset, _ in members(type):
                yield from self._constant(tokens, tokens.type(), start + offset)
                tokens.accept(",")
            for _ in range(1 + packed):
                tokens.take()

    def _scalar(self, token: str, type: Type) -> Operand:
        if token.startswith("@"):
            return self._address(symbol(token))
        if token.isidentifier() and token != "true":
            raise Unsupported(f"the LLVM constant '{token}' is not supported")
        return (
            parse_float(type, token)
            if type.kind == "float"
            else Const.of(type, token == "true" or int(token))
        )

    def _address(self, name: str) -> Address:
        variable = self._module.variables.get(name)
        if variable is None:
            raise Unsupported("an array cannot call a function through a pointer")
        if not variable.defined:
            raise Unsupported(refusal(name, is_variable=True))
        if name not in self.globals:
            self.globals[name] = Global(b"", BYTE)  # its initialiser may point at itself
            self.globals[name] = self._variable(name)
        return Address(name)

    def _variable(self, name: str) -> Global:
        variable, debug = self._module.variables[name], self._module.debug
        tokens = self._module.tokens(variable.contents)
        type = tokens.type()
        data = bytearray(_checked_size(size_of(type)))
        for offset, operand in self._constant(tokens, type, 0):
            number = operand if isinstance(operand, Const) else self._stored_pointer(operand)
            data[offset : offset + number.type.size] = _stored(number)
            if number is not operand and variable.constant:  # for a kernel whose pointers stay pointers
                with self._in_prologue():
                    self._build.effect("store", operand, self._build.address(Address(name), offset))
        declared = debug.declared_type(variable)
        dtype = debug.dtype(declared) if declared else dtype_of(type)
        dtype, zeroed = (
            BYTE if len(data) % dtype.itemsize else dtype,
            variable.constant and not data.strip(b"\0"),
        )
        return Global(bytes(data), dtype, not variable.constant, zeroed)

    def _stored_pointer(self, pointer: Operand) -> Const:
        offset = 0
        for op in reversed(self.prologue.ops):
            if op.name == "gep" and op.result is pointer:
                pointer, offset = op.operands[0], offset + op.attrs["offset"]
        if not isinstance(pointer, Address):
            raise Unsupported("an initialiser may only hold the addresses of variables")
        self.pointees.add(pointer)
        return Const(I64, self._space.start(pointer) + offset)

    @contextmanager
    def _in_prologue(self) -> Iterator[None]:
        interrupted, self._build.block = self._build.block, self.prologue
        yield
        self._build.block = interrupted


def _stored(constant: Const) -> bytes:
    return (constant.word % (1 << constant.type.bits)).to_bytes(constant.type.size, "little")


def _checked_size(size: int) -> int:
    if size > MAX_BUFFER_BYTES:
        raise Unsupported(f"an array of {size} bytes is over the limit of {MAX_BUFFER_BYTES}")
    return size
