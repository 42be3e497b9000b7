"""What a kernel's data asks of an array, however it is compiled: word widths and scratchpad capacity."""

from dataclasses import dataclass

from arch_space.spec import Array
from neura.errors import Unmappable
from neura.frontend.load import Kernel


@dataclass(frozen=True)
class Demands:
    float_bits: int
    memory_bytes: int

    def check(self, array: Array) -> None:
        if self.float_bits > array.float_bits:
            raise Unmappable(f"needs {self.float_bits}-bit floats, the array's have {array.float_bits} bits")


def demands_of(kernel: Kernel) -> Demands:
    function = kernel.function
    types = {operand.type for op in function.ops() for operand in (*op.operands, *op.results)}
    buffers = sum(arg.nbytes for arg in kernel.inputs.args if arg.ndim)
    return Demands(
        float_bits=max((type.bits for type in types if type.kind == "float"), default=0),
        memory_bytes=buffers + sum(len(buffer.data) for buffer in function.globals.values()),
    )
