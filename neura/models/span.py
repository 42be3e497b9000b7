"""What the flow knows of a model's layers."""

from typing import NamedTuple


class LayerSpan(NamedTuple):
    name: str
    lines: range
    """In the generated source."""
    multiply_adds: int
