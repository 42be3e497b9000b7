"""Simulates Verilog from Python: Yosys reads it, and LLVM compiles the netlist to native code."""

import ctypes
import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from llvmlite import binding

from neura.rtl.cache import cached
from neura.rtl.netlist import CompiledModule
from neura.rtl.yosys import run_yosys

_SOURCES = [Path(__file__).with_name(f"{name}.py") for name in ("testbed", "netlist", "cells")]
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class Testbed:
    """A design with one clock. `bed["port"]` reads or sets a port, as an unsigned number."""

    __test__ = False

    def __init__(self, verilog: str, top: str, apart: Sequence[str] = ()) -> None:
        """Modules that match a pattern in `apart` are compiled once, however many instances they have. They
        may hold no memory, and their outputs may not feed their inputs within a cycle."""
        about, _, code = cached(
            (verilog, top, apart), _SOURCES, lambda: _compiled(verilog, top, apart)
        ).partition(b"\n")
        sizes, self._ports = json.loads(about)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._settle, self._write = (
            _ENTRY(self._engine.get_function_address(f"{top}.{kind}")) for kind in ("settle", "write")
        )
        areas = [np.zeros(sizes[area] // 8 + 1, np.uint64) for area in ("registers", "registers", "values")]
        self._pointers = [ctypes.c_void_p(area.ctypes.data) for area in areas]
        self._registers, self._next, self._values = (area.data.cast("B") for area in areas)
        self._is_settled = False

    def __getitem__(self, port: str) -> int:
        self._settled()
        start, stop = self._ports[port]
        return int.from_bytes(self._values[start:stop], "little")

    def __setitem__(self, port: str, number: int) -> None:
        start, stop = self._ports[port]
        if self._values[start:stop] != (data := number.to_bytes(stop - start, "little")):
            self._values[start:stop], self._is_settled = data, False

    def _settled(self) -> None:
        if not self._is_settled:
            self._settle(*self._pointers)
            self._is_settled = True

    def tick(self) -> None:
        """One rising edge of the clock."""
        self._settled()
        self._write(*self._pointers)
        self._registers[:], self._is_settled = self._next, False


def _machine() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_default_triple().create_target_machine(opt=1, jit=True)


def _compiled(verilog: str, top: str, apart: Sequence[str]) -> bytes:
    """A line of JSON with the areas' sizes and the ports' places, and then an object file."""
    keep = (f"setattr -mod -set keep_hierarchy 1 {pattern}" for pattern in apart)
    steps = (
        "read_verilog -sv design.v",
        f"hierarchy -top {top}",
        "proc -norom",
        "opt_expr -mux_undef",
        "opt_clean -purge",
    )
    with TemporaryDirectory() as folder:
        Path(folder, "design.v").write_text(verilog, encoding="utf-8")
        run_yosys(
            (
                *steps,
                *keep,
                "flatten -noscopeinfo",
                f"hierarchy -top {top}",
                "opt_clean -purge",
                "write_json design.json",
            ),
            Path(folder),
        )
        netlists = json.loads(Path(folder, "design.json").read_bytes())["modules"]
    children = {name: CompiledModule(name, netlist, {}) for name, netlist in netlists.items() if name != top}
    design = CompiledModule(top, netlists[top], children)
    text = "\n".join(line for module in (*children.values(), design) for line in module.text())
    ports = {port: (slot.offset, slot.offset + slot.bytes) for port, slot in design.ports.items()}
    return (
        json.dumps([design.sizes, ports]).encode()
        + b"\n"
        + _machine().emit_object(binding.parse_assembly(text))
    )
