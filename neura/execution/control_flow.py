"""The interpreter that follows blocks."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from neura.errors import Trap, Unfinished
from neura.execution.core import RESULTS, Core, ValueCells
from neura.execution.memory import Memory
from neura.execution.semantics import PASSES_WORD, QUIET, RETURNED, TRAPPED, execute, trap_message
from neura.execution.trace import Trace, results
from neura.execution.transfers import transfer
from neura.ir import Function, Interface, Op
from neura.ir.encoding import Code
from neura.ir.operation import Operation
from neura.ir.sequence import COMMAND, Transfer
from neura.jit import entry, inline
from neura.state import State

MAX_ITERATIONS = 500_000_000
"""The default limit on the runs of one block, and on waves."""
_STEPS_BETWEEN_CHECKS = 1 << 24  # compiled code does not see Ctrl-C either
_STUCK, _ENDLESS, _REPEATS = range(TRAPPED + 1, TRAPPED + 4)
_NOWHERE = -1


@dataclass(frozen=True)
class BlockRun:
    state: State
    block_counts: dict[int, int]
    """How often each block ran, by label."""


class _Branches(NamedTuple):
    first_jumps: np.ndarray
    """For each operation, a row of `jumps`."""
    jumps: np.ndarray
    """The target block, its first operation, and a range of `moves`."""
    moves: np.ndarray
    """From an argument's cell to a parameter's, in an order that is safe."""
    visits: np.ndarray


def interpret(
    function: Function, inputs: State, trace: Trace | None = None, max_iterations: int = MAX_ITERATIONS
) -> BlockRun:
    """Runs a control-flow graph. Raises `Trap`, also when a block runs more than `max_iterations` times."""
    # The extra `yield` stops a block that lacks a terminator.
    blocks = {label: [*map(_runnable, block.ops), Op("yield")] for label, block in function.blocks.items()}
    ops = [op for block in blocks.values() for op in block]
    labels = [label for label, block in blocks.items() for _ in block]
    memory = Memory(Interface.of(function), inputs)
    cells = ValueCells(function, ops, memory)
    branches = _branches(function, blocks, cells)
    core = cells.wired()
    core.ops["mode"][core.ops["code"] == Code.GRANT_ALWAYS] = PASSES_WORD

    effect, index = QUIET, 0
    stride = 1 if trace else _STEPS_BETWEEN_CHECKS
    while effect == QUIET:
        before = index
        effect, index = _run(core, branches, index, stride, _NOWHERE, max_iterations)
        if trace and effect in (QUIET, RETURNED):
            trace(labels[before], ops[before], results(core, before, ops[before]))
        elif effect == QUIET:
            effect, index = _look_for_repeat(core, branches, index, max_iterations)
        if effect == _STUCK and (command := ops[index].attrs.get(COMMAND)) is not None:
            if isinstance(command, Transfer):
                transfer(command, memory)
            effect, index = QUIET, index + 1
    if effect != RETURNED:
        raise _trap(effect, ops[index], memory, core.words[RESULTS * index], max_iterations)
    returned = next(iter(results(core, index, ops[index])), None)
    return BlockRun(memory.state(returned), dict(zip(blocks, branches.visits.tolist(), strict=True)))


def _runnable(op: Op) -> Op:
    """The compiled loop stops at a `yield`, and so hands the sequencer's commands back."""
    return Op("yield", attrs=op.attrs) if op.name == COMMAND else op


def _look_for_repeat(core: Core, branches: _Branches, index: int, max_iterations: int) -> tuple[int, int]:
    """A loop that comes round with nothing changed never ends. Memory is large, so it is compared last."""
    values = [core.words, core.valid, core.latches]
    for watched in (values, [*values, core.memory]):
        start, before = index, [array.tobytes() for array in watched]
        effect, index = _run(core, branches, start, _STEPS_BETWEEN_CHECKS, start, max_iterations)
        if effect != QUIET or index != start or before != [array.tobytes() for array in watched]:
            return effect, index
    return _REPEATS, index


def _trap(effect: int, op: Op, memory: Memory, word: int, max_iterations: int) -> Trap:
    name, operation = memory.interface.name, Operation.of(op)
    if effect == TRAPPED:
        return Trap(trap_message(operation, memory, word))
    if effect == _STUCK:
        cause = f"{operation.label} has an invalid condition" if op.jumps else "no valid return ends it"
        return Trap(f"{name} stalls: {cause}")
    loop = f"the loop at line {op.line}" if op.line else "a loop"
    if effect == _REPEATS:
        return Trap(f"{name}: {loop} never ends")
    return Unfinished(f"{name}: {loop} has not ended after {max_iterations:,} iterations")


def _branches(function: Function, blocks: dict[int, list[Op]], cells: ValueCells) -> _Branches:
    targets = dict(zip(blocks, enumerate(accumulate(map(len, blocks.values()), initial=0)), strict=False))
    first_jumps: list[int] = []
    jumps: list[tuple[int, ...]] = []
    moves: list[tuple[int, int]] = []
    for op in (op for block in blocks.values() for op in block):
        first_jumps.append(len(jumps))
        for jump in op.jumps:
            sources = [cells.of(argument) for argument in jump.args]
            params = [cells.of(param) for param in function.blocks[jump.label].params]
            first = len(moves)
            for position, source in enumerate(sources):
                if source in params[:position]:  # it is overwritten before its turn
                    sources[position] = cells.fresh()
                    moves.append((source, sources[position]))
            moves += zip(sources, params, strict=True)
            jumps.append((*targets[jump.label], first, len(moves)))
    visits = np.zeros(len(blocks), np.int64)
    visits[0] = 1
    tables = np.array(jumps, np.int64).reshape(-1, 4), np.array(moves, np.uint32).reshape(-1, 2)
    return _Branches(np.array(first_jumps, np.int64), *tables, visits)


@entry
def _run(
    core: Core, branches: _Branches, index: int, steps: int, pause: int, max_iterations: int
) -> tuple[int, int]:
    """Runs `steps` operations, or until it reaches `pause`. Gives why it stopped, and at which operation."""
    for _ in range(steps):
        op = core.ops[index]
        if op.code < Code.RESERVE:
            effect = execute(core, index)
            if effect >= RETURNED:
                return effect, index
        elif op.code == Code.RESERVE:
            core.valid[RESULTS * index] = False
        else:
            _copy(core, op.a, RESULTS * index)
            if op.code == Code.CTRL_MOV:
                _copy(core, op.a, op.b)
            elif op.code == Code.YIELD or not core.valid[op.a]:
                return _STUCK, index
            else:
                jump = branches.first_jumps[index] + (op.code == Code.COND_BR and core.words[op.a] == 0)
                for move in range(branches.jumps[jump, 2], branches.jumps[jump, 3]):
                    _copy(core, branches.moves[move, 0], branches.moves[move, 1])
                branches.visits[branches.jumps[jump, 0]] += 1
                if branches.visits[branches.jumps[jump, 0]] > max_iterations:
                    return _ENDLESS, index
                index = branches.jumps[jump, 1] - 1
        index += 1
        if index == pause:
            break
    return QUIET, index


@inline
def _copy(core: Core, source: int, target: int) -> None:
    core.words[target], core.valid[target] = core.words[source], core.valid[source]
