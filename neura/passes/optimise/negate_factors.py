"""Rewrites `a - k * x` as `a + (-k) * x` where `k` is an invariant, so that the pair can fuse."""

from neura.ir import Const
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, Loop, Step, append, bodies, count_uses, steps


def negate_factors(body: list[Item]) -> None:
    sums, uses = Sums(body), count_uses(body)
    for items in bodies(body):
        for loop in [item for item in items if isinstance(item, Loop) and item.is_innermost]:
            before: list[Item] = []
            for step in steps(loop.body):
                product = sums.steps.get(step.operands[1]) if step.name == "fsub" else None
                if product and product.name == "fmul" and uses[product.value] == 1 and product in loop.body:
                    _negate(step, product, loop, sums, before)
            items[items.index(loop) : items.index(loop)] = before


def _negate(difference: Step, product: Step, loop: Loop, sums: Sums, before: list[Item]) -> None:
    for position, factor in enumerate(product.operands):
        if not isinstance(factor, Const) and not sums.varies_in(factor, loop):
            product.operands[position] = append(before, "fneg", factor.type, factor, line=product.line)
            difference.name = "fadd"
            return
