"""Lets a reduction's own loop be tiled, as a blocked matrix product's is.

Between two tiles the partial sum waits in the element that will get the total, so the terms keep their order.
"""

from collections.abc import Sequence
from typing import NamedTuple

from neura.ir import Operand
from neura.ir.opcodes import STORES
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.linear import Sums, access_type
from neura.passes.optimise.nest import Counter, Item, Loop, Step, append, count_uses, steps
from neura.passes.streaming.canonical import defined_in
from neura.passes.streaming.footprints import Buffer
from neura.passes.streaming.staging import pointer_into

_LEAST_TRIPS = 32


class PartialSum(NamedTuple):
    around: Loop
    loop: Loop
    store: Step
    starts_there: bool
    """It adds to what the element holds, so every tile may begin as the first does."""

    def resume(self, is_first: Operand, sums: Sums) -> Step:
        """Makes later tiles go on from the element. Gives the load of that."""
        (carried,), address, line = self.loop.carried, sums.address(self.store), self.store.line
        assert isinstance(address.base, Buffer)
        before: list[Item] = []
        element = pointer_into(address.base, address.without(address.base), before, line)
        held = append(before, "load", carried.value.type, element, line=line)
        carried.init = append(before, "sel", held.type, is_first, carried.init, held, line=line)
        start = self.around.body.index(self.loop)
        self.around.body[start:start] = before
        return steps(before)[1]


def partial_sum(band: Sequence[Loop], sums: Sums, exact: ExactDependences) -> PartialSum | None:
    """If the band's loops do nothing but store reductions, each in an element of its own."""
    match [item for item in band[-1].body if isinstance(item, Loop) or item.name in STORES]:
        case [Loop(carried=[carried], counter=Counter(step=1, trips=int(trips))) as loop, Step() as store]:
            is_guarded = loop.guard or loop.nonempty or loop.proceed or store.guard
        case _:
            return None
    if is_guarded or trips < _LEAST_TRIPS or store.operands[0] is not carried.next:
        return None
    address, indices = sums.address(store), {one.index for outer in band for one in outer.counters}
    if access_type(store) != carried.value.type or (defined_in([band[0]]) - indices) & address.terms.keys():
        return None
    accesses = {step: sums.address(step) for step in steps([band[0]]) if step.touches_memory}
    uses = count_uses([band[0]])
    start = [step for step, own in accesses.items() if own == address and step.result is carried.init]
    for step, own in accesses.items():
        is_own = step is store or (step in start and uses[carried.init] == 1)
        if not isinstance(own.base, Buffer) or (
            not is_own and (step.name in STORES or own.base == address.base)
        ):
            return None
    depth = len(exact.paths[store])
    if any(exact.collide(store, store, outer) for outer in range(depth - len(band), depth)):
        return None
    return PartialSum(band[-1], loop, store, bool(start))
