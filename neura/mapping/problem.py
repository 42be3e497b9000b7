"""A graph and an array, with their bounds and the tables that the compiled loops read."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from arch_space.spec import Array
from neura.mapping.addresses import Buffer
from neura.mapping.banks import bank_model
from neura.mapping.bounds import bounds, kinds
from neura.mapping.core.mrrg import build_mrrg
from neura.mapping.core.placement import EDGE, NEARBY, OP, UNROUTED, Placement
from neura.mapping.core.randomness import generator
from neura.mapping.core.reduction import mark_implied
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.mapping.supply import Supply
from neura.mapping.timing import busy_cycles, order_delay

_HOP_SHARING, _WAIT_SHARING = 0.27, 0.74
"""A sibling's share of hops and of waiting is one over the fan-out to these powers."""
_MAX_EARLY_WAVES = 2
_STALL_PRICE = 2000
"""Of a conflict in every wave: as much as eight hops."""


class Problem:
    """What a strategy is given. Raises `Unmappable` for a graph that cannot fit."""

    def __init__(
        self,
        graph: Graph,
        array: Array,
        last_waves: Sequence[int] | None = None,
        spatial_only: bool = False,
        fixed_starts: Mapping[Buffer, int] | None = None,
    ) -> None:
        self.graph, self.array, self.spatial_only = graph, array, spatial_only
        self.waves = max(last_waves) + 1 if last_waves else None
        """How many a run takes, if that is known."""
        self._early_waves = last_waves and _early_waves(last_waves)
        self.bounds = bounds(graph, array, spatial_only)
        self.precedence = precedence(graph, array)
        self.mrrg = build_mrrg(array)
        self.hosts = [Supply.of(array).hosts(kind) for kind in kinds(graph)]
        """For each operation, the tiles that can run it."""
        busy = {kind: busy_cycles(kind.name, array) for kind in set(kinds(graph))}
        self.busy = [busy[kind] for kind in kinds(graph)]
        self.edges, self.edge_rows = self._edge_table()
        """Edges that bring one value to one consumer twice have one row."""
        self._tabulate_operations()
        self.banks, self.fixed_starts = bank_model(graph, array, self.waves), fixed_starts or {}
        self.starts, self.collisions = np.zeros(0, np.int64), np.zeros((0, 0, 1), np.uint8)
        """The banks in which the buffers are taken to start, and the conflicts that follow from them."""
        if self.banks:
            self._ops["access"][self.banks.accesses] = range(len(self.banks.accesses))
            stages = [time // self.bounds.mii for time in self.precedence.earliest(self.bounds.mii)]
            self.starts = self.banks.balanced_starts(stages, self.fixed_starts)
            self.collisions = self.banks.collisions(self.starts)

    def stalls(self, ii: int, times: ArrayLike) -> float:
        """The cycles that a mean wave of this schedule is expected to lose to bank conflicts."""
        return self.banks.stalls(ii, times, self.starts) if self.banks else 0.0

    def placement(self, ii: int, seed: int = 0, spare: int = 0) -> Placement:
        """Nothing is placed yet. The window has `spare` cycles more than the critical path."""
        ops, edges = self._ops.copy(), self.edges.copy()
        ops["earliest"] = self.precedence.earliest(ii)
        ops["remaining"] = self.precedence.remaining(ii, self._early_waves)
        if self.spatial_only:
            ops["busy"] = ii
        edges["lead"] = edges["waves"] * ii - edges["delay"] + 1
        shortest = int((ops["earliest"] + ops["remaining"]).max())
        length = max(ii, shortest) + spare
        margin = (length + _MAX_EARLY_WAVES * ii + self.array.rows + self.array.columns) * self.mrrg.stride
        window = np.array([margin, margin + length], np.int32)
        # Slack spreads only slowly along a chain, so the first times share it out already.
        stretched = (
            time + min(time, shortest) * (length - shortest) // shortest for time in ops["earliest"].tolist()
        )
        ops["time"] = self.precedence.earliest(ii, (margin + time for time in stretched))
        paths = self.mrrg.distance, self.mrrg.transit
        tables = self._incident, *paths, self._can_run, self._nearby, self._host_count
        counters = len(ops) if self.array.counters is None else self.array.counters
        limits = self.spatial_only, counters, self.collisions, _STALL_PRICE
        return Placement(ii, length + 2 * margin, window, ops, edges, *tables, generator(seed), *limits)

    def _edge_table(self) -> tuple[np.ndarray, list[int]]:
        graph, latencies = self.graph, self.precedence.latencies
        wires = sorted({(e.source, e.result, e.distance, e.target) for e in graph.edges})
        fanouts = Counter(wire[:2] for wire in wires)
        orders = sorted(set(graph.orders))
        table, firsts = np.zeros(len(wires) + len(orders), EDGE), dict[tuple[int, int], int]()
        table["leaf"] = UNROUTED
        table["routed"][: len(wires)] = 1
        ends = table[["source", "target", "waves", "delay", "first_sibling", "end_sibling"]]
        for row, (source, result, waves, target) in enumerate(wires):
            first = firsts.setdefault((source, result), row)
            ends[row] = source, target, waves, latencies[source], first, first + fanouts[source, result]
        for row, (source, target, waves) in enumerate(orders, start=len(wires)):
            ends[row] = source, target, waves, order_delay(graph.ops[source].name), 0, 0
        siblings = (table["end_sibling"] - table["first_sibling"])[: len(wires)]
        table["share"][: len(wires)] = np.maximum(1, np.round(16 / siblings**_HOP_SHARING))
        table["wait_share"][: len(wires)] = np.round(16 / siblings**_WAIT_SHARING)
        row_of = {wire: row for row, wire in enumerate(wires)}
        implied = np.zeros(len(table), np.bool_)
        mark_implied(table, np.empty((2, len(graph.ops)), np.int64), implied)
        return table[~implied], [row_of[e.source, e.result, e.distance, e.target] for e in graph.edges]

    def _tabulate_operations(self) -> None:
        tile_sets = {tiles: kind for kind, tiles in enumerate(dict.fromkeys(self.hosts))}
        ops = self._ops = np.zeros(len(self.hosts), OP)
        ops["tile"], ops["busy"], ops["kind"] = -1, self.busy, [tile_sets[tiles] for tiles in self.hosts]
        ops["access"], ops["counter"] = -1, [op.name == "loop_control" for op in self.graph.ops]
        routed = self.edges[self.edges["routed"] == 1]
        sources = routed["source"][np.unique(routed["first_sibling"])]
        ops["pins"] = np.bincount(np.concatenate([routed["target"], sources]), minlength=len(ops))
        between = np.flatnonzero(self.edges["source"] != self.edges["target"])
        ends = np.concatenate([self.edges["target"], self.edges["source"][between]])
        order = np.argsort(ends, kind="stable")
        self._incident = np.concatenate([np.arange(len(self.edges)), between])[order].astype(np.int32)
        limits = np.searchsorted(ends[order], np.arange(len(ops) + 1))
        ops["first_edge"], ops["end_edge"] = limits[:-1], limits[1:]

        distance = self.mrrg.distance
        self._host_count = np.array([len(tiles) for tiles in tile_sets], np.int32)
        self._can_run = np.zeros((len(tile_sets), len(distance)), np.bool_)
        self._nearby = np.zeros((len(tile_sets), len(distance), NEARBY), np.int32)
        for tiles, kind in tile_sets.items():
            members = np.array(sorted(tiles))
            self._can_run[kind, members] = True
            nearest = np.argsort(np.minimum(distance, distance.T)[:, members], kind="stable")[:, :NEARBY]
            self._nearby[kind, :, : nearest.shape[1]] = members[nearest]


def _early_waves(last_waves: Sequence[int]) -> list[int]:
    final = max(last_waves)
    return [min(final - wave, _MAX_EARLY_WAVES) if wave >= 0 else _MAX_EARLY_WAVES for wave in last_waves]
