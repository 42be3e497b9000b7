"""What each operation does. Both interpreters, the simulator and constant folding use this alone."""

from typing import Any

import numpy as np

from neura.execution.arithmetic import compute
from neura.execution.core import RESULTS, Core
from neura.execution.counters import count
from neura.execution.intrinsics import read_word, write_word
from neura.execution.memory import OFFSET_BITS, Memory
from neura.ir import Const, Op
from neura.ir.encoding import Code, encode
from neura.ir.opcodes import LOADS, STORES
from neura.ir.operation import Operation
from neura.ir.words import ZERO_EXTENDS, unsigned, wrap
from neura.jit import inline, inner, int64

QUIET, STORED, RETURNED, TRAPPED = range(4)
"""What `execute` did besides writing results."""
PASSES_WORD = 1
"""A mode of `grant_always`: in a control-flow graph it keeps an invalid operand's word."""


@inline
def execute(core: Core, index: int) -> int:
    """Evaluates one operation from its operands' cells into its results'.

    A store or a return has one result too: its value, valid when it acted. A trap leaves the address there.
    """
    op, words, valid, result = core.ops[index], core.words, core.valid, np.uint64(RESULTS * index)
    code, word, effect = op.code, words[op.a], QUIET
    ready = valid[op.a] & valid[op.b] & valid[op.c]
    if code <= Code.UREM:
        if ready:
            if code >= Code.DIV and words[op.b] == 0:
                return TRAPPED
            word = compute(
                int64(code),
                int64(op.mode),
                int64(op.bits),
                int64(op.source_bits),
                word,
                words[op.b],
                words[op.c],
            )
    elif code == Code.GRANT_PREDICATE:
        ready &= words[op.b] != 0
    elif code == Code.PHI:
        ready, word = _first_valid(core, op)
    elif code <= Code.STORE:
        ready, address = _address(core, op)
        if code == Code.GEP:
            word = wrap(address, op.bits)
        elif ready:
            position = _locate(core.starts, (address & core.address_mask) + core.origin, op.source_bits)
            core.latches[index].index = position
            if position < 0:
                words[result] = address
                return TRAPPED
            if code == Code.LOAD:
                word = _load(core.memory, position, op)
            else:
                _store(core.memory, position, op, word)
                effect = STORED
    elif code == Code.LOOP_CONTROL:
        count(core, index)
        return QUIET
    elif code == Code.CUSTOM:
        ready, _ = _address(core, op)  # for whether all its operands are valid
        word = _custom(core, op) if ready else 0
    elif code == Code.GRANT_ONCE:
        ready &= core.latches[index].phase == 0
        core.latches[index].phase |= ready
    elif code == Code.GRANT_ALWAYS:
        ready, word = True, word if ready or op.mode == PASSES_WORD else 0
    elif ready:
        effect = RETURNED
    words[result], valid[result] = word, ready
    core.counts[result] += ready
    return effect


@inner
def _custom(core: Core, op: Any) -> int:
    words, word = core.words, 0
    for position in range(op.first_step, op.first_step + op.steps):
        step = core.steps[position]
        if step.code == Code.LOAD:
            word = words[step.offset + (words[step.a] & step.count - 1)]
        else:
            widths = int64(step.bits), int64(step.source_bits)
            word = compute(
                int64(step.code),
                int64(step.mode),
                widths[0],
                widths[1],
                words[step.a],
                words[step.b],
                words[step.c],
            )
        words[step.first] = word
    return word


@inline
def _first_valid(core: Core, op: Any) -> tuple[bool, int]:
    for position in range(op.first, op.first + op.count):
        cell = core.operands[position].cell
        if core.valid[cell]:
            return True, core.words[cell]
    return False, 0


@inline
def _address(core: Core, op: Any) -> tuple[bool, Any]:
    ready, address = True, np.uint64(op.offset)
    for position in range(op.first, op.first + op.count):
        operand = core.operands[position]
        if not core.valid[operand.cell]:
            ready = False
            break
        address += np.uint64(core.words[operand.cell] & operand.mask) * np.uint64(operand.stride)
    return ready, np.int64(address)


@inline
def _locate(starts: np.ndarray, address: int, bits: int) -> int:
    """The position in memory, or -1 unless the whole access lies inside the pointer's own buffer."""
    buffer = address >> OFFSET_BITS
    if not 0 < buffer < len(starts) - 1:
        return -1
    position = starts[buffer] + address - (buffer << OFFSET_BITS)
    return position if position + (bits + 7 >> 3) <= starts[buffer + 1] else -1


@inline
def _load(memory: np.ndarray, position: int, op: Any) -> Any:
    word = read_word(memory, position)
    return np.int64(unsigned(word, op.source_bits)) if op.mode & ZERO_EXTENDS else wrap(word, op.source_bits)


@inline
def _store(memory: np.ndarray, position: int, op: Any, word: int) -> None:
    kept = -256 << (op.source_bits - 1 & ~7)
    write_word(memory, position, read_word(memory, position) & kept | word & ~kept)


def trap_message(operation: Operation, memory: Memory, word: int) -> str:
    """Why `execute` trapped, given the word that it left."""
    if operation.name in LOADS | STORES:
        cause = f"{'reads' if operation.name in LOADS else 'writes'} {memory.describe(int(word))}"
    else:
        cause = "divides by zero"
    place = f"line {operation.line}" if operation.line else f"a {operation.name}"
    return f"{memory.interface.name}: {place} {cause}"


def fold(op: Op) -> Const | None:
    """The result of arithmetic on constants. None for any other operation, and for a division by zero."""
    words = [operand.word for operand in op.operands if isinstance(operand, Const)]
    if len(words) != len(op.operands) or len(op.results) != 1 or op.result.type.lanes or op.name == "alloca":
        return None
    code, mode, bits, source_bits = encode(Operation.of(op))
    a, b, c = [*words, 0, 0, 0][:3]
    if code > Code.UREM or (code >= Code.DIV and b == 0):
        return None
    return Const(op.result.type, compute(code, mode, bits, source_bits, a, b, c))
