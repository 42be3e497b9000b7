"""Multiplies out an integer expression into a sum of products, which is exact since arithmetic wraps."""

from collections.abc import Collection
from typing import NamedTuple

from neura.ir import Const, Operand
from neura.passes.optimise.linear import Sums, full_range

_MAX_DEPTH = 6
_MAX_TERMS = 32


class Monomial(NamedTuple):
    """A factor that is narrower than the expression is sign-extended."""

    scale: int
    factors: tuple[Operand, ...]


def monomials(value: Operand, sums: Sums, opened: Collection[Operand], depth: int = 0) -> list[Monomial]:
    """Only the values in `opened` are taken apart."""
    if isinstance(value, Const):
        return [Monomial(value.word, ())]
    whole, step = [Monomial(1, (value,))], sums.steps.get(value)
    if not step or value not in opened or depth == _MAX_DEPTH:
        return whole
    if step.name in ("sext", "zext"):
        product = sums.steps.get(step.operands[0])
        if not product or product.name != "mul" or product.value.type.bits == 1:
            return whole
        left, right = (sums.range(sums.of(factor)) for factor in product.operands)
        ends, (least, most) = [a * b for a in left for b in right], full_range(product.value.type)
        is_exact = (least if step.name == "sext" else 0) <= min(ends) and max(ends) <= most
        return [Monomial(1, tuple(product.operands))] if is_exact else whole
    if step.name not in ("add", "sub", "mul", "shl"):
        return whole
    first, second = (monomials(operand, sums, opened, depth + 1) for operand in step.operands)
    if step.name in ("add", "sub"):
        return first + [
            Monomial(-scale if step.name == "sub" else scale, factors) for scale, factors in second
        ]
    if step.name == "shl":
        if not (isinstance(amount := step.operands[1], Const) and 0 <= amount.word < value.type.bits):
            return whole
        second = [Monomial(1 << amount.word, ())]
    products = [Monomial(a.scale * b.scale, a.factors + b.factors) for a in first for b in second]
    return products if len(products) <= _MAX_TERMS else whole
