"""A standard-cell library, with the settings that synthesis needs and Liberty does not hold."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from neura.synthesis.cells import Cell, CellReader
from neura.synthesis.liberty import Group, parse_liberty
from userfiles.errors import InputError, nearest_file
from userfiles.folders import cache_folder

MAX_BYTES = 256 << 20
_SRAM_BIT_IN_FLIP_FLOPS = 0.15
_CLOCK_FANOUT = 16
_NOT_FOR_MAPPING = ("internal_power", "leakage_power")


class Settings(NamedTuple):
    driver: str
    """The buffer that drives each input, and the clock tree."""
    load_ff: float
    """On each output."""
    flip_flop_ns: float
    """A flip-flop's delay and set-up time."""
    sram_bit_um2: float
    unused: tuple[str, ...] = ()
    """Patterns for cells that are too weak, or not meant for logic."""


KNOWN = (
    # FakeRAM's macros give the bit.
    Settings("BUFx2_ASAP7_75t_R", 1, 0.075, 0.043, ("*x1p*_ASAP7*", "*xp*_ASAP7*", "SDF*", "ICG*")),
    # With this bit, our model gives the area of OpenRAM's two-port 2 KB macro.
    Settings("sky130_fd_sc_hd__buf_2", 5, 0.55, 11.8, ("*probe*", "*lpflow*", "*_0")),
)
"""A library is known by its driver. Any other gets settings from its own cells."""


@dataclass(frozen=True)
class Library:
    names: tuple[str, ...]
    volts: float
    cells: dict[str, Cell]
    settings: Settings
    digest: str
    packed: tuple[bytes, ...]
    """Each file, compressed, without what mapping does not read."""

    @staticmethod
    def of(paths: Iterable[Path | str]) -> "Library":
        """From Liberty files, plain or gzipped, in any order."""
        files = dict(
            sorted(((path, _read(path)) for path in map(Path, paths)), key=lambda file: file[1].name)
        )
        names = {cell.name for library in files.values() for cell in library.each("cell")}
        known = next((settings for settings in KNOWN if settings.driver in names), None)

        def is_needed(group: Group) -> bool:
            unused = (
                group.kind == "cell" and known and any(fnmatchcase(group.name, one) for one in known.unused)
            )
            return (
                not unused
                and group.attributes.get("dont_use") != "true"
                and group.kind not in _NOT_FOR_MAPPING
            )

        cells: dict[str, Cell] = {}
        volts = 0.0
        for path, library in files.items():
            try:
                reader = CellReader(library)
                cells |= {cell.name: reader.cell(cell) for cell in library.each("cell") if is_needed(cell)}
            except (KeyError, ValueError) as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                raise InputError(f"{path}: not a Liberty file that can be used: {cause}") from None
            volts = max(volts, reader.volts)
        texts = ["\n".join(library.lines(is_needed)).encode() for library in files.values()]
        settings = known or _derived_settings(cells)
        _flip_flop(cells)
        digest = hashlib.sha256(b"".join(texts) + repr((cells, settings)).encode()).hexdigest()[:16]
        packed = tuple(zlib.compress(text, 1) for text in texts)
        return Library(
            tuple(library.name for library in files.values()), volts, cells, settings, digest, packed
        )

    def files(self) -> list[Path]:
        """On this machine, under names that last, so that Yosys reads each only once."""
        paths = [cache_folder() / f"liberty-{self.digest}-{number}.lib" for number in range(len(self.packed))]
        for path, packed in zip(paths, self.packed, strict=True):
            if not path.exists():
                with NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    file.write(zlib.decompress(packed))
                Path(file.name).replace(path)
        return paths

    @cached_property
    def flip_flop(self) -> Cell:
        return _flip_flop(self.cells)

    def is_flip_flop(self, name: str) -> bool:
        return name in self.cells and bool(self.cells[name].clock)

    def switching_pj(self, capacitance_ff: float) -> float:
        """For one transition of a net."""
        return capacitance_ff * self.volts**2 / 2000

    def clock_pj(self, flip_flop: Cell) -> float:
        """In one cycle: the clock pin, and its share of a tree of buffers."""
        buffer = self.cells[self.settings.driver]
        (output,), (capacitance,) = buffer.outputs.values(), buffer.capacitances_ff.values()
        share = (self.switching_pj(capacitance) + float(output.energies_pj[0])) / (_CLOCK_FANOUT - 1)
        pin = self.switching_pj(flip_flop.capacitances_ff[flip_flop.clock])
        return 2 * (pin + flip_flop.input_energies_pj[flip_flop.clock] + share)


def _read(path: Path) -> Group:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
        if data is None or len(data) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB of text")
        return parse_liberty(data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    except FileNotFoundError:
        raise InputError(f"{path}: no such file{nearest_file(path)}") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path}: not a Liberty file: {error}") from None


def _flip_flop(cells: dict[str, Cell]) -> Cell:
    """The smallest that has only a clock and a data input."""
    plain = [
        cell
        for cell in cells.values()
        if cell.clock in cell.capacitances_ff and len(cell.capacitances_ff) == 2
    ]
    if not plain:
        raise InputError("the Liberty files have no plain flip-flop; give all the files of the library")
    return min(plain, key=lambda cell: cell.area_um2)


def _derived_settings(cells: dict[str, Cell]) -> Settings:
    flip_flop = _flip_flop(cells)
    buffers = sorted((cell.area_um2, name) for name, cell in cells.items() if cell.is_buffer)
    if not buffers:
        raise InputError("the Liberty files have no buffer; give all the files of the library")
    _, driver = buffers[:2][-1]
    load = 3 * sum(cells[driver].capacitances_ff.values())
    return Settings(driver, load, flip_flop.overhead_ns, _SRAM_BIT_IN_FLIP_FLOPS * flip_flop.area_um2)
