"""A kernel's inputs from a JSON or `.npz` file, and its results as JSON."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neura.ir import PTR, Global, Param
from neura.ir.records import columns
from neura.llvm.memory.address_space import HEAP, HeapImage
from neura.state import RETURNED, State
from userfiles.errors import InputError, unknown
from userfiles.text import read_bytes

MAX_JSON_BYTES = 64 << 20
MAX_NPZ_BYTES = 512 << 20
"""Once unpacked."""


def read_inputs(
    path: Path,
    params: Sequence[Param],
    signless: bool = False,
    globals: Mapping[str, Global] | None = None,
    rows: Mapping[int, np.dtype] | None = None,
) -> State:
    """With `signless`, for sources that do not say, an integer may be written as signed or as unsigned.

    `rows` holds the element type of each argument that is an array of pointers, by its position.
    """
    variables = {name: data for name, data in (globals or {}).items() if data.observable}
    args, given = _read_npz(path, params, variables) if path.suffix.lower() == ".npz" else _read_json(path)
    if len(args) != len(params):
        names = ", ".join(param.name for param in params)
        raise InputError(
            f"{path}: 'args' has {len(args)} entries, but the kernel takes {len(params)} ({names})"
        )
    heap = HeapImage()
    for index, dtype in (rows or {}).items():
        if isinstance(args[index], list | np.ndarray) and all(
            isinstance(row, list | np.ndarray) for row in args[index]
        ):
            subject = f"{path}: a row of '{params[index].name}'"
            args[index] = [heap.place(_array(subject, row, dtype, signless).tobytes()) for row in args[index]]
    if heap.size and HEAP.name in variables:
        given = {**given, HEAP.name: heap.array(variables[HEAP.name].dtype)}
    return State(
        tuple(
            _argument(f"{path}: '{param.name}'", param, value, signless)
            for param, value in zip(params, args, strict=True)
        ),
        {name: _variable(path, name, value, variables, signless) for name, value in given.items()},
    )


def state_json(state: State) -> dict[str, Any]:
    """`return` and `args`, and `globals` if the kernel has any."""
    globals = dict(state.globals)
    returned = globals.pop(RETURNED, state.returned)
    result = {"return": None if returned is None else _plain(returned)}
    result["args"] = [_plain(argument) for argument in state.args]
    if globals:
        result["globals"] = {name: _plain(data) for name, data in globals.items()}
    return result


def _plain(array: np.ndarray) -> Any:
    lists = [
        (column.view(np.uint8) if column.dtype == bool else column).tolist() for column in columns(array)
    ]
    flat = (
        lists[0]
        if len(lists) == 1
        else [number for element in zip(*lists, strict=True) for number in element]
    )
    return flat if array.ndim else flat[0]


def _read_json(path: Path) -> tuple[list[Any], dict[str, Any]]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path}: the key '{key}' is repeated")
            found[key] = value
        return found

    try:
        content = json.loads(read_bytes(path, MAX_JSON_BYTES), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 20].partition("\n")[0]
        place = f"at {rest!r}" if rest else "at the end" if error.doc.strip() else "in an empty file"
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg} {place}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not JSON: it is neither UTF-8 nor UTF-16 text") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: lists are nested too deeply, or a number is too long") from None
    for key in content if isinstance(content, dict) else ():
        if key not in ("args", "globals"):
            raise InputError(f"{path}: {unknown('key', key, ('args', 'globals'))}")
    if not isinstance(content, dict) or not isinstance(content.get("args"), list):
        raise InputError(f'{path}: expected {{"args": [...]}}, with a number or a list for each parameter')
    if not isinstance(content.get("globals", {}), dict):
        raise InputError(f"{path}: 'globals' must map each name to a number or a list")
    return content["args"], content.get("globals", {})


def _read_npz(
    path: Path, params: Sequence[Param], variables: Mapping[str, Global]
) -> tuple[list[Any], dict[str, Any]]:
    """Arrays go by the parameters' and globals' names, or by position as `numpy.savez` numbers them."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise InputError(f"{path}: unpacks to more than the limit of {MAX_NPZ_BYTES >> 20} MB")
        with np.load(path) as archive:
            arrays = dict(archive)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: not an .npz file of numeric arrays") from None
    keys = [f"arr_{at}" if f"arr_{at}" in arrays else param.name for at, param in enumerate(params)]
    for name in arrays:
        if name not in keys and name not in variables:
            raise InputError(f"{path}: {unknown('array', name, [*keys, *variables])}")
    for key in keys:
        if key not in arrays:
            raise InputError(f"{path}: there is no array for '{key}'")
    return [arrays[key] for key in keys], {name: data for name, data in arrays.items() if name not in keys}


def _argument(subject: str, param: Param, value: Any, signless: bool) -> np.ndarray:
    is_list = isinstance(value, list) or np.ndim(value) > 0
    if param.type == PTR and not is_list and not isinstance(value, np.ndarray):
        raise InputError(f"{subject} is an array, so it needs a list of numbers")
    if param.type != PTR and is_list:
        raise InputError(f"{subject} is a scalar, so it needs one number")
    array = _array(subject, value, param.dtype, signless)
    return array if param.type == PTR else array.reshape(())


def _variable(
    path: Path, name: str, value: Any, variables: Mapping[str, Global], signless: bool
) -> np.ndarray:
    if name not in variables:
        cause = unknown("global", name, variables) if variables else f"the kernel uses no global '{name}'"
        raise InputError(f"{path}: {cause}")
    declared = np.frombuffer(variables[name].data, variables[name].dtype)
    array = _array(f"{path}: '{name}'", value, declared.dtype, signless)
    if array.size != declared.size and name != HEAP.name:
        raise InputError(f"{path}: '{name}' needs {declared.size} elements, not {array.size}")
    return array


def _array(subject: str, value: Any, dtype: np.dtype, signless: bool) -> np.ndarray:
    if isinstance(value, np.ndarray) and value.dtype == dtype:
        return value.flatten()
    numbers, width = _flattened(value), len(columns(np.zeros(1, dtype)))
    if len(numbers) % width:
        raise InputError(f"{subject} has {len(numbers)} numbers, but each of its structs takes {width}")
    array = np.zeros(len(numbers) // width, dtype)
    for member, column in enumerate(columns(array)):
        low, high = _range(column.dtype, signless)
        part, whole = numbers[member::width], column.dtype.kind != "f"
        for index, number in enumerate(part):
            if not isinstance(number, int | float):
                cause = "which is not a number"
            elif whole and number % 1:
                cause = "which is not a whole number"
            elif not low <= number <= high and (whole or isinstance(number, int) or math.isfinite(number)):
                cause = f"which does not fit {column.dtype}"
            else:
                continue
            shown = json.dumps(number, default=str)[:40]
            raise InputError(f"{subject} has {shown} at position {index * width + member}, {cause}")
        column[:] = np.array([int(number) % 2**64 for number in part], np.uint64) if whole else part
    return array


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = (np.stack([value.real, value.imag], -1) if value.dtype.kind == "c" else value).tolist()
    flat = [value]
    while any(isinstance(item, list | tuple) for item in flat):
        flat = [inner for item in flat for inner in (item if isinstance(item, list | tuple) else [item])]
    return flat


def _range(dtype: np.dtype, signless: bool) -> tuple[float, float]:
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max) * (1 + 2**-25 if dtype.itemsize == 4 else 1)  # still rounds down
        return -largest, largest
    if dtype.kind == "b":
        return 0, 1
    return np.iinfo(dtype).min, 2 ** (8 * dtype.itemsize) - 1 if signless else np.iinfo(dtype).max
