"""One design: a value for each parameter, and the array and options that those give."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import yaml

from arch_space.build import build_array
from arch_space.custom_entries import UnitEntry, with_custom_units
from arch_space.files import parse_array
from arch_space.spec import Array
from dse.experiment.parameters import ARRAY, COMPILER, MAPPER, PARAMETERS
from neura.options import CompileOptions, MapOptions

_IN_EVERY_ID = frozenset(
    {"rows", "columns", "topology", "link_latency", "registers", "config_words", "memory_tiles"}
    | {"memory_bytes"}
    | {"load_latency", "multipliers", "dividers", "floating_point", "fmath", "word_bits", "float_bits"}
    | {"latencies", "architecture", "opt", "unroll", "reassociate", "mapper", "effort", "backtrack_config"}
    | {"mapping_mode", "sort_strategy"}
)
"""The parameters of the first format. Any other counts only where it has not its implied value."""


@dataclass(frozen=True, eq=False)
class Design:
    """An array, and how kernels are compiled and mapped for it."""

    parameters: dict[str, Any]
    """A value for each of `PARAMETERS`."""
    architecture_yaml: str | None = None
    folder: Path = Path()
    """What a plug-in mapper's path is relative to."""
    units: tuple[UnitEntry, ...] = ()
    """Custom ones: the experiment's own, then those found in its kernels."""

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
        text = json.dumps(
            [defining, self.architecture_yaml, *(unit.model_dump() for unit in self.units)], sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def array(self) -> Array:
        if self.architecture_yaml is not None:
            return parsed_array(self.architecture_yaml)
        keywords = self._keywords(ARRAY)
        del keywords["custom_units"]
        return with_custom_units(build_array(**keywords), self.units)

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


def located(mapper: str, folder: Path) -> str:
    """A mapper's name, with a plug-in's file taken from `folder`."""
    file, _, name = mapper.rpartition(":")
    return f"{folder / os.path.expanduser(file)}:{name}" if file.endswith(".py") else mapper


@lru_cache(maxsize=256)
def parsed_array(text: str) -> Array:
    return parse_array(yaml.load(text, yaml.CSafeLoader))
