"""If-conversion: natural loops become the loops of a nest, and branches become guards and merges."""

from typing import NamedTuple

import networkx as nx

from neura.ir import I1, Block, Const, Function, Op, Operand, Value
from neura.passes.optimise.nest import AnyOf, Carried, Guard, Item, Loop, Step, Test, merge, negate, tested

_RETURN, _LEAVE = -1, -2
_MAX_TESTS = 32
"""In the guard of a block where ways meet. Jumps that overlap would double it with every block."""


class Unstructured(Exception):
    """The function has no form as a nest, so it is flattened plainly."""


class _Edge(NamedTuple):
    target: int
    guard: Guard
    args: list[Operand]


def if_convert(function: Function) -> list[Item]:
    return _IfConverter(function).build()


class _IfConverter:
    def __init__(self, function: Function) -> None:
        self.entry = next(iter(function.blocks))
        self.edges = {label: _edges_from(block) for label, block in function.blocks.items()}
        returned = [edge.args for edges in self.edges.values() for edge in edges if edge.target == _RETURN]
        if not returned:
            raise Unstructured
        self.returned = [Value(operand.type) for operand in returned[0]]
        self.blocks = {**function.blocks, _RETURN: Block(self.returned)}
        self.edges[_RETURN] = []
        self.rank = {label: rank for rank, label in enumerate(self.blocks)}
        self.members = _natural_loops(self.entry, self.edges)
        self.age: dict[Operand, int] = {}

    def build(self) -> list[Item]:
        body, _ = self._region(self.entry, set(self.blocks))
        return [*body, Step("return", list(self.returned))]

    def _loop(self, header: int) -> tuple[Loop, list[_Edge]]:
        """The loop, with no initial values yet, and its exits."""
        body, leaving = self._region(header, self.members[header])
        back = [edge for edge in leaving if edge.target == header]
        exits = [edge for edge in leaving if edge.target != header]
        params = self.blocks[header].params
        nexts = [Value(param.type) for param in params]
        body += self._merges(nexts, back, ())
        carried = [Carried(param, Value(param.type), next) for param, next in zip(params, nexts, strict=True)]
        proceed = back[0].guard if len(back) == 1 else (AnyOf(tuple(edge.guard for edge in back)),)
        # Once the loop is over, one of its exits was taken: the last of two needs no test of its own.
        if 0 < len(exits) <= 2:
            exits[-1] = exits[-1]._replace(guard=negate(exits[0].guard) if len(exits) == 2 else ())
        line = min((op.line for op in self.blocks[header].ops if op.line), default=0)
        branches = (self.blocks[label].ops[-1] for label in sorted(self.members[header]))
        latches = (branch for branch in branches if any(jump.label == header for jump in branch.jumps))
        promise = next(
            (latch.attrs["parallel"] for latch in latches if self._is_promised(latch, header)), None
        )
        return Loop(header, body, carried, proceed, line=line, promise=promise), exits

    def _is_promised(self, latch: Op, header: int) -> bool:
        """A branch that closes two nested loops does not say which of them it means."""
        others = (self.members.get(jump.label, set()) for jump in latch.jumps if jump.label != header)
        return "parallel" in latch.attrs and all(self.members[header].isdisjoint(other) for other in others)

    def _region(self, start: int, members: set[int]) -> tuple[list[Item], list[_Edge]]:
        """One pass through `members` from `start`, and the edges that leave them or go back to `start`."""
        headers = [header for header in self.members if header in members and header != start]
        inner = {
            header: self._loop(header)
            for header in headers
            if not any(header != other and header in self.members[other] for other in headers)
        }
        nodes = members - {label for header in inner for label in self.members[header] - {header}}
        edges = {node: inner[node][1] if node in inner else self.edges[node] for node in nodes}
        graph: nx.DiGraph = nx.DiGraph()
        for node in sorted(nodes):
            targets = [edge.target for edge in edges[node]] or [_LEAVE]
            graph.add_edges_from((node, t if t in nodes and t != start else _LEAVE) for t in targets)
        dominator = nx.immediate_dominators(graph, start)
        post_dominator = nx.immediate_dominators(graph.reverse(copy=False), _LEAVE)

        body: list[Item] = []
        guards: dict[int, Guard] = {start: ()}
        arriving: dict[int, list[_Edge]] = {node: [] for node in graph}
        order = nx.lexicographical_topological_sort(graph, key=lambda node: self.rank.get(node, 0))
        for node in (node for node in order if node != _LEAVE):
            if node != start:
                shared = guards[dominator[node]]
                ways = [edge._replace(guard=edge.guard[len(shared) :]) for edge in arriving[node]]
                reached = () if post_dominator[dominator[node]] == node else _any(ways)
                if sum(1 for _ in tested(reached)) > _MAX_TESTS:
                    body.append(merge(flag := Value(I1), [(reached, Const(I1, 1))], Const(I1, 0), shared))
                    reached = (Test(flag, True),)
                guards[node] = shared + reached
                params = (
                    [c.init for c in inner[node][0].carried] if node in inner else self.blocks[node].params
                )
                body += self._merges([p for p in params if isinstance(p, Value)], ways, shared)
            if node in inner:
                inner[node][0].guard = guards[node]
                body.append(inner[node][0])
            else:
                body += self._steps(node, guards[node])
            for edge in edges[node]:
                stays = edge.target in nodes and edge.target != start
                arriving[edge.target if stays else _LEAVE].append(
                    edge._replace(guard=guards[node] + edge.guard)
                )
        return body, arriving[_LEAVE]

    def _steps(self, label: int, guard: Guard) -> list[Step]:
        block = self.blocks[label]
        made = []
        for op in block.ops[:-1]:
            step = Step(
                op.name, list(op.operands), op.results[0] if op.results else None, op.attrs, line=op.line
            )
            step.guard = guard if step.needs_guard else ()
            made.append(step)
        for value in (*block.params, *(value for op in block.ops for value in op.results)):
            self.age[value] = len(guard) + 1
        return made

    def _merges(self, results: list[Value], ways: list[_Edge], guard: Guard) -> list[Step]:
        made = []
        for position, result in enumerate(results):
            arms = [(way.guard, way.args[position]) for way in ways]
            # The least guarded value is the likeliest to be valid in every wave, which suits a default.
            default = min(arms, key=lambda arm: (self.age.get(arm[1], 0), -len(arm[0])))[1]
            made.append(merge(result, [arm for arm in arms if arm[1] != default], default, guard))
        return made


