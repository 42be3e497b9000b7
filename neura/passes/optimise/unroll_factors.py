"""Shares one unroll factor among the loops of a nest.

An innermost loop takes the factor. If it has no more trips than that it disappears, and the loop round it
takes what is left.
"""

from collections.abc import Mapping
from math import prod

from neura.passes.optimise.nest import Item, Loop, loops, walk

Factors = dict[int, int]
"""By header."""

_NEAR = 0.25


def exact_factors(body: list[Item], wanted: int) -> Factors:
    factors: Factors = {}
    _share(body, wanted, None, factors)
    return factors


def fitted_factors(body: list[Item], wanted: int, iterations: Mapping[int, int]) -> Factors:
    """Each loop takes a near factor that leaves no remainder, and one that runs less takes less."""
    headers = [loop.header for loop, _ in walk(body) if isinstance(loop, Loop)]
    hottest = max(1, *(iterations.get(header, 0) for header in headers))
    # Every loop's operations take their slots in every wave; the square root minimises waves times slots.
    shares = {header: (iterations.get(header, 0) / hottest) ** 0.5 for header in headers}
    factors: Factors = {}
    _share(body, wanted, shares, factors)
    return factors


def copies(body: list[Item], factors: Factors) -> dict[int, int]:
    """By header, how many iterations of each loop one wave does."""
    return {
        loop.header: prod(factors[around.header] for around in (*path, loop))
        for loop, path in walk(body)
        if isinstance(loop, Loop)
    }


def jammed(every: list[Loop], factors: Factors) -> Factors:
    """The factors of the loops in which an inner loop remains, so that unrolling them means jamming."""
    return {
        loop.header: factors[loop.header]
        for loop in every
        if factors[loop.header] > 1 and not all(disappears(inner, factors) for inner in loops(loop.body))
    }


def disappears(loop: Loop, factors: Factors) -> bool:
    return bool(loop.counter and loop.counter.trips == factors[loop.header])


def _share(
    body: list[Item], wanted: int, shares: dict[int, float] | None, factors: Factors
) -> tuple[int, float] | None:
    """If every loop of `body` disappears: the most copies that leaves of any, and the greatest share."""
    most, share, remains = 1, 0.0, False
    for loop in (item for item in body if isinstance(item, Loop)):
        inside = _share(loop.body, wanted, shares, factors)
        trips = loop.counter.trips if loop.counter else None
        own = max(shares[loop.header], inside[1]) if shares and inside else 1.0
        factor = 1 if not inside else _fit(wanted * own / inside[0], trips) if shares else wanted // inside[0]
        factors[loop.header] = factor = min(factor, trips or factor)
        if inside and factor == trips:
            most, share = max(most, inside[0] * factor), max(share, own)
        else:
            remains = True
    return None if remains else (most, share)


def _fit(wanted: float, trips: int | None) -> int:
    near = range(max(1, round(wanted * (1 - _NEAR))), max(1, round(wanted * (1 + _NEAR))) + 1)
    if trips and trips <= near[-1]:
        return trips
    even = [factor for factor in near if trips and trips % factor == 0]
    return min(even or near, key=lambda factor: abs(factor - wanted))
