"""The viewer's page: for each phase, the array slot by slot and the dataflow graph; and the source."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from arch_space.spec import Array
from dashboards.measures import count, listed, number
from dashboards.page import packed, render
from dashboards.viewer import array_drawing, graph_drawing
from dashboards.viewer.operations import describe_operations
from dashboards.viewer.slots import describe_route, describe_slots
from neura.flow.evaluation import PhaseRow
from neura.mapping.bounds import Bounds, bounds
from neura.mapping.diagnosis import diagnose
from neura.mapping.graph import Graph
from neura.mapping.legality import claims
from neura.mapping.limit import LIMITS, advice, split_limit
from neura.mapping.result import Mapping
from neura.mapping.utilization import utilization
from userfiles.errors import InputError

TOTALS = {"cycles": "cycles", "time_us": "time (µs)", "power_mw": "power (mW)", "area_mm2": "area (mm²)"}


class ShownPhase(NamedTuple):
    graph: Graph
    mapping: Mapping
    run: PhaseRow | None = None


class Mapped(NamedTuple):
    """A kernel's legal mappings, and what they were made from."""

    kernel: str
    phases: Sequence[ShownPhase]
    array: Array
    source: str
    totals: dict[str, Any]
    """Those that are known of `TOTALS` and `rtl_verified`."""
    design: str = ""


def viewer_html(mapped: Mapped, first: int | None = None) -> str:
    """The page opens at phase `first`, or else at the one with most cycles."""
    cycles = [phase.run.cycles if phase.run else 0 for phase in mapped.phases]
    if first is not None and first not in range(len(cycles)):
        raise InputError(f"the kernel has no phase {first}; choose from 0 to {len(cycles) - 1}")
    registers = {
        claim.place
        for graph, mapping, _ in mapped.phases
        for claim in claims(graph, mapped.array, mapping)
        if claim.kind == "register"
    }
    data = {
        "phases": [_phase(phase, mapped.array, len(cycles) > 1) for phase in mapped.phases],
        "first": cycles.index(max(cycles)) if first is None else first,
    }
    return render(
        "viewer.html",
        mapped=mapped,
        totals=_totals(mapped),
        phases=[_phase_title(at, phase.run, sum(cycles)) for at, phase in enumerate(mapped.phases)],
        board=array_drawing.draw_array(mapped.array, registers),
        tile_size=array_drawing.TILE,
        lines=mapped.source.rstrip().split("\n") if mapped.source else [],
        data=packed(data),
    )


def _totals(mapped: Mapped) -> dict[str, str]:
    known, array = mapped.totals, mapped.array
    facts = {label: number(known[name]) for name, label in TOTALS.items() if known.get(name)}
    facts |= {"banks": str(array.banks)} if array.banks else {}
    facts |= {"links a cycle": str(array.hops)} if array.hops > 1 else {}
    if (verified := known.get("rtl_verified")) is not None:
        facts["on the RTL"] = "agrees" if verified else "differs"
    return facts


def _phase_title(position: int, run: PhaseRow | None, total: int) -> str:
    if run is None:
        return str(position)
    share = f"{run.cycles / total:.1%} of the time in {count(run.runs, 'run')}" if run.runs else "never run"
    return f"{position}: {run.name}, {share}"


def _phase(phase: ShownPhase, array: Array, has_others: bool) -> dict[str, Any]:
    graph, mapping, run = phase
    bound = bounds(graph, array)
    on_ii = diagnose(graph, array, bound, mapping, stalls=0)
    limit, evidence = (run.limit, run.limit_detail) if run else on_ii
    labels = [LIMITS[name].label for name in split_limit(limit)]
    routes = zip(graph.edges, mapping.routes, strict=True)
    return {
        "facts": list(_facts(phase, array, bound, has_others).items()),
        "limit": f"Limited by {listed(labels)}: {evidence}. To go faster, {advice(limit)}.",
        "critical": bound.critical_cycle if "recurrence" in split_limit(on_ii[0]) else (),
        "slots": describe_slots(graph, mapping, array),
        "ops": list(describe_operations(graph, mapping, array)),
        "edges": [describe_route(array, mapping.tiles[edge.source], edge, hops) for edge, hops in routes],
        "orders": [order._asdict() for order in graph.orders],
        "drawing": graph_drawing.draw_graph(graph, mapping),
    }


def _facts(phase: ShownPhase, array: Array, bound: Bounds, has_others: bool) -> dict[str, str]:
    graph, mapping, run = phase
    figures = {
        "II": mapping.ii,
        "RecMII": bound.rec_mii,
        "ResMII": bound.res_mii,
        "operations": len(graph.ops),
    }
    if run:
        figures |= {
            "unrolled by": run.unroll_factor,
            "cycles in the phase": run.cycles * has_others,
            "stalls": run.stall_cycles,
            "reconfiguring": run.reconfiguration_cycles,
            "DMA waits": run.dma_wait_cycles,
            "DRAM bytes": run.dram_bytes,
        }
    used = utilization(graph, array, mapping)
    shares = {"units busy": used.fu, "links busy": used.link, "registers busy": used.register}
    facts = {name: number(figure) for name, figure in figures.items() if figure}
    return facts | {name: f"{share:.0%}" for name, share in shares.items()}
