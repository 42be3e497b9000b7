"""Writes an Amaranth component as Verilog that Icarus, Verilator and Yosys accept without a warning."""

from pathlib import Path
from tempfile import TemporaryDirectory

from amaranth.back import rtlil
from amaranth.lib.wiring import Component

from neura.rtl.yosys import run_yosys

_EQUAL_WIDTHS = Path(__file__).with_name("equal_widths.v")


def to_verilog(component: Component, name: str) -> str:
    """The module `name`, and one for each of its submodules."""
    steps = (
        "read_rtlil design.il",
        "proc -norom",
        "memory_collect",
        "opt_expr -keepdc -mux_bool",
        "opt_merge",
        "opt_clean",
        "wreduce -keepdc",
        f'techmap -map "{_EQUAL_WIDTHS}"',
        "opt_clean -purge",
        "bufnorm -conn",  # a wire for each cell: one that feeds itself in part looks like a loop
        "write_verilog -noattr -noparallelcase design.v",
    )
    with TemporaryDirectory() as folder:
        Path(folder, "design.il").write_text(rtlil.convert(component, name, emit_src=False), encoding="utf-8")
        run_yosys(steps, Path(folder))
        return Path(folder, "design.v").read_text(encoding="utf-8")
