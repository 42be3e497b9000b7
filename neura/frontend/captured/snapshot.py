"""Turns what `main` has in memory into a kernel's inputs, with every pointer among them relocated.

Any aligned word that holds an address inside a known block counts as a pointer, as in a conservative garbage
collector. The blocks that such pointers reach are gathered by Cheney's copying algorithm.
"""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from neura.llvm.memory.address_space import HeapImage, words_of


class Relocation:
    def __init__(self, blocks: Mapping[int, bytes], placed: Mapping[int, int]) -> None:
        """Both go by address. `placed` gives the new address of each of the kernel's buffers."""
        self.heap = HeapImage()
        self._blocks, self._placed = blocks, dict(placed)
        self._starts = sorted({*blocks, *placed})
        self._block_starts = sorted(blocks)
        self._end = max((start + len(data) for start, data in blocks.items()), default=0)
        self._unscanned: list[tuple[int, np.ndarray]] = []

    def relocate(self, array: np.ndarray) -> None:
        """In place. What it points to is added to the heap."""
        self._scan(array)
        while self._unscanned:
            address, data = self._unscanned.pop()
            self._scan(data)
            self.heap.overwrite(address, data.tobytes())

    def _scan(self, array: np.ndarray) -> None:
        words = words_of(array)
        for index in np.flatnonzero((words >= self._starts[0]) & (words <= self._end)):
            words[index] = self._moved(int(words[index]))

    def _moved(self, address: int) -> int:
        block = self._block_starts[bisect_right(self._block_starts, address) - 1]
        if not 0 <= address - block <= len(self._blocks[block]):  # a pointer may be just past the end
            return address
        position = bisect_right(self._starts, address)
        start, end = self._starts[position - 1], (self._starts[position : position + 1] or [self._end])[0]
        if start not in self._placed:
            data = self._blocks[start][: end - start]
            self._placed[start] = self.heap.place(data)
            self._unscanned.append((self._placed[start], np.frombuffer(data, np.uint8).copy()))
        return self._placed[start] + address - start
