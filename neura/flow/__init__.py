"""One kernel on one array: compile, map, generate, simulate, verify."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neura.flow.stages import (
        Compiled,
        Outcome,
        Target,
        bound,
        compile_kernel,
        evaluate,
        output_texts,
        run,
        warm_up,
        write_outputs,
    )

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
    from neura.flow import stages

    return getattr(stages, name)
