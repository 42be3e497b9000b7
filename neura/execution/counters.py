"""`loop_control`: the one operation that steps through states. docs/machine.md has its rules."""

from typing import Any

import numpy as np

from neura.execution.core import RESULTS, Core
from neura.ir.words import DESCENDS, RESTARTS
from neura.jit import inline

_IDLE, _COUNTING, _EMPTY, _CLOSING, _FINISHED = range(5)
_STEP, _ADVANCE = 3, 4  # positions among the operands, after go, start and end


@inline
def count(core: Core, index: int) -> None:
    """One wave of a counter: it steps, starts if it is then idle, and shows where it stands."""
    op, counter, words, valid = core.ops[index], core.latches[index], core.words, core.valid
    descends, restarts = op.mode & DESCENDS != 0, op.mode & RESTARTS != 0
    if counter.phase == _COUNTING:
        if op.count <= _ADVANCE or _is_true(core, core.operands[op.first + _ADVANCE].cell):
            if _is_final(counter, descends):
                counter.phase = _IDLE if restarts else _CLOSING
            else:
                counter.index += counter.step
    elif counter.phase != _IDLE:
        counter.phase = _IDLE if restarts else _FINISHED

    step = core.operands[op.first + _STEP].cell
    if counter.phase == _IDLE and _is_true(core, op.a) and valid[op.b] and valid[op.c] and valid[step]:
        counter.index, counter.end, counter.step = words[op.b], words[op.c], words[step]
        has_trips = counter.index > counter.end if descends else counter.index < counter.end
        counter.phase = _COUNTING if has_trips else _EMPTY

    counting, empty = counter.phase == _COUNTING, counter.phase == _EMPTY
    _show(core, RESULTS * index, counting, counter.index)
    _show(core, RESULTS * index + 1, counting or empty or counter.phase == _CLOSING, np.int64(counting))
    _show(core, RESULTS * index + 2, counting or empty, np.int64(empty or _is_final(counter, descends)))


@inline
def _is_true(core: Core, cell: int) -> bool:
    return core.valid[cell] and core.words[cell] != 0


@inline
def _is_final(counter: Any, descends: bool) -> Any:
    """Compares the distance left with the step, as the next index might not fit a word."""
    left, step = np.uint64(counter.end) - np.uint64(counter.index), np.uint64(counter.step)
    return left >= step if descends else left <= step  # negated, unsigned numbers swap their order


@inline
def _show(core: Core, cell: int, valid: bool, word: Any) -> None:
    core.words[cell], core.valid[cell] = word, valid
    core.counts[cell] += valid
