"""Transitive reduction of memory orderings, so that the search carries only those that bind.

An unrolled loop orders nearly every pair of its accesses. An ordering is implied by any other path between
its ends that spans no more waves, since no edge out of an access has a shorter delay than an ordering.
"""

import numpy as np

from neura.jit import entry, inline

_UNREACHED = 1 << 30


@entry
def mark_implied(edges: np.ndarray, least_waves: np.ndarray, implied: np.ndarray) -> None:
    """`edges` has the routed ones first, and then the orderings by source. `least_waves` is scratch space."""
    first = 0
    for end in range(1, len(edges) + 1):
        if edges[first]["routed"]:
            first = end
        elif end == len(edges) or edges[end]["source"] != edges[first]["source"]:
            _find_indirect_paths(edges, edges[first]["source"], least_waves)
            for row in range(first, end):
                implied[row] = least_waves[1, edges[row]["target"]] <= edges[row]["waves"]
            first = end


@inline
def _find_indirect_paths(edges: np.ndarray, origin: int, least_waves: np.ndarray) -> None:
    """Bellman-Ford. Row 0 covers all paths from `origin`, and row 1 all but its single orderings."""
    least_waves[:, :] = _UNREACHED
    least_waves[0, origin], settled = 0, False
    while not settled:
        settled = True
        for edge in edges:
            target, waves = edge["target"], least_waves[0, edge["source"]] + edge["waves"]
            if waves < least_waves[0, target]:
                least_waves[0, target], settled = waves, False
            if edge["routed"] or edge["source"] != origin:
                least_waves[1, target] = min(least_waves[1, target], waves)
