"""A design, and the finite set of designs that an experiment chooses from."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import yaml

from arch_space.build import build_array
from arch_space.files import parse_array
from arch_space.spec import Array
from dse.experiment.parameters import ARRAY, AXES, COMPILER, DEFAULTS, MAPPER, PARAMETERS, Value
from neura.mapping.strategy import effective_options
from neura.options import CompileOptions, MapOptions

Point = tuple[int, ...]
"""For each axis that varies, the position of a design's value."""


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
        """The same on any machine, in any folder and in any experiment."""
        text = json.dumps([self.parameters, self.architecture_yaml], sort_keys=True)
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
        mapper = located(self.parameters["mapper"], self.folder)
        return effective_options(MapOptions(**self._keywords(MAPPER) | {"mapper": mapper}))

    def _keywords(self, names: tuple[str, ...]) -> dict[str, Any]:
        values = ((name, self.parameters[name], PARAMETERS[name].decode) for name in names)
        return {name: decode(value) if decode else value for name, value, decode in values}


def located(mapper: str, folder: Path) -> str:
    """A mapper's name, with a plug-in's file taken from `folder`."""
    file, _, name = mapper.rpartition(":")
    return f"{folder / file}:{name}" if file.endswith(".py") else mapper


@lru_cache(maxsize=256)
def _parsed(text: str) -> Array:
    return parse_array(yaml.load(text, yaml.CSafeLoader))


@dataclass(frozen=True)
class Space:
    """Every combination of the axes' values."""

    axes: dict[str, tuple[Value, ...]]
    """By parameter, or `size` for rows and columns together. Any other parameter has its default."""
    architectures: dict[str, str] = field(default_factory=dict)
    """For each value of `architecture`, the array as `array_yaml` writes it."""
    folder: Path = Path()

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
        return tuple(AXES[name].type in (int, float) for name in self.varied)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __contains__(self, design: Design) -> bool:
        return self.point(design) is not None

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
        return Design(values, text, self.folder)

    def point(self, design: Design) -> Point | None:
        """Where the design is, if it is in this space."""
        values = design.parameters | {"size": "{rows}x{columns}".format_map(design.parameters)}
        point = tuple(positions.get(values[name], -1) for name, positions in self._positions.items())
        if -1 in point:
            return None
        ours = self.design(point)
        same = (ours.parameters, ours.architecture_yaml) == (design.parameters, design.architecture_yaml)
        return point if same else None

    def from_row(self, row: Mapping[str, Any]) -> Design:
        """The design of a stored row, from Arrow or from pandas. It may lie outside this space."""
        values: dict[str, Any] = {
            name: None if row[name] is None or str(row[name]) in ("nan", "<NA>") else each.type(row[name])
            for name, each in PARAMETERS.items()
        }
        return Design(values, self.architectures.get(values["architecture"]), self.folder)

    @cached_property
    def _fixed(self) -> dict[str, Value]:
        return DEFAULTS | {name: values[0] for name, values in self.axes.items()}

    @cached_property
    def _positions(self) -> dict[str, dict[Value, int]]:
        return {name: {value: at for at, value in enumerate(values)} for name, values in self.varied.items()}
