"""Counts bank conflicts over sampled addresses.

`words[a, d, s]` is the word, within its buffer, that access `a` touches in the wave `d` before that of
sample `s`, or IDLE. `banks` has the same shape, and says where those words lie once the buffers are placed.
"""

import numpy as np

from neura.jit import entry

IDLE = -1
ALWAYS = 255
"""In a table of collisions, two accesses that collide in every wave."""


@entry
def tabulate_collisions(words: np.ndarray, banks: np.ndarray, waves: float, table: np.ndarray) -> None:
    """Sets `table[a, b, depth - 1 + d]` to how often `a` collides with a `b` that is `d` stages later."""
    count, depth, samples = words.shape
    for first in range(count):
        for second in range(count):
            for lag in range(depth):
                hits = 0
                for sample in range(samples):
                    one, other = words[first, 0, sample], words[second, lag, sample]
                    same_bank = banks[first, 0, sample] == banks[second, lag, sample]
                    hits += same_bank & (one != other) & (one != IDLE) & (other != IDLE)
                share = min(ALWAYS, int(ALWAYS * hits / waves))
                table[first, second, depth - 1 + lag] = table[second, first, depth - 1 - lag] = share


@entry
def count_stalls(
    words: np.ndarray, banks: np.ndarray, members: np.ndarray, lags: np.ndarray, rivals: np.ndarray
) -> int:
    """Over all samples and slots. Each row of `members` lists one slot's accesses, and is padded with IDLE.

    `rivals` is scratch space, by bank and member.
    """
    stalls = 0
    for slot in range(len(members)):
        for sample in range(words.shape[2]):
            longest = 1
            for bank in range(len(rivals)):
                rivals[bank, 0] = 0
            for access in members[slot]:
                if access == IDLE:
                    break
                word, bank = words[access, lags[access], sample], banks[access, lags[access], sample]
                merges = word == IDLE
                for earlier in range(1, rivals[bank, 0] + 1):
                    merges |= rivals[bank, earlier] == word
                if not merges:
                    rivals[bank, 0] += 1
                    rivals[bank, rivals[bank, 0]] = word
                    longest = max(longest, rivals[bank, 0])
            stalls += longest - 1
    return stalls
