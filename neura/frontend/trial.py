"""Runs a kernel on its inputs: in the interpreter, which names the line of a fault, and as native code."""

from contextlib import suppress
from typing import NamedTuple

from neura.errors import Unfinished
from neura.execution.control_flow import BlockRun, interpret
from neura.frontend.native.isolation import NativeFailure, TooLong
from neura.frontend.native.reference import NativeRun, run_native
from neura.frontend.translate import Translation
from neura.ir import Function
from neura.state import State

_SHORT_RUN = 1 << 27
"""Operations: about a second's worth."""


class Trial(NamedTuple):
    interpreted: BlockRun
    native: NativeRun | None
    """If the kernel is long enough for native code to have gone first."""


def try_inputs(translation: Translation, function: Function, inputs: State, max_iterations: int) -> Trial:
    """Raises `Trap`. The interpreter could take minutes to reach the limit, so native code looks ahead.

    `function` is the translation's, or an instrumented copy.
    """
    short, native = min(max_iterations // 16, _SHORT_RUN // sum(1 for _ in function.ops())), None
    with suppress(Unfinished):
        return Trial(interpret(function, inputs, max_iterations=short), None)
    try:
        native = run_native(translation, inputs, max_iterations)
    except TooLong as failure:
        raise Unfinished(f"'{function.name}' {failure}; if it ends at all, give it smaller sizes") from None
    except NativeFailure:
        pass  # the interpreter will say where
    return Trial(interpret(function, inputs, max_iterations=max_iterations), native)
