"""Reads the comparisons in a guard as linear inequalities."""

from neura.ir import I1, Const, Operand
from neura.ir.comparisons import INVERSE
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import (
    Guard,
    Test,
)


def split_guard(guard: Guard, sums: Sums) -> Guard:
    """The same guard, with tests of `and`, `or` and `not` taken apart."""
    parts: Guard = ()
    for part in guard:
        step = sums.steps.get(part.value) if isinstance(part, Test) else None
        if not step or not isinstance(part, Test):
            parts += (part,)
        elif step.name == "not" and step.operands[0].type == I1:
            parts += split_guard((Test(step.operands[0], not part.wanted),), sums)
        elif step.name == ("and" if part.wanted else "or"):
            parts += split_guard(tuple(Test(operand, part.wanted) for operand in step.operands), sums)
        elif step.name == "sel" and step.operands[1 + part.wanted] == Const(I1, not part.wanted):
            both = step.operands[0], step.operands[2 - part.wanted]
            parts += split_guard(tuple(Test(operand, part.wanted) for operand in both), sums)
        else:
            parts += (part,)
    return parts


def comparison_of(test: Test, sums: Sums) -> tuple[str, Operand, Operand] | None:
    step = sums.steps.get(test.value)
    if not step or step.name != "icmp" or step.operands[0].type.bits == 1:
        return None
    predicate = step.attrs["cmpType"]
    return predicate if test.wanted else INVERSE[predicate], step.operands[0], step.operands[1]


def margin_of(test: Test, sums: Sums) -> Linear | None:
    """The inequality in the form `margin > 0`."""
    if not (found := comparison_of(test, sums)) or found[1].type.kind != "int":
        return None
    predicate, left, right = found[0], sums.of(found[1]), sums.of(found[2])
    if predicate == "ne":
        return next((gap for gap in (left - right, right - left) if sums.range(gap)[0] >= 0), None)
    if predicate == "eq" or (predicate[0] == "u" and min(sums.range(left)[0], sums.range(right)[0]) < 0):
        return None
    return (right - left if predicate[1] == "l" else left - right) + (predicate[2] == "e")


def slack_of(test: Test, span: Linear, certain: bool, sums: Sums) -> int | None:
    """0 if `test` holds exactly when `span` is positive, and more if it only implies that."""
    margin, found = margin_of(test, sums), comparison_of(test, sums)
    if not margin and found and found[0] == "ne" and len(span.terms) == 1 and sums.of(found[2]) == Linear():
        # An unsigned count is tested for zero. A 64-bit one with its top bit set would never run out.
        (term,) = span.terms
        widened = sums.steps.get(term)
        narrow = widened and widened.name == "zext" and widened.operands[0] == found[1]
        if narrow or (certain and term == found[1] and term.type.bits == 64):
            margin = Linear({term: 1})
    if not margin or not margin.terms:
        return None
    term, factor = next(iter(margin.terms.items()))
    scale = span.terms.get(term, 0) // factor
    rest = span - margin * scale
    if scale <= 0 or rest.terms:
        return None
    return 0 if -scale < rest.offset <= 0 else rest.offset


def as_signed(total: Linear, guard: Guard, sums: Sums) -> Linear:
    """Reads a zero-extended term as the narrow value itself where the guard says that is positive."""
    margins = [margin_of(part, sums) for part in split_guard(guard, sums) if isinstance(part, Test)]
    for term, factor in total.terms.items():
        step = sums.steps.get(term)
        if step and step.name == "zext" and step.operands[0].type != I1:
            narrow = sums.of(step.operands[0])
            if any(m and m.shape == narrow.shape and m.offset <= narrow.offset + 1 for m in margins):
                total = total.without(term) + narrow * factor
    return total
