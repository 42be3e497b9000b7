"""Watching an interpreter work."""

from collections.abc import Callable

from neura.execution.core import RESULTS, Core
from neura.ir import Const, Op

Trace = Callable[[int, Op, list[Const | None]], None]
"""Takes the wave (in control-flow mode, the block's label), an operation, and its results, None if invalid.

An operation without results gives its first operand, if it has one.
"""


def results(core: Core, index: int, op: Op) -> list[Const | None]:
    return [
        core.value(RESULTS * index + n, value.type) for n, value in enumerate(op.results or op.operands[:1])
    ]
