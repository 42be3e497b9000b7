"""What every arithmetic unit has: its ports, its operations, and registers to make up its latency."""

from collections.abc import Mapping
from typing import Any, ClassVar

from amaranth.hdl import Const, Module, Mux, Value
from amaranth.lib.wiring import Component, In, Out

from arch_space.datapath import UnitBlock
from arch_space.instruction_format import MODE_BITS, OPCODE_BITS, SIZE_BITS
from arch_space.pipelines import balanced_stages
from neura.ir.encoding import Code
from neura.rtl.units.pipeline import Iteration, Pipeline, Scope


class Unit(Component):
    """`result` is combinational in an operation's last cycle, `cycles - 1` clock edges after `start`."""

    OPERATIONS: ClassVar[Mapping[str, tuple[str, ...]]]
    """By the unit that brings them."""
    ISOLATED: ClassVar[bool] = True
    """Its operands are held at zero until it starts, so that other units' work does not switch it."""
    _MustUse__silence = True  # a unit may be made only to ask what it runs

    def __init__(self, block: UnitBlock) -> None:
        self.block = block
        self.cycles = block.cycles
        self.name = block.kind + f"_{block.cycles}_cycles" * (block.cycles > 1)
        self.operations = frozenset(name for unit in block.units for name in self.OPERATIONS[unit])
        bits = max(block.word_bits, block.float_bits)
        controls = {"start": 1, "opcode": OPCODE_BITS, "mode": MODE_BITS}
        inputs = controls | {"size": SIZE_BITS, "source_size": SIZE_BITS} | dict.fromkeys("abc", bits)
        super().__init__({name: In(width) for name, width in inputs.items()} | {"result": Out(bits)})

    def compute(self, pipeline: Pipeline, issued: Scope) -> Value:
        """`issued` holds the inputs, and `is_add` and the like. A narrow signed result is extended."""
        raise NotImplementedError

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self.block.iterative:
            pipeline: Pipeline = Iteration(self.cycles, self.start)
        else:
            pipeline = Pipeline()
            if self.cycles > 1:
                self.describe(pipeline)
                pipeline = Pipeline(balanced_stages(pipeline.delays, self.cycles))
        pipeline.finish(m, self.describe(pipeline), self.result)
        return m

    def describe(self, pipeline: Pipeline) -> Value:
        issued = pipeline.scope("issued")
        issued.mode, issued.size, issued.source_size = self.mode, self.size, self.source_size
        for name in "abc":
            operand = getattr(self, name)
            setattr(issued, name, Mux(self.start, operand, 0) if self.ISOLATED else operand)
        for name in (name for names in self.OPERATIONS.values() for name in names):
            selected = self.opcode == Code[name.upper()] if name in self.operations else Const(0)
            setattr(issued, f"is_{name}", selected)
        return self.compute(pipeline, issued)

    def has(self, *operations: str) -> bool:
        return not self.operations.isdisjoint(operations)
