"""A kernel's buffers in one array of bytes, and the pointers into them."""

from abc import ABC, abstractmethod

import numpy as np

from neura.ir import RESULT, Address, Argument, Const, Immediate, Interface
from neura.state import State
from userfiles.errors import InputError

OFFSET_BITS = 48
"""A pointer is its buffer's number above this many bits, plus a signed offset. Buffer 0 is null."""
_MAX_BUFFERS = 2 ** (63 - OFFSET_BITS) - 1
PADDING = 8
"""Bytes after the last buffer, since compiled code moves a whole word in every access."""


class Buffers(ABC):
    """A copy of a kernel's inputs, somewhere. A buffer's key is an argument's index or a global's name."""

    def __init__(self, interface: Interface, inputs: State) -> None:
        if len(inputs.args) != len(interface.params):
            raise InputError(
                f"{interface.name} takes {len(interface.params)} arguments, not {len(inputs.args)}"
            )
        self.interface = interface
        self._args = [np.asarray(a, p.dtype) for a, p in zip(inputs.args, interface.params, strict=True)]

    @abstractmethod
    def pointer(self, key: int | str) -> int:
        """To the buffer's start."""

    @abstractmethod
    def view(self, key: int | str) -> np.ndarray:
        """The buffer's bytes."""

    def initial_contents(self, inputs: State) -> dict[int | str, np.ndarray]:
        params = enumerate(self.interface.params)
        arrays: dict[int | str, np.ndarray] = {
            n: self._args[n] for n, param in params if param.type.kind == "ptr"
        }
        for name, declared in self.interface.globals.items():
            given = inputs.globals.get(name)
            arrays[name] = (
                np.frombuffer(declared.data, np.uint8) if given is None else np.asarray(given, declared.dtype)
            )
        return {key: np.ascontiguousarray(data).reshape(-1).view(np.uint8) for key, data in arrays.items()}

    def word(self, immediate: Immediate) -> int:
        if isinstance(immediate, Address):
            return self.pointer(immediate.name)
        if not isinstance(immediate, Argument):
            return immediate.word
        if self.interface.params[immediate.index].type.kind == "ptr":
            return self.pointer(immediate.index)
        return immediate.word(self._args[immediate.index].item())

    def state(self, returned: Const | None = None) -> State:
        """The memory as it is now, in arrays of its own."""
        args = tuple(
            self._contents(index, param.dtype) if param.type.kind == "ptr" else self._args[index].copy()
            for index, param in enumerate(self.interface.params)
        )
        observed = {n: self._contents(n, g.dtype) for n, g in self.interface.globals.items() if g.observable}
        dtype = self.interface.returns
        if dtype is not None and RESULT in self.interface.globals:
            return State(args, observed, self._contents(RESULT, dtype)[:1].reshape(()))
        if returned is None or dtype is None:
            return State(args, observed)
        if dtype.kind == "u":
            return State(args, observed, np.array(returned.word % 2**returned.type.bits).astype(dtype))
        return State(args, observed, np.array(returned.number).astype(dtype))

    def _contents(self, key: int | str, dtype: np.dtype) -> np.ndarray:
        return self.view(key).copy().view(dtype)


class Memory(Buffers):
    """The interpreters' memory, whose pointers carry their buffer, so that an access outside it is caught."""

    def __init__(self, interface: Interface, inputs: State) -> None:
        super().__init__(interface, inputs)
        contents = self.initial_contents(inputs)
        if len(contents) >= _MAX_BUFFERS:
            raise InputError(f"{interface.name} has more than {_MAX_BUFFERS} buffers")
        self._numbers = {key: number for number, key in enumerate(contents, 1)}
        self.bytes = np.concatenate([*contents.values(), np.zeros(PADDING, np.uint8)])
        self.starts = np.cumsum([0, 0, *map(len, contents.values())], dtype=np.int64)

    def pointer(self, key: int | str) -> int:
        return self._numbers[key] << OFFSET_BITS

    def view(self, key: int | str) -> np.ndarray:
        number = self._numbers[key]
        return self.bytes[self.starts[number] : self.starts[number + 1]]

    def describe(self, pointer: int) -> str:
        """Where a pointer that left its buffer points."""
        number = (pointer + (1 << OFFSET_BITS - 1)) >> OFFSET_BITS
        if not 0 < number <= len(self._numbers):
            return "through a null pointer" if pointer == 0 else "through a pointer into no buffer"
        key, interface = list(self._numbers)[number - 1], self.interface
        name = key if isinstance(key, str) else interface.params[key].name
        size = (interface.globals[key] if isinstance(key, str) else interface.params[key]).dtype.itemsize
        offset, held = pointer - (number << OFFSET_BITS), self.starts[number + 1] - self.starts[number]
        return f"outside '{name}', at element {offset // size} of {held // size}"
