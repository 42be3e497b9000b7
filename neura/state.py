"""The data that a kernel starts from or ends with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from neura.ir import Interface

RETURNED = "neura.returned"
"""The global that holds the result of a kernel that returns a buffer."""


@dataclass(frozen=True)
class State:
    args: tuple[np.ndarray, ...]
    """One for each parameter, of its dtype: 0-dimensional for a scalar, flat for a buffer."""
    globals: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Before a run, those that differ from their initialisers. After it, every observable one."""
    returned: np.ndarray | None = None


def buffer_sizes(interface: Interface, inputs: State) -> dict[int | str, int]:
    """Bytes, by argument index or global name."""
    sizes: dict[int | str, int] = {
        index: np.size(inputs.args[index]) * param.dtype.itemsize
        for index, param in enumerate(interface.params)
        if param.type.kind == "ptr"
    }
    return sizes | {name: len(declared.data) for name, declared in interface.globals.items()}
