"""How the values of design parameters may be written, each read into one spelling."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from arch_space import schema
from arch_space.build import MEMORY_TILES, PLACEMENTS, slow_units
from arch_space.technology import TECHNOLOGIES
from arch_space.topology import TOPOLOGIES
from arch_space.units import LATENCIES, MEMORY, UNITS, Timing
from neura.mapping.strategy import BUILT_IN, MAX_EFFORT, backtrack_limits, effective_options
from neura.options import MAX_UNROLL, MapOptions
from userfiles.documents import Mistake, Read, clip, expected, number, one_of, read_name, read_whole
from userfiles.errors import InputError

Value = bool | int | float | str | None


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
def timings_of(latencies: str) -> dict[str, Timing]:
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


def _read_units(text: str) -> str:
    names = [] if text.lower() == "none" else re.findall(r"[^\s,]+", text)
    return " ".join(sorted({read_name(name, "unit", UNITS) for name in names}))


def _read_technology(text: str) -> str:
    return text if "." in text or "/" in text else read_name(text, "technology", TECHNOLOGIES)


def _read_backtracking(text: str) -> str:
    try:
        backtrack_limits(clip(text))
    except InputError as error:
        raise Mistake(f"{error}{' (in quotes inside [...])' if '=' in text else ''}") from None
    return effective_options(MapOptions("heuristic", backtrack_config=text)).backtrack_config


TOPOLOGY = one_of("topology", [name for name in TOPOLOGIES if name != "none"])
PLACEMENT = one_of("placement", PLACEMENTS, {"column": "one_column", "one": "one_tile"})
MEMORY_PLACEMENT = one_of("memory_tiles", MEMORY_TILES, {"left_column": "left", "left_and_top": "left_top"})
TIMINGS = Read(_read_latencies, anyOf=[{"enum": list(LATENCIES)}, {"type": "object"}])
UNROLL = _text(_read_unroll, type=["integer", "string"], examples=["auto"])
FLAG = _text(_read_flag, type="boolean")
MAPPER = _text(_read_mapper, examples=list(BUILT_IN))
BACKTRACKING = _text(_read_backtracking, examples=["simple", "customized=5,3"])
MODE = one_of("mapping_mode", ("spatial-temporal", "spatial-only"))
ORDER = one_of("sort_strategy", ("critical-path", "topological"))

TECHNOLOGY = _text(_read_technology, examples=list(TECHNOLOGIES))
UNIT_NAMES = _text(_read_units, examples=["none", "fmul_fadd vfmul"])
SIZE = _text(_read_size)
FILE = _text(str)
EFFORT = number(0.001, MAX_EFFORT)
OPT = one_of("opt", ("baseline", "full"))
