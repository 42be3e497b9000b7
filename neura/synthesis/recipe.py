"""The one synthesis recipe: flatten, map with Yosys and ABC, and time without wires.

Modules named `sram_*` are black boxes: they have no area here, and paths end at their ports.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from arch_space.spec import Array
from neura.rtl.design import array_verilog
from neura.rtl.yosys import run_yosys
from neura.synthesis.library import Library

_MAP = "map -G 250{}; topo; buffer -p -c; upsize -c; dnsize -c; stime -p"
_FASTEST = f"strash; dch; {_MAP.format('')}"
_FASTEST_THEN_SMALLEST = f"strash; dch; backup; {_MAP.format('')}; restore; {_MAP.format(' -D 10000000')}"


@dataclass(frozen=True)
class Netlist:
    area_um2: float
    path_ns: float
    """The longest through logic, with no flip-flop."""
    clock_ns: float
    blif: str
    hurried_area_um2: float
    """When mapped for the least delay. It differs from `area_um2` only for a `relaxed` netlist."""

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
    files = " ".join(f'-liberty "{path}"' for path in library.files())
    settings = library.settings
    steps = (
        "read_verilog -sv design.v",
        " ".join(["blackbox sram_*", *without]),
        f"synth -flatten -noabc -extra-map +/choices/sklansky.v -top {top}",
        f"dfflibmap {files}",
        f"abc {files} -constr abc.constr -script abc.script",
        "opt_clean -purge",
        f"stat -top {top} {files}",
        "write_blif -conn -impltf netlist.blif",
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "design.v").write_text("".join(verilog), encoding="utf-8")
        (folder / "abc.script").write_text(_FASTEST_THEN_SMALLEST if relaxed else _FASTEST)
        (folder / "abc.constr").write_text(
            f"set_driving_cell {settings.driver}\nset_load {settings.load_ff}\n"
        )
        log = run_yosys(steps, folder)
        blif = (folder / "netlist.blif").read_text(encoding="utf-8")
    area = float([0, *re.findall(r"Chip area for .*: ([\d.]+)", log)][-1])
    mappings = re.findall(r"Area = *([\d.]+).*Delay *= *([\d.]+) ps", log) or [("0", "0")]
    (hurried, path_ps), (final, _) = (map(float, mappings[at]) for at in (0, -1))
    return Netlist(area, path_ps / 1000, path_ps / 1000 + settings.flip_flop_ns, blif, area + hurried - final)
