"""Complete unrolling of a short outer loop whose iterations differ in shape, such as the stages of an FFT.

Its inner loops' bounds and steps are no affine function of its index, but in each copy they are constants.
"""

from neura.execution.semantics import fold
from neura.ir import Const, Op, Operand
from neura.ir.opcodes import UNITS
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import (
    Item,
    Loop,
    Step,
    clone,
    count_uses,
    live_outs,
    loops,
    merge,
    resolve_guard,
)
from neura.passes.optimise.simplify import NEVER, fold_guard

_MAX_STAGES = 12


def unroll_stages(body: list[Item]) -> bool:
    """Whether any loop was unrolled."""
    sums, uses, changed = Sums(body), count_uses(body), False
    for loop in [item for item in body if isinstance(item, Loop) and not (item.guard or item.nonempty)]:
        stages = _constants_by_iteration(loop)
        if stages and any(_is_shaped_by(stages[0], inner, sums) for inner in loops(loop.body)):
            copies: list[Item] = []
            carried_in: dict[Operand, Operand] = {carried.value: carried.init for carried in loop.carried}
            for constants in stages:
                names = carried_in | {v: constants[v] for v in loop.defines() if v in constants}
                copies += clone(loop.body, names)
                carried_in = {c.value: names.get(c.next, c.next) for c in loop.carried}
            copies += (merge(value, [], names[value]) for value in live_outs(loop, uses))
            body[body.index(loop) : body.index(loop) + 1] = copies
            changed = True
    return changed


def _is_shaped_by(constants: dict[Operand, Const], inner: Loop, sums: Sums) -> bool:
    """Whether the loop's bounds or step have a term that is a constant in each stage, but not an index."""
    if inner.counter:
        totals = [sums.of(inner.counter.start), sums.of(inner.counter.end)]
    else:
        integers = (carried for carried in inner.carried if carried.value.type.kind != "float")
        totals = [step for carried in integers if (step := sums.invariant_step(carried, inner))]
    return any(term in constants and term not in sums.counters for total in totals for term in total.terms)


def _constants_by_iteration(loop: Loop) -> list[dict[Operand, Const]]:
    """Runs the loop on its constants alone. Empty unless those show that it ends within a few iterations."""
    stages: list[dict[Operand, Const]] = []
    known: dict[Operand, Const] = {c.value: c.init for c in loop.carried if isinstance(c.init, Const)}
    counter = loop.counter
    if counter and not counter.trips:
        return []
    while len(stages) < _MAX_STAGES:
        if counter and isinstance(counter.start, Const):
            known[counter.index] = Const.of(
                counter.index.type, counter.start.word + len(stages) * counter.step
            )
        for step in (item for item in loop.body if isinstance(item, Step) and item.result and not item.guard):
            operands = [known.get(operand, operand) for operand in step.operands]
            pure = step.name in UNITS and not step.touches_memory
            constant = pure and all(isinstance(operand, Const) for operand in operands)
            if constant and (result := fold(Op(step.name, operands, [step.value], step.attrs))):
                known[step.value] = result
        stages.append(known)
        proceed = fold_guard(resolve_guard(loop.proceed, lambda value: stages[-1].get(value, value)))
        if proceed == NEVER or (not proceed and counter and counter.trips == len(stages)):
            return stages
        if proceed:
            break
        known = {c.value: known[c.next] for c in loop.carried if c.next in known}
    return []
