"""Predicts a schedule's bank conflicts, and chooses the bank in which each buffer starts.

Accesses that share a slot run in one cycle, each for its own wave: one that is `d` stages later is `d` waves
behind. Conflicts are counted over a sample of waves, on the addresses that `addresses` predicts. They cost
cycles and break no rule, so they are a cost to the mappers, and no part of the bounds.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from arch_space.spec import Array
from neura.ir.opcodes import LOADS, STORES, runs
from neura.mapping.addresses import Buffer, predict_addresses
from neura.mapping.core.conflicts import IDLE, count_stalls, tabulate_collisions
from neura.mapping.graph import Graph

_SAMPLES = 64
_DEPTH = 12
"""Accesses that are further apart in stages are taken to be this far."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_LONG_RUN = 1 << 20
_WORDS_PER_BUFFER = 1 << 40


class BankModel:
    """One graph's accesses on one memory. A `starts` array has a bank for each of `buffers`."""

    def __init__(self, graph: Graph, banks: int, word_bytes: int, waves: int | None) -> None:
        waves = waves or _LONG_RUN
        passes = waves + _DEPTH - 1  # of the II, while the pipeline fills, runs and drains
        latest = np.arange(min(passes, _SAMPLES))
        if passes > _SAMPLES:  # steps of the golden ratio keep time with no loop
            latest = (latest * _GOLDEN_RATIO % 1 * passes).astype(np.int64)
        self._waves = waves * len(latest) / passes
        """How many waves the sample stands for."""
        found = predict_addresses(graph, latest - np.arange(_DEPTH)[:, None], waves)
        self.accesses = list(found)
        """Positions in `Graph.ops`."""
        self.buffers = list(dict.fromkeys(one.buffer for one in found.values() if one.buffer is not None))
        self._count = banks
        # Pointers whose buffer is unknown share one more, which starts in bank 0.
        self._owners = np.array([[*self.buffers, None].index(one.buffer) for one in found.values()], np.int64)
        shape = len(found), _DEPTH, len(latest)
        words = np.reshape([one.numbers // word_bytes for one in found.values()], shape).astype(np.int64)
        valid = np.reshape([one.valid for one in found.values()], shape)
        self._offsets = (words % banks).astype(np.int16)
        unique = words % _WORDS_PER_BUFFER + _WORDS_PER_BUFFER * self._owners[:, None, None]
        self._words = np.where(valid, unique, IDLE)

    def collisions(self, starts: np.ndarray) -> np.ndarray:
        """How often each pair of accesses collides, by their difference in stages: see `core.conflicts`."""
        table = np.zeros((len(self.accesses), len(self.accesses), 2 * _DEPTH - 1), np.uint8)
        tabulate_collisions(self._words, self._banks(starts), self._waves, table)
        return table

    def stalls(self, ii: int, times: Sequence[int], starts: np.ndarray) -> float:
        """The stall cycles in a mean wave."""
        return self._stalls(self._banks(starts), *self._slots(ii, times))

    def best_starts(
        self, ii: int, times: Sequence[int], starts: np.ndarray, fixed: Mapping[Buffer, int]
    ) -> tuple[float, np.ndarray]:
        """The least stalls that moving one buffer at a time reaches, and the starts that give them."""
        slots, banks, starts = self._slots(ii, times), self._banks(starts), starts.copy()
        least = self._stalls(banks, *slots)
        for buffer in [index for index, name in enumerate(self.buffers) if name not in fixed] * 2:
            rows = np.flatnonzero(self._owners == buffer)
            for start in range(self._count if least else 0):
                banks[rows] = (self._offsets[rows] + start) % self._count
                if (stalls := self._stalls(banks, *slots)) < least:
                    least, starts[buffer] = stalls, start
            banks[rows] = (self._offsets[rows] + starts[buffer]) % self._count
        return least, starts

    def balanced_starts(self, stages: Sequence[int], fixed: Mapping[Buffer, int]) -> np.ndarray:
        """Starts that leave the busiest bank least to do in a wave, before any schedule is known."""
        spread = (index * self._count // len(self.buffers) for index in range(len(self.buffers)))
        starts = [
            fixed.get(name, bank) % self._count for name, bank in zip(self.buffers, spread, strict=True)
        ]
        return self.best_starts(1, stages, np.array(starts, np.int64), fixed)[1]

    def _banks(self, starts: np.ndarray) -> np.ndarray:
        return (self._offsets + np.append(starts, 0).astype(np.int16)[self._owners, None, None]) % self._count

    def _slots(self, ii: int, times: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each slot's accesses, and how many stages each access is behind the first of its slot."""
        stages, slots = np.divmod(np.asarray(times)[self.accesses], ii)
        members = np.full((ii, np.bincount(slots).max(initial=1)), IDLE)
        for slot in set(slots.tolist()):
            sharing = np.flatnonzero(slots == slot)
            members[slot, : len(sharing)] = sharing
            stages[sharing] -= stages[sharing].min()
        return members, np.minimum(stages, _DEPTH - 1)

    def _stalls(self, banks: np.ndarray, members: np.ndarray, lags: np.ndarray) -> float:
        scratch = np.empty((self._count, members.shape[1] + 1), np.int64)
        return count_stalls(self._words, banks, members, lags, scratch) / self._waves


def bank_model(graph: Graph, array: Array, waves: int | None) -> BankModel | None:
    """None where no conflict can arise."""
    if array.banks is None or sum(op.name in LOADS or op.name in STORES for op in graph.ops) < 2:
        return None
    return _bank_model(graph, array.banks, array.datapath_bits // 8, waves)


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
    starts = model.balanced_starts(times.tolist(), {})
    table = model.collisions(starts).astype(np.int64)
    costs, taken = np.zeros((len(table), 2, ii), np.int64), np.zeros(ii, np.int64)
    for access, op in enumerate(model.accesses):
        times[op] = (costs[access] + taken + (taken >= ports) * _LONG_RUN).argmin()
        stage, slot = divmod(times[op], ii)
        costs[:, :, slot] += table[access, :, _DEPTH - 1 - stage : _DEPTH + 1 - stage]
        taken[slot] += 1
    return model.stalls(ii, times.tolist(), starts)
