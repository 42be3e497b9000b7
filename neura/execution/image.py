"""A kernel's buffers as the hardware holds them: in the scratchpad and in DRAM, at flat addresses."""

import numpy as np

from neura.codegen.program import Executable
from neura.execution.memory import PADDING, Buffers
from neura.state import State


class Image(Buffers):
    """Each memory reaches as far as its last buffer, in whole 8-byte words."""

    def __init__(self, executable: Executable, inputs: State) -> None:
        super().__init__(executable.interface, inputs)
        self.layout = layout = executable.layout
        contents = {
            key: data for key, data in self.initial_contents(inputs).items() if key in layout.addresses
        }
        self.sizes = {key: len(data) for key, data in contents.items()}
        ends = {False: 0, True: 0}
        for key, size in self.sizes.items():
            ends[key in layout.remote] = max(ends[key in layout.remote], layout.addresses[key] + size)
        self.scratchpad, self.dram = (np.zeros(end + -end % 8 + PADDING, np.uint8) for end in ends.values())
        for key, data in contents.items():
            if data.any():  # a local array may lie over a buffer that is still to be read
                self.view(key)[:] = data

    def pointer(self, key: int | str) -> int:
        return self.layout.addresses[key]

    def view(self, key: int | str) -> np.ndarray:
        start = self.layout.addresses[key]
        return (self.dram if key in self.layout.remote else self.scratchpad)[start : start + self.sizes[key]]
