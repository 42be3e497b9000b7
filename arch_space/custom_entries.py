"""The entries that give an array custom units, in an architecture file or an experiment."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from arch_space.build import PLACEMENTS, slow_units
from arch_space.custom_units import CUSTOM_UNITS, Body, CustomUnit, parse_body
from arch_space.spec import Array
from arch_space.topology import Position
from arch_space.units import LATENCY_LIMIT, Timing
from userfiles.documents import Mistake, Read, Section, expected, read_name, read_whole, whole, within

UnitCompiler = Callable[[Path, str], Body]
"""Reads a function of a C file, as `neura.frontend.unit_source.compile_unit` does."""


def _read_tiles(written: Any) -> str | tuple[Position, ...]:
    if not isinstance(written, list | tuple):
        return read_name(written, "placement", PLACEMENTS)
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in written):
        raise expected("a placement, or a list of [x, y]", written)
    return tuple((read_whole(x, 0, 1023), read_whole(y, 0, 1023)) for x, y in written)


class UnitEntry(Section):
    name: str
    """Of the C function."""
    source: str | None = None
    """The C file that defines it."""
    body: str | None = None
    """In place of `source`: the compiled function, as exports hold it."""
    latency: Annotated[int, whole(1, LATENCY_LIMIT)] = 1
    tiles: Annotated[str | tuple[Position, ...], Read(_read_tiles, type=["string", "array"])] = "all"
    """A placement, or a list of [x, y]."""

    def compiled(self, folder: Path, compiler: UnitCompiler | None) -> "UnitEntry":
        """With a body, so that it needs no file."""
        if not re.fullmatch(r"[A-Za-z_]\w{0,63}", self.name, re.ASCII):
            raise Mistake("is not the name of a C function", "name")
        if (self.source is None) == (self.body is None):
            raise Mistake("needs either `source` or `body`")
        if self.source is None:
            return self
        if compiler is None:
            raise Mistake("is C, which `neura.flow.architectures.load_architecture` reads", "source")
        body = compiler(folder / Path(self.source).expanduser(), self.name)
        return self.model_copy(update={"source": None, "body": str(body)})


def compiled_entries(
    entries: Sequence[UnitEntry], folder: Path, compiler: UnitCompiler | None
) -> list[UnitEntry]:
    found = []
    for number, entry in enumerate(entries):
        with within(number):
            found.append(entry.compiled(folder, compiler))
    return found


def with_custom_units(array: Array, entries: Sequence[UnitEntry]) -> Array:
    """The entries are compiled. Raises `Mistake` under an entry's position."""
    for number, entry in enumerate(entries):
        with within(number):
            array = _with_unit(array, entry)
    return array


def _with_unit(array: Array, entry: UnitEntry) -> Array:
    if len(array.custom_units) == len(CUSTOM_UNITS):
        raise Mistake(f"an array has at most {len(CUSTOM_UNITS)} custom units")
    if any(unit.name == entry.name for unit in array.custom_units):
        raise Mistake(f"unit '{entry.name}' is repeated", "name")
    try:
        body = parse_body(entry.body or "")
    except ValueError as cause:
        raise Mistake(str(cause), "body") from None
    if wide := [term.type for term in body.terms if not fits(term.type, array)]:
        raise Mistake(f"'{entry.name}' works on {wide[0]}, which is wider than the array's values")
    present = [(tile.x, tile.y) for tile in array.tiles]
    chosen = entry.tiles
    if isinstance(chosen, str):
        chosen = tuple(at for at in present if PLACEMENTS[chosen](*at, array.rows, array.columns))
    if not chosen or not set(chosen) <= set(present):
        raise Mistake("must name some tiles, and only those that the array has", "tiles")
    unit = CUSTOM_UNITS[len(array.custom_units)]
    return replace(
        array,
        tiles=tuple(
            replace(one, units=one.units | {unit}) if (one.x, one.y) in chosen else one for one in array.tiles
        ),
        timings=slow_units({**dict(array.timings), unit: Timing(entry.latency)}),
        custom_units=(*array.custom_units, CustomUnit(entry.name, body)),
    )


def fits(type: str, array: Array) -> bool:
    return int(type[1:]) <= (
        array.word_bits if type[0] == "i" else min(array.float_bits, array.datapath_bits)
    )


def split_custom_units(array: Array) -> tuple[Array, list[UnitEntry]]:
    """The inverse of `with_custom_units`."""
    entries = [
        UnitEntry(
            name=name,
            body=str(body),
            latency=array.timing(unit).cycles,
            tiles=tuple((tile.x, tile.y) for tile in array.tiles if unit in tile.units),
        )
        for unit, (name, body) in zip(CUSTOM_UNITS, array.custom_units, strict=False)
    ]
    tiles = tuple(replace(tile, units=tile.units.difference(CUSTOM_UNITS)) for tile in array.tiles)
    timings = tuple((unit, timing) for unit, timing in array.timings if unit not in CUSTOM_UNITS)
    return replace(array, tiles=tiles, timings=timings, custom_units=()), entries
