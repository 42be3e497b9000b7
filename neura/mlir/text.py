"""Functions from MLIR files, and back to text."""

from pathlib import Path

from neura.ir import Function
from neura.mlir.write import function_text

__all__ = ["function_text", "read_functions"]


def read_functions(path: Path) -> list[Function]:
    """Those marked for the accelerator or, if none is, all but `main`; lowered to the `neura` dialect."""
    from neura.mlir.lowering import lowered_function
    from neura.mlir.module import read_module

    module = read_module(path)
    return [lowered_function(module, source) for source in module.candidates()]
