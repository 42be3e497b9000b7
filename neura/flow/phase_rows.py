"""Where a run's time went, phase by phase."""

from neura.execution.sequencer import PhaseTally
from neura.execution.simulator import Simulation
from neura.flow.evaluation import PhaseRow
from neura.flow.layers import layers_of_phases
from neura.flow.selection import Selection
from neura.frontend.kernel import Kernel
from neura.mapping.result import MapResult


def phase_rows(kernel: Kernel, selection: Selection, simulation: Simulation) -> tuple[PhaseRow, ...]:
    phases, tallies = selection.partition.phases, simulation.phases
    labels = [(_phase_name(kernel, phase.lines), 0) for phase in phases]
    if kernel.layers:
        functions = [variant.graph.function for variant in selection.variants]
        labels = layers_of_phases(kernel.layers, functions, [tally.cycles for tally in tallies])
    parts = zip(phases, labels, selection.variants, selection.results, tallies, strict=True)
    return tuple(
        PhaseRow(
            name,
            phase.lines.start,
            max(phase.lines, default=0),
            mapped.mapping.ii,
            len(variant.graph.ops),
            variant.unroll,
            tally.runs,
            tally.waves,
            tally.cycles,
            tally.stall_cycles,
            tally.reconfiguration_cycles,
            tally.dma_wait_cycles,
            *_limit(mapped, tally),
            tally.dram_bytes,
            multiply_adds,
        )
        for phase, (name, multiply_adds), variant, mapped, tally in parts
    )


def _phase_name(kernel: Kernel, lines: range) -> str:
    if not lines:
        return kernel.name
    return f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]}-{lines[-1]}"


def _limit(mapped: MapResult, tally: PhaseTally) -> tuple[str, str]:
    """A phase that mostly waits would gain little from a smaller II."""
    if 2 * tally.dma_wait_cycles > tally.cycles:
        return "dram", f"it waits for transfers in {tally.dma_wait_cycles:,} of its {tally.cycles:,} cycles"
    if 2 * tally.reconfiguration_cycles > tally.cycles:
        return (
            "config_words",
            f"loading phases takes {tally.reconfiguration_cycles:,} of its {tally.cycles:,} cycles",
        )
    return mapped.limit, mapped.limit_detail
