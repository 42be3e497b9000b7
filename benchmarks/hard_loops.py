"""Cycles of three loops that a butterfly's halves, the configuration words and a recurrence hold back."""

import sys

from applications import SOURCES, cycles

from neura.options import KernelSource

TARGETS = {"kws_fft256": 3000, "kws_pwconv": 8000, "crc32_table": 6500}


def main() -> int:
    measured = {name: cycles(KernelSource(SOURCES / f"{name}.c")) for name in TARGETS}
    for name, most in TARGETS.items():
        print(f"{name}: {measured[name]:,} cycles (at most {most:,})")
    return any(measured[name] > most for name, most in TARGETS.items())


if __name__ == "__main__":
    sys.exit(main())
