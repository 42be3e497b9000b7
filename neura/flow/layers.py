"""A model's figures by layer, from those of its phases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from arch_space.cost import Hardware
from neura.flow.evaluation import Evaluation
from neura.ir import Function
from neura.ir.opcodes import STORES
from neura.models.span import LayerSpan


@dataclass(frozen=True)
class LayerRow:
    name: str
    cycles: int
    multiply_adds: int
    energy_nj: float
    dram_bytes: int


def layer_rows(row: Evaluation, hardware: Hardware) -> list[LayerRow]:
    assert row.activity
    phases = list(zip(row.phases, row.activity.by_phase, strict=True))
    rows = []
    # In the order in which they end, since a layer's weights may be fetched long before.
    for name in reversed(dict.fromkeys(phase.name for phase in reversed(row.phases))):
        own = [(phase, activity) for phase, activity in phases if phase.name == name]
        rows.append(
            LayerRow(
                name,
                sum(phase.cycles for phase, _ in own),
                sum(phase.multiply_adds for phase, _ in own),
                sum(sum(hardware.energy(activity).values()) for _, activity in own),
                sum(phase.dram_bytes for phase, _ in own),
            )
        )
    return rows


def layers_of_phases(
    layers: Sequence[LayerSpan], phases: Sequence[Function], cycles: Sequence[int]
) -> list[tuple[str, int]]:
    """Each phase's name and multiply-adds. Those of a layer all count in its longest phase."""
    held = [_layers_in(layers, phase) for phase in phases]
    counts = Counter[int]()
    for layer in layers:
        own = [number for number, inside in enumerate(held) if layer in inside]
        counts[max(own, key=cycles.__getitem__, default=0)] += layer.multiply_adds
    names = [", ".join(dict.fromkeys(layer.name for layer in inside)) for inside in held]
    # A phase that only sets up a loop or a transfer goes with the next one.
    names = [next(filter(None, [*names[number:], *names[::-1]]), "") for number in range(len(names))]
    return [(name, counts[number]) for number, name in enumerate(names)]


def _layers_in(layers: Sequence[LayerSpan], phase: Function) -> list[LayerSpan]:
    """By its stores: a load that LLVM has hoisted has lost its line."""
    lines = {op.line for op in phase.ops() if op.name in STORES}
    return [layer for layer in layers if not lines.isdisjoint(layer.lines)]
