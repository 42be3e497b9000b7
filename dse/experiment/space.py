"""A design, and the finite set of designs that an experiment chooses from."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import yaml

from arch_space.build import build_array
from arch_space.files import parse_array
from arch_space.spec import Array
from arch_space.units import FLOAT_ARITHMETIC
from dse.experiment.parameters import ARRAY, AUTO, COMPILER, DEFAULTS, MAPPER, PARAMETERS
from dse.experiment.values import Value
from neura.flow.needs import Needs, fitted
from neura.options import CompileOptions, MapOptions

Point = tuple[int, ...]
"""For each axis that varies, the position of a design's value."""
_IN_EVERY_ID = frozenset(
    {
        "rows",
        "columns",
        "topology",
        "link_latency",
        "registers",
        "config_words",
        "memory_tiles",
        "memory_bytes",
    }
    | {"load_latency", "multipliers", "dividers", "floating_point", "fmath", "word_bits", "float_bits"}
    | {"latencies", "architecture", "opt", "unroll", "reassociate", "mapper", "effort", "backtrack_config"}
    | {"mapping_mode", "sort_strategy"}
)
"""The parameters of the first format. Any other counts only where it has not its implied value."""
_PLACED = {"floating_point": FLOAT_ARITHMETIC, "dividers": {"div", "fdiv"}}
_fitted = lru_cache(maxsize=4096)(fitted)
_CONDITIONS = {name: each.matters for name, each in PARAMETERS.items() if each.matters}


