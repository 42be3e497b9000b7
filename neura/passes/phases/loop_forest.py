"""The loop nesting forest of a control-flow graph (Steensgaard's, so irreducible loops are in it too)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from neura.ir import Block, Const, Function, Jump, Op, Operand, Value
from neura.passes.rewrite import jumps_from, producers_of, reverse_postorder


@dataclass(frozen=True, eq=False)
class Cycle:
    """A strongly connected part of a graph."""

    headers: tuple[int, ...]
    """Where it is entered: one label, unless it is irreducible."""
    body: tuple["Node", ...]
    """In an order that only the edges to `headers` go against."""

    @cached_property
    def labels(self) -> tuple[int, ...]:
        return tuple(label for node in self.body for label in labels_of(node))


Node = int | Cycle


def labels_of(node: Node) -> tuple[int, ...]:
    return node.labels if isinstance(node, Cycle) else (node,)


def cycles_in(nodes: tuple[Node, ...]) -> Iterator[Cycle]:
    """Outer ones first."""
    for node in nodes:
        if isinstance(node, Cycle):
            yield node
            yield from cycles_in(node.body)


def forest_of(successors: dict[int, list[int]]) -> tuple[Node, ...]:
    """`successors` starts with the entry, and its order decides where the edges leave a choice."""
    whole = nx.DiGraph(successors)
    rank = {label: position for position, label in enumerate(successors)}

    def level(labels: set[int], headers: tuple[int, ...]) -> tuple[Node, ...]:
        inner = labels - set(headers)
        graph = nx.DiGraph({label: [to for to in successors[label] if to in inner] for label in labels})
        parts = nx.condensation(graph)
        members = {part: sorted(blocks, key=rank.__getitem__) for part, blocks in parts.nodes("members")}
        order = nx.lexicographical_topological_sort(parts, key=lambda part: rank[members[part][0]])
        return tuple(node(members[part], graph) for part in order)

    def node(members: list[int], graph: nx.DiGraph) -> Node:
        if len(members) == 1 and not graph.has_edge(members[0], members[0]):
            return members[0]
        labels = set(members)
        entered = (label for label in members if not rank[label] or not labels.issuperset(whole.pred[label]))
        headers = tuple(entered)
        return Cycle(headers, level(labels, headers))

    return level(set(successors), ())


def successors_of(function: Function) -> dict[int, list[int]]:
    blocks = function.blocks
    return {
        label: [jump.label for jump in jumps_from(blocks[label])] for label in reverse_postorder(function)
    }


def predecessors_of(function: Function) -> dict[int, set[int]]:
    return {label: {source for source, _ in jumps} for label, jumps in _arriving_jumps(function).items()}


def add_preheaders(function: Function) -> None:
    """Gives each reducible loop an empty block that is the only way into it."""
    jumps = _arriving_jumps(function)
    for label, loop in enumerate(cycles_in(forest_of(successors_of(function))), max(function.blocks) + 1):
        if len(loop.headers) > 1:
            continue
        header, inside = loop.headers[0], set(loop.labels)
        entering = [jump for source, jump in jumps[header] if source not in inside]
        # What all the ways in agree on needs no parameter, so a loop's constant start stays in sight.
        given = list(zip(*(jump.args for jump in entering), strict=True))
        params = {n: Value(args[0].type) for n, args in enumerate(given) if len(set(args)) > 1}
        starts = [params.get(n, args[0]) for n, args in enumerate(given)]
        function.blocks[label] = Block([*params.values()], [Op("br", jumps=[Jump(header, starts)])])
        for jump in entering:
            jump.label, jump.args = label, [jump.args[n] for n in params]


def constant_indices(function: Function, loops: Iterable[Cycle]) -> dict[Cycle, tuple[Value, range]]:
    """For each loop that ends by comparing an induction variable with a constant: it, and its values."""
    made, arriving = producers_of(function), _arriving_jumps(function)
    found = {}
    for loop in loops:
        header, inside = loop.headers[0], set(loop.labels)
        back = [
            (function.blocks[source].ops[-1], jump) for source, jump in arriving[header] if source in inside
        ]
        entering = [jump for source, jump in arriving[header] if source not in inside]
        if len(loop.headers) == len(back) == len(entering) == 1 and back[0][0].name == "cond_br":
            branch, again = back[0]
            for index, start, following in zip(
                function.blocks[header].params, entering[0].args, again.args, strict=True
            ):
                if values := _values(index, start, following, branch, again is branch.jumps[0], made):
                    found[loop] = index, values
    return found


def _values(
    index: Value, start: Operand, following: Operand, branch: Op, goes_on: bool, made: Mapping[Operand, Op]
) -> range | None:
    """`goes_on` is the branch's condition when the loop comes round."""
    add, test = made.get(following), made.get(branch.operands[0])
    if not (add and test and add.name == "add" and test.name == "icmp" and add.operands[0] is index):
        return None
    first, step, bound = (_number(x, made) for x in (start, add.operands[1], test.operands[1]))
    widened = made.get(test.operands[0])
    tested = widened.operands[0] if widened and widened.name == "sext" else test.operands[0]
    if first is None or not step or bound is None or tested not in (index, following):
        return None
    end, predicate = bound + step * (tested is index), test.attrs["cmpType"]
    values = range(first, end, step)
    if not values or abs(values[-1] + step) >= 1 << index.type.bits - 1:
        return None
    if predicate == ("ne" if goes_on else "eq"):
        return values if (end - first) % step == 0 else None
    is_signed = predicate[0] == "s" or min(first, values[-1] + step, end - step, end) >= 0
    return values if goes_on and is_signed and predicate[1:] == ("lt" if step > 0 else "gt") else None


def _number(operand: Operand, made: Mapping[Operand, Op]) -> int | None:
    if (op := made.get(operand)) and op.name == "add" and all(isinstance(x, Const) for x in op.operands):
        return Const.of(operand.type, sum(x.word for x in op.operands if isinstance(x, Const))).word
    return operand.word if isinstance(operand, Const) else None


def _arriving_jumps(function: Function) -> dict[int, list[tuple[int, Jump]]]:
    """For each block, the jumps to it and the blocks that they come from."""
    jumps: dict[int, list[tuple[int, Jump]]] = {label: [] for label in function.blocks}
    for label, block in function.blocks.items():
        for jump in jumps_from(block):
            jumps[jump.label].append((label, jump))
    return jumps
