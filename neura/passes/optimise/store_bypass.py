"""Store-to-load bypass for addresses that depend on data, as in a histogram.

A load that may read what the store before it wrote goes ahead of that store, and takes the stored value if
their indices turn out equal. The recurrence then passes through a `sel` instead of through memory.
"""

from itertools import pairwise

from neura.ir import I1, Operand, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.linear import access_type
from neura.passes.optimise.nest import Item, Step, append, loops, steps


def bypass_stores(body: list[Item]) -> bool:
    """For unrolled loops. Whether any load was moved."""
    dependences, changed = Dependences(body), False
    for loop in (loop for loop in loops(body) if loop.is_innermost):
        accesses = [step for step in steps(loop.body) if step.touches_memory]
        for store in (step for step in accesses if step.name in STORES):
            rivals = (step for step in accesses if dependences.share_buffer(store, step))
            load = next(second for first, second in pairwise([*rivals, store]) if first is store)
            if indices := _differing_indices(store, load, dependences):
                _swap(store, load, indices, loop.body)
                changed = True
    return changed


def _differing_indices(store: Step, load: Step, dependences: Dependences) -> list[Operand]:
    """The two indices, if the accesses touch the same bytes when those are equal, and otherwise none."""
    if load.name not in LOADS or load.guard[: len(store.guard)] != store.guard:
        return []
    gap = dependences.sums.address(store) - dependences.sums.address(load)
    if (
        len(gap.terms) != 2
        or gap.offset
        or sum(gap.terms.values())
        or access_type(store) != access_type(load)
    ):
        return []
    (first, stride), second = next(iter(gap.terms.items())), list(gap.terms)[1]
    alike = first.type == second.type and first.type.kind == "int" and abs(stride) >= access_type(load).size
    return [first, second] if alike and dependences.collide_in_one_iteration(store, load) else []


def _swap(store: Step, load: Step, indices: list[Operand], body: list[Item]) -> None:
    result, after = load.value, list[Item]([store])
    load.result = Value(result.type)
    same = append(after, "icmp", I1, *indices, line=load.line, cmpType="eq")
    after.append(Step("sel", [same, store.operands[0], load.value], result, line=load.line))
    body.remove(store)
    body[body.index(load) + 1 : body.index(load) + 1] = after
