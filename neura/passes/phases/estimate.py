"""A quick guess at the cycles that part of a control-flow graph takes as one phase.

Every loop of a phase holds its slots in every wave, so long loops gain by taking turns. Each run of a phase
fills and drains its pipeline, so short ones gain by staying together.
"""

from collections.abc import Mapping
from math import ceil, inf
from typing import NamedTuple

from neura.ir import Function, Op, Operand
from neura.ir.sequence import COMMAND
from neura.ir.size import likely_size
from neura.passes.phases.loop_forest import Cycle, Node, constant_indices, cycles_in, predecessors_of

_SCALES = (1, 2, 4, 8, 16, 32, 64)
_UNROLLED_OPS_PER_TILE = 18
_FILL = 0.85
_NESTED_II = 2
_RUN_CYCLES, _LOOP_RUN_CYCLES = 8, 16
_PHASE_CYCLES = 10
"""What one more phase is likely to cost in loading configurations."""
_LOOP_OPS = 3
"""The index, the test and the branch, which a counter replaces."""


class InnerLoop(NamedTuple):
    entries: int
    iterations: int
    ops: float
    """For each copy of its body."""


class Summary(NamedTuple):
    """Of consecutive blocks and loops."""

    size: float = 0
    """Operations before unrolling; infinite for what cannot be in a phase."""
    fixed_ops: float = 0
    """Those that unrolling the innermost loops does not copy."""
    outer_waves: int = 0
    loops: tuple[InnerLoop, ...] = ()
    conditions: frozenset[Operand] = frozenset()
    """Of its branches, other than those whose ways meet again at once."""

    def then(self, other: "Summary") -> "Summary":
        return Summary(
            self.size + other.size,
            self.fixed_ops + other.fixed_ops,
            self.outer_waves + other.outer_waves,
            self.loops + other.loops,
            self.conditions | other.conditions,
        )


class Estimator:
    def __init__(
        self, function: Function, forest: tuple[Node, ...], counts: Mapping[int, int], tiles: int
    ) -> None:
        """Loops have their preheaders."""
        self.function, self.counts, self.tiles = function, counts, tiles
        self.predecessors = predecessors_of(function)
        self._counted = constant_indices(function, cycles_in(forest))
        self._summaries: dict[Node, Summary] = {}

    def summary(self, node: Node) -> Summary:
        if node not in self._summaries:
            self._summaries[node] = self._loop(node) if isinstance(node, Cycle) else self._block(node)
        return self._summaries[node]

    def cycles(self, part: Summary, runs: int) -> float:
        if not part.loops or not runs:
            return _PHASE_CYCLES + runs * (_RUN_CYCLES + part.size / self.tiles)
        hottest = max(1, *(loop.iterations for loop in part.loops))
        best = inf
        for scale in _SCALES:
            ops, waves = part.fixed_ops, runs + part.outer_waves
            for entries, iterations, each in part.loops:
                trips = iterations / entries if entries else 1
                factor = max(1, min(round(scale * (iterations / hottest) ** 0.5), ceil(trips)))
                ops, waves = ops + factor * each, waves + entries * (ceil(trips / factor) - 1)
            if scale > 1 and ops > _UNROLLED_OPS_PER_TILE * self.tiles:
                break
            least = _NESTED_II if part.outer_waves or len(part.loops) > 1 else 1
            best = min(best, waves * max(least, ops / (_FILL * self.tiles)))
        return _PHASE_CYCLES + runs * _LOOP_RUN_CYCLES + best

    def _block(self, label: int) -> Summary:
        ops = self.function.blocks[label].ops
        size = inf if ops[0].name == COMMAND else likely_size(op.name for op in ops)
        is_far = ops[-1].name == "cond_br" and not self._rejoins(ops[-1])
        return Summary(size, size, conditions=frozenset(ops[-1].operands[:1] if is_far else ()))

    def _rejoins(self, branch: Op) -> bool:
        """Whether its ways meet again after at most one block each."""
        ways = []
        for jump in branch.jumps:
            onward = self.function.blocks[jump.label].ops[-1].jumps
            ways.append({jump.label, *(one.label for one in onward if len(onward) == 1)})
        return bool(set.intersection(*ways))

    def _loop(self, loop: Cycle) -> Summary:
        body = Summary()
        for node in loop.body:
            body = body.then(self.summary(node))
        iterations = self.counts[loop.headers[0]]
        outside = self.predecessors[loop.headers[0]] - set(loop.labels)
        entries = min(iterations, sum(self.counts[label] for label in outside))
        is_known = loop in self._counted
        control = 1 + len(self.function.blocks[loop.headers[0]].params) + 2 * (not is_known)
        if body.loops:
            waves = body.outer_waves + iterations - entries
            return Summary(body.size + control, body.fixed_ops + control, waves, body.loops, body.conditions)
        # A copy that the last wave may not need takes a counter of its own.
        each = max(1, body.size - _LOOP_OPS) + (not is_known)
        inner = InnerLoop(entries, iterations, each)
        return Summary(body.size + control, control, 0, (inner,), body.conditions)
