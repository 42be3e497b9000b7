"""One wave after another of a dataflow function, evaluating only operations whose operands have arrived."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError
from neura.execution.core import RESULTS, Core
from neura.execution.intrinsics import lowest_bit
from neura.execution.semantics import QUIET, TRAPPED, execute
from neura.ir import Op
from neura.ir.encoding import Code
from neura.jit import entry, inline

MAX_DISTANCE = 4096


class Worklist(NamedTuple):
    """The list is a set of bits, lowest first, so producers precede users and accesses keep their order."""

    users: np.ndarray
    first_users: np.ndarray
    """For each result's cell, where its users start in `users`."""
    needs: np.ndarray
    """How many arrivals each operation waits for."""
    missing: np.ndarray
    sources: np.ndarray
    """The bits of the operations that wait for nothing."""
    ready: np.ndarray
    """A ring with the bits of this wave and the next ones, as a `ctrl_mov` queues its `reserve` early."""
    carried: np.ndarray
    """A ring of the same length, with the word on its way to each `reserve`."""
    distances: np.ndarray
    last_waves: np.ndarray
    """The last wave in which each store or return acted; -1 before the first."""

    @staticmethod
    def of(ops: Sequence[Op], core: Core) -> "Worklist":
        """`ops` begins with the reserves."""
        codes, count = core.ops["code"], len(ops)
        cells = core.operands["cell"].astype(np.int64)
        users = np.repeat(np.arange(count), core.ops["count"])
        routed = cells < RESULTS * count
        routed[core.ops["first"][codes == Code.CTRL_MOV] + 1] = False  # it writes that operand
        if np.any(early := routed & (cells // RESULTS >= users)):
            raise CompileError(f"{ops[users[early][0]].name} uses a value that is made later in its wave")
        cells, users = cells[routed], users[routed]
        needs = np.bincount(users, minlength=count).astype(np.int32)
        phis = codes == Code.PHI
        needs[phis] = needs[phis] == core.ops["count"][phis]
        needs[(codes == Code.GRANT_ALWAYS) | (codes == Code.LOOP_CONTROL)] = 0
        sources = np.zeros(count + -count % 64, np.bool_)
        sources[:count] = (needs == 0) & (codes != Code.RESERVE)
        bits = np.packbits(sources, bitorder="little").view(np.int64)

        distances = np.array([op.attrs.get("distance", 1) for op in ops], np.int64)
        if not np.all((distances >= 1) & (distances <= MAX_DISTANCE)):
            raise CompileError(f"the distance of a ctrl_mov must be from 1 to {MAX_DISTANCE}")
        ring = 1 << int(distances.max(initial=1)).bit_length()
        order = np.argsort(cells, kind="stable")
        return Worklist(
            users=users[order].astype(np.uint32),
            first_users=np.searchsorted(cells[order], np.arange(RESULTS * count + 1)).astype(np.uint32),
            needs=needs,
            missing=needs.copy(),
            sources=bits,
            ready=np.zeros((ring, len(bits)), np.int64),
            carried=np.zeros((ring, np.count_nonzero(codes == Code.RESERVE)), np.int64),
            distances=distances,
            last_waves=np.full(count, -1, np.int64),
        )


@entry
def run_waves(core: Core, work: Worklist, wave: int, stop: int, until: int) -> tuple[int, int, int]:
    """Runs up to wave `stop`, or through the first wave with an effect of at least `until`.

    Gives that effect, the operation that had it, and the number of waves begun.
    """
    while wave < stop:
        effect, index = _run_wave(core, work, wave)
        wave += 1
        if effect >= until:
            return effect, index, wave
    return QUIET, 0, wave


@inline
def _run_wave(core: Core, work: Worklist, wave: int) -> tuple[int, int]:
    now, strongest, culprit = wave & (len(work.ready) - 1), QUIET, 0
    for cell in range(len(core.counts)):
        core.valid[cell] = False
    for index in range(len(work.needs)):
        work.missing[index] = work.needs[index]
    for group in range(len(work.sources)):
        work.ready[now, group] |= work.sources[group]
        while work.ready[now, group]:
            bits = work.ready[now, group]
            index = 64 * group + lowest_bit(bits)
            work.ready[now, group] = bits ^ (1 << (index & 63))
            code = core.ops[index].code
            if code >= Code.RESERVE:
                _carry(core, work, index, now)
            else:
                effect = execute(core, index)
                if effect == TRAPPED:
                    return effect, index
                if effect != QUIET:
                    work.last_waves[index] = wave
                    if effect > strongest:
                        strongest, culprit = effect, index
            for cell in range(
                RESULTS * index, RESULTS * index + (RESULTS if code == Code.LOOP_CONTROL else 1)
            ):
                if core.valid[cell]:
                    _arrive(work, cell, now)
    return strongest, culprit


@inline
def _arrive(work: Worklist, cell: int, now: int) -> None:
    for position in range(work.first_users[cell], work.first_users[cell + 1]):
        user = work.users[position]
        work.missing[user] -= 1
        work.ready[now, user >> 6] |= np.int64(work.missing[user] == 0) << (user & 63)


@inline
def _carry(core: Core, work: Worklist, index: int, now: int) -> None:
    op, result = core.ops[index], RESULTS * index
    if op.code == Code.RESERVE:
        core.words[result] = work.carried[now, index]
    else:
        later, reserve = (now + work.distances[index]) & (len(work.ready) - 1), op.b // RESULTS
        work.carried[later, reserve] = core.words[result] = core.words[op.a]
        work.ready[later, reserve >> 6] |= 1 << (reserve & 63)
    core.valid[result] = True
    core.counts[result] += 1
