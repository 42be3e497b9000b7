"""Predicts a schedule's bank conflicts, and chooses the bank in which each buffer starts.

Accesses that share a slot run in one cycle, each for its own wave: one that is `d` stages later is `d` waves
behind. Conflicts are counted over a sample of waves, on the addresses that `addresses` predicts. They cost
cycles and break no rule, so they are a cost to the mappers, and no part of the bounds.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from arch_space.spec import Array
from neura.ir.opcodes import LOADS, STORES, runs
from neura.mapping.addresses import Buffer, predict_addresses
from neura.mapping.core.conflicts import IDLE, Sample, count_stalls, tabulate_collisions
from neura.mapping.graph import Graph

_SAMPLED_ADDRESSES, _SAMPLES = 4096, (64, 384)
"""The fewer the accesses, the more waves are sampled, within these limits."""
_DEPTH = 12
"""Accesses that are further apart in stages are taken to be this far."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_LONG_RUN = 1 << 20
_WORDS_PER_BUFFER = 1 << 40
_LEFT_BY_A_MAPPER = 1 / 3
"""Of the avoidable stalls of a greedy schedule, as measured on the bundled kernels."""


class BankModel:
    """One graph's accesses on one memory. A `starts` array has a bank for each of `buffers`."""

    def __init__(self, graph: Graph, banks: int, word_bytes: int, waves: int | None) -> None:
        waves = waves or _LONG_RUN
        passes = waves + _DEPTH - 1  # of the II, while the pipeline fills, runs and drains
        samples = np.clip(_SAMPLED_ADDRESSES // _count_accesses(graph), *_SAMPLES)
        latest = np.arange(min(passes, samples))
        if passes > samples:  # steps of the golden ratio keep time with no loop
            latest = (latest * _GOLDEN_RATIO % 1 * passes).astype(np.int64)
        found = predict_addresses(graph, latest - np.arange(_DEPTH)[:, None], waves)
        self.accesses = np.array(list(found))
        """Positions in `Graph.ops`."""
        self.buffers = list(dict.fromkeys(one.buffer for one in found.values() if one.buffer is not None))
        # Pointers whose buffer is unknown share one more, which starts in bank 0.
        self._owners = np.array([[*self.buffers, None].index(one.buffer) for one in found.values()])
        words = np.array([one.numbers for one in found.values()]) // word_bytes
        names = words % _WORDS_PER_BUFFER + _WORDS_PER_BUFFER * self._owners[:, None, None]
        names[~np.array([one.valid for one in found.values()])] = IDLE
        self._sample = Sample(names, words % banks, banks, waves * len(latest) / passes)
        words_asked = int(np.count_nonzero(np.diff(np.sort(names[:, 0], axis=0), axis=0, prepend=IDLE)))
        self.least_cycles = words_asked / self._sample.waves / banks
        """That the banks take to serve a mean wave, if no word is shared with another wave."""

    def collisions(self, starts: np.ndarray) -> np.ndarray:
        """How often each pair of accesses collides, by their difference in stages."""
        table = np.zeros((len(self.accesses), len(self.accesses), 2 * _DEPTH - 1), np.uint8)
        tabulate_collisions(self._sample, np.append(starts, 0)[self._owners], table)
        return table

    def stalls(self, ii: int, times: ArrayLike, starts: np.ndarray) -> float:
        """The stall cycles in a mean wave, for a schedule whose operations start at `times`."""
        own = np.asarray(times, np.int64)[self.accesses]
        order = np.lexsort((own, own % ii))
        queues = np.empty((self._sample.banks + 1, len(own) + 1), np.int64)
        total = count_stalls(self._sample, np.append(starts, 0)[self._owners], order, own, ii, queues)
        return total / self._sample.waves

    def best_starts(
        self, ii: int, times: ArrayLike, starts: np.ndarray, fixed: Mapping[Buffer, int]
    ) -> tuple[float, np.ndarray]:
        """Coordinate descent: the least stalls that moving one buffer at a time reaches, and the starts."""
        times = np.asarray(times)
        least = self.stalls(ii, times, starts)
        for buffer in [index for index, name in enumerate(self.buffers) if name not in fixed] * 2:
            for bank in range(self._sample.banks if least else 0):
                moved = starts.copy()
                moved[buffer] = bank
                if (stalls := self.stalls(ii, times, moved)) < least:
                    least, starts = stalls, moved
        return least, starts

    def balanced_starts(self, stages: ArrayLike, fixed: Mapping[Buffer, int]) -> np.ndarray:
        """Starts that leave the busiest bank least to do in a wave, before any schedule is known."""
        banks, count = self._sample.banks, len(self.buffers)
        starts = [fixed.get(name, index * banks // count) % banks for index, name in enumerate(self.buffers)]
        return self.best_starts(1, stages, np.array(starts, np.int64), fixed)[1]


def bank_model(graph: Graph, array: Array, waves: int | None) -> BankModel | None:
    """None where no conflict can arise."""
    if array.banks is None or _count_accesses(graph) < 2:
        return None
    return _bank_model(graph, array.banks, array.datapath_bits // 8, waves)


def _count_accesses(graph: Graph) -> int:
    return sum(op.name in LOADS or op.name in STORES for op in graph.ops)


_bank_model = lru_cache(maxsize=64)(BankModel)


def likely_stalls(graph: Graph, array: Array, ii: int, waves: int | None = None) -> float:
    """The stall cycles a wave that a mapping at this II can expect. It is a guess, and not a bound."""
    model = bank_model(graph, array, waves)
    ports = sum(runs(tile.units, "load") or runs(tile.units, "store") for tile in array.tiles)
    return _greedy_stalls(model, len(graph.ops), ports, ii) if model else 0.0


@lru_cache(maxsize=1024)
def _greedy_stalls(model: BankModel, ops: int, ports: int, ii: int) -> float:
    """Gives each access in turn the cycle, among two stages, in which it collides least."""
    times = np.zeros(ops, np.int64)
    starts = model.balanced_starts(times, {})
    table = model.collisions(starts).astype(np.int64)
    costs, taken = np.zeros((len(table), 2, ii), np.int64), np.zeros(ii, np.int64)
    for access, op in enumerate(model.accesses):
        times[op] = (costs[access] + taken + (taken >= ports) * _LONG_RUN).argmin()
        stage, slot = divmod(times[op], ii)
        costs[:, :, slot] += table[access, :, _DEPTH - 1 - stage : _DEPTH + 1 - stage]
        taken[slot] += 1
    unavoidable = max(0.0, model.least_cycles - ii)
    return unavoidable + _LEFT_BY_A_MAPPER * max(0.0, model.stalls(ii, times, starts) - unavoidable)
