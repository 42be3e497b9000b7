"""Puts accumulators on the shortest recurrence, and turns chains of one associative step into trees."""

import heapq
from itertools import count

from neura.ir import I1, Operand, Value
from neura.passes.optimise.comparisons import SWAPPED
from neura.passes.optimise.nest import (
    Carried,
    Item,
    Loop,
    Step,
    append,
    bodies,
    count_uses,
    loops,
    steps,
    tested,
)
from neura.passes.optimise.simplify import identity

_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_EXACT = frozenset({"add", "mul", "and", "or", "xor", *_EXTREMES})
_ROUNDED = frozenset({"fadd", "fmul"})
_MINUS = {"sub": "add", "fsub": "fadd"}
_PRODUCT = {"add": "mul", "fadd": "fmul"}
_RECURRENT = 1000
"""Added to the depth of whatever waits for the previous iteration, so that it is combined last."""


def _associative(reassociate: bool) -> frozenset[str]:
    return _EXACT | _ROUNDED if reassociate else _EXACT


def find_extremes(body: list[Item]) -> None:
    """Names the selections that are an integer minimum or maximum, since those are associative too."""
    made = {step.result: step for step in steps(body)}
    for step in steps(body):
        test = made.get(step.operands[0]) if step.name == "sel" else None  # type: ignore[arg-type]
        if test and test.name == "icmp" and step.value.type.kind == "int" and step.value.type != I1:
            predicate, choices = test.attrs["cmpType"], step.operands[1:]
            if predicate not in ("eq", "ne") and choices in (test.operands, test.operands[::-1]):
                predicate = predicate if choices == test.operands else SWAPPED[predicate]
                step.name, step.operands = predicate[0] + ("min" if predicate[1] == "l" else "max"), choices


def expand_extremes(body: list[Item]) -> None:
    for items in bodies(body):
        expanded: list[Item] = []
        for item in items:
            if isinstance(item, Step) and item.name in _EXTREMES:
                first = append(
                    expanded, "icmp", I1, *item.operands, line=item.line, cmpType=_EXTREMES[item.name]
                )
                item.name, item.operands = "sel", [first, *item.operands]
            expanded.append(item)
        items[:] = expanded


def isolate_reductions(body: list[Item], reassociate: bool) -> None:
    """Rewrites `next` as one step on the accumulator and what the iteration contributes."""
    for loop in loops(body):
        for carried in loop.carried if loop.is_innermost else ():
            chain = _chain(carried, loop, body)
            names = {_MINUS.get(step.name, step.name) for step in chain} - {"sel", "merge"}
            if len(names) != 1 or (name := names.pop()) not in _associative(reassociate):
                continue
            nothing = identity(name, carried.value)
            assert nothing
            for step in chain:
                step.operands = [
                    nothing if operand is carried.value else operand for operand in step.operands
                ]
                step.attrs = {}
            last, total = chain[-1], chain[-1].value
            last.result = Value(total.type)
            joined = Step(name, [carried.value, last.value], total, line=last.line)
            loop.body.insert(loop.body.index(last) + 1, joined)
            carried.reduction = name


def _chain(carried: Carried, loop: Loop, body: list[Item]) -> list[Step]:
    """The steps from an accumulator to its next value, if nothing else sees the values in between."""
    partial: set[Operand] = {carried.value}
    chain = []
    for step in steps(loop.body):
        if partial.isdisjoint(step.uses()):
            continue
        seen = [operand in partial for operand in step.operands]
        expected = {"sel": [[False, True, True]], "merge": [[True] * len(seen)]}.get(
            step.name, [[True, False]]
        )
        if step.name in _EXACT | _ROUNDED:
            expected.append([False, True])
        if (
            seen not in expected
            or not step.result
            or not partial.isdisjoint(tested(sum(step.arms, step.guard)))
        ):
            return []
        partial.add(step.value)
        chain.append(step)
    if not chain or chain[-1].result is not carried.next or chain[-1].guard:
        return []
    everywhere, inside = count_uses(body), count_uses(list(chain))
    hidden = all(everywhere[value] == inside[value] for value in partial - {carried.next})
    return chain if hidden and count_uses([loop])[carried.next] == 1 else []


def balance(body: list[Item], reassociate: bool, run: int) -> None:
    """Products stay in chains of up to `run`, where each fuses with its sum."""
    uses = count_uses(body)
    for loop in [*loops(body), None]:
        items = loop.body if loop else body
        depths: dict[Operand, int] = {carried.value: _RECURRENT for carried in loop.carried} if loop else {}
        private: dict[Operand, Step] = {}  # steps of this stretch of the body that have one user
        balanced: list[Item] = []
        inner = {
            (operand, step.name)
            for step in items
            if isinstance(step, Step)
            for operand in step.operands
            if uses[operand] == 1
        }
        for item in items:
            if isinstance(item, Loop):
                private.clear()
            elif item.result:
                if item.name in _associative(reassociate) and (item.result, item.name) not in inner:
                    _rebuild(item, private, depths, balanced, run)
                depths[item.result] = 1 + max((depths.get(use, 0) for use in item.operands), default=0)
                if uses[item.result] == 1:
                    private[item.result] = item
            balanced.append(item)
        items[:] = balanced


def _rebuild(
    root: Step, private: dict[Operand, Step], depths: dict[Operand, int], body: list[Item], run: int
) -> None:
    leaves, waiting = [], list(root.operands)
    while waiting:
        operand = waiting.pop()
        if operand in private and private[operand].name == root.name:
            waiting += private[operand].operands
        else:
            leaves.append(operand)
    if len(leaves) < 3:
        return

    def join(left: Operand, right: Operand) -> Operand:
        joined = append(body, root.name, root.value.type, left, right, line=root.line)
        depths[joined] = 1 + max(depths.get(left, 0), depths.get(right, 0))
        return joined

    leaves.reverse()
    leaves.sort(key=lambda leaf: depths.get(leaf, 0))
    early = [leaf for leaf in leaves if depths.get(leaf, 0) < _RECURRENT]
    products = [leaf for leaf in early if leaf in private and private[leaf].name == _PRODUCT.get(root.name)]
    parts = [leaf for leaf in leaves if leaf not in products]
    chains = -(-len(products) // run)
    for chain in range(chains):
        terms = products[chain * len(products) // chains : (chain + 1) * len(products) // chains]
        # Starting from a plain term lets the first product fuse as well.
        total = parts.pop(0) if parts and depths.get(parts[0], 0) <= depths[terms[0]] else terms.pop(0)
        for term in terms:
            total = join(total, term)
        parts.append(total)
    order = count()
    heap = [(depths.get(part, 0), next(order), part) for part in parts]
    heapq.heapify(heap)
    while len(heap) > 1:
        joined = join(heapq.heappop(heap)[2], heapq.heappop(heap)[2])
        heapq.heappush(heap, (depths[joined], next(order), joined))
    root.name, root.operands, root.attrs = "merge", [heap[0][2]], {}


def span_nests(body: list[Item]) -> None:
    """An accumulator that an outer loop only hands from one inner run to the next needs just one `phi`."""
    uses = count_uses(body)
    for outer in loops(body):
        inside = [item for item in outer.body if isinstance(item, Loop)]
        if len(inside) != 1 or outer.pause or inside[0].guard or inside[0].nonempty or not inside[0].counter:
            continue
        for carried in inside[0].carried:
            handed = next(
                (c for c in outer.carried if c.value is carried.init and c.next is carried.next), None
            )
            if handed and uses[handed.value] == 1:
                outer.carried.remove(handed)
                carried.init, carried.reach = handed.init, handed.reach + 1
