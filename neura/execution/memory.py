"""A kernel's buffers in one array of bytes, and the pointers into them."""

import numpy as np

from neura.ir import RESULT, Address, Argument, Const, Immediate, Interface
from neura.state import State
from userfiles.errors import InputError

OFFSET_BITS = 48
"""A pointer is its buffer's number above this many bits, plus a signed offset. Buffer 0 is null."""
_MAX_BUFFERS = 2 ** (63 - OFFSET_BITS) - 1
_PADDING = 8  # every access moves a whole word


class Memory:
    """Works on a copy of the inputs."""

    def __init__(self, interface: Interface, inputs: State) -> None:
        if len(inputs.args) != len(interface.params):
            raise InputError(
                f"{interface.name} takes {len(interface.params)} arguments, not {len(inputs.args)}"
            )
        self.interface = interface
        self._args = [np.asarray(a, p.dtype) for a, p in zip(inputs.args, interface.params, strict=True)]
        self._numbers: dict[int | str, int] = {}
        self._labels = [("", 1)]
        contents = [np.empty(0, np.uint8)]
        for key, name, dtype, data in self._buffers(inputs):
            self._numbers[key] = len(contents)
            self._labels.append((name, dtype.itemsize))
            contents.append(np.ascontiguousarray(data).reshape(-1).view(np.uint8))
        if len(contents) > _MAX_BUFFERS:
            raise InputError(f"{interface.name} has more than {_MAX_BUFFERS} buffers")
        self.bytes = np.concatenate([*contents, np.zeros(_PADDING, np.uint8)])
        self.starts = np.cumsum([0, *map(len, contents)], dtype=np.int64)

    def _buffers(self, inputs: State) -> list[tuple[int | str, str, np.dtype, np.ndarray]]:
        buffers: list[tuple[int | str, str, np.dtype, np.ndarray]] = [
            (index, param.name, param.dtype, self._args[index])
            for index, param in enumerate(self.interface.params)
            if param.type.kind == "ptr"
        ]
        for name, declared in self.interface.globals.items():
            given = inputs.globals.get(name)
            data = (
                np.frombuffer(declared.data, np.uint8) if given is None else np.asarray(given, declared.dtype)
            )
            buffers.append((name, name, declared.dtype, data))
        return buffers

    def word(self, immediate: Immediate) -> int:
        if isinstance(immediate, Address):
            return self._numbers[immediate.name] << OFFSET_BITS
        if not isinstance(immediate, Argument):
            return immediate.word
        if immediate.index in self._numbers:
            return self._numbers[immediate.index] << OFFSET_BITS
        return immediate.word(self._args[immediate.index].item())

    def state(self, returned: Const | None = None) -> State:
        """The memory as it is now, in arrays of its own."""
        args = tuple(
            self._contents(index, param.dtype) if index in self._numbers else self._args[index].copy()
            for index, param in enumerate(self.interface.params)
        )
        observed = {n: self._contents(n, g.dtype) for n, g in self.interface.globals.items() if g.observable}
        dtype = self.interface.returns
        if dtype is not None and RESULT in self._numbers:
            return State(args, observed, self._contents(RESULT, dtype)[:1].reshape(()))
        if returned is None or dtype is None:
            return State(args, observed)
        if dtype.kind == "u":
            return State(args, observed, np.array(returned.word % 2**returned.type.bits).astype(dtype))
        return State(args, observed, np.array(returned.number).astype(dtype))

    def _contents(self, key: int | str, dtype: np.dtype) -> np.ndarray:
        number = self._numbers[key]
        return self.bytes[self.starts[number] : self.starts[number + 1]].copy().view(dtype)

    def describe(self, pointer: int) -> str:
        """Where a pointer that left its buffer points."""
        number = (pointer + (1 << OFFSET_BITS - 1)) >> OFFSET_BITS
        if not 0 < number < len(self._labels):
            return "through a null pointer" if pointer == 0 else "through a pointer into no buffer"
        name, size = self._labels[number]
        offset, held = pointer - (number << OFFSET_BITS), self.starts[number + 1] - self.starts[number]
        return f"outside '{name}', at element {offset // size} of {held // size}"
