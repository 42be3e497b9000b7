"""Counts bank conflicts over sampled addresses."""

from typing import NamedTuple

import numpy as np

from neura.jit import entry, inline

IDLE = -1
ALWAYS = 255
"""In a table of collisions, two accesses that collide in every wave."""


class Sample(NamedTuple):
    words: np.ndarray
    """`words[a, d, s]` names the word that access `a` touches `d` waves before sample `s`, or is IDLE."""
    offsets: np.ndarray
    """How many banks after its buffer's first each of those words lies."""
    banks: int
    waves: float
    """How many the samples stand for."""


@entry
def tabulate_collisions(sample: Sample, starts: np.ndarray, table: np.ndarray) -> None:
    """Sets `table[a, b, depth - 1 + d]` to how often `a` collides with a `b` that is `d` stages later.

    `starts` has the first bank of each access's buffer.
    """
    words, offsets = sample.words, sample.offsets
    count, depth, samples = words.shape
    for first in range(count):
        for second in range(count):
            shift = (starts[second] - starts[first]) % sample.banks
            for lag in range(depth):
                hits = 0
                for column in range(samples):
                    one, other = words[first, 0, column], words[second, lag, column]
                    apart = offsets[first, 0, column] - offsets[second, lag, column]
                    same_bank = (apart == shift) | (apart == shift - sample.banks)
                    hits += same_bank & (one != other) & (one != IDLE) & (other != IDLE)
                share = min(ALWAYS, int(ALWAYS * hits / sample.waves))
                table[first, second, depth - 1 + lag] = table[second, first, depth - 1 - lag] = share


@entry
def count_stalls(
    sample: Sample, starts: np.ndarray, order: np.ndarray, times: np.ndarray, ii: int, queues: np.ndarray
) -> int:
    """The stalls of all samples, when the accesses start at `times`. `order` sorts them by slot, then time.

    `queues` is scratch space: for each bank, how many words a cycle asks of it, and then which.
    """
    stalls = first = 0
    for end in range(1, len(order) + 1):
        if end < len(order) and (times[order[end]] - times[order[first]]) % ii == 0:
            continue
        for column in range(sample.words.shape[2] if end - first > 1 else 0):
            queues[:, 0], longest, lag = 0, 1, 0
            for access in order[first:end]:
                while times[access] > times[order[first]] + lag * ii and lag + 1 < sample.words.shape[1]:
                    lag += 1
                bank = sample.offsets[access, lag, column] + starts[access]
                queue = queues[bank - sample.banks * (bank >= sample.banks)]
                longest = max(longest, _enqueue(queue, sample.words[access, lag, column]))
            stalls += longest - 1
        first = end
    return stalls


@inline
def _enqueue(queue: np.ndarray, word: int) -> int:
    """Accesses to one word merge. Returns the queue's length."""
    merges = word == IDLE
    for earlier in range(1, queue[0] + 1):
        merges |= queue[earlier] == word
    if not merges:
        queue[0] += 1
        queue[queue[0]] = word
    return queue[0]
