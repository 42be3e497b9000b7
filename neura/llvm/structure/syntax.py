"""The tokens and types of LLVM IR, as LLVM itself prints it.

llvmlite's objects do not give predicates, `getelementptr` types, initialisers or debug locations.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from neura.errors import Unsupported
from neura.ir import F32, F64, I64, PTR, Type
from neura.ir.records import BYTE, Member, integer_dtype, record_dtype

NAME = r'(?:"[^"]*"|[-\w$.]+)'
_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w$.]+|\S')
ZEROS = ("zeroinitializer", "null", "undef", "poison", "false")
EXPRESSIONS = ("getelementptr", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "trunc", "add", "sub", "xor")
STARTS_A_VALUE = re.compile(rf'[-%@!\d\[{{<].*|c".*|true|splat|{"|".join(ZEROS + EXPRESSIONS)}')
_REFERENCE = re.compile(rf'(@{NAME})|"[^"]*"')
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>, ]')
_SCALARS = {
    "float": F32,
    "double": F64,
    "ptr": PTR,
    "half": Type("float", 16),
    "bfloat": Type("float", 16),
    "x86_fp80": Type("float", 80),
    "fp128": Type("float", 128),
}


@dataclass(frozen=True)
class ArrayType:
    """An array or a vector."""

    element: "LlvmType"
    count: int
    align: int


@dataclass(frozen=True)
class StructType:
    fields: tuple[tuple[int, "LlvmType"], ...]
    """Each with its offset."""
    size: int
    align: int


@dataclass(frozen=True)
class DoubleWordType(ArrayType):
    """`i128`, which is held as two words."""


DOUBLE_WORD = DoubleWordType(I64, 2, 16)
LlvmType = Type | ArrayType | StructType
VOID = StructType((), 0, 1)


def size_of(type: LlvmType) -> int:
    """The distance between neighbours in an array."""
    if isinstance(type, ArrayType):
        return _round_up(type.count * size_of(type.element), type.align)
    return type.size if isinstance(type, StructType) else _align_of(type)


def members(type: ArrayType | StructType) -> Iterator[tuple[int, LlvmType]]:
    if isinstance(type, StructType):
        return iter(type.fields)
    stride = size_of(type.element)
    return ((index * stride, type.element) for index in range(type.count))


def scalars(type: LlvmType, start: int = 0) -> list[tuple[int, Type]]:
    """The offset and type of each number in a value."""
    if isinstance(type, Type):
        return [(start, type)]
    return [scalar for offset, member in members(type) for scalar in scalars(member, start + offset)]


def dtype_of(type: LlvmType) -> np.dtype:
    """Of the elements of a buffer of this type, where nothing says that they are unsigned."""
    if isinstance(type, ArrayType):
        return dtype_of(type.element)
    if isinstance(type, StructType):
        return record_dtype(
            (Member(at, dtype_of(field), size_of(field)) for at, field in type.fields), type.size
        )
    if type.bits > 64:
        return BYTE
    return np.dtype(f"f{type.size}") if type.kind == "float" else integer_dtype(type.bits)


def unescape(text: str) -> bytes:
    return re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


def symbol(token: str) -> str:
    """The name in `@name` or `@"name"`."""
    return token[1:].strip('"')


def references(text: str) -> list[str]:
    """The functions and variables that a line names."""
    return [symbol(token) for token in _REFERENCE.findall(text) if token] if "@" in text else []


def split(text: str, separator: str) -> list[str]:
    """At each separator that is outside brackets and quotes."""
    parts, start, depth = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if mark[0] == separator and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [part for part in (*parts, text[start:].strip()) if part]


def with_token_replaced(text: str, old: str, new: str) -> str:
    return _TOKEN.sub(lambda token: new if token[0] == old else token[0], text)


def demangled(name: str) -> str:
    """Enough of a C++ symbol to know it by: `dsp::filter`, `std::cout`, `new`."""
    if name.startswith(("_Znw", "_Zna", "_Zdl", "_Zda")):
        return "new" if name[2] == "n" else "delete"
    start = re.match(r"_Z(N?)K?L?(St(?:3__1)?)?", name)
    if start is None:
        return name
    parts, rest = ["std"] if start[2] else [], name[start.end() :]
    while part := re.match(r"L?(\d+)(.*)", rest):
        parts.append(part[2][: int(part[1])])
        rest = part[2][int(part[1]) :] if start[1] else ""
    return "::".join(parts) or name


def _align_of(type: LlvmType) -> int:
    return 1 << (type.size - 1).bit_length() if isinstance(type, Type) else type.align


def _round_up(size: int, align: int) -> int:
    return size + -size % align


class Tokens:
    """A cursor over one line. `structs` holds the text of the module's named types."""

    def __init__(
        self, text: str, structs: Mapping[str, str], alignment: Callable[[Type], int] = _align_of
    ) -> None:
        self._rest = ["", *reversed(_TOKEN.findall(text))]
        self._structs, self._alignment = structs, alignment

    def peek(self) -> str:
        return self._rest[-1]

    def take(self) -> str:
        if not self.peek():
            raise Unsupported("this form of LLVM IR is not supported")
        return self._rest.pop()

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def skip(self) -> str:
        """Passes one token, and its arguments if it has any, as in `range(i32 0, 8)`."""
        word = self.take()
        if self.accept("("):
            while not self.accept(")"):
                self.skip()
        return word

    def flags(self) -> list[str]:
        """The words that come before the next type."""
        words = []
        while not self.at_type():
            words.append(self.skip())
        return words

    def attributes(self) -> int:
        """Passes the words before a value, or to the end. Gives the alignment among them, or 1."""
        alignment = 1
        while self.peek() and not STARTS_A_VALUE.fullmatch(self.peek()):
            if self.skip() == "align":
                alignment = int(self.take())
        return alignment

    def at_type(self) -> bool:
        token = self.peek()
        return token in _SCALARS or token in self._structs or bool(re.fullmatch(r"i\d+|void|[\[{<]", token))

    def type(self) -> LlvmType:
        token = self.take()
        if token in self._structs:
            return Tokens(self._structs[token], self._structs, self._alignment).type()
        if token in ("void", "opaque"):
            return VOID
        if token == "{" or (token == "<" and self.accept("{")):
            return self._struct(packed=token == "<")
        if token in ("[", "<") and self.peek().isdigit():
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            vector_align = 1 << (count * size_of(element) - 1).bit_length()
            return ArrayType(element, count, self._align_of(element) if token == "[" else vector_align)
        if re.fullmatch(r"i\d+", token):
            return DOUBLE_WORD if token == "i128" else Type("int", int(token[1:]))
        if token not in _SCALARS:
            raise Unsupported("this LLVM type is not supported")
        return _SCALARS[token]

    def _align_of(self, type: LlvmType) -> int:
        return self._alignment(type) if isinstance(type, Type) else type.align

    def _struct(self, packed: bool) -> StructType:
        fields, end, align = [], 0, 1
        while not self.accept("}"):
            field = self.type()
            field_align = 1 if packed else self._align_of(field)
            fields.append((_round_up(end, field_align), field))
            end, align = fields[-1][0] + size_of(field), max(align, field_align)
            self.accept(",")
        if packed:
            self.take()
        return StructType(tuple(fields), _round_up(end, align), align)
