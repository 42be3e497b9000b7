"""The bits of the sequencer's commands, which share the configuration store with the tiles' words."""

from enum import IntEnum

from arch_space.instruction_format import Field, pack
from arch_space.spec import Array

COMMAND_BITS = 128
LINE_ADDRESS_BITS = 24
DRAM_ADDRESS_BITS = 32
CYCLE_BITS = 48

WINDOW = ("remote_offset", "local_offset", "row_bytes", "rows", "remote_pitch", "local_pitch")
"""The 32-bit integers that say which bytes a transfer moves. Offsets are from the buffers' starts."""
WINDOW_BYTES = 4 * len(WINDOW)

DMA_QUEUE = 8
"""Transfers that may be unfinished. The sequencer waits to issue one more."""


class CommandKind(IntEnum):
    STOP, RUN, CONFIGURE, TRANSFER, AWAIT = range(5)


COMMAND_HEADER = pack([("kind", 3), ("next", LINE_ADDRESS_BITS)])
_ROWS = [("home", 11), ("ii", 11)]
_BODIES = {
    CommandKind.STOP: [],
    CommandKind.RUN: [*_ROWS, ("next_if_zero", LINE_ADDRESS_BITS), ("last_slot", 11), ("last_stage", 24)],
    CommandKind.CONFIGURE: [*_ROWS, ("line", LINE_ADDRESS_BITS)],
    CommandKind.TRANSFER: [("to_dram", 1), ("remote", DRAM_ADDRESS_BITS), ("local", 32), ("window", 32)],
    CommandKind.AWAIT: [("pending", DMA_QUEUE.bit_length())],
}
COMMAND_FIELDS: dict[CommandKind, dict[str, Field]] = {
    kind: COMMAND_HEADER | pack(body, sum(COMMAND_HEADER["next"])) for kind, body in _BODIES.items()
}


def line_bits(array: Array) -> int:
    """A line of the configuration store holds one command, or one cycle's worth of a row."""
    return max(COMMAND_BITS, array.config_bandwidth)