@dataclass(frozen=True, eq=False)
class Design:
    """An array, and how kernels are compiled and mapped for it."""

    parameters: dict[str, Any]
    """A value for each of `PARAMETERS`."""
    architecture_yaml: str | None = None
    folder: Path = Path()
    """What a plug-in mapper's path is relative to."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached array, which is large and quick to build."""
        return {name: value for name, value in vars(self).items() if name != "array"}

    @cached_property
    def id(self) -> str:
        """The same on any machine, in any folder, in any experiment, and after parameters are added."""
        defining = {
            name: value
            for name, value in self.parameters.items()
            if name in _IN_EVERY_ID or value not in (None, PARAMETERS[name].implied)
        }
        text = json.dumps([defining, self.architecture_yaml], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def array(self) -> Array:
        if self.architecture_yaml is not None:
            return _parsed(self.architecture_yaml)
        return build_array(**self._keywords(ARRAY))

    @property
    def compile_options(self) -> CompileOptions:
        return CompileOptions(**self._keywords(COMPILER))

    @property
    def map_options(self) -> MapOptions:
        """With seed 0."""
        options = MapOptions(**self._keywords(MAPPER))
        return replace(options, mapper=located(options.mapper, self.folder))

    def _keywords(self, names: tuple[str, ...]) -> dict[str, Any]:
        values = ((name, self.parameters[name], PARAMETERS[name].decode) for name in names)
        return {name: decode(value) if decode else value for name, value, decode in values}


def _without_idle(values: dict[str, Any]) -> dict[str, Any]:
    """With one value for each parameter that cannot matter to the design."""
    return values | {
        name: when.idle for name, when in _CONDITIONS.items() if values[when.parameter] in when.unless
    }


def located(mapper: str, folder: Path) -> str:
    """A mapper's name, with a plug-in's file taken from `folder`."""
    file, _, name = mapper.rpartition(":")
    return f"{folder / os.path.expanduser(file)}:{name}" if file.endswith(".py") else mapper


@lru_cache(maxsize=256)
def _parsed(text: str) -> Array:
    return parse_array(yaml.load(text, yaml.CSafeLoader))


@dataclass(frozen=True)
class Space:
    """Every combination of the axes' values. Several points can be one design: see `is_canonical`."""

    axes: dict[str, tuple[Value, ...]]
    """By parameter, or `size` for rows and columns together. Any other parameter has its default."""
    architectures: dict[str, str] = field(default_factory=dict)
    """For each value of `architecture`, the array as `array_yaml` writes it."""
    folder: Path = Path()
    defaults: dict[str, Value] = field(default_factory=DEFAULTS.copy)
    """Kept with the space, so that a stored one holds the same designs when the defaults change."""
    needs: Needs | None = None
    """The kernels', for `auto`. Until they are loaded, it stands for the implied values, which suit any."""

    @cached_property
    def varied(self) -> dict[str, tuple[Value, ...]]:
        return {name: values for name, values in self.axes.items() if len(values) > 1}

    @property
    def factors(self) -> dict[str, tuple[str, ...]]:
        """For each axis that varies, the parameters that it sets."""
        joint = {"size": ("rows", "columns"), "architecture": ("architecture", "rows", "columns")}
        return {name: joint.get(name, (name,)) for name in self.varied}

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.varied.values())

    @cached_property
    def ordered(self) -> tuple[bool, ...]:
        """Whether each axis that varies runs along numbers."""
        return tuple(all(type(value) in (int, float) for value in values) for values in self.varied.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __contains__(self, design: Design) -> bool:
        point = self.point(design)
        return point is not None and self.design(point) == design

    def point_at(self, index: int) -> Point:
        """In the order of a grid, where the last axis changes fastest."""
        positions = []
        for length in reversed(self.shape):
            index, position = divmod(index, length)
            positions.append(position)
        return tuple(reversed(positions))

    def choices(self, point: Point) -> dict[str, Value]:
        return {name: values[at] for (name, values), at in zip(self.varied.items(), point, strict=True)}

    def design(self, point: Point) -> Design:
        values: dict[str, Any] = self._fixed | self.choices(point)
        text = self.architectures.get(values["architecture"])
        if text is not None:
            values |= dict.fromkeys(ARRAY) | {"rows": _parsed(text).rows, "columns": _parsed(text).columns}
        elif size := values.pop("size", None):
            values["rows"], values["columns"] = map(int, size.split("x"))
        if open_ := [name for name in ARRAY if values[name] == AUTO]:
            fitting = self._fitting(_without_idle(values))
            values |= {name: fitting[name] for name in open_}
        return Design(_without_idle(values), text, self.folder)

    def point(self, design: Design) -> Point | None:
        """Where the design is, if it is in this space."""
        wanted = _without_idle(design.parameters)
        point = self._position_of(wanted)
        ours = self.design(point)
        return (
            point if (ours.parameters, ours.architecture_yaml) == (wanted, design.architecture_yaml) else None
        )

    def is_canonical(self, point: Point) -> bool:
        """Whether this is the one point that stands for its design."""
        return not self.has_repeats or self.point(self.design(point)) == point

    @property
    def has_auto(self) -> bool:
        return not self.architectures and any(AUTO in self.values_of(name) for name in ARRAY)

    def _fitting(self, values: dict[str, Any]) -> dict[str, Any]:
        if self.needs is None:
            return {name: PARAMETERS[name].implied for name in ARRAY}
        shape = (values[name] for name in ("rows", "columns", "memory_tiles"))
        word_bits = None if values["word_bits"] == AUTO else values["word_bits"]
        fitting = _fitted(self.needs, *shape, Design(values).compile_options, word_bits)
        # What the user has placed or refused stands.
        placed = [units for name, units in _PLACED.items() if AUTO not in self.values_of(name)]
        omitted = " ".join(sorted(set(fitting["omitted_units"].split()).difference(*placed)))
        plain = {"address_multipliers": 0} if values["multipliers"] == "none" else {}
        return fitting | plain | {"omitted_units": omitted}

    @cached_property
    def has_repeats(self) -> bool:
        return any(name in _CONDITIONS or AUTO in values for name, values in self.varied.items())

    def from_row(self, row: Mapping[str, Any]) -> Design:
        """The design of a stored row, from Arrow or from pandas. It may lie outside this space."""
        values: dict[str, Any] = {
            name: None if row[name] is None or str(row[name]) in ("nan", "<NA>") else each.type(row[name])
            for name, each in PARAMETERS.items()
        }
        return Design(values, self.architectures.get(values["architecture"]), self.folder)

    def chosen_by(self, row: Mapping[str, Any]) -> Design:
        """The design with the row's value on each axis. What follows from those may differ from the row's."""
        return self.design(self._position_of(self.from_row(row).parameters))

    def values_of(self, name: str) -> tuple[Value, ...]:
        """As the experiment gives them for a parameter, or by default."""
        return self.axes.get(name, (self._fixed[name],))

    def _position_of(self, parameters: dict[str, Any]) -> Point:
        values = parameters | {"size": "{rows}x{columns}".format_map(parameters)}
        # A value that is not on its axis may be what `auto` gives, or may not matter.
        return tuple(at.get(values[name], at.get(AUTO, 0)) for name, at in self._positions.items())

    @cached_property
    def _fixed(self) -> dict[str, Value]:
        implied = {name: parameter.implied for name, parameter in PARAMETERS.items()}
        return implied | self.defaults | {name: values[0] for name, values in self.axes.items()}

    @cached_property
    def _positions(self) -> dict[str, dict[Value, int]]:
        return {name: {value: at for at, value in enumerate(values)} for name, values in self.varied.items()}
