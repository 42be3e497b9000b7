"""The design parameters. Files, the schema, ids, columns, queries and the search all read `PARAMETERS`."""

import json
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, asdict, dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from arch_space import schema
from arch_space.build import MEMORY_TILES, PLACEMENTS, slow_units
from arch_space.topology import TOPOLOGIES
from arch_space.units import LATENCIES, MEMORY, Timing
from neura.mapping.strategy import BUILT_IN, MAX_EFFORT, backtrack_limits
from neura.options import MAX_UNROLL, CompileOptions, MapOptions
from userfiles.documents import BYTES, Mistake, Read, clip, expected, number, one_of, read_name, read_whole
from userfiles.errors import InputError, unknown

Value = bool | int | float | str | None
Stage = Literal["array", "compiler", "mapper", "file"]


@dataclass(frozen=True)
class DesignParameter:
    stage: Stage
    """Its name is a keyword of that stage: of `build_array`, `CompileOptions` or `MapOptions`."""
    name: str
    type: type
    """Of its column."""
    reader: Read
    default: Value
    help: str
    _: KW_ONLY
    ranged: bool = False
    """Whether it may be written as `low` and `high`."""
    decode: Callable[[Any], Any] | None = None
    """From the column's value to the keyword's, where they differ."""
    routing: bool = False
    """It changes only how values travel, which lower bounds take to be free."""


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


@lru_cache(maxsize=256)
def _timings(latencies: str) -> dict[str, Timing]:
    return schema.read_latencies(json.loads(latencies) if latencies.startswith("{") else latencies)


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
_FLAG = _text(_read_flag, type="boolean")
_MAPPER = _text(_read_mapper, examples=list(BUILT_IN))
_BACKTRACKING = _text(_read_backtracking, examples=["simple", "customized=5,3"])
_MODE = one_of("mapping_mode", ("spatial-temporal", "spatial-only"))
_ORDER = one_of("sort_strategy", ("critical-path", "topological"))

_array = partial(DesignParameter, "array")
_count = partial(DesignParameter, "array", ranged=True)
_compiler = partial(DesignParameter, "compiler")
_mapper = partial(DesignParameter, "mapper")
_ALL = (
    _count("rows", int, schema.SIDE, 4, "Rows of tiles."),
    _count("columns", int, schema.SIDE, 4, "Columns of tiles."),
    _array("topology", str, _TOPOLOGY, "mesh", "Which tiles are linked.", routing=True),
    _count("link_latency", int, schema.LATENCY, 1, "Cycles on a link.", routing=True),
    _count("registers", int, schema.REGISTERS, 32, "Registers in each tile.", routing=True),
    _count("config_words", int, schema.CONFIG_WORDS, 20, "Configuration words: the highest II."),
    _array("memory_tiles", str, _MEMORY_TILES, "left_top", "Which tiles reach the scratchpad."),
    _count("memory_bytes", int, BYTES, None, "Scratchpad capacity, such as 64KB."),
    _count("load_latency", int, schema.LATENCY, 1, "Cycles that a load takes."),
    _array("multipliers", str, _PLACEMENT, "all", "Which tiles multiply integers."),
    _array("dividers", str, _PLACEMENT, "all", "Which tiles divide: floats too, where they have them."),
    _array("floating_point", str, _PLACEMENT, "all", "Which tiles add and multiply floats."),
    _array("fmath", str, _PLACEMENT, "all", "Which floating-point tiles have exp, log and the like."),
    _array("word_bits", int, schema.WORD_BITS, 64, "Width of integer data."),
    _array("float_bits", int, schema.FLOAT_BITS, 64, "Floating-point precision."),
    _array("latencies", str, _LATENCIES, "unit", "A preset, or cycles by unit.", decode=_timings),
    DesignParameter("file", "architecture", str, _text(str), None, "A file, in place of the above."),
    _compiler("opt", str, one_of("opt", ("baseline", "full")), CompileOptions.opt, "How hard to optimise."),
    _compiler(
        *("unroll", str, _UNROLL, CompileOptions.unroll, "Unroll factor, or auto."),
        ranged=True,
        decode=lambda text: text if text == "auto" else int(text),
    ),
    _compiler("reassociate", bool, _FLAG, CompileOptions.reassociate, "Allow reordering of float sums."),
    _mapper("mapper", str, _MAPPER, MapOptions.mapper, "A strategy, or file.py:Class."),
    _mapper("effort", float, number(0.001, MAX_EFFORT), MapOptions.effort, "Scales its work.", ranged=True),
    _mapper("backtrack_config", str, _BACKTRACKING, MapOptions.backtrack_config, "For `heuristic`."),
    _mapper("mapping_mode", str, _MODE, MapOptions.mapping_mode, "Whether operations share tiles."),
    _mapper("sort_strategy", str, _ORDER, MapOptions.sort_strategy, "The order `heuristic` places in."),
)
PARAMETERS = {parameter.name: parameter for parameter in _ALL}
"""Each is a column of the tables. One that an architecture file replaces is null there."""
ARRAY, COMPILER, MAPPER = (
    tuple(each.name for each in _ALL if each.stage == stage) for stage in ("array", "compiler", "mapper")
)
AXES = {"size": _array("size", str, _text(_read_size), None, "Rows and columns, such as 4x8."), **PARAMETERS}
"""The keys of an experiment's `space`."""
DEFAULTS = {parameter.name: parameter.default for parameter in _ALL}


def axis_name(key: str) -> str:
    """Upstream's options are written with hyphens."""
    if (name := key.replace("-", "_")) not in AXES:
        raise Mistake(unknown("parameter", clip(key), AXES))
    return name
