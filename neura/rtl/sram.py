"""Synchronous memories, each a module with nothing else in it, for a memory compiler's macro to replace."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.hdl import ClockSignal, Instance, Module, Signal

from arch_space.instruction_format import select_bits


class SramPort(NamedTuple):
    """When enabled, it reads the word as it was, and writes the lanes whose bits are set in `write`."""

    enable: Any
    address: Any
    write: Any
    write_data: Any
    read_data: Any


def place_sram(
    m: Module,
    modules: dict[str, str],
    module: str,
    name: str,
    depth: int,
    lanes: Sequence[int],
    ports: int = 1,
) -> list[SramPort]:
    """`lanes` are the widths of a word's parts that can be written apart, from the low bit up.

    Its Verilog goes into `modules`.
    """
    widths = SramPort(1, max(select_bits(depth), 1), len(lanes), sum(lanes), sum(lanes))
    suffixes = [str(number) for number in range(ports)] if ports > 1 else [""]
    modules[module] = _verilog(module, depth, lanes, widths, suffixes)
    found, connections = [], []
    for suffix in suffixes:
        signals = {
            field: Signal(bits, name=f"{name}_{field}{suffix}") for field, bits in widths._asdict().items()
        }
        found.append(SramPort(**signals))
        connections += [
            ("o" if field == "read_data" else "i", field + suffix, s) for field, s in signals.items()
        ]
    m.submodules[name] = Instance(module, ("i", "clk", ClockSignal()), *connections)
    return found


def _verilog(module: str, depth: int, lanes: Sequence[int], widths: SramPort, suffixes: list[str]) -> str:
    ports, body = ["input clk"], []
    for n in suffixes:
        for field, bits in widths._asdict().items():
            kind, initial = ("output reg", " = 0") if field == "read_data" else ("input", "")
            ports.append(f"{kind} [{bits - 1}:0] {field}{n}{initial}")
        body += [f"    if (enable{n}) begin", f"      read_data{n} <= words[address{n}];"]
        low = 0
        for lane, bits in enumerate(lanes):
            part = f"[{low + bits - 1}:{low}]"
            body.append(f"      if (write{n}[{lane}]) words[address{n}]{part} <= write_data{n}{part};")
            low += bits
        body.append("    end")
    declaration = f"  reg [{sum(lanes) - 1}:0] words [0:{max(depth, 2) - 1}];"
    header = [f"module {module} (", ",\n".join(f"  {port}" for port in ports), ");", declaration]
    return "\n".join([*header, "  always @(posedge clk) begin", *body, "  end", "endmodule", ""])
