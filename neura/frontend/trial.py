"""Runs a kernel on its inputs in the interpreter, which names the line of a fault."""

from contextlib import suppress

from neura.errors import Trap, Unfinished
from neura.execution.control_flow import Run, interpret
from neura.frontend.native import NativeFailure, TooLong, run_native
from neura.frontend.translate import Translation
from neura.state import State

_SHORT_RUN = 1 << 27
"""Operations: about a second's worth."""


def interpreted(translation: Translation, inputs: State, max_iterations: int) -> Run:
    """Raises `Trap`. The interpreter could take minutes to reach the limit, so native code looks ahead."""
    function = translation.function
    short = min(max_iterations // 16, _SHORT_RUN // sum(1 for _ in function.ops()))
    with suppress(Unfinished):
        return interpret(function, inputs, max_iterations=short)
    try:
        run_native(translation.module, translation.prototype.symbol, function, inputs, max_iterations)
    except TooLong as failure:
        raise Trap(f"'{function.name}' {failure}; if it ends at all, give it smaller sizes") from None
    except NativeFailure:
        pass  # the interpreter will say where
    return interpret(function, inputs, max_iterations=max_iterations)
