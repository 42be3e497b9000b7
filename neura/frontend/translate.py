"""From a source file to the kernel's control-flow graph, without running anything."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from neura.errors import CompileError
from neura.frontend.sources import ParsedSource, SourceTexts, parse_source
from neura.ir import PTR, Address, Argument, Function, Global
from neura.ir.records import BYTE
from neura.ir.size import check_size, likely_size
from neura.llvm.importing.calls import refuse_impossible_calls
from neura.llvm.importing.importer import Imported, ImportSettings, import_function
from neura.llvm.memory.address_space import HEAP, AddressSpace, Buffer
from neura.llvm.memory.pointers import Pointers
from neura.llvm.memory.stored_pointers import (
    escaping_buffers,
    resolve_loaded_pointers,
    shares_pointers,
    store_pointers_as_integers,
)
from neura.llvm.pipeline import inlined_size, optimise
from neura.llvm.structure.debug import Shape
from neura.llvm.structure.module import LlvmModule
from neura.options import KernelSource

MAX_INSTRUCTIONS = 100_000


@dataclass(frozen=True)
class Translation:
    source: ParsedSource
    function: Function
    space: AddressSpace
    shapes: dict[Buffer, Shape]
    """Of the arguments and globals whose types hold pointers."""
    pointees: frozenset[Buffer]
    """What pointers in memory may lead to. Empty unless the kernel exchanges pointers with its caller."""


def translate(source: KernelSource) -> Translation:
    return translate_parsed(parse_source(source, SourceTexts.read(source)), AddressSpace())


def translate_parsed(
    source: ParsedSource, space: AddressSpace, pointed: Collection[Buffer] = (HEAP,)
) -> Translation:
    """`pointed` are the buffers that pointers in the inputs lead to."""
    module, symbol = source.module, source.prototype.symbol
    refuse_impossible_calls(module, symbol)
    subject = module.subject(symbol)
    if (size := inlined_size(module, symbol)) > MAX_INSTRUCTIONS:
        raise CompileError(
            f"{subject} has {size:,} LLVM instructions once inlined, and the limit is {MAX_INSTRUCTIONS:,}"
        )
    optimised = optimise(module, symbol, not any(isinstance(buffer, Argument) for buffer in pointed))
    function, initially_pointed = _imported(source, optimised, space)
    check_size(subject, likely_size(op.name for op in function.ops()))
    shapes = _shapes(source, function)
    if not shares_pointers(function, declared=bool(shapes)):
        resolve_loaded_pointers(function, space)
        return Translation(source, function, space, shapes, frozenset())
    pointees = frozenset({*pointed, *initially_pointed, *escaping_buffers(function)} or {HEAP})
    store_pointers_as_integers(function, space, pointees)
    if HEAP in pointees:
        dtype = Pointers(function).dtype_by_use(HEAP)
        function.globals[HEAP.name] = Global(bytes(8), BYTE if dtype is None else dtype)
    return Translation(source, function, space, shapes, pointees)


def _imported(source: ParsedSource, optimised: LlvmModule, space: AddressSpace) -> Imported:
    prototype = source.prototype
    settings = ImportSettings(
        prototype.symbol, prototype.params, prototype.returns, source.file, source.promised, space
    )
    if not prototype.untyped:
        return import_function(optimised, settings)
    as_written = import_function(optimised, replace(settings, splits_unaligned=False))
    pointers, params = Pointers(as_written.function), list(prototype.params)
    for index in prototype.untyped:
        if (dtype := pointers.dtype_by_use(Argument(PTR, index))) is not None:
            params[index] = replace(params[index], dtype=dtype)
    # Again, since copies and fills go by the types of the buffers.
    return import_function(optimised, replace(settings, params=params))


def _shapes(source: ParsedSource, function: Function) -> dict[Buffer, Shape]:
    debug, variables = source.module.debug, source.module.variables
    shapes: dict[Buffer, Shape] = {Argument(PTR, at): shape for at, shape in source.prototype.shapes.items()}
    for name, data in function.globals.items():
        if data.observable and name in variables:
            shapes[Address(name)] = debug.shape(debug.declared_type(variables[name]))
    return {buffer: shape for buffer, shape in shapes.items() if shape.links}
