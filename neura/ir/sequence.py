"""What the sequencer does: it runs phases, loads configurations and moves data to and from DRAM.

A sequence is a tuple of commands that starts at the first. Each names the one that follows it. Phases share
nothing but memory, so a value that outlives its phase is kept in a local buffer.
"""

from typing import NamedTuple

from neura.ir.values import Address, Argument

END = -1
"""After a `RunPhase`: the kernel ends, and returns what that phase did. It may follow any command."""


class RunPhase(NamedTuple):
    """Runs a phase until it returns and has drained."""

    phase: int
    next: int = END
    next_if_zero: int | None = None
    """For a branch: the command that follows if the phase returns zero."""


class Configure(NamedTuple):
    """Loads a phase into its words of the configuration memory. Those at the start are the first filling."""

    phase: int
    next: int


class Transfer(NamedTuple):
    """Queues a copy, which the DMA engine makes in its turn while phases run.

    The engine reads the window from the scratchpad when the copy starts. Each row's two addresses must lie
    equally far into a scratchpad word.
    """

    to_dram: bool
    remote: Argument | Address
    local: Argument | Address
    windows: Address
    window: int
    """The position of its `command_format.WINDOW` among those that `windows` holds."""
    next: int


class Await(NamedTuple):
    """Waits until at most `pending` transfers are unfinished."""

    pending: int
    next: int


Command = RunPhase | Configure | Transfer | Await

SINGLE_PHASE: tuple[Command, ...] = (Configure(0, 1), RunPhase(0))
