"""The two jobs for which LLVM runs in this process, since clang has no flags for them."""

from collections.abc import Mapping
from pathlib import Path

import llvmlite.binding as llvm

from neura.errors import CompileError
from neura.libm import host_machine


def linked(texts: Mapping[Path, str]) -> str:
    """One module from those of several files."""
    first, *others = texts
    # A module must be freed before its context, which the garbage collector does not see to.
    with llvm.create_context() as context, llvm.parse_assembly(texts[first], context) as whole:
        for path in others:
            try:
                whole.link_in(llvm.parse_assembly(texts[path], context))
            except RuntimeError as error:
                name = str(error).partition("'")[2].partition("'")[0]
                repeated = f"'{name}' is defined in an earlier file too"
                raise CompileError(f"{path}: {repeated if 'multiply' in str(error) else error}") from None
        return str(whole)


def inlined_in_ssa_form(text: str) -> str:
    """Helpers inlined and variables in registers, and nothing yet concluded from undefined behaviour."""
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
        llvm.create_pass_builder(host_machine(), llvm.create_pipeline_tuning_options(0)) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.run(module, builder)
        return str(module)
