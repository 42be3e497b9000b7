"""The `space` section of an experiment file."""

import os
from pathlib import Path
from typing import Any

from arch_space.files import array_yaml
from dse.experiment.design import located
from dse.experiment.parameters import ARRAY, AXES, DEFAULTS, DesignParameter, axis_name
from dse.experiment.space import Space
from dse.experiment.values import Value
from neura.flow.architectures import load_architecture
from neura.mapping.strategy import BUILT_IN, find_strategy
from neura.options import MAX_UNROLL
from userfiles.documents import BYTES, Mistake, Section, as_list, clip, number, whole, within
from userfiles.errors import InputError, nearest_file

MAX_VALUES = 4096
"""On one axis."""


class _Range(Section):
    low: Any
    high: Any
    step: Any = 1


def read_space(written: dict[str, Any], folder: Path) -> Space:
    axes: dict[str, tuple[Value, ...]] = {}
    for key, value in written.items():
        with within(key):
            name = axis_name(key)
            if value is not None:
                _check_compatible(name, axes)
                axes[name] = _read_axis(AXES[name], value)
    for key in written:
        with within(key):
            _check_takes_effect(AXES[axis_name(key)], axes)
    for at, mapper in enumerate(axes.get("mapper", ())):
        with within("mapper", at):
            _check_plug_in(str(mapper), folder)
    architectures = {}
    for at, file in enumerate(axes.get("architecture", ())):
        with within("architecture", at):
            architectures[str(file)] = array_yaml(load_architecture(existing_file(str(file), folder)))
    # In a fixed order, so that the order of the keys does not change what a sampler draws.
    return Space({name: axes[name] for name in AXES if name in axes}, architectures, folder)


def _check_compatible(name: str, earlier: dict[str, Any]) -> None:
    if name in earlier:
        raise Mistake(f"parameter '{name}' is repeated")
    for whole_name, parts in (("size", ("rows", "columns")), ("architecture", ("size", *ARRAY))):
        for other in earlier:
            if whole_name in (name, other) and (name in parts or other in parts):
                part = other if name == whole_name else name
                raise Mistake(f"'{whole_name}' sets '{part}'; give only one of them")


def _check_takes_effect(parameter: DesignParameter, axes: dict[str, tuple[Value, ...]]) -> None:
    """An option that no design would use is a mistake. A part of the array that none has is not."""
    if parameter.matters and parameter.stage != "array":
        other, unless, idle = parameter.matters
        chosen = axes.get(other, (DEFAULTS[other],))
        if set(chosen) <= set(unless) and set(axes.get(parameter.name, ())) - {idle}:
            raise Mistake(f"has no effect with {other} {' or '.join(map(str, chosen))}; remove it")


def _read_axis(parameter: DesignParameter, written: Any) -> tuple[Value, ...]:
    if isinstance(written, dict) and parameter.ranged:
        return tuple(map(parameter.reader.read, _read_range(parameter, _Range.model_validate(written))))
    if not 0 < len(as_list(written)) <= MAX_VALUES:
        raise Mistake(f"a list needs 1 to {MAX_VALUES} values")
    values: dict[Any, None] = {}
    for at, item in enumerate(as_list(written)):
        with within(*([at] if isinstance(written, list) else [])):
            if (value := parameter.read(item)) in values:
                raise Mistake(f"'{clip(str(value))}' is in the list twice")
            values[value] = None
    if parameter.type not in (int, float):
        return tuple(values)
    words = [value for value in values if value in parameter.words.values()]
    return (*sorted(values.keys() - words), *words)


def _read_range(parameter: DesignParameter, span: _Range) -> list[float]:
    read_end = whole(1, MAX_UNROLL).read if parameter.type is str else parameter.reader.read
    step = number(0.001, 1000) if parameter.type is float else whole(1, MAX_VALUES)
    with within("low"):
        low = read_end(span.low)
    with within("high"):
        if (high := read_end(span.high)) < low:
            raise Mistake(f"{high} is below 'low', which is {low}")
    with within("step"):
        stride = (BYTES if parameter.reader is BYTES else step).read(span.step)
    count = int((high - low) / stride + 1e-9) + 1
    if count > MAX_VALUES:
        raise Mistake(f"the range has {count} values, and the limit is {MAX_VALUES}; give a larger 'step'")
    return [round(low + stride * at, 9) for at in range(count)]


def _check_plug_in(mapper: str, folder: Path) -> None:
    if mapper in BUILT_IN:
        return
    if (file := mapper.rpartition(":")[0]).endswith(".py"):
        existing_file(file, folder)
    try:
        find_strategy(located(mapper, folder))
    except InputError as error:
        raise Mistake(str(error)) from None


def existing_file(name: str, folder: Path) -> Path:
    if not os.path.isfile(path := folder / os.path.expanduser(name)):
        raise Mistake(f"no file '{clip(name)}'{nearest_file(path)}")
    return path


def space_schema() -> dict[str, Any]:
    return {
        "type": "object",
        "description": "A list is a choice, low/high a range, and a single value is fixed.",
        "additionalProperties": False,
        "properties": {name: _axis_schema(parameter) for name, parameter in AXES.items()},
    }


def _axis_schema(parameter: DesignParameter) -> dict[str, Any]:
    plain = parameter.reader.schema
    value = {"anyOf": [plain, {"enum": list(parameter.words)}]} if parameter.words else plain
    forms = [value, {"type": "array", "items": value, "minItems": 1}]
    if parameter.ranged:
        ends = {"low": plain, "high": plain, "step": {"type": ["number", "string"]}}
        forms.append(
            {"type": "object", "properties": ends, "required": ["low", "high"], "additionalProperties": False}
        )
    return {"description": parameter.help, "anyOf": forms}
