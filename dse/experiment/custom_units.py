"""Which of an experiment's custom units a design has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from arch_space.build import build_array
from arch_space.custom_entries import UnitEntry, compiled_entries, with_custom_units
from arch_space.custom_units import parse_body
from neura.flow.architectures import compile_unit
from neura.flow.needs import Needs
from userfiles.documents import Mistake


def read_units(written: Sequence[UnitEntry], folder: Path) -> tuple[UnitEntry, ...]:
    for at, entry in enumerate(written):
        if not isinstance(entry.tiles, str):
            raise Mistake("needs a placement, since the arrays differ in size", at, "tiles")
    entries = compiled_entries(written, folder, compile_unit)
    with_custom_units(build_array(), entries)
    return tuple(entries)


def wide_enough(needs: Needs, units: Sequence[UnitEntry]) -> Needs:
    """For these units too."""
    integers, floats = zip(*map(_widths, units), (needs.word_bits, needs.float_bits), strict=True)
    return replace(needs, word_bits=max(integers), float_bits=max(floats))


def carried(units: Sequence[UnitEntry], parameters: Mapping[str, Any]) -> tuple[UnitEntry, ...]:
    """Those whose values are no wider than the design's."""
    word, floats = parameters["word_bits"], parameters["float_bits"]
    floats = min(floats, word) if parameters["floating_point"] == "none" else floats
    return tuple(unit for unit in units if _widths(unit)[0] <= word and _widths(unit)[1] <= floats)


@cache
def _widths(unit: UnitEntry) -> tuple[int, int]:
    """Of its widest integer and its widest float."""
    types = [term.type for term in parse_body(unit.body or "").terms]
    integers, floats = (max((int(type[1:]) for type in types if type[0] == kind), default=0) for kind in "if")
    return integers, floats
