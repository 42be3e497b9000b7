"""Assigns blocks to waves: which jumps cross to the next wave, and which blocks are control equivalent."""

from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from neura.ir import Function
from neura.passes.rewrite import jumps_from, reverse_postorder

Edge = tuple[int, int]
_START, _END = "start", "end"
_MAX_BRANCHES = 4
"""On one path through a wave. Each adds about three cycles to the recurrence that decides what runs next."""


@dataclass(frozen=True)
class WavePlan:
    order: list[int]
    """Labels. Within a wave, blocks run in this order."""
    delayed: set[Edge]
    """The jumps whose target runs in the next wave."""
    twins: dict[int, int]
    """For a block that runs in exactly the waves in which an earlier one does, that one."""
    reached: dict[int, set[int]]
    """For each block, itself and those that can follow it in a wave."""


def plan_waves(function: Function, short: bool) -> WavePlan:
    """Back edges must wait for the next wave. Any other jump may, and with `short` those do that shorten
    recurrences: a wave more for each finished loop, but the levels of a nest no longer add up in II."""
    order = reverse_postorder(function)
    position = {label: index for index, label in enumerate(order)}
    graph = nx.DiGraph()
    graph.add_nodes_from(order)
    graph.add_edges_from(
        (label, jump.label) for label in order for jump in jumps_from(function.blocks[label])
    )
    delayed = {(source, target) for source, target in graph.edges if position[target] <= position[source]}
    if short:
        loops = list(_loops(graph, position))
        looping = set().union(*loops)
        before_loop = looping.union(*(nx.ancestors(graph, min(loop)) for loop in loops))
        delayed |= {(a, b) for loop in loops for a, b in nx.edge_boundary(graph, loop) if b in before_loop}
        _delay_long_paths(graph, order, looping, delayed)
    wave = nx.DiGraph(edge for edge in graph.edges if edge not in delayed)
    wave.add_edges_from((_START, label) for label in (order[0], *(target for _, target in delayed)))
    wave.add_edges_from((source, _END) for source, _ in delayed)
    wave.add_edges_from((label, _END) for label in order if not graph.out_degree(label))
    before, after = nx.immediate_dominators(wave, _START), nx.immediate_dominators(wave.reverse(), _END)
    twins = {
        label: before[label] for label in order if before[label] != _START and after[before[label]] == label
    }
    reached: dict[int, set[int]] = {}
    for label in reversed(order):
        reached[label] = {label}.union(*(reached[target] for target in wave[label] if target != _END))
    return WavePlan(order, delayed, twins, reached)


def _loops(graph: nx.DiGraph, position: dict[int, int]) -> Iterator[set[int]]:
    """Nested ones too: they are the cycles that remain without a loop's first block."""
    pending = [graph]
    while pending:
        for blocks in nx.strongly_connected_components(pending.pop()):
            header = min(blocks, key=position.__getitem__)
            if len(blocks) > 1 or graph.has_edge(header, header):
                yield blocks
                pending.append(graph.subgraph(blocks - {header}))


def _delay_long_paths(graph: nx.DiGraph, order: list[int], looping: set[int], delayed: set[Edge]) -> None:
    branches = dict.fromkeys(order, 0)
    for label in order:
        passed = branches[label] + (label in looping and graph.out_degree(label) > 1)
        for target in graph[label]:
            if passed >= _MAX_BRANCHES and target in looping:
                delayed.add((label, target))
            if (label, target) not in delayed:
                branches[target] = max(branches[target], passed)
