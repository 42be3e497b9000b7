"""The kernel of a C, C++ or LLVM file, and its parameters as the source declares them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neura.errors import CompileError
from neura.frontend.choice import choose_function
from neura.frontend.lengths import Length
from neura.ir import PTR, Param, Type
from neura.ir.records import BYTE, integer_dtype
from neura.llvm import clang
from neura.llvm.structure.debug import DebugInfo, Node, Shape
from neura.llvm.structure.function import FormalParameter
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import VOID, LlvmType, dtype_of
from neura.options import KernelSource
from userfiles.text import suffix_of

_NOT_A_NUMBER = "is not a number of at most 64 bits"
_OLD_STYLE = r"\([\w, ]+\)\n((?:    .*;\n)+) \{"
"""Parameters that are declared after their list, as before C89."""


@dataclass(frozen=True)
class Prototype:
    symbol: str
    params: list[Param]
    returns: np.dtype | None
    lengths: list[Length]
    untyped: frozenset[int] = frozenset()
    """The pointers whose elements have no declared type."""
    shapes: Mapping[int, Shape] = field(default_factory=dict)
    """What each pointer points to."""


def find_kernel(module: LlvmModule, wanted: str | None) -> str:
    """The kernel's symbol. Overloads go by their mangled names."""
    if wanted in module.functions:
        return str(wanted)
    symbols = [symbol for symbol in module.functions if not module.is_library(symbol)]
    if not symbols and clang.LANGUAGES.get(suffix_of(module.path)) == "c++":
        raise CompileError(f"{module.path}: defines no function; a template counts once it is instantiated")
    if wanted is None:
        own = [symbol for symbol in symbols if "kernel" in symbol.lower() or _in_main_file(module, symbol)]
        symbols = own if set(own) - {"main"} else symbols
    plain = {symbol: module.source_name(symbol) for symbol in symbols}
    wanted = wanted and wanted.rpartition("::")[2]
    uses = Counter(plain.values())
    if uses[wanted or ""] > 1:
        symbols, wanted = [symbol for symbol in symbols if plain[symbol] == wanted], None
    names = {symbol: plain[symbol] if uses[plain[symbol]] == 1 else symbol for symbol in symbols}
    calls = {
        names[caller]: {names.get(used, "") for used in module.reachable([caller])} for caller in symbols
    }
    chosen = choose_function(module.path, wanted, calls)
    return next(symbol for symbol in symbols if names[symbol] == chosen)


def _in_main_file(module: LlvmModule, symbol: str) -> bool:
    return module.debug.own_place(module.functions[symbol]).file == module.path


def read_prototype(source: KernelSource, module: LlvmModule, symbol: str) -> Prototype:
    debug, signature = module.debug, module.functions[symbol]
    returned, *passed = (
        module.tokens(text).type() for text in (signature.returns, *(p.type for p in signature.parameters))
    )
    subprogram, name = debug.attached(signature), module.source_name(symbol)
    subject = module.subject(symbol)
    untyped: list[Node] = [{}] * (1 + len(signature.parameters))
    result, *types = debug.children(debug.child(subprogram, "type"), "types") or untyped
    if signature.variadic:
        raise CompileError(f"{subject} takes a variable number of arguments, which an array cannot")
    if (result and not debug.is_number(result)) or not (returned == VOID or _is_number(returned)):
        raise CompileError(f"{subject} returns what {_NOT_A_NUMBER}; store it through a pointer argument")
    declared = {node.get("arg"): debug.name(node) for node in debug.children(subprogram, "retainedNodes")}
    names = [
        declared.get(str(index + 1)) or _llvm_name(signature.parameters, index) for index in range(len(types))
    ]
    for index, type in enumerate(types):
        actual = passed[index] if index < len(passed) else VOID
        if not (
            debug.is_number(type) or debug.is_pointer(type) if type else actual == PTR or _is_number(actual)
        ):
            raise CompileError(
                f"{subject} takes '{names[index]}', which {_NOT_A_NUMBER}; pass a pointer to it"
            )
    if len(types) != len(signature.parameters):
        raise CompileError(f"{subject} has parameters that its debug information does not describe")
    params = [_param(debug, *parts) for parts in zip(names, passed, signature.parameters, types, strict=True)]
    text = _declaration(source, name, names) if any(map(debug.is_pointer, types)) else ""
    lengths = [_length(source, debug, text, *pair) for pair in zip(params, types, strict=True)]
    return Prototype(
        symbol,
        [
            replace(param, extent=length.fixed * param.dtype.itemsize)
            for param, length in zip(params, lengths, strict=True)
        ],
        None if returned == VOID else _number_dtype(debug, result, returned, signature.flags),
        lengths,
        frozenset(
            at for at, type in enumerate(types) if params[at].type == PTR and not _pointee(debug, type)
        ),
        {at: debug.shape(_pointee(debug, type)) for at, type in enumerate(types) if debug.is_pointer(type)},
    )


