"""Writes Amaranth components as Verilog that Icarus, Verilator and Yosys accept without a warning."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from amaranth.back import rtlil
from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    Elaboratable,
    EnableInserter,
    Fragment,
    Instance,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.hdl._ir import PortDirection
from amaranth.lib.wiring import Component, In

from neura.rtl.yosys import run_yosys

_STEPS = (
    *("read_verilog -lib written.v", "read_rtlil design.il", "proc -norom", "memory_collect"),
    *("opt_expr -keepdc -mux_bool", "opt_merge", "opt_clean", "wreduce -keepdc"),
    f'techmap -map "{Path(__file__).with_name("equal_widths.v")}"',
    "opt_clean -purge",
    "bufnorm -conn",  # a wire for each cell: one that feeds itself in part looks like a loop
    "write_verilog -noattr -noparallelcase design.v",
)


class Submodule(Elaboratable):
    """An instance of a module that is written once, under its own name and with its declared ports.

    Amaranth would write a copy for each instance, and name the ports after the signals that cross them.
    Components that are given one name must be alike. With `enable`, its registers hold while that is low.
    """

    def __init__(self, component: Component, name: str, enable: Value | None = None) -> None:
        self.component, self.name, self.enable = component, name, enable

    def elaborate(self, platform: dict[str, "Submodule"]) -> Instance:
        platform.setdefault(self.name, self)
        self.component._MustUse__used = True
        controls = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
        if self.enable is not None:
            controls.append(("i", "enable", self.enable))
        return Instance(self.name, *controls, *self._ports())

    def _ports(self) -> Iterator[tuple[str, str, Value]]:
        for path, member, value in self.component.signature.flatten(self.component):
            if len(Value.cast(value)):
                yield "i" if member.flow == In else "o", "_".join(map(str, path)), Value.cast(value)

    def definition(self, modules: dict[str, "Submodule"]) -> str:
        """As RTLIL. Adds the modules that it has instances of to `modules`."""
        clock, enable, body = ClockDomain("sync"), Signal(), self.component
        controls: dict[str, Any] = {"clk": clock.clk, "rst": clock.rst}
        if self.enable is not None:
            controls["enable"], body = enable, EnableInserter(enable)(body)
        fragment = Fragment.get(body, modules)
        fragment.add_domains(clock)
        ports = [(name, signal, PortDirection.Input) for name, signal in controls.items()]
        ways = {"i": PortDirection.Input, "o": PortDirection.Output}
        ports += [(name, value, ways[way]) for way, name, value in self._ports()]
        return rtlil.convert(fragment, self.name, ports=ports, emit_src=False)


def to_verilog(component: Component, name: str) -> str:
    return "\n".join(verilog_modules(component, name).values())


def verilog_modules(component: Component, name: str, written: Mapping[str, str] = {}) -> dict[str, str]:
    """The text of the module `name` and of each one below it, by name. All have `clk` and `rst`.

    `written` holds, once the component has been elaborated, the modules that are Verilog already.
    """
    modules = {name: Submodule(component, name)}
    definitions: list[str] = []
    modules[name]._MustUse__used = True
    while len(definitions) < len(modules):
        definitions.append(list(modules.values())[len(definitions)].definition(modules))
    with TemporaryDirectory() as folder:
        Path(folder, "design.il").write_text("".join(definitions), encoding="utf-8")
        Path(folder, "written.v").write_text("".join(written.values()), encoding="utf-8")
        run_yosys(_STEPS, Path(folder))
        text = Path(folder, "design.v").read_text(encoding="utf-8")
    found = re.finditer(r"^module \\?([^\s(]+).*?^endmodule\n", text, re.DOTALL | re.MULTILINE)
    return {module[1]: _in_order(module[0]) for module in found} | dict(written)


def _in_order(module: str) -> str:
    """Moves the continuous assignments to the end, each after those that it reads."""
    assignment = re.compile(r"^  assign (\w+) = (.*);\n", re.MULTILINE)
    lines = {found[1]: found for found in assignment.finditer(module)}
    reads = {
        name: [word for word in re.findall(r"\w+", line[2]) if word in lines] for name, line in lines.items()
    }
    ordered: dict[str, str] = {}
    seen: set[str] = set()
    pending = [(name, False) for name in reversed(lines)]
    while pending:  # depth first, so that a value stands next to its use
        name, ready = pending.pop()
        if ready:
            ordered[name] = lines[name][0]
        elif name not in seen:
            seen.add(name)
            pending += [(name, True), *((read, False) for read in reversed(reads[name]))]
    return assignment.sub("", module).removesuffix("endmodule\n") + "".join(ordered.values()) + "endmodule\n"
