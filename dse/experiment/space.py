"""The finite set of designs that an experiment chooses from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from arch_space.custom_entries import UnitEntry
from arch_space.units import FLOAT_ARITHMETIC
from dse.experiment.custom_units import carried
from dse.experiment.design import Design, parsed_array
from dse.experiment.parameters import ARRAY, AUTO, DEFAULTS, PARAMETERS
from dse.experiment.values import Value
from neura.flow.needs import Needs, fitted

Point = tuple[int, ...]
"""For each axis that varies, the position of a design's value."""
_PLACED = {"floating_point": FLOAT_ARITHMETIC, "dividers": {"div", "fdiv"}}
_fitted = lru_cache(maxsize=4096)(fitted)
_CONDITIONS = {name: each.matters for name, each in PARAMETERS.items() if each.matters}


def _without_idle(values: dict[str, Any]) -> dict[str, Any]:
    """With one value for each parameter that cannot matter to the design."""
    return values | {
        name: when.idle for name, when in _CONDITIONS.items() if values[when.parameter] in when.unless
    }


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
    units: tuple[UnitEntry, ...] = ()
    """The user's custom units."""
    found_units: tuple[UnitEntry, ...] = ()
    """In the kernels, the best first, for the parameter `custom_units`."""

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
            values |= dict.fromkeys(ARRAY) | {
                "rows": parsed_array(text).rows,
                "columns": parsed_array(text).columns,
            }
        elif size := values.pop("size", None):
            values["rows"], values["columns"] = map(int, size.split("x"))
        if open_ := [name for name in ARRAY if values[name] == AUTO]:
            fitting = self._fitting(_without_idle(values))
            values |= {name: fitting[name] for name in open_}
        return self._design(_without_idle(values))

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
        fitting = _fitted(self.needs, *shape, Design(values).compile_options, word_bits, values["lanes"])
        # What the user has placed or refused stands.
        placed = [units for name, units in _PLACED.items() if AUTO not in self.values_of(name)]
        omitted = " ".join(sorted(set(fitting["omitted_units"].split()).difference(*placed)))
        return fitting | {"omitted_units": omitted}

    @cached_property
    def has_repeats(self) -> bool:
        return any(name in _CONDITIONS or AUTO in values for name, values in self.varied.items())

    def from_row(self, row: Mapping[str, Any]) -> Design:
        """The design of a stored row, from Arrow or from pandas. It may lie outside this space."""
        values: dict[str, Any] = {
            name: None if row[name] is None or str(row[name]) in ("nan", "<NA>") else each.type(row[name])
            for name, each in PARAMETERS.items()
        }
        return self._design(values)

    def _design(self, values: dict[str, Any]) -> Design:
        if values["architecture"] is not None:
            return Design(values, self.architectures.get(values["architecture"]), self.folder)
        units = (*self.units, *self.found_units[: values["custom_units"]])
        return Design(values, None, self.folder, carried(units, values))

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
