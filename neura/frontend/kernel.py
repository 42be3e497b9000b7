"""A kernel with its inputs, and the result that an independent reference gives for them."""

from dataclasses import dataclass

from neura.ir import Function, Interface
from neura.models.span import LayerSpan
from neura.state import State, buffer_sizes


@dataclass(frozen=True)
class Kernel:
    name: str
    function: Function
    """A control-flow graph."""
    inputs: State
    inputs_origin: str
    expected: State
    """From the `reference`."""
    block_counts: dict[int, int]
    """How often each block runs on the inputs, by label."""
    source_text: str
    digest: str
    recompiled: str = ""
    """The undefined behaviour for which the source was compiled a second time, if there was any."""
    reference: str = "the native run"
    tolerance: float = 0
    """How far results may be from `expected`, as a share of the largest magnitude in their buffer."""
    layers: tuple[LayerSpan, ...] = ()
    """Of a model."""
    outputs: int = 0
    """How many of the last arguments are a model's output tensors."""
    wide_function: Function | None = None
    """A faster form of a model, for arrays of 64-bit words without lanes."""

    @property
    def data_bytes(self) -> int:
        """Of all its buffers."""
        return sum(buffer_sizes(Interface.of(self.function), self.inputs).values())

    @property
    def sizes(self) -> str:
        """The integer arguments and the lengths of the arrays, as in `n=48, x[64]`."""
        return ", ".join(
            f"{param.name}[{value.size}]" if value.ndim else f"{param.name}={int(value)}"
            for param, value in zip(self.function.params, self.inputs.args, strict=True)
            if param.type.kind != "float"
        )
