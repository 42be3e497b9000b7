"""Store sinking, as in register promotion: a loop's store to one address moves after the loop."""

from neura.ir.opcodes import STORES
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, Loop, Step, bodies, walk


def sink_stores(body: list[Item]) -> None:
    """LLVM leaves such a store in its loop when it cannot tell the address from the loop's others."""
    while _sink_one_level(body):
        pass


def _sink_one_level(body: list[Item]) -> bool:
    sums = Sums(body)
    invariant = [
        (step, path)
        for step, path in walk(body)
        if isinstance(step, Step) and step.name in STORES and path and not step.guard
        if not any(sums.varies_in(operand, path[-1]) for operand in step.operands[1:])
    ]
    if not invariant:
        return False
    exact = ExactDependences(body)
    sinking = [
        (store, path[-1])
        for store, path in invariant
        if not any(
            exact.collide(*pair, depth)
            for pair in exact.conflicts(path[-1])
            if pair.count(store) == 1
            for depth in (len(path) - 1, len(path))
        )
    ]
    around = {item: items for items in bodies(body) for item in items if isinstance(item, Loop)}
    for store, loop in sinking:
        loop.body.remove(store)
        store.guard = loop.guard + loop.nonempty
        around[loop].insert(around[loop].index(loop) + 1, store)
    return bool(sinking)
