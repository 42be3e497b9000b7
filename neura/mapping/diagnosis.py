"""Says what keeps a mapping's waves from being shorter."""

from arch_space.spec import Array, register_files
from arch_space.units import MEMORY
from neura.mapping.bounds import Bounds
from neura.mapping.graph import Graph
from neura.mapping.result import Mapping
from neura.mapping.utilization import utilization

_NOTABLE_STALLS = 0.05
"""As a share of the II."""
_NAMED_OPERATIONS = 8


def diagnose(graph: Graph, array: Array, bounds: Bounds, mapping: Mapping, stalls: float) -> tuple[str, str]:
    """Every limit that applies, as `MapResult.limit`, and the evidence for each."""
    if mapping.ii > bounds.mii:
        found = dict([_interconnect(graph, array, bounds, mapping)])
    else:
        found = _tied_bounds(graph, bounds)
    if stalls >= _NOTABLE_STALLS * mapping.ii:
        found["banks"] = f"about {stalls:.2g} stall cycles a wave on {_some(array.banks or 0, 'bank')}"
    return "+".join(found), "; ".join(found.values())


def _tied_bounds(graph: Graph, bounds: Bounds) -> dict[str, str]:
    found = {}
    if bounds.rec_mii == bounds.mii and bounds.critical_cycle:
        found["recurrence"] = _recurrence(graph, bounds)
    if bounds.res_mii == bounds.mii:
        # At II 1 everything ties. The fullest tiles are those that would stop further unrolling.
        for _, units, slots, tiles in bounds.bottlenecks[: 1 if bounds.mii == 1 else None]:
            named = " with " + " and ".join(f"`{unit}`" for unit in units) if units else ""
            limit = "memory_ports" if MEMORY.intersection(units) else "unit"
            found.setdefault(limit, f"{slots} slots a wave on {_some(tiles, 'tile')}{named}")
    return found


def _some(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count > 1)}"


def _recurrence(graph: Graph, bounds: Bounds) -> str:
    ops = [graph.ops[index] for index in bounds.critical_cycle]
    names = [op.name for op in ops[:_NAMED_OPERATIONS]] + ["..."] * (len(ops) > _NAMED_OPERATIONS)
    lines = sorted({op.line for op in ops} - {0})
    where = f" (line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))})" if lines else ""
    return f"a cycle of {_some(len(ops), 'operation')}: {' -> '.join(names)}{where}"


def _interconnect(graph: Graph, array: Array, bounds: Bounds, mapping: Mapping) -> tuple[str, str]:
    """Blames the fuller of the links and the registers; for those, the fuller of cells and ports."""
    used = utilization(graph, array, mapping)
    holds = {
        (edge.source, edge.result, route[: step + 1])
        for edge, route in zip(graph.edges, mapping.routes, strict=True)
        for step, hop in enumerate(route)
        if not hop.is_link
    }
    files = sum(register_files(tile.registers) for tile in array.tiles)
    ports = len(holds) / (files * mapping.ii) if files else 1.0
    detail = (
        f"no mapping found at the bound, II {bounds.mii}; links are {used.link:.0%} full, "
        f"registers {used.register:.0%} and their ports {ports:.0%}"
    )
    return "registers" if max(used.register, ports) > used.link else "routing", detail
