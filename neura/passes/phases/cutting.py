"""Chooses where phases begin, by dynamic programming over each level of the loop forest.

A phase is a run of consecutive blocks and loops with one entry and at most two exits. A loop either lies
within a phase or is opened: its body is cut in the same way, and the sequencer makes its iterations.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from math import inf
from typing import NamedTuple

from neura.ir import Block, Function, Jump, Op
from neura.ir.opcodes import STORES
from neura.ir.sequence import COMMAND, END
from neura.ir.size import likely_size
from neura.passes.phases.estimate import Estimator, Summary
from neura.passes.phases.loop_forest import Cycle, Node, cycles_in, forest_of, labels_of, successors_of
from neura.passes.rewrite import copy_function

Region = tuple[int, ...]
"""The labels of one phase, its entry first. A jump to the entry ends the phase, like one that leaves it."""

_OPS_PER_TILE = 56
_MERGED_OPS_PER_TILE = 8
"""Loops are not merged past this, even where they never ran: it would take long to map."""
_UNCUT_OPS = 4096
_MAX_CONDITIONS = 64
"""With many more, the optimiser may fail to simplify the predicates, which then outgrow the work tenfold."""
_GLUE_OPS = 6
_JAMMED_OPS = 64
_PIECES = 4
"""A block that is too long is split into pieces of this share of a phase."""
_BRANCH_CYCLES = 2
"""For each run: it favours a loop's guard staying with the loop."""


class Cut(NamedTuple):
    cycles: float
    """An estimate."""
    regions: tuple[Region, ...]


