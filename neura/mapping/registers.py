"""Register allocation: colours a tile's cyclic live ranges, within each file's one write and one read."""

from collections.abc import Sequence
from random import Random

from arch_space.spec import FILE_SIZE

_STEPS_PER_HOLD = 50


def assign_registers(holds: Sequence[tuple[int, int]], ii: int, registers: int) -> list[int] | None:
    """Each hold is its first cycle and its length. Returns None when it finds no assignment.

    Long holds choose first. One that fits nowhere evicts the fewest others, which then choose again.
    """
    # Bit masks: a hold's slots in its register, and its write and read slots in its file.
    lives = [_slots(start, cycles, ii) for start, cycles in holds]
    ports = [1 << start % ii | 1 << ii + (start + cycles - 1) % ii for start, cycles in holds]
    taken, taken_ports = [0] * registers, [0] * registers
    chosen: dict[int, int] = {}

    def toggle(hold: int, register: int) -> None:
        taken[register] ^= lives[hold]
        taken_ports[register // FILE_SIZE] ^= ports[hold]

    def rivals(hold: int, register: int) -> list[int]:
        return [
            other
            for other, its in chosen.items()
            if (its == register and lives[other] & lives[hold])
            or (its // FILE_SIZE == register // FILE_SIZE and ports[other] & ports[hold])
        ]

    waiting = sorted(range(len(holds)), key=lambda hold: holds[hold][1])
    evictions = [1] * len(holds)
    for step in range(_STEPS_PER_HOLD * len(holds)):
        if not waiting:
            break
        hold = waiting.pop()
        for register in range(registers):
            if not (taken[register] & lives[hold] or taken_ports[register // FILE_SIZE] & ports[hold]):
                break
        else:
            noise = Random(step).random
            register = min(
                range(registers), key=lambda r: sum(evictions[o] for o in rivals(hold, r)) + noise()
            )
            for other in rivals(hold, register):
                toggle(other, chosen.pop(other))
                evictions[other] += 1
                waiting.append(other)
        chosen[hold] = register
        toggle(hold, register)
    return None if waiting else [chosen[hold] for hold in range(len(holds))]


def _slots(start: int, cycles: int, ii: int) -> int:
    run = (1 << cycles) - 1 << start % ii
    return (run | run >> ii) & (1 << ii) - 1
