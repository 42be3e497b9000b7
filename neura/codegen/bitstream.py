"""An executable as the lines of the configuration store: the sequencer's commands, then each phase's rows."""

from arch_space.command_format import COMMAND_FIELDS, LINE_ADDRESS_BITS, WINDOW_BYTES, CommandKind
from arch_space.instruction_format import ArrayFormat
from neura.codegen.encoder import Resolve, encode_rows
from neura.codegen.program import Executable
from neura.errors import Unmappable
from neura.ir.sequence import END, Await, Command, Configure, RunPhase


def assemble(executable: Executable, resolve: Resolve) -> list[int]:
    """Command `n` is on line `n`. Raises `Mismatch` for what the array cannot do."""
    formats, bandwidth = ArrayFormat.of(executable.array), executable.array.config_bandwidth
    stop = len(executable.sequence)
    beats: list[int] = []
    row_lines: list[list[int]] = [[] for _ in executable.phases]
    for phase, home, lines in zip(executable.phases, executable.homes, row_lines, strict=True):
        for row in encode_rows(phase, resolve, home):
            lines.append(stop + 1 + len(beats))
            beats += (row >> beat * bandwidth & (1 << bandwidth) - 1 for beat in range(formats.beats))
    if stop + len(beats) >= 1 << LINE_ADDRESS_BITS:
        raise Unmappable(f"needs more than the {1 << LINE_ADDRESS_BITS:,} lines of the configuration store")
    commands = [_command(command, executable, row_lines, resolve) for command in executable.sequence]
    return [*commands, _packed(CommandKind.STOP), *beats]


def _command(command: Command, executable: Executable, row_lines: list[list[int]], resolve: Resolve) -> int:
    def line_of(position: int) -> int:
        return len(executable.sequence) if position == END else position

    following = line_of(command.next)
    if isinstance(command, Await):
        return _packed(CommandKind.AWAIT, next=following, pending=command.pending)
    if not isinstance(command, RunPhase | Configure):
        return _packed(
            CommandKind.TRANSFER,
            next=following,
            to_dram=command.to_dram,
            remote=resolve(command.remote),
            local=resolve(command.local),
            window=resolve(command.windows) + command.window * WINDOW_BYTES,
        )
    phase = executable.phases[command.phase]
    rows = {"next": following, "home": executable.homes[command.phase], "ii": phase.ii}
    if isinstance(command, Configure):
        skipped = command.first_slot or 0
        rows |= {"home": rows["home"] + skipped, "ii": command.slots or phase.ii}
        return _packed(CommandKind.CONFIGURE, line=row_lines[command.phase][skipped], **rows)
    last_stage, last_slot = divmod(max(instruction.time for instruction in phase.instructions), phase.ii)
    if_zero = following if command.next_if_zero is None else line_of(command.next_if_zero)
    return _packed(CommandKind.RUN, next_if_zero=if_zero, last_stage=last_stage, last_slot=last_slot, **rows)


def _packed(kind: CommandKind, **values: int) -> int:
    fields = COMMAND_FIELDS[kind]
    return kind | sum(value << fields[name].offset for name, value in values.items())
