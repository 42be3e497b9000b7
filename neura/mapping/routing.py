"""Routes a given placement with PathFinder, and reads the mapping out of the router's tables."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from neura.mapping.core.mrrg import REGISTER
from neura.mapping.core.occupancy import HOLD, ROOT, used_nodes
from neura.mapping.core.pathfinder import PathFinder
from neura.mapping.core.placement import Placement
from neura.mapping.problem import Problem
from neura.mapping.registers import assign_registers
from neura.mapping.result import Hop, Mapping

_PATIENCE_PER_EDGE = 5_000
_REGISTER_RETRIES = 4


def route_placement(
    problem: Problem,
    ii: int,
    tiles: Sequence[int],
    times: Sequence[int],
    *,
    move: bool = False,
    seed: int = 0,
) -> Mapping | None:
    """Routes operations placed on `tiles` at `times`, or returns None. With `move`, it may shift some."""
    if ii < problem.bounds.mii or not set(tiles) <= set(range(len(problem.array.tiles))):
        return None
    start = min(times)
    placement = problem.placement(ii, seed, spare=max(times) - start)
    placement.ops["tile"] = tiles
    placement.ops["time"] = [int(placement.window[0]) + time - start for time in times]
    pathfinder = PathFinder(problem.mrrg, placement)
    patience = _PATIENCE_PER_EDGE * len(placement.edges)
    return None if pathfinder.run(patience, move=move) else finish(problem, pathfinder, patience, move=move)


def finish(problem: Problem, pathfinder: PathFinder, patience: int, *, move: bool) -> Mapping | None:
    """Allocates registers for legal routes. A tile where that fails is rerouted with one register fewer."""
    for _ in range(_REGISTER_RETRIES):
        found = extract(problem, pathfinder.placement, used_nodes(pathfinder.routing))
        if isinstance(found, Mapping):
            return found
        for tile in found:
            resource = 4 * tile + REGISTER
            pathfinder.routing.capacity[resource] = pathfinder.routing.users[:, resource].max() - 1
        if pathfinder.run(patience, move=move):
            break
    return None


def extract(problem: Problem, placement: Placement, trees: np.ndarray) -> Mapping | list[int]:
    """The mapping of a placement that has no conflicts, or the tiles where register allocation fails."""
    nodes = trees.tolist()
    start, first_link = int(placement.ops["time"].min()), 4 * len(problem.array.tiles)
    hops: dict[int, Hop] = {}
    holds: defaultdict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
    for index, (tile, end, cycles, link, _, users, *_) in enumerate(nodes):
        if users and link == HOLD:
            holds[tile][index] = end - cycles - start, cycles
        elif users:
            hops[index] = Hop(True, link - first_link, end - cycles - start, cycles)
    crowded = []
    for tile, spans in holds.items():
        registers = assign_registers(list(spans.values()), placement.ii, problem.array.tiles[tile].registers)
        if registers is None:
            crowded.append(tile)
        else:
            hops |= {i: Hop(False, r, *span) for (i, span), r in zip(spans.items(), registers, strict=True)}
    if crowded:
        return crowded
    routes, parents, chains = [], trees["parent"].tolist(), trees["chain"].tolist()
    for index in placement.edges["leaf"][problem.edge_rows].tolist():
        backwards, goes_on = [], False
        while index != ROOT:
            backwards.append(hops[index]._replace(cycles=0) if goes_on else hops[index])
            index, goes_on = parents[index], chains[index] > 1
        routes.append(tuple(reversed(backwards)))
    times = placement.ops["time"] - start
    return Mapping(placement.ii, tuple(placement.ops["tile"].tolist()), tuple(times.tolist()), tuple(routes))