class Cutter:
    """Works on a copy of a function whose loops have preheaders, and splits its blocks where it may cut."""

    def __init__(self, function: Function, counts: Mapping[int, int], tiles: int) -> None:
        self.function, self.counts, self.tiles = copy_function(function), dict(counts), tiles
        self._limits = dict.fromkeys(function.blocks, float(_OPS_PER_TILE * tiles))
        loops = cycles_in(forest_of(successors_of(function)))
        innermost = {label for loop in loops if not any(cycles_in(loop.body)) for label in loop.labels}
        for label, block in list(self.function.blocks.items()):
            self._split(label, _natural_breaks(block, label in innermost))
        self._analyse()

    def uncut_cycles(self) -> float:
        total = reduce(Summary.then, map(self._estimator.summary, self._forest))
        is_manageable = total.size <= _UNCUT_OPS and len(total.conditions) <= _MAX_CONDITIONS
        return self._estimator.cycles(total, 1) if is_manageable else inf

    def is_substantial(self, cut: Cut) -> bool:
        """False if the cut only takes off a guard or a few last steps, which gains next to nothing."""
        looping = {label for loop in cycles_in(self._forest) for label in loop.labels}
        sizes = sorted(map(self.size, cut.regions))
        return sum(sizes[:-1]) > _GLUE_OPS or sum(not looping.isdisjoint(one) for one in cut.regions) > 1

    def runs(self, cut: Cut) -> int:
        return sum(self.counts[region[0]] for region in cut.regions)

    def size(self, region: Region) -> float:
        return sum(self._estimator.summary(label).size for label in region)

    def cut(self, open_loops: bool) -> Cut:
        """Without `open_loops`, a loop is opened only if it is too long for one phase."""
        return self._level(self._forest, open_loops)

    def shrink(self, shares: Mapping[Region, float]) -> bool:
        """Later cuts leave the code of these regions in smaller phases. False if one cannot be smaller."""
        for region, share in shares.items():
            if (size := self.size(region)) <= 1:
                return False
            self._limits |= dict.fromkeys(region, max(1, int(share * size)))
        self._analyse()
        return True

    def _analyse(self) -> None:
        for label, block in list(self.function.blocks.items()):
            if likely_size(op.name for op in block.ops) > (limit := self._limits[label]):
                sized = [n for n, op in enumerate(block.ops, 1) if likely_size([op.name])]
                piece = max(1, int(limit) // _PIECES)
                self._split(label, sized[piece - 1 : -1 : piece])
        self._successors = successors_of(self.function)
        self._forest = forest_of(self._successors)
        self._estimator = Estimator(self.function, self._forest, self.counts, self.tiles)

    def _split(self, label: int, positions: list[int]) -> None:
        block = self.function.blocks[label]
        for new, position in enumerate(reversed(positions), max(self.function.blocks) + 1):
            self.function.blocks[new] = Block([], block.ops[position:])
            block.ops[position:] = [Op("br", jumps=[Jump(new)])]
            self.counts[new], self._limits[new] = self.counts[label], self._limits[label]

    def _level(self, nodes: tuple[Node, ...], open_loops: bool) -> Cut:
        best = [Cut(0, ())] + [Cut(inf, ())] * len(nodes)
        for start, node in enumerate(nodes):
            before = best[start]
            for stop, step in self._phases_from(nodes, start):
                if before.cycles + step.cycles < best[stop].cycles:
                    best[stop] = Cut(before.cycles + step.cycles, before.regions + step.regions)
            if not isinstance(node, Cycle):
                continue
            if best[start + 1].cycles == inf or (open_loops and self._may_gain_by_opening(node)):
                opened = self._level(node.body, open_loops)
                if before.cycles + opened.cycles < best[start + 1].cycles:
                    best[start + 1] = Cut(before.cycles + opened.cycles, before.regions + opened.regions)
        return best[-1]

    def _may_gain_by_opening(self, loop: Cycle) -> bool:
        """Not a single nest with little between its loops: the optimiser could then no longer jam them."""
        nest = self._estimator.summary(loop)
        return any(cycles_in(loop.body)) and (len(nest.loops) > 1 or nest.fixed_ops > _JAMMED_OPS)

    def _phases_from(self, nodes: tuple[Node, ...], start: int) -> Iterator[tuple[int, Cut]]:
        """Each phase that may begin with that node, and the position after its last."""
        if isinstance(entry := nodes[start], Cycle):
            return
        part, limit = Summary(), inf
        inside: dict[int, None] = {}
        exits: set[int] = set()
        for stop in range(start + 1, len(nodes) + 1):
            labels = labels_of(nodes[stop - 1])
            earlier, part = part, part.then(self._estimator.summary(nodes[stop - 1]))
            if inside and not (earlier.size < inf and inside.keys() >= self._ways_into(labels)):
                return
            inside |= dict.fromkeys(labels)
            limit = min(limit, *(self._limits[label] for label in labels))
            merges = earlier.loops and len(part.loops) > len(earlier.loops)
            is_long = part.size > min(limit, _MERGED_OPS_PER_TILE * self.tiles if merges else inf)
            if stop > start + 1 and (is_long or len(part.conditions) > _MAX_CONDITIONS):
                return
            exits.update(target for label in labels for target in self._successors[label] or [END])
            exits = {target for target in exits if target == entry or target not in inside}
            # A phase's result is either the kernel's or a branch's condition.
            if 0 < len(exits) <= (1 if END in exits and self.function.returns is not None else 2):
                cycles = self._estimator.cycles(part, self.counts[entry]) if part.size < inf else 0
                branching = _BRANCH_CYCLES * self.counts[entry] * (len(exits) > 1 and entry not in exits)
                yield stop, Cut(cycles + branching, (tuple(inside),))

    def _ways_into(self, labels: tuple[int, ...]) -> set[int]:
        return set[int]().union(*(self._estimator.predecessors[label] for label in labels)) - set(labels)


def _natural_breaks(block: Block, is_innermost: bool) -> list[int]:
    """Round what the sequencer does itself, and after the stores that finish the work of an earlier loop."""
    breaks = {n + side for n, op in enumerate(block.ops) if op.name == COMMAND for side in (0, 1)}
    if not is_innermost:
        breaks.update([n + 1 for n, op in enumerate(block.ops) if op.name in STORES][-1:])
    return sorted(breaks)
