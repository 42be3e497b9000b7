"""Recognises reductions, and reassociates each so that one operation remains on its recurrence."""

from neura.ir import Operand, Value
from neura.passes.optimise.min_max import MIN_MAX
from neura.passes.optimise.nest import (
    Carried,
    Item,
    Loop,
    Step,
    count_uses,
    loops,
    steps,
    tested,
)
from neura.passes.optimise.simplify import identity

_EXACT = frozenset({"add", "mul", "and", "or", "xor", *MIN_MAX})
_ROUNDED = frozenset({"fadd", "fmul"})
_MINUS = {"sub": "add", "fsub": "fadd"}


def associative(reassociate: bool) -> frozenset[str]:
    return _EXACT | _ROUNDED if reassociate else _EXACT


def isolate_reductions(body: list[Item], reassociate: bool) -> None:
    """Rewrites `next` as one step on the accumulator and what the iteration contributes."""
    for loop in loops(body):
        for carried in loop.carried if loop.is_innermost else ():
            chain = _chain(carried, loop, body)
            names = {_MINUS.get(step.name, step.name) for step in chain} - {"sel", "merge"}
            if len(names) != 1 or (name := names.pop()) not in associative(reassociate):
                continue
            neutral = identity(name, carried.value)
            assert neutral
            for step in chain:
                step.operands = [
                    neutral if operand is carried.value else operand for operand in step.operands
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


def merge_nested_accumulators(body: list[Item]) -> None:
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
