"""The data that a kernel starts from or ends with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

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

    def sharing(self, other: "State") -> "State":
        """The same state, which holds no copy of an argument that `other` has too."""
        pairs = zip(self.args, other.args, strict=True)
        return replace(self, args=tuple(theirs if _is_copy(ours, theirs) else ours for ours, theirs in pairs))


def _is_copy(a: np.ndarray, b: np.ndarray) -> bool:
    """By bits, since zeros have signs."""
    if (a.dtype, a.shape) != (b.dtype, b.shape) or a.dtype.kind not in "iuf":
        return False
    return np.array_equal(a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}"))


def buffer_sizes(interface: Interface, inputs: State) -> dict[int | str, int]:
    """Bytes, by argument index or global name."""
    sizes: dict[int | str, int] = {
        index: np.size(inputs.args[index]) * param.dtype.itemsize
        for index, param in enumerate(interface.params)
        if param.type.kind == "ptr"
    }
    return sizes | {name: len(declared.data) for name, declared in interface.globals.items()}
