"""An MLIR file: read, checked and printed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from xdsl.dialects import builtin, func
from xdsl.ir import Block, Operation, SSAValue
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from neura.errors import CompileError, Unsupported
from neura.mlir.operations import NeuraOp, PlainOp
from neura.mlir.parse import ModuleParser
from neura.mlir.tensors import argument_names, has_tensors, lowered_to_loops
from neura.mlir.written import WrittenOp
from userfiles.errors import InputError
from userfiles.text import read_text

MAX_FILE_BYTES = 16 << 20
ACCELERATOR = builtin.StringAttr("neura")


def lines_of(op: Operation) -> tuple[int, int]:
    """Its line in the kernel's source, if the file names one, and its line in the file; else 0."""
    place = op.location
    return (place.line.data, place.column.data) if isinstance(place, builtin.FileLineColLoc) else (0, 0)


def in_file_only(op: Operation) -> builtin.FileLineColLoc:
    return builtin.FileLineColLoc(
        builtin.StringAttr(""), builtin.IntAttr(0), builtin.IntAttr(lines_of(op)[1])
    )


def is_accelerated(op: Operation) -> bool:
    return op.attributes.get("accelerator") == ACCELERATOR


@dataclass
class Module:
    origin: str
    root: builtin.ModuleOp
    aliases: list[str]
    verbatim: dict[Operation, str]
    """The text of each top-level `llvm` operation that no pass has changed."""
    names: dict[SSAValue, str]
    """As the file spells them; xDSL's own hints lose endings such as `_1`."""

    def functions(self) -> list[func.FuncOp]:
        return [op for op in self.root.walk() if isinstance(op, func.FuncOp) and op.body.blocks]

    def candidates(self) -> list[func.FuncOp]:
        """The functions that are marked for the accelerator or, if none is, all that could be."""
        functions = self.functions()
        if marked := [op for op in functions if is_accelerated(op)]:
            return marked
        kernels = [op for op in functions if op.sym_name.data != "main"]
        if not kernels:
            self.refuse_kernels()
        return kernels or functions

    def refuse_kernels(self) -> None:
        """Raises if the parser could keep a function other than `main` only as text."""
        for op in self.root.ops:
            if "line" in op.properties and op.properties["sym_name"] != builtin.StringAttr("main"):
                self.refuse(op)

    def symbol(self, name: str) -> Operation | None:
        wanted = builtin.StringAttr(name)
        return next((op for op in self.root.ops if op.properties.get("sym_name") == wanted), None)

    def global_names(self) -> list[str]:
        symbols = (op.properties.get("sym_name") for op in self.root.ops if not isinstance(op, func.FuncOp))
        return [symbol.data for symbol in symbols if isinstance(symbol, builtin.StringAttr)]

    def refuse(self, op: Operation) -> None:
        """Raises if the parser could keep this symbol only as text."""
        if isinstance(reason := op.properties.get("refusal"), builtin.StringAttr):
            line = op.properties.get("line")
            number = line.data if isinstance(line, builtin.IntAttr) else lines_of(op)[1]
            raise CompileError(f"{self.origin}:{number}: {reason.data}")

    @contextmanager
    def blaming(self, op: Operation) -> Iterator[None]:
        try:
            yield
        except Unsupported as fault:
            line = lines_of(op)[1] or lines_of(op.parent_op() or op)[1]
            raise CompileError(f"{self.origin}:{line}: {fault}") from None

    def text(self) -> str:
        stream = StringIO()
        _Printer(stream, self.verbatim).print_op(self.root)
        body = stream.getvalue().removeprefix("builtin.")
        return "".join(f"{line}\n" for line in (*self.aliases, body))


def read_module(path: Path) -> Module:
    text = read_text(path, MAX_FILE_BYTES)
    if has_tensors(text):
        module = parse_module(lowered_to_loops(text, str(path)), str(path), derived=True)
        for function in module.functions():
            module.names |= zip(function.args, argument_names(text, function.sym_name.data), strict=False)
        return module
    return parse_module(text, str(path))


def parse_module(text: str, origin: str, derived: bool = False) -> Module:
    if not re.sub("//.*", "", text).strip():
        raise InputError(f"{origin}: holds no operations")
    parser = None
    try:
        parser = ModuleParser(text, derived)
        root = parser.parse_module()
    except ParseError as error:
        line = parser.line(error.span.start) if parser else 1
        place = f"{origin}: once its tensors are lowered" if derived else f"{origin}:{line}"
        raise InputError(f"{place}: {_first_line(error.msg)}") from None
    except Exception as error:  # xDSL reports some bad input by assertions and built-in errors
        cause = "brackets nest too deeply" if isinstance(error, RecursionError) else _first_line(str(error))
        raise InputError(f"{origin}:{parser.line(parser.pos) if parser else 1}: {cause}") from None
    module = Module(origin, root, parser.aliases, parser.verbatim, parser.names)
    for op in root.walk():
        with module.blaming(op):
            _check(op)
    return module


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0] or "this is not valid MLIR"


def _check(op: Operation) -> None:
    if isinstance(op, NeuraOp):
        op.check()
    elif not isinstance(op, PlainOp):
        try:
            op.verify(verify_nested_ops=False)
        except Exception as error:
            raise Unsupported(f"{op.name}: {_first_line(str(error))}") from None


class _Printer(Printer):
    def __init__(self, stream: StringIO, verbatim: dict[Operation, str]) -> None:
        super().__init__(stream=stream)
        self.verbatim = verbatim

    def print_op(self, op: Operation) -> None:
        if op in self.verbatim:
            self.print_string(self.verbatim[op], indent=0)
        elif isinstance(op, NeuraOp):
            attrs = {
                key: "" if value == builtin.UnitAttr() else str(value) for key, value in op.attributes.items()
            }
            self.print_pieces(op, op.statement(attrs).pieces())
        elif isinstance(op, WrittenOp) and isinstance(
            written := op.properties.get("written"), builtin.StringAttr
        ):
            self.print_pieces(op, op.pieces(written.data))
        else:
            super().print_op(op)

    def print_pieces(self, op: Operation, pieces: list[object]) -> None:
        self._print_results(op)
        for piece in pieces:
            if isinstance(piece, SSAValue):
                self.print_ssa_value(piece)
            elif isinstance(piece, Block):
                self.print_block_name(piece)
            else:
                self.print_string(str(piece))
