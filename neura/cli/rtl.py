"""`neura rtl`: an array's Verilog."""

import json
from pathlib import Path
from typing import Annotated

import typer

from neura.cli import options as flag

MATH_NOTICE = "fmath is a port for outside IP: it is modelled in simulation, and is not in the Verilog"


def rtl(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The Verilog goes in its folder `rtl`.")],
    arch: flag.Arch = None,
    technology: flag.Technology = None,
    as_json: flag.Json = False,
) -> None:
    """Write an array's Verilog, and print the cost model's area and clock for it.

    Example: neura rtl --arch chosen/architecture.yaml --out chip
    """
    from arch_space.cost import Hardware
    from arch_space.instruction_format import ArrayFormat
    from arch_space.technology import default_table, load_table
    from neura.rtl.design import array_verilog
    from userfiles.outputs import write_files

    array = flag.array_from(arch)
    table, formats = load_table(technology) if technology else default_table(), ArrayFormat.of(array)
    hardware, files = Hardware(array, table), array_verilog(array)
    write_files(out, {f"rtl/{name}": text for name, text in files.items()}, "neura rtl")
    if as_json:
        names = ("area_mm2", "logic_area_mm2", "memory_area_mm2", "clock_ns")
        figures = {name: getattr(hardware, name) for name in names} | {"technology": table.name}
        print(json.dumps(figures | {"row_bits": formats.row_bits, "math_ports": formats.math_ports}))
        return
    print(
        f"{array.rows}x{array.columns} on {table.name}: {len(files)} modules in {out / 'rtl'}, under `cgra`"
    )
    print(
        f"  area     {hardware.logic_area_mm2:.4g} mm² of logic, {hardware.memory_area_mm2:.4g} mm² of memory"
    )
    print(f"  clock    {hardware.clock_ns:.3g} ns")
    print(f"  words    {array.config_words} configuration words of {formats.row_bits:,} bits, over all tiles")
    if formats.math_ports:
        print(f"  note     {MATH_NOTICE}")
