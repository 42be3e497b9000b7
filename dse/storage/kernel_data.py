"""A kernel's inputs and native results in a results folder, for test benches and `dse verify`."""

import io
from pathlib import PurePosixPath
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from dse.storage.folder import Folder
from neura.frontend.load import Kernel
from neura.state import State

MOST_BYTES = 16 * 2**20
"""Larger inputs are not kept."""
_STATES = ("inputs", "expected")


def is_kept(kernel: Kernel) -> bool:
    return sum(array.nbytes for array in _arrays(kernel.inputs).values()) <= MOST_BYTES


def stored_hashes(folder: Folder) -> set[str]:
    return {PurePosixPath(name).stem for name in folder.files("inputs") if name.endswith(".npz")}


def save_kernel_data(folder: Folder, kernel_hash: str, kernel: Kernel) -> None:
    states = zip(_STATES, (kernel.inputs, kernel.expected), strict=True)
    arrays = {f"{name} {key}": array for name, state in states for key, array in _arrays(state).items()}
    np.savez_compressed(stream := io.BytesIO(), allow_pickle=False, **arrays)
    folder.write(_file(kernel_hash), stream.getvalue())


def stored_kernel_data(folder: Folder, kernel_hash: str) -> tuple[State, State] | None:
    """The inputs and the expected results, if they were kept."""
    if (data := folder.read(_file(kernel_hash))) is None:
        return None
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = {tuple(key.split(" ", 2)): file[key] for key in file.files}
    except (ValueError, EOFError, BadZipFile, ZlibError):
        raise folder.damaged(_file(kernel_hash)) from None
    inputs, expected = (
        State(
            tuple(array for key, array in arrays.items() if key[:2] == (name, "argument")),
            {key[2]: array for key, array in arrays.items() if key[:2] == (name, "global")},
            arrays.get((name, "returned")),
        )
        for name in _STATES
    )
    return inputs, expected


def _arrays(state: State) -> dict[str, np.ndarray]:
    return {
        **{f"argument {index}": array for index, array in enumerate(state.args)},
        **{f"global {name}": array for name, array in state.globals.items()},
        **({} if state.returned is None else {"returned": state.returned}),
    }


def _file(kernel_hash: str) -> str:
    return f"inputs/{kernel_hash}.npz"
