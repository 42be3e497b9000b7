"""The mappers' random numbers. The generator is our own, so a seed gives the same mapping on any machine."""

import numpy as np

from neura.jit import inline, int64


def generator(seed: int) -> np.ndarray:
    return np.array([seed * 0xD1342543DE82EF95 % 2**64], np.uint64)


@inline
def below(state: np.ndarray, count: int) -> int:
    """A number from 0 to `count` - 1, by a Weyl sequence and one round of mixing."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (int64(mixed >> np.uint64(32)) * count) >> 32
