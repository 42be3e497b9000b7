"""Turns an address into words that a memory port takes: few enough, and with strides that it can apply."""

from math import gcd
from typing import NamedTuple

from neura.ir import PTR, Const, Operand, Value
from neura.ir.capacities import needs_multiplier, term_limit
from neura.passes.legalise.address_sums import AddressSum, index_bounds
from neura.passes.legalise.intervals import Interval, point
from neura.passes.legalise.multiword import Integer, Multiword


class ScaledIndex(NamedTuple):
    value: Integer
    stride: int

    @property
    def routed(self) -> int:
        return sum(isinstance(word, Value) for word in self.value.words)

    @property
    def span(self) -> int:
        return (self.value.range.high - self.value.range.low) * abs(self.stride)


def fit_address(
    multi: Multiword, name: str, base: Operand, terms: list[ScaledIndex], offset: int, reach: Interval
) -> tuple[AddressSum, list[int]]:
    """The address, and the positions of its unsigned indices. It lies within `reach` of its base.

    Where a routed pointer can carry part of the sum, too many terms are left for `split_wide_addresses`.
    """
    build, target = multi.build, multi.build.target
    terms = [term for term in terms if term.stride]
    chains = target.routes_pointers and target.address_terms > 1
    room = term_limit(name, target.address_terms)
    while True:
        total = reach.minus(point(offset))
        terms = [_bounded(multi, terms, position, total) for position in range(len(terms))]
        multiplied = [term for term in terms if term.routed and needs_multiplier(term.stride)]
        is_crowded = not chains and sum(term.routed for term in terms) > room
        wraps = target.routes_pointers and not all(term.value.range.fits(multi.bits) for term in terms)
        if len(terms) > 1 and any(_is_longer_than_needed(multi, term, total) for term in terms):
            terms = _merge_first_two(multi, sorted(terms, key=lambda term: -term.span))
        elif is_crowded and sum(term.routed > 0 for term in terms) > 1:
            terms = _merge_first_two(multi, sorted(terms, key=lambda term: (not term.routed, term.span)))
        elif min(room, sum(term.routed for term in multiplied)) > target.address_multipliers:
            plainest = min(multiplied, key=lambda term: term.stride.bit_count())
            terms[terms.index(plainest)] = _rescaled(multi, plainest, plainest.stride & -plainest.stride)
        elif (is_crowded or wraps) and len(terms) == 1 and (steps := offset // terms[0].stride):
            # Counted from the buffer's start, the index needs no sign, and fits a word where pointers do.
            index, stride = terms[0]
            terms, offset = (
                [ScaledIndex(multi.add(index, multi.constant(steps)), stride)],
                offset - steps * stride,
            )
        else:
            break
    if not chains and isinstance(base, Value) and (moving := [term for term in terms if term.routed]):
        base = build.pure("add", PTR, base, _rescaled(multi, moving[0], 1).value.words[0])
        terms.remove(moving[0])
    return _in_words(multi, base, terms, offset)


def _bounded(multi: Multiword, terms: list[ScaledIndex], position: int, total: Interval) -> ScaledIndex:
    index, stride = terms[position]
    if index.range.fits(multi.bits):
        return terms[position]
    others = [(term.value.range, term.stride) for at, term in enumerate(terms) if at != position]
    return ScaledIndex(multi.narrowed(index, index_bounds(total, stride, others)), stride)


def _is_longer_than_needed(multi: Multiword, term: ScaledIndex, total: Interval) -> bool:
    """Two indices may each be huge and cancel. Their sum is bounded."""
    if multi.build.target.routes_pointers:
        return not term.value.range.fits(multi.bits)
    return len(term.value.words) > multi.length(index_bounds(total, term.stride, ()))


def _merge_first_two(multi: Multiword, terms: list[ScaledIndex]) -> list[ScaledIndex]:
    stride = gcd(terms[0].stride, terms[1].stride)
    first, second = (_rescaled(multi, term, stride).value for term in terms[:2])
    return [ScaledIndex(multi.add(first, second), stride), *terms[2:]]


def _rescaled(multi: Multiword, term: ScaledIndex, stride: int) -> ScaledIndex:
    return ScaledIndex(multi.multiply(term.value, multi.constant(term.stride // stride)), stride)


def _in_words(
    multi: Multiword, base: Operand, terms: list[ScaledIndex], offset: int
) -> tuple[AddressSum, list[int]]:
    build = multi.build
    indices: list[tuple[Operand, int]] = []
    unsigned = []
    for (words, interval), stride in terms:
        # Where pointers fit a word, so does the sum, and it may wrap on the way.
        for position, word in enumerate(words[:1] if build.target.routes_pointers else words):
            is_signed = build.target.routes_pointers or interval.fits((position + 1) * multi.bits)
            scale = stride << position * multi.bits
            if isinstance(word, Const):
                offset += scale * (word.word if is_signed else word.word % (1 << multi.bits))
            elif is_signed or word.type.bits == 1:
                indices.append((word, scale))
            else:
                unsigned.append(len(indices))
                indices.append((build.as_type(word, build.type), scale))
    return AddressSum(base, indices, offset), unsigned
