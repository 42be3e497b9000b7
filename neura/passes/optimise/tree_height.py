"""Tree-height reduction: a chain of one associative operation becomes a tree, earliest operands first."""

import heapq
from itertools import count

from neura.ir import Operand
from neura.passes.optimise.nest import (
    Item,
    Loop,
    Step,
    append,
    count_uses,
    loops,
)
from neura.passes.optimise.reductions import associative

_PRODUCT = {"add": ("mul", "dot"), "fadd": ("fmul",)}
_RECURRENT = 1000
"""Added to the depth of whatever waits for the previous iteration, so that it is combined last."""


def reduce_tree_height(body: list[Item], reassociate: bool, run: int) -> None:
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
                if item.name in associative(reassociate) and (item.result, item.name) not in inner:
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
    products = [
        leaf for leaf in early if leaf in private and private[leaf].name in _PRODUCT.get(root.name, ())
    ]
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
