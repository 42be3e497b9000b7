"""A custom unit: a block of arithmetic for each step of its body, which synthesis trims to that one step."""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Signal, signed
from amaranth.lib.wiring import In, Out

from arch_space.custom_datapath import Stage, parity_masks, stages
from arch_space.custom_units import CustomUnit, Term
from arch_space.instruction_format import SIZES
from arch_space.spec import OPERAND_PORTS
from neura.ir.custom import constant_of, operation_of
from neura.ir.encoding import Code, encode
from neura.rtl.hierarchy import Part, Shared, connected, delayed
from neura.rtl.units import unit_for


class CustomDatapath(Part):
    """`result` is combinational in the last of its cycles. It takes an operation in every cycle."""

    def __init__(self, unit: CustomUnit, cycles: int, bits: int) -> None:
        self._body, self._cycles, self.stem = unit.body, cycles, f"unit_custom_{unit.name}"
        ports = {
            "enable": In(1),
            "start": In(1),
            "operands": In(bits).array(OPERAND_PORTS),
            "result": Out(bits),
        }
        super().__init__((unit, cycles), ports)

    def describe(self, m: Module) -> None:
        timeline: dict[tuple[Term | None, int], Any] = {(None, 0): self.start}

        def define(term: Term, cycle: int, value: Any) -> None:
            timeline[term, cycle] = Signal(signed(term.bits) if term.bits > 1 else 1, name=term.text)
            m.d.comb += timeline[term, cycle].eq(value)

        def at(term: Term | None, cycle: int) -> Any:
            if term and term.is_literal:
                return Const(constant_of(term).word, signed(64))
            if (term, cycle) not in timeline:
                name = f"{term.text if term else 'start'}_cycle{cycle}"
                timeline[term, cycle] = delayed(m, at(term, cycle - 1), 1, self.enable, name)
            return timeline[term, cycle]

        for term, operand in zip(self._body.inputs, self.operands, strict=False):
            define(term, 0, operand)
        for stage in stages(self._body, self._cycles):
            operands = [at(term, stage.first) for term in stage.step.operands]
            define(stage.step.result, stage.last, self._step(m, stage, at(None, stage.first), operands))
        m.d.comb += self.result.eq(at(self._body.steps[-1].result, self._cycles - 1))

    def _step(self, m: Module, stage: Stage, start: Any, operands: list[Any]) -> Any:
        step, name = stage.step, f"{stage.step.result}_{stage.block.kind}"
        if step.table:
            entry, low = (
                Signal(step.result.bits, name=name),
                Signal(range(len(step.table)), name=f"{name}_index"),
            )
            if masks := parity_masks(step):
                m.d.comb += entry.eq(Cat((low & mask).xor() for mask in masks) ^ step.table[0])
            else:
                m.d.comb += entry.eq(Array(step.table)[low])
            m.d.comb += low.eq(operands[0])
            return delayed(m, entry, stage.block.cycles - 1, self.enable, name)
        unit, (code, mode, bits, source_bits) = unit_for(stage.block), encode(operation_of(step))
        m.submodules[name] = Shared(unit, f"step_{unit.name}", unit.block, self.enable)
        inputs = {"start": start, "opcode": Code.MUL_ADD if code == Code.MUL else code, "mode": mode}
        inputs |= {"size": SIZES.index(bits), "source_size": SIZES.index(source_bits)}
        return connected(m, name, unit, inputs | dict(zip("abc", [*operands, 0, 0], strict=False))).result
