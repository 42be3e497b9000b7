"""The design parameters. Files, the schema, ids, columns, queries and the search all read `PARAMETERS`."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from arch_space import schema
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import Array
from arch_space.technology import TECHNOLOGIES
from dse.experiment import values
from dse.experiment.values import Value
from neura.mapping.strategy import BUILT_IN, options_used
from neura.options import CompileOptions, MapOptions
from userfiles.documents import BYTES, Mistake, Read, clip, whole
from userfiles.errors import unknown

Stage = Literal["array", "compiler", "mapper", "cost", "file"]
AUTO = "auto"
"""In place of a value of the array's: what the experiment's kernels need."""


class Condition(NamedTuple):
    """When a parameter matters. Designs for which it does not all have the `idle` value."""

    parameter: str
    unless: tuple[Value, ...]
    """The other parameter's values under which it does not."""
    idle: Value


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
    words: Mapping[str, Value] = field(default_factory=dict)
    """What may be written in place of a value that `reader` takes."""
    matters: Condition | None = None
    implied: Any = ...
    """The value of designs and spaces that were stored without one. Unless given, the default."""

    def __post_init__(self) -> None:
        if self.implied is ...:
            object.__setattr__(self, "implied", self.default)
        if self.default == AUTO and self.stage == "array":
            object.__setattr__(self, "words", {AUTO: AUTO, **self.words})

    def read(self, written: Any) -> Value:
        word = written.lower() if isinstance(written, str) else ""
        return self.words[word] if word in self.words else self.reader.read(written)


_UNLIMITED = {"unlimited": None}
_with_floats = partial(Condition, "floating_point", ("none",))
_when_optimising = partial(Condition, "opt", ("baseline",))
_NO_BACKTRACKING = tuple(name for name in BUILT_IN if "backtrack_config" not in options_used(name))
_when_backtracking = partial(Condition, "mapper", _NO_BACKTRACKING)

