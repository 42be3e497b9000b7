"""A module on its way through passes. A function stays plain data from one `neura` pass to the next."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.rewriter import Rewriter

from arch_space.spec import Array
from neura.ir import Function
from neura.mlir.convert import convert
from neura.mlir.lowering import dialects_in, lower
from neura.mlir.module import ACCELERATOR, Module, is_accelerated, parse_module
from neura.mlir.write import function_lines
from userfiles.errors import InputError

MAP, FLATTEN, MOVE = "--map-to-accelerator", "--transform-ctrl-to-data-flow", "--insert-data-mov"
LOWERINGS = {
    "affine": "--lower-affine",
    "scf": "--convert-scf-to-cf",
    "arith": "--lower-arith-to-neura",
    "math": "--lower-arith-to-neura",
    "memref": "--lower-memref-to-neura",
    "builtin": "--lower-builtin-to-neura",
    "cf": "--lower-llvm-to-neura",
    "func": "--lower-llvm-to-neura",
    "llvm": "--lower-llvm-to-neura",
}
"""The pass that takes each dialect away, in the order in which they must run."""
_LEAVES = {"affine": ("scf", "arith", "memref"), "scf": ("cf", "arith")}


@dataclass
class Session:
    module: Module
    array: Array
    flag: str = ""
    """The pass that is running."""
    counts_as_llvm: set[str] = field(default_factory=set)
    converted: dict[func.FuncOp, Function] = field(default_factory=dict)

    def marked(self) -> list[func.FuncOp]:
        return [op for op in self.module.functions() if is_accelerated(op)]

    def assign_accelerator(self) -> None:
        """Marks each function that has a body and no accelerator, except `main`."""
        self.write_back()
        for op in self.module.functions():
            if op.sym_name.data != "main" and "accelerator" not in op.attributes:
                op.attributes["accelerator"] = ACCELERATOR
                self.module.verbatim.pop(op, None)
        if not self.marked():
            self.module.refuse_kernels()

    def lower(self, dialects: Collection[str], functions: Collection[func.FuncOp]) -> None:
        for op in functions:
            if op not in self.converted and dialects_in(op) & {*dialects}:
                self.module.verbatim.pop(op, None)
                lower(self.module, op, dialects)

    def functions(self) -> Iterator[Function]:
        """The marked ones, to change in place."""
        for op in self.marked():
            if op not in self.converted:
                if {inner.name for inner in op.body.walk() if inner.dialect_name() == "func"} == {
                    "func.return"
                }:
                    self.lower(["func"], [op])
                self.need(op.sym_name.data, _missing_lowerings(op))
                self.converted[op] = convert(self.module, op)
            yield self.converted[op]

    def required(self, *dataflow_flags: str) -> list[Function]:
        """For a pass that cannot be left out. It needs dataflow if `dataflow_flags` would lead there."""
        self.need("no function is marked", [] if self.marked() else ["--assign-accelerator"])
        functions = list(self.functions())
        for function in functions:
            self.need(function.name, () if function.dataflow else dataflow_flags)
        return functions

    def verify(self) -> None:
        """The module must print as text that passes the checks that any input gets."""
        module = parse_module(self.text(), f"{self.module.origin} after {self.flag}")
        for op in module.functions():
            if dialects_in(op) == {"neura"}:
                convert(module, op)

    def need(self, name: str, flags: Collection[str]) -> None:
        if flags:
            raise InputError(f"{self.module.origin}: {name}: {self.flag} needs {' '.join(flags)} first")

    def write_back(self) -> None:
        for old, function in self.converted.items():
            text = "\n".join(function_lines(function, self.module.global_names()))
            (new,) = parse_module(text, self.module.origin).functions()
            new.sym_visibility, new.res_attrs = (
                old.sym_visibility,
                old.res_attrs if function.returns else None,
            )
            new.location = old.location
            new.detach()
            self.module.verbatim.pop(old, None)
            Rewriter.replace_op(old, new)
        self.converted.clear()

    def text(self) -> str:
        self.write_back()
        return self.module.text()


def _missing_lowerings(function: func.FuncOp) -> list[str]:
    present = dialects_in(function)
    for dialect, left in _LEAVES.items():
        present |= {*left} if dialect in present else set()
    return list(dict.fromkeys(flag for dialect, flag in LOWERINGS.items() if dialect in present))
