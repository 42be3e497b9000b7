"""Where a mapped graph's operations and edges go in its picture: a row for each cycle."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import networkx as nx

from neura.mapping.graph import Graph
from neura.mapping.result import Mapping

NODE = complex(136, 36)
PITCH = complex(150, 62)
MARGIN = complex(62, 34)
SWEEPS = 8


def draw_graph(graph: Graph, mapping: Mapping) -> dict[str, Any]:
    """`rows` has the middle of each cycle's row; `edge` and `order` have SVG paths."""
    rows: dict[int, list[int]] = defaultdict(list)
    for op, time in enumerate(mapping.times):
        rows[time].append(op)
    neighbours = nx.Graph((edge.source, edge.target) for edge in graph.edges)
    neighbours.add_edges_from((op, op) for op in range(len(graph.ops)))
    width = max(map(len, rows.values()))
    across = {op: float(column) for row in rows.values() for column, op in enumerate(row)}
    for sweep in range(SWEEPS):
        for _, row in sorted(rows.items(), reverse=bool(sweep % 2)):
            across |= _spread({op: fmean(across[other] for other in neighbours[op]) for op in row}, width)
    middles = [MARGIN.imag + time * PITCH.imag for time in range(max(rows) + 1)]
    left = MARGIN.real + PITCH.real / 2
    centres = [
        complex(left + across[op] * PITCH.real, middles[time]) for op, time in enumerate(mapping.times)
    ]
    return {
        "size": (MARGIN.real + width * PITCH.real + 24, middles[-1] + MARGIN.imag),
        "node": (NODE.real, NODE.imag),
        "centres": [(round(centre.real), centre.imag) for centre in centres],
        "rows": middles,
        "edge": [_path(centres[edge.source], centres[edge.target]) for edge in graph.edges],
        "order": [_path(centres[order.source], centres[order.target]) for order in graph.orders],
    }


def _path(start: complex, end: complex) -> str:
    """From under one operation to the top of another; an edge to a later wave runs back up their side."""
    if end.imag > start.imag:
        start, end = start + NODE.imag / 2 * 1j, end - NODE.imag / 2 * 1j
        # A long, straight edge would hide behind the operations between its ends.
        hidden = end.imag - start.imag > PITCH.imag and abs(end.real - start.real) < NODE.real / 2
        swing, pull = hidden * PITCH.real * 0.7, (end.imag - start.imag) * (0.2j if hidden else 0.5j)
        controls = start + pull - swing, end - pull - swing
    else:
        start, end = start + NODE.real / 2 + 4j, end + NODE.real / 2 - 4j
        controls = start + 28 + 8j, end + 28 - 8j
    points = [f"{point.real:.0f} {point.imag:.0f}" for point in (start, *controls, end)]
    return f"M{points[0]}C{' '.join(points[1:])}"


def _spread(wishes: dict[int, float], width: int) -> dict[int, float]:
    """Places near those wished for, at least one apart, from 0 to `width - 1`."""
    ops = sorted(wishes, key=wishes.__getitem__)
    # With each wish less its rank, being one apart means never decreasing: average two ways to get that.
    slack = [min(max(wishes[op] - rank, 0), width - len(ops)) for rank, op in enumerate(ops)]
    return {op: rank + (max(slack[: rank + 1]) + min(slack[rank:])) / 2 for rank, op in enumerate(ops)}
