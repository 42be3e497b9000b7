"""What the sequencer does: it runs phases, loads configurations and moves data to and from DRAM.

A sequence is a tuple of commands that starts at the first. Each names the one that follows it. Phases share
nothing but memory, so a value that outlives its phase is kept in a local buffer.
"""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from neura.ir.values import PTR, Address, Argument

END = -1
"""After a `RunPhase`: the kernel ends, and returns what that phase did. It may follow any command."""

COMMAND = "command"
"""In a control-flow graph, an operation whose attribute of this name is a `Transfer` or an `Await`."""

DRAM_MARGIN = "neura.margin"
"""A global in DRAM. As many bytes as it has lie unused round each buffer there, for windows to reach into."""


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
    first_slot: int | None = None
    slots: int | None = None
    """Both are given if it loads only some of the phase's rows."""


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


def successors(command: Command) -> list[int]:
    if isinstance(command, RunPhase) and command.next_if_zero is not None:
        return [command.next, command.next_if_zero]
    return [command.next]


def with_successors(command: Command, positions: list[int]) -> Command:
    return command._replace(**dict(zip(("next", "next_if_zero"), positions, strict=False)))  # type: ignore[arg-type]


COMMANDS: dict[str, type[Command]] = {
    "run": RunPhase,
    "configure": Configure,
    "transfer": Transfer,
    "await": Await,
}


def command_fields(command: Command) -> dict[str, int | str]:
    """As files hold it. A buffer is `arg2` or `@name`."""
    fields: dict[str, int | str] = {
        "command": next(name for name, kind in COMMANDS.items() if kind is type(command))
    }
    for key, value in command._asdict().items():
        if isinstance(value, Argument | Address):
            fields[key] = f"@{value.name}" if isinstance(value, Address) else f"arg{value.index}"
        elif value is not None:
            fields[key] = value
    return fields


def command_from(fields: Mapping[str, Any]) -> Command:
    """Undoes `command_fields`. Raises `LookupError`, `TypeError` or `ValueError` for other fields."""

    def read(key: str, value: Any) -> Any:
        if key not in ("remote", "local", "windows"):
            return operator.index(value) if key != "to_dram" else bool(value)
        return Address(value[1:]) if value[0] == "@" else Argument(PTR, int(value.removeprefix("arg")))

    return COMMANDS[fields["command"]](
        **{key: read(key, value) for key, value in fields.items() if key != "command"}
    )
