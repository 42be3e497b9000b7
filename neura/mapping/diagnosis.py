"""Says what keeps a mapping's II from being smaller."""

from arch_space.spec import Array, register_files
from neura.mapping.bounds import Bounds
from neura.mapping.graph import Graph
from neura.mapping.limit import Limit
from neura.mapping.result import Mapping
from neura.mapping.utilization import utilization

_MEMORY_UNITS = {"mem", "mem_indexed"}
_NAMED_OPERATIONS = 8


def diagnose(graph: Graph, array: Array, bounds: Bounds, mapping: Mapping) -> tuple[Limit, str]:
    if mapping.ii > bounds.mii:
        return _interconnect(graph, array, bounds, mapping)
    if bounds.rec_mii >= bounds.res_mii and bounds.critical_cycle:
        return "recurrence", _recurrence(graph, bounds)
    tiles = f"{bounds.scarce_tiles} tile{'s' * (bounds.scarce_tiles > 1)}"
    units = " and ".join(f"`{unit}`" for unit in bounds.scarcest_units)
    detail = f"{bounds.scarce_slots} slots a wave on {tiles}" + (f" with {units}" if units else "")
    return "memory_ports" if _MEMORY_UNITS.intersection(bounds.scarcest_units) else "unit", detail


def _recurrence(graph: Graph, bounds: Bounds) -> str:
    ops = [graph.ops[index] for index in bounds.critical_cycle]
    names = [op.name for op in ops[:_NAMED_OPERATIONS]] + ["..."] * (len(ops) > _NAMED_OPERATIONS)
    lines = sorted({op.line for op in ops} - {0})
    where = f" (line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))})" if lines else ""
    return f"a cycle of {len(ops)} operation{'s' * (len(ops) > 1)}: {' -> '.join(names)}{where}"


def _interconnect(graph: Graph, array: Array, bounds: Bounds, mapping: Mapping) -> tuple[Limit, str]:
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
