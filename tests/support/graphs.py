"""Graphs to map. They have the shape of kernels, and no meaning."""

from random import Random

from neura.mapping.conformance import graph_of
from neura.mapping.graph import Edge, Graph, Order
from neura.mlir.text import read_functions
from support import SHARED


def upstream_graph(name):
    """Without memory orderings, as upstream maps it."""
    (function,) = read_functions(SHARED / "graphs" / f"{name}.mlir")
    function.orderings = []
    return Graph.of(function)


def loop_body(size, seed, *, memory=0.2, reach=10):
    """A counter, loads, arithmetic on the last `reach` values, accumulators, and ordered stores."""
    random = Random(seed)
    names, edges, orders, values, accesses = ["loop_control"], [], [], [], []

    def add(name, *operands):
        edges.extend((operand, len(names)) for operand in operands)
        names.append(name)
        return len(names) - 1

    while len(names) < size:
        draw, recent = random.random(), values[-reach:]
        if len(values) < 2 or draw < memory * 0.7:
            values.append(add("load_indexed", 0))
            accesses.append(values[-1])
        elif draw < memory:
            store = add("store_indexed", values[-1], 0)
            orders.append((accesses[-1], store, 0))
            accesses.append(store)
        elif draw < memory + 0.05 and len(names) + 2 <= size:
            phi = add("phi")
            values.append(add("add", phi, random.choice(recent)))
            edges.append((values[-1], phi, random.choice((1, 1, 2))))
        else:
            name, count = random.choice((("add", 2), ("mul", 2), ("xor", 2), ("shl", 1), ("mul_add", 3)))
            values.append(add(name, *random.choices(recent, k=count)))
    return graph_of(names, edges, orders)


def shuffled(graph, seed):
    """The same graph, with its operations and each one's operands in another order."""
    random = Random(seed)
    order = random.sample(range(len(graph.ops)), len(graph.ops))
    moved = {old: new for new, old in enumerate(order)}
    slots = [random.sample(range(len(op.operands)), len(op.operands)) for op in graph.ops]
    edges = [
        Edge(
            moved[edge.source], edge.result, moved[edge.target], slots[edge.target][edge.slot], edge.distance
        )
        for edge in graph.edges
    ]
    edges.sort(key=lambda edge: (edge.target, edge.slot))
    orders = tuple(Order(moved[source], moved[target], distance) for source, target, distance in graph.orders)
    return Graph(graph.function, tuple(graph.ops[old] for old in order), tuple(edges), orders)
