"""What a transfer does to the interpreters' memory. There it takes no time."""

import numpy as np

from arch_space.command_format import WINDOW
from neura.errors import Trap
from neura.execution.memory import Memory
from neura.ir import Address, Argument
from neura.ir.sequence import Transfer


def transfer(command: Transfer, memory: Memory) -> None:
    """A window may reach past its buffer in DRAM, into a margin that holds nothing."""

    def view(buffer: Argument | Address) -> np.ndarray:
        return memory.view(buffer.name if isinstance(buffer, Address) else buffer.index)

    try:
        remote, local = view(command.remote), view(command.local)
        window = view(command.windows).view(np.int32).reshape(-1, len(WINDOW))[command.window]
        remote_offset, local_offset, row_bytes, rows, remote_pitch, local_pitch = window.tolist()
        if max(rows, 0) * max(row_bytes, 0) > len(local):
            raise IndexError
        row, column = np.arange(rows)[:, None], np.arange(row_bytes * (rows > 0))
        there, here = remote_offset + row * remote_pitch + column, local_offset + row * local_pitch + column
        inside = (there >= 0) & (there < len(remote))
        if command.to_dram:
            remote[there[inside]] = local[here[inside]]
        else:
            local[here[inside]] = remote[there[inside]]
    except (LookupError, ValueError):
        raise Trap(f"{memory.interface.name}: a transfer leaves its buffer in the scratchpad") from None
