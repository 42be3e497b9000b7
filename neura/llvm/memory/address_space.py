"""The addresses that pointers hold while they are in a kernel's inputs, results or other memory.

Each buffer has 4 GB of its own. The native run puts its buffers at these very addresses, and the array's
code converts, so a stored pointer is the same number in every run, wherever the hardware keeps the buffer.
"""

import numpy as np

from neura.ir import Address, Argument

Buffer = Argument | Address
HEAP = Address("neura.heap")
"""All that the inputs point to and the kernel does not name, such as the rows of `int **rows`."""
SPAN = 1 << 32
_ORIGIN = 1 << 45
"""Processes leave this part of their memory free, and ordinary data does not look like it."""


class AddressSpace:
    def __init__(self) -> None:
        self._numbers: dict[Buffer, int] = {HEAP: 0}

    def start(self, buffer: Buffer) -> int:
        return _ORIGIN + SPAN * self._numbers.setdefault(buffer, len(self._numbers))

    def points_into(self, array: np.ndarray, buffer: Buffer) -> np.ndarray:
        """For each of the array's 64-bit words."""
        return words_of(array) - np.uint64(self.start(buffer) - SPAN // 2) < SPAN

    def pointees(self, array: np.ndarray) -> set[Buffer]:
        numbers = (words_of(array) - np.uint64(_ORIGIN - SPAN // 2)) // np.uint64(SPAN)
        found = set(np.unique(numbers[numbers < len(self._numbers)]).tolist())
        return {buffer for buffer, number in self._numbers.items() if number in found}


def words_of(array: np.ndarray) -> np.ndarray:
    """A view of its whole 64-bit words."""
    return array.reshape(-1).view(np.uint8)[: array.nbytes // 8 * 8].view(np.uint64)


class HeapImage:
    """The contents of HEAP, block by block."""

    def __init__(self) -> None:
        self._data = bytearray()

    @property
    def size(self) -> int:
        return len(self._data)

    def overwrite(self, address: int, data: bytes) -> None:
        self._data[address - _ORIGIN : address - _ORIGIN + len(data)] = data

    def place(self, data: bytes) -> int:
        """Gives the new block's address."""
        address = _ORIGIN + len(self._data)
        self._data += data + bytes(-len(data) % 8 if data else 8)  # each block has an address of its own
        return address

    def array(self, dtype: np.dtype) -> np.ndarray:
        return np.frombuffer(self._data or bytearray(8), dtype)
