"""Everything that an experiment can vary, and how its values are written."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from inspect import signature
from typing import Any, NamedTuple

from arch_space import schema
from arch_space.build import MEMORY_TILES, PLACEMENTS, build_array, slow_units
from arch_space.topology import TOPOLOGIES
from arch_space.units import LATENCIES, MEMORY
from neura.mapping.strategy import BUILT_IN, MAX_EFFORT, backtrack_limits
from neura.options import MAX_UNROLL, CompileOptions, MapOptions
from userfiles.documents import BYTES, Mistake, Read, clip, expected, number, one_of, read_name, read_whole
from userfiles.errors import InputError, unknown

Value = bool | int | float | str | None


class Parameter(NamedTuple):
    type: type
    reader: Read
    description: str
    ranged: bool = False


def _text(read: Callable[[str], Value], **schema: Any) -> Read:
    def checked(written: Any) -> Value:
        if written is None or isinstance(written, list | dict):
            raise expected("text", written)
        return read(str(written))

    return Read(checked, **{"type": "string", **schema})


def _read_size(text: str) -> str:
    found = re.fullmatch(r"(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}*]\s*(\d{1,9})", text)
    if not found or not all(1 <= int(side) <= schema.MAX_SIDE for side in found.groups()):
        raise expected(f"ROWSxCOLUMNS from 1x1 to {schema.MAX_SIDE}x{schema.MAX_SIDE}", text)
    return f"{int(found[1])}x{int(found[2])}"


def _read_latencies(written: Any) -> str:
    """A preset's name, or the user's own as JSON."""
    if not isinstance(written, dict):
        return read_name(written, "latencies", LATENCIES)
    timings = schema.read_latencies(written)
    if MEMORY & timings.keys():
        raise Mistake("the time of a load is the parameter 'load_latency'")
    own = {unit: time.cycles if time.pipelined else asdict(time) for unit, time in slow_units(timings)}
    return json.dumps(own) if own else "unit"


def _read_unroll(text: str) -> str:
    try:
        return "auto" if text.lower() == "auto" else str(read_whole(text, 1, MAX_UNROLL))
    except Mistake:
        raise expected(f"'auto' or a whole number from 1 to {MAX_UNROLL}", text) from None


def _read_flag(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise expected("true or false", text)
    return text.lower() in ("true", "yes", "on")


def _read_mapper(text: str) -> str:
    return text if ":" in text else read_name(text, "mapper", BUILT_IN)


def _read_backtracking(text: str) -> str:
    try:
        backtrack_limits(clip(text))
    except InputError as error:
        raise Mistake(f"{error}{' (in quotes inside [...])' if '=' in text else ''}") from None
    return "".join(text.lower().split())


_TOPOLOGY = one_of("topology", [name for name in TOPOLOGIES if name != "none"])
_PLACEMENT = one_of("placement", PLACEMENTS, {"column": "one_column", "one": "one_tile"})
_MEMORY_TILES = one_of("memory_tiles", MEMORY_TILES, {"left_column": "left", "left_and_top": "left_top"})
_LATENCIES = Read(_read_latencies, anyOf=[{"enum": list(LATENCIES)}, {"type": "object"}])
_UNROLL = _text(_read_unroll, type=["integer", "string"], examples=["auto"])

ARRAY = {
    "rows": Parameter(int, schema.SIDE, "Rows of tiles.", ranged=True),
    "columns": Parameter(int, schema.SIDE, "Columns of tiles.", ranged=True),
    "topology": Parameter(str, _TOPOLOGY, "Which tiles are linked."),
    "link_latency": Parameter(int, schema.LATENCY, "Cycles on a link.", ranged=True),
    "registers": Parameter(int, schema.REGISTERS, "Registers in each tile.", ranged=True),
    "config_words": Parameter(int, schema.CONFIG_WORDS, "Configuration words: the highest II.", ranged=True),
    "memory_tiles": Parameter(str, _MEMORY_TILES, "Which tiles reach the scratchpad."),
    "memory_bytes": Parameter(int, BYTES, "Scratchpad capacity, such as 64KB.", ranged=True),
    "load_latency": Parameter(int, schema.LATENCY, "Cycles that a load takes.", ranged=True),
    "multipliers": Parameter(str, _PLACEMENT, "Which tiles multiply integers."),
    "dividers": Parameter(str, _PLACEMENT, "Which tiles divide: floats too, where they have floating point."),
    "floating_point": Parameter(str, _PLACEMENT, "Which tiles add and multiply floats."),
    "fmath": Parameter(str, _PLACEMENT, "Which of the floating-point tiles have exp, log and the like."),
    "word_bits": Parameter(int, schema.WORD_BITS, "Width of integer data."),
    "float_bits": Parameter(int, schema.FLOAT_BITS, "Floating-point precision."),
    "latencies": Parameter(str, _LATENCIES, "A preset, or cycles by unit."),
}
COMPILER = {
    "opt": Parameter(str, one_of("opt", ("baseline", "full")), "How hard the compiler optimises."),
    "unroll": Parameter(str, _UNROLL, "Unroll factor, or auto.", ranged=True),
    "reassociate": Parameter(bool, _text(_read_flag, type="boolean"), "Allow reordering of float sums."),
}
MAPPER = {
    "mapper": Parameter(str, _text(_read_mapper, examples=list(BUILT_IN)), "A strategy, or file.py:Class."),
    "effort": Parameter(
        float, number(0.001, MAX_EFFORT), "Scales the mapper's work on each II.", ranged=True
    ),
    "backtrack_config": Parameter(
        str, _text(_read_backtracking, examples=["simple", "customized=5,3"]), "How `heuristic` backtracks."
    ),
    "mapping_mode": Parameter(
        str, one_of("mapping_mode", ("spatial-temporal", "spatial-only")), "Whether operations share tiles."
    ),
    "sort_strategy": Parameter(
        str, one_of("sort_strategy", ("critical-path", "topological")), "The order `heuristic` places in."
    ),
}
_STORED = {
    **ARRAY,
    "architecture": Parameter(str, _text(str), "An architecture file, in place of the array's parameters."),
    **COMPILER,
    **MAPPER,
}
AXES = {"size": Parameter(str, _text(_read_size), "Rows and columns together, such as 4x8."), **_STORED}
"""The keys of an experiment's `space`."""

PARAMETERS: dict[str, type] = {name: parameter.type for name, parameter in _STORED.items()}
"""A design's columns in both tables, and their types. One that does not apply is null."""

DEFAULTS: dict[str, Value] = {
    **{name: signature(build_array).parameters[name].default for name in ARRAY},
    "architecture": None,
    **asdict(CompileOptions()),
    **{name: getattr(MapOptions(), name) for name in MAPPER},
}


def axis_name(key: str) -> str:
    """Upstream's options are written with hyphens."""
    if (name := key.replace("-", "_")) not in AXES:
        raise Mistake(unknown("parameter", clip(key), AXES))
    return name
