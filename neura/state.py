"""The data that a kernel starts from or ends with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class State:
    args: tuple[np.ndarray, ...]
    """One for each parameter, of its dtype: 0-dimensional for a scalar, flat for a buffer."""
    globals: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Before a run, those that differ from their initialisers. After it, every observable one."""
    returned: np.ndarray | None = None