def _is_number(type: LlvmType) -> bool:
    return isinstance(type, Type) and type != PTR and type.bits <= 64 and type != Type("float", 16)


def _llvm_name(parameters: Sequence[FormalParameter], index: int) -> str:
    name = parameters[index].name[1:].strip('"') if index < len(parameters) else "0"
    return f"arg{index}" if name.isdigit() else name


def _pointee(debug: DebugInfo, type: Node) -> Node:
    return debug.plain(debug.child(debug.plain(type), "baseType"))


def _number_dtype(debug: DebugInfo, declared: Node, type: LlvmType, attributes: Sequence[str]) -> np.dtype:
    # An old-style definition's `float` arrives as a `double`.
    if declared and debug.dtype(declared).kind != "f":
        return debug.dtype(declared)
    unsigned = isinstance(type, Type) and "zeroext" in attributes
    return integer_dtype(type.bits, signed=False) if unsigned and isinstance(type, Type) else dtype_of(type)


def _param(debug: DebugInfo, name: str, type: LlvmType, parameter: FormalParameter, declared: Node) -> Param:
    assert isinstance(type, Type)
    if type != PTR:
        return Param(name, type, _number_dtype(debug, declared, type, parameter.attributes))
    return Param(name, PTR, debug.dtype(_pointee(debug, declared)) if declared else BYTE)


def _declaration(source: KernelSource, name: str, params: list[str]) -> str:
    """The text of the parameter list. Only there does an array parameter keep its first dimension."""
    if suffix_of(source.path) not in clang.LANGUAGES:
        return ""
    printed = re.sub(_OLD_STYLE, _as_prototype, clang.declarations(source, name))
    lists = re.findall(rf"\b{re.escape(name)}(?:<.*>)?(\(.*)\{{$", printed, re.MULTILINE)
    heads = [text for text in lists if not re.search(r"\)\s*[;=]", text)]
    return max(reversed(heads), key=lambda text: sum(param in text for param in params), default="")


def _as_prototype(old_style: re.Match[str]) -> str:
    return f"({', '.join(line.strip(' ;') for line in old_style[1].splitlines())}) {{"


def _length(source: KernelSource, debug: DebugInfo, declaration: str, param: Param, type: Node) -> Length:
    if not debug.is_pointer(type):
        return Length()
    pointee = _pointee(debug, type)
    row = debug.size(pointee) // param.dtype.itemsize
    sizes = _array_sizes(declaration, param.name)
    if "reference" in debug.plain(type)["tag"] or param.name == "this":
        sizes = ["1"]
    elif not sizes and (alias := re.search(rf"(\w+) {re.escape(param.name)}[,)]", declaration)):
        sizes = _array_sizes(clang.declarations(source, alias[1]), alias[1])
    if row:
        return Length((sizes[0], str(row)) if sizes else (), row)
    while pointee.get("tag") == "DW_TAG_array_type":  # of run-time size
        pointee = debug.plain(debug.child(pointee, "baseType"))
    return Length((*sizes, str(debug.size(pointee) // param.dtype.itemsize)) if sizes else ())


def _array_sizes(text: str, name: str) -> list[str]:
    match = re.search(rf"(?<![\w\[]){re.escape(name)}((?:\[[^\]]*\])+)", text)
    sizes = (
        re.findall(r"\[(?:(?:static|const|volatile|_*restrict)\b ?)*([^\]]*)\]", match[1]) if match else []
    )
    return sizes if sizes and sizes[0] else []
