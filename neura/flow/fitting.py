"""Which partitions and variants an array can hold, by bounds alone."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from math import hypot, inf
from typing import NamedTuple

from arch_space.instruction_format import ArrayFormat
from arch_space.spec import Array
from neura.codegen.layout import lay_out
from neura.errors import Unmappable
from neura.flow.compiler import Compiled
from neura.flow.partitions import Partition
from neura.flow.variants import Proposal, Variant
from neura.flow.versions import KernelVersion
from neura.mapping.banks import likely_stalls
from neura.mapping.bounds import Bounds, bounds
from neura.mapping.precedence import Precedence, precedence
from neura.passes.streaming.tiling import MemorySystem

_FILL = 0.88
"""The share of an array's slots that a mapper can usually fill."""
_CROWDED = (0.75, 0.4)
"""A phase that needs more of the configuration words may not map: at first, and once one has failed."""
_HARD_OPS = 100
"""A smaller graph that does not map fails for other reasons than its length."""
_LEAST_SHRINKING = 1.25
_AFTER_FAILING = 0.8


@dataclass(frozen=True, eq=False)
class Fit:
    """A variant that the bounds do not rule out."""

    variant: Variant
    bounds: Bounds
    order: Precedence

    def least_cycles(self, array: Array) -> int:
        # The largest II leaves the most room, so no schedule starts an operation before that one allows.
        return self.variant.cycles(self.bounds.mii, _earliest(self.order, array.config_words))

    def likely_ii(self, array: Array) -> float:
        crowded = len(self.variant.graph.ops) / (_FILL * len(array.tiles))
        return max(self.bounds.mii, min(crowded, self.bounds.mii + 1))

    def likely_stall_cycles(self, array: Array) -> float:
        runs, waves = self.variant.profile.runs, self.variant.profile.waves
        return waves * likely_stalls(self.variant.graph, array, self.bounds.mii, waves // runs) if runs else 0

    def likely_cycles(self, array: Array, ii: float) -> float:
        times = _earliest(self.order, self.bounds.mii)
        path = max(times) + 1
        # Fitted to mapped kernels: the longer of the two sets a schedule's length, and near a tie both add.
        detours = hypot(path, 1.2 * self.bounds.res_mii + 1) - path
        return (
            self.variant.cycles(ii, times)
            + self.likely_stall_cycles(array)
            + self.variant.profile.runs * detours
        )


class FittedPartition(NamedTuple):
    partition: Partition
    fits: list[list[Fit]]
    """For each phase, at least one."""


@lru_cache(maxsize=1024)
def _earliest(order: Precedence, ii: int) -> list[int]:
    return order.earliest(ii)


class Fitting:
    def __init__(self, compiled: Compiled, array: Array, spatial_only: bool = False) -> None:
        """Raises `Unmappable` if nothing fits, with the cause for what comes nearest."""
        self.compiled, self.array, self.spatial_only = compiled, array, spatial_only
        self._refusals: list[Unmappable] = []
        self._streamed: KernelVersion | None = None
        partitions = self._holding_data()
        self.candidates = [fitted for partition in partitions if (fitted := self._fitted(partition))]
        if self.candidates or any(refusal.words_needed < inf for refusal in self._refusals):
            self.candidates += self._shortened(_CROWDED[0] * array.config_words, 0)
        if not self.candidates:
            raise min(self._refusals, key=lambda refusal: refusal.words_needed)

    def reserves(self) -> list[FittedPartition]:
        """A finer cut, for when no candidate maps."""
        return self._shortened(_CROWDED[1] * self.array.config_words, _HARD_OPS)

    def shorter_than(self, failed: Variant) -> list[FittedPartition]:
        """For a long phase that has words to spare and yet does not map, as when it fills the registers."""
        if len(failed.graph.ops) < _HARD_OPS:
            return []
        return self._shortened(_AFTER_FAILING * bounds(failed.graph, self.array).res_mii, 0)

    def _holding_data(self) -> list[Partition]:
        """Data streams from DRAM only where the scratchpad cannot hold it."""
        compiled, array = self.compiled, self.array
        capacity = array.memory_bytes or 1 << array.address_bits
        if compiled.initial_bytes <= capacity and (held := [*filter(self._holds_data, compiled.partitions)]):
            return held
        # It may be only the values that pass between phases which have no room.
        held = (
            [*filter(self._holds_data, [compiled.uncut()])] if compiled.kernel.data_bytes <= capacity else []
        )
        formats = ArrayFormat.of(array)
        beat = formats.dma_lanes * formats.word_bytes
        memory = MemorySystem(capacity, array.dram_bandwidth, array.dram_latency, beat, compiled.target.tiles)
        try:
            self._streamed, streamed = compiled.streamed(memory)
        except Unmappable as refusal:
            self._refusals.insert(0, refusal)
            return held
        return [*held, *filter(self._holds_data, streamed)]

    def _holds_data(self, partition: Partition) -> bool:
        try:
            lay_out(partition.storage, self.array)
        except Unmappable as refusal:
            self._refusals.insert(0, refusal)
            return False
        return True

    def _fitted(self, partition: Partition) -> FittedPartition | None:
        fits, nearest = [], []
        for phase in partition.phases:
            found, refusals = [], []
            for variant in phase.variants:
                try:
                    least = bounds(variant.graph, self.array, self.spatial_only)
                    found.append(Fit(variant, least, precedence(variant.graph, self.array)))
                except Unmappable as refusal:
                    refusals.append(refusal)
            fits.append(found)
            nearest += [] if found else [min(refusals, key=lambda refusal: refusal.words_needed)]
        if nearest:
            self._refusals.insert(0, max(nearest, key=lambda refusal: refusal.words_needed))
        return None if nearest else FittedPartition(partition, fits)

    def _shortened(self, words: float, least_ops: int) -> list[FittedPartition]:
        """Code that needs more than so many configuration words, cut until it does not."""
        words = max(1, words)

        def is_roomy(fit: Fit) -> bool:
            return fit.bounds.res_mii <= words or len(fit.variant.graph.ops) < least_ops

        if any(all(any(map(is_roomy, fits)) for fits in one.fits) for one in self.candidates):
            return []
        compiled = self.compiled
        versions = [self._streamed] if self._streamed else [*compiled.rewritten[:1], compiled.original]
        for version in chain(versions, filter(None, map(compiled.with_division_loops, versions))):
            partition = compiled.shortened(version, partial(self._excess, words))
            is_new = partition and not any(partition is one.partition for one in self.candidates)
            if not (partition and is_new):
                continue
            if not self._holds_data(partition):
                self._refusals[0] = Unmappable(
                    f"once it is cut into shorter phases, it {self._refusals[0]}", 0
                )
            elif fitted := self._fitted(partition):
                return [fitted]
        return []

    def _excess(self, words: float, proposals: list[Proposal], size: float) -> float:
        array, least = self.array, inf
        # Opening a loop would undo the unrolling that was asked for.
        if proposals[0].unroll > 1 and size <= words * len(array.tiles):
            return 1
        for proposal in proposals:
            try:
                least = min(least, bounds(proposal.graph, array, self.spatial_only).res_mii / words)
            except Unmappable as refusal:
                if refusal.words_needed == inf:
                    return 1
                least = min(
                    least, max(_LEAST_SHRINKING, len(proposal.graph.ops) / (words * len(array.tiles)))
                )
        return least if least <= 1 else max(_LEAST_SHRINKING, 1.1 * least)
