"""A compiled kernel as it travels between processes, each of which already has the kernel."""

import io
import pickle
from typing import Any

import numpy as np

from neura import flow
from neura.frontend.load import Kernel

_LARGE_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20
_Patches = dict[int, bytes]
"""By their offsets."""


class PackedCompilation:
    """Large arrays, such as a long run's checkpoint, travel as their differences from the kernel's own."""

    def __init__(self, compiled: flow.Compiled) -> None:
        _Packer(stream := io.BytesIO(), compiled.kernel).dump(compiled)
        self._packed = stream.getvalue()
        self._compiled: flow.Compiled | None = None

    def unpack(self, kernel: Kernel) -> flow.Compiled:
        self._compiled = self._compiled or _Unpacker(io.BytesIO(self._packed), kernel).load()
        return self._compiled


class _Packer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, kernel: Kernel) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._known = _arrays(kernel)

    def persistent_id(self, value: Any) -> tuple[int, _Patches] | None:
        if type(value) is not np.ndarray or value.nbytes < _LARGE_BYTES:
            return None
        if own := [number for number, array in enumerate(self._known) if array is value]:
            return own[0], {}
        alike = (
            n
            for n, array in enumerate(self._known)
            if (array.dtype, array.shape) == (value.dtype, value.shape)
        )
        near = [(n, patches) for n in alike if (patches := _patches(self._known[n], value)) is not None]
        return min(near, key=lambda found: len(found[1]), default=None)


class _Unpacker(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, kernel: Kernel) -> None:
        super().__init__(stream)
        self._known = _arrays(kernel)

    def persistent_load(self, saved: tuple[int, _Patches]) -> np.ndarray:
        number, patches = saved
        array = self._known[number].copy() if patches else self._known[number]
        for offset, data in patches.items():
            _bytes(array)[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
        return array


def _arrays(kernel: Kernel) -> list[np.ndarray]:
    return [
        array
        for state in (kernel.inputs, kernel.expected)
        for array in (*state.args, *state.globals.values())
    ]


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _patches(base: np.ndarray, value: np.ndarray) -> _Patches | None:
    """None if much of it differs."""
    old, new, patches = _bytes(base), _bytes(value), {}
    for offset in range(0, len(new), _BLOCK_BYTES):
        block = slice(offset, offset + _BLOCK_BYTES)
        if not np.array_equal(old[block], new[block]):
            patches[offset] = new[block].tobytes()
            if len(patches) * _BLOCK_BYTES > len(new) // 4:
                return None
    return patches