def _any(ways: list[_Edge]) -> Guard:
    return ways[0].guard if len(ways) == 1 else (AnyOf(tuple(way.guard for way in ways)),)


def _edges_from(block: Block) -> list[_Edge]:
    last = block.ops[-1]
    if last.name == "return":
        return [_Edge(_RETURN, (), last.operands)]
    condition = last.operands[0] if last.name == "cond_br" else Const(I1, 1)
    return [
        _Edge(jump.label, (Test(condition, position == 0),) if len(last.jumps) == 2 else (), jump.args)
        for position, jump in enumerate(last.jumps)
    ]


def _natural_loops(entry: int, edges: dict[int, list[_Edge]]) -> dict[int, set[int]]:
    """The blocks of each loop, by header."""
    graph: nx.DiGraph = nx.DiGraph((label, edge.target) for label in edges for edge in edges[label])
    tree: nx.DiGraph = nx.DiGraph((d, n) for n, d in nx.immediate_dominators(graph, entry).items() if n != d)
    # A block dominates those that a search of the tree enters later and leaves sooner.
    tree.add_node(entry)
    entered = {label: rank for rank, label in enumerate(nx.dfs_preorder_nodes(tree, entry))}
    left = {label: rank for rank, label in enumerate(nx.dfs_postorder_nodes(tree, entry))}
    back = [(u, v) for u, v in graph.edges if entered[v] <= entered[u] and left[u] <= left[v]]
    if not nx.is_directed_acyclic_graph(nx.restricted_view(graph, [], back)):
        raise Unstructured
    members: dict[int, set[int]] = {}
    for latch, header in back:
        inside = nx.ancestors(nx.restricted_view(graph, [header], []), latch) if latch != header else set()
        members.setdefault(header, {header}).update(inside, [latch])
    return members
