"""An MLIR kernel as LLVM IR, so that it gets the same clean-up and native reference as one in C."""

from dataclasses import replace

from neura.errors import CompileError
from neura.frontend.choice import choose_function
from neura.frontend.lengths import declared_length
from neura.frontend.mlir_export import llvm_text
from neura.frontend.prototype import Prototype
from neura.mlir.attributes import symbol_name
from neura.mlir.lowering import lowered_function
from neura.mlir.module import in_file_only, read_module
from neura.mlir.reference.statements import c_source
from neura.options import KernelSource
from neura.passes.pipelines import executable
from neura.passes.scalarise import returned_lanes


def to_llvm(source: KernelSource) -> tuple[str, Prototype, str | None]:
    """The module's text, the kernel's prototype, and its independent reference in C if it has one."""
    module = read_module(source.path)
    functions = {
        op.sym_name.data: op for op in (module.functions() if source.function else module.candidates())
    }
    if source.function and (symbol := module.symbol(source.function)):
        module.refuse(symbol)
    calls = {
        name: {symbol_name(op.properties["callee"]) for op in function.walk() if "callee" in op.properties}
        for name, function in functions.items()
    }
    chosen = functions[choose_function(source.path, source.function, calls)]
    for op in module.root.walk():  # the lines to show are this file's, whatever source it came from
        op.location = in_file_only(op)
    function = lowered_function(module, chosen)
    for index, argument in enumerate(chosen.args):
        name = module.names[argument]
        if function.params[index].name == f"arg{index}" and not name.isdigit():
            function.params[index] = replace(function.params[index], name=name)
    if function.dataflow:
        raise CompileError(
            f"{source.path}: {function.name} is flattened already; use neura map or neura interpret"
        )
    if returned_lanes(function):
        raise CompileError(f"{source.path}: {function.name} returns a vector; store it in a buffer instead")
    lengths = [declared_length(param) for param in function.params]
    prototype = Prototype(function.name, function.params, function.returns, lengths)
    return llvm_text(executable(function), source.path), prototype, c_source(module, chosen)
