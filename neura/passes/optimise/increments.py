"""Rewrites `c ? x + y : x` as `x + (c ? y : 0)` for a carried `x`: the choice leaves the recurrence."""

from neura.ir import Operand, Value
from neura.passes.optimise.nest import Item, Loop, Step, count_uses, loops, steps, tested
from neura.passes.optimise.simplify import COMMUTATIVE, identity


def select_increments(body: list[Item]) -> None:
    uses = count_uses(body)
    for loop in (loop for loop in loops(body) if loop.is_innermost):
        recurrent: set[Operand] = {carried.value for carried in loop.carried}
        private: dict[Operand, Step] = {}
        for step in steps(loop.body):
            conditions = step.operands[:-2] if step.name == "sel" else list(tested(sum(step.arms, ())))
            if (step.name == "sel" or len(step.arms) == 1) and recurrent.isdisjoint(conditions):
                _rewrite(step, loop, private, recurrent)
            if step.result and not recurrent.isdisjoint(step.uses()):
                recurrent.add(step.result)
            if step.result and uses[step.result] == 1:
                private[step.result] = step


def _rewrite(choice: Step, loop: Loop, private: dict[Operand, Step], recurrent: set[Operand]) -> None:
    for changed, kept in ((-2, -1), (-1, -2)):
        update, old = private.get(choice.operands[changed]), choice.operands[kept]
        if not update or old not in recurrent or not (neutral := identity(update.name, old)):
            continue
        left, right = (
            update.operands
            if update.name not in COMMUTATIVE or update.operands[0] is old
            else update.operands[::-1]
        )
        if left is old and right not in recurrent:
            chosen = choice.resolved(lambda operand: operand)
            chosen.operands[changed], chosen.operands[kept], chosen.result = right, neutral, Value(old.type)
            loop.body.insert(loop.body.index(choice), chosen)
            choice.name, choice.operands, choice.attrs = update.name, [old, chosen.value], {}
            choice.guard = choice.arms = ()
            return
