"""One kernel on one array: compile, map, generate, simulate, verify."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neura.flow.compiler import Compiled, compile_kernel
    from neura.flow.outcome import Outcome, output_texts, write_outputs
    from neura.flow.stages import bound, evaluate, run, warm_up
    from neura.passes.target import Target

__all__ = [
    "Compiled",
    "Outcome",
    "Target",
    "bound",
    "compile_kernel",
    "evaluate",
    "output_texts",
    "run",
    "warm_up",
    "write_outputs",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that reading a row's type does not load the compiler."""
    if name not in __all__:
        raise AttributeError(f"module 'neura.flow' has no attribute '{name}'")
    modules = (import_module(f"{__name__}.{module}") for module in ("compiler", "outcome", "stages"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