_array, _compiler, _mapper = (partial(DesignParameter, stage) for stage in ("array", "compiler", "mapper"))
_count = partial(DesignParameter, "array", ranged=True)
_ALL = (
    _count("rows", int, schema.SIDE, 4, "Rows of tiles."),
    _count("columns", int, schema.SIDE, 4, "Columns of tiles."),
    _array("topology", str, values.TOPOLOGY, "mesh", "Which tiles are linked.", routing=True),
    _count("link_latency", int, schema.LATENCY, 1, "Cycles on a link.", routing=True),
    _count("hops", int, schema.HOPS, Array.hops, "Links that a value crosses in a cycle.", routing=True),
    _count("registers", int, schema.REGISTERS, 32, "Registers in each tile.", routing=True),
    _count("config_words", int, schema.CONFIG_WORDS, AUTO, "Configuration words in each tile.", implied=20),
    _count(
        "config_bandwidth",
        int,
        schema.CONFIG_BANDWIDTH,
        Array.config_bandwidth,
        "Configuration bits a cycle.",
    ),
    _count(
        "constants", int, schema.CONSTANTS, AUTO, "Immediates in an instruction.", implied=Array.constants
    ),
    _count(
        "counters", int, schema.COUNTERS, AUTO, "Loop counters in each tile.", words=_UNLIMITED, implied=None
    ),
    _count(
        "address_terms",
        int,
        schema.ADDRESS_TERMS,
        AUTO,
        "Routed terms in an address.",
        implied=Array.address_terms,
    ),
    _count(
        *("address_multipliers", int, schema.ADDRESS_MULTIPLIERS, AUTO, "Terms that take any stride."),
        words=_UNLIMITED,
        implied=None,
    ),
    _array("memory_tiles", str, values.MEMORY_PLACEMENT, "left_top", "Which tiles reach the scratchpad."),
    _count("memory_bytes", int, BYTES, AUTO, "Scratchpad capacity.", words=_UNLIMITED, implied=None),
    _count("banks", int, schema.BANKS, AUTO, "Single-port banks.", words={"none": None}, implied=None),
    _count("load_latency", int, schema.LATENCY, 1, "Cycles that a load takes."),
    _count("dram_bandwidth", int, schema.DRAM_BANDWIDTH, Array.dram_bandwidth, "DRAM's bytes a cycle."),
    _count("dram_latency", int, schema.DRAM_LATENCY, Array.dram_latency, "Cycles before a transfer starts."),
    _array("multipliers", str, values.PLACEMENT, AUTO, "Which tiles multiply integers.", implied="all"),
    _array("dividers", str, values.PLACEMENT, AUTO, "Which tiles divide integers and floats.", implied="all"),
    _array(
        "floating_point", str, values.PLACEMENT, AUTO, "Which tiles add and multiply floats.", implied="all"
    ),
    _array(
        *("fmath", str, values.PLACEMENT, AUTO, "Which floating-point tiles have exp, log and the like."),
        implied="all",
        matters=_with_floats("none"),
    ),
    _count("custom_units", int, whole(0, len(CUSTOM_UNITS)), 0, "Units to find in the kernels."),
    _array("omitted_units", str, values.UNIT_NAMES, AUTO, "Units that no tile gets.", implied=""),
    _array("word_bits", int, schema.WORD_BITS, AUTO, "Width of integers.", implied=64),
    _array("lanes", int, schema.LANES, Array.lanes, "Lanes of packed 8- and 16-bit arithmetic."),
    _array(
        "float_bits", int, schema.FLOAT_BITS, AUTO, "Width of floats.", implied=64, matters=_with_floats(32)
    ),
    _array(
        *("latencies", str, values.TIMINGS, "realistic", "A preset, or cycles by unit."),
        implied="unit",
        decode=values.timings_of,
    ),
    DesignParameter("file", "architecture", str, values.FILE, None, "An architecture file."),
    DesignParameter(
        "cost", "technology", str, values.TECHNOLOGY, TECHNOLOGIES[0], "A shipped table, or a file."
    ),
    _compiler("opt", str, values.OPT, CompileOptions.opt, "How hard to optimise."),
    _compiler(
        *("unroll", str, values.UNROLL, CompileOptions.unroll, "Unroll factor, or auto."),
        ranged=True,
        decode=lambda text: text if text == "auto" else int(text),
        matters=_when_optimising(CompileOptions.unroll),
    ),
    _compiler(
        *("reassociate", bool, values.FLAG, CompileOptions.reassociate, "Allow reordering of float sums."),
        matters=_when_optimising(CompileOptions.reassociate),
    ),
    _mapper("mapper", str, values.MAPPER, MapOptions.mapper, "A strategy, or file.py:Class."),
    _mapper("effort", float, values.EFFORT, MapOptions.effort, "Scales the mapper's work.", ranged=True),
    _mapper("mapping_mode", str, values.MODE, MapOptions.mapping_mode, "Whether operations share tiles."),
    _mapper(
        *("backtrack_config", str, values.BACKTRACKING, MapOptions.backtrack_config, "For `heuristic`."),
        matters=_when_backtracking(MapOptions.backtrack_config),
    ),
    _mapper(
        *("sort_strategy", str, values.ORDER, MapOptions.sort_strategy, "The order `heuristic` places in."),
        matters=_when_backtracking(MapOptions.sort_strategy),
    ),
)
PARAMETERS = {parameter.name: parameter for parameter in _ALL}
"""Each is a column of the tables. One that an architecture file replaces is null there."""
ARRAY, COMPILER, MAPPER = (
    tuple(each.name for each in _ALL if each.stage == stage) for stage in ("array", "compiler", "mapper")
)
AXES = {"size": _array("size", str, values.SIZE, None, "Rows and columns, such as 4x8."), **PARAMETERS}
"""The keys of an experiment's `space`."""
DEFAULTS = {parameter.name: parameter.default for parameter in _ALL}


def axis_name(key: str) -> str:
    """Upstream's options are written with hyphens."""
    if (name := key.replace("-", "_")) not in AXES:
        raise Mistake(unknown("parameter", clip(key), AXES))
    return name
