"""The one synthesis recipe: flatten, map with Yosys and ABC, and time without wires.

Modules named `sram_*` are black boxes: they have no area here, and paths end at their ports.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from arch_space.spec import Array
from neura.rtl.cache import cached
from neura.rtl.design import array_verilog
from neura.rtl.yosys import run_yosys
from neura.synthesis.library import Library

_SIZE = "topo; buffer -p -c; upsize -c; dnsize -c; stime -p"
_FASTEST = f"strash; dch; map -G 250; {_SIZE}"
_FASTEST_THEN_SMALLEST = (
    f"strash; dch; backup; map -G 250; print_stats; {_SIZE}; restore; map -G 250 -D 10000000; {_SIZE}"
)


@dataclass(frozen=True)
class Netlist:
    area_um2: float
    path_ns: float
    """The longest through logic, with no flip-flop."""
    clock_ns: float
    blif: str
    hurried_area_um2: float
    """When mapped for the least delay. It differs from `area_um2` only for a `relaxed` netlist."""
    gates_ns: float
    """Of a `relaxed` one: its longest path as the mapper sees it, where a gate's load does not count."""

    @property
    def logic_area_mm2(self) -> float:
        return self.area_um2 / 1e6

    @property
    def cells(self) -> dict[str, int]:
        """How many there are of each type, black boxes included."""
        return dict(Counter(re.findall(r"^\.subckt (\S+)", self.blif, re.MULTILINE)))


def synthesize_array(array: Array, library: Library) -> Netlist:
    return synthesize(array_verilog(array).values(), "cgra", library)


def synthesize(
    verilog: Iterable[str], top: str, library: Library, relaxed: bool = False, without: Iterable[str] = ()
) -> Netlist:
    """ABC makes the longest path as short as it can, and then saves area on the others.

    A `relaxed` netlist is what a part becomes beside a much slower one. Its path is still the least.
    Modules that match a pattern in `without` are black boxes too.
    """
    settings = library.settings
    cells = " ".join(f'-liberty "{path}"' for path in library.files())
    steps = (
        "read_verilog -sv design.v",
        " ".join(["blackbox sram_*", *without]),
        f"synth -flatten -noabc -extra-map +/choices/sklansky.v -top {top}",
        f"dfflibmap {cells}",
        f"abc {cells} -constr abc.constr -script abc.script",
        "opt_clean -purge",
        f"stat -top {top} {cells}",
        "write_blif -conn -impltf netlist.blif",
    )
    files = {
        "design.v": "".join(verilog),
        "abc.script": _FASTEST_THEN_SMALLEST if relaxed else _FASTEST,
        "abc.constr": f"set_driving_cell {settings.driver}\nset_load {settings.load_ff}\n",
    }
    log, blif = json.loads(zlib.decompress(cached((steps, files), (), lambda: _packed_run(steps, files))))
    area = float([0, *re.findall(r"Chip area for .*: ([\d.]+)", log)][-1])
    mappings = re.findall(r"Area = *([\d.]+).*Delay *= *([\d.]+) ps", log) or [("0", "0")]
    (hurried, path_ps), (final, _) = (map(float, mappings[at]) for at in (0, -1))
    path_ns, gates_ps = path_ps / 1000, float([*re.findall(r"area =.* delay = *([\d.]+)", log), 0][0])
    return Netlist(
        area, path_ns, path_ns + settings.flip_flop_ns, blif, area + hurried - final, gates_ps / 1000
    )


def _packed_run(steps: Iterable[str], files: Mapping[str, str]) -> bytes:
    """The log and the netlist. They are kept, so that the same Verilog is never synthesised twice."""
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        log = run_yosys(steps, Path(folder))
        blif = Path(folder, "netlist.blif").read_text(encoding="utf-8")
    return zlib.compress(json.dumps([log, blif]).encode(), 1)
