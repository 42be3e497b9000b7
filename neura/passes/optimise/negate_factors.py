"""Rewrites `a - k * x` as `a + (-k) * x`, so that the pair can fuse, where negating `k` costs less."""

from collections import Counter as Tally

from neura.ir import Argument, Value
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, Step, append, bodies, count_uses, walk


def negate_factors(body: list[Item]) -> None:
    """That is so if several products share `k`, as in a jammed loop, or if it is a loop invariant."""
    sums, uses = Sums(body), count_uses(body)
    subtracted = {
        product: (step, path)
        for step, path in walk(body)
        if isinstance(step, Step) and step.name == "fsub"
        if (product := sums.steps.get(step.operands[1])) and product.name == "fmul"
        if uses[product.value] == 1 and sums.paths[product.value] == path
    }
    sharing = Tally(factor for product in subtracted for factor in set(product.operands))
    for items in bodies(body):
        rewritten: list[Item] = []
        for item in items:
            if isinstance(item, Step) and item in subtracted:
                difference, path = subtracted[item]
                factor = max(
                    item.operands, key=lambda each: (sharing[each], sums.paths.get(each, ()) != path)
                )
                if isinstance(factor, Value | Argument) and (
                    sharing[factor] > 1 or sums.paths.get(factor, ()) != path
                ):
                    negated = append(rewritten, "fneg", factor.type, factor, line=item.line)
                    item.operands[item.operands.index(factor)], difference.name = negated, "fadd"
            rewritten.append(item)
        items[:] = rewritten
