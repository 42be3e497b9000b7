"""Register blocking: chooses unroll factors for all the loops of a nest together, by a beam search.

How many configuration words a nest may take depends on the array and on the other phases, so the search gives
the best factors for each of several IIs.
"""

from collections.abc import Iterator
from functools import cache
from math import ceil, inf, log

from neura.passes.optimise.nest import Loop, loops
from neura.passes.optimise.unroll_and_jam import has_jammable_shape
from neura.passes.optimise.unroll_factors import Factors, jammed
from neura.passes.optimise.wave_model import WaveEstimate, WaveModel

_FACTORS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64)
_BEAM = 4
"""Of the factors that give about the same size, so many grow further."""
_SIZE_STEP = 1.3
_BUDGETS = (2, 3, 4, 6, 9, 14, 20, 31, 44, 64)
"""IIs. They are the same for all arrays, so one with more words has all the choices of one with fewer."""
_WORTHWHILE = 0.96
"""A larger proposal takes less than this share of the smaller ones' cycles."""
_NEAR = 0.85


def blocking_factors(models: list[WaveModel], max_operations: int) -> list[tuple[Factors, WaveModel]]:
    """Each with the model under which it is best."""
    found = [
        (estimate, factors, model) for model in models for estimate, factors in _search(model, max_operations)
    ]
    proposals: list[tuple[Factors, WaveModel]] = []
    to_beat = inf
    for budget in (budget for budget in _BUDGETS if budget <= models[0].target.config_words):
        within = [entry for entry in found if entry[0].ii <= budget and entry[0].cycles < to_beat]
        if within:
            estimate, factors, model = min(within, key=lambda entry: entry[0].cycles)
            proposals.append((factors, model))
            to_beat = _WORTHWHILE * estimate.cycles
    # The model knows least about the recurrences that remain once the inner loops are gone.
    whole = {loop.header: models[0].fixed[loop] or 1 if loop.is_innermost else 1 for loop in models[0].loops}
    estimate = models[0].estimate(whole)
    if estimate.operations <= max_operations and _NEAR * estimate.cycles < to_beat:
        proposals += [] if any(factors == whole for factors, _ in proposals) else [(whole, models[0])]
    return proposals


def _search(model: WaveModel, max_operations: int) -> Iterator[tuple[WaveEstimate, Factors]]:
    """Raises one factor at a time, from the smallest graphs to the largest."""
    every = loops(model.body)
    options = {loop.header: _options(model, loop) for loop in every}
    jammable = {loop.header for loop in every if has_jammable_shape(loop, model.body, model.sums)}

    @cache
    def can_jam(headers: frozenset[int]) -> bool:
        paths = ((*model.loops[loop], loop) for loop in every if loop.header in headers)
        return headers <= jammable and all(model.exact.can_jam(path, headers) for path in paths)

    start = dict.fromkeys(options, 1)
    seen = {tuple(start.values())}
    waiting: dict[int, list[tuple[WaveEstimate, Factors]]] = {0: [(model.estimate(start), start)]}
    while waiting:
        size = min(waiting)
        alike = sorted(waiting.pop(size), key=lambda entry: entry[0].cycles)
        yield from alike
        for _, factors in alike[:_BEAM]:
            for header, choices in options.items():
                for factor in (factor for factor in choices if factor > factors[header]):
                    grown = factors | {header: factor}
                    if tuple(grown.values()) in seen or not can_jam(frozenset(jammed(every, grown))):
                        continue
                    seen.add(tuple(grown.values()))
                    estimate = model.estimate(grown)
                    if estimate.operations > max_operations:
                        break
                    bucket = max(size + 1, round(log(estimate.operations + 1, _SIZE_STEP)))
                    waiting.setdefault(bucket, []).append((estimate, grown))


def _options(model: WaveModel, loop: Loop) -> list[int]:
    """For a fixed count, the least factors that give their numbers of passes."""
    if not loop.counter or loop.proceed or not model.trips[loop]:
        return []
    if trips := model.fixed[loop]:
        passes = {ceil(trips / factor) for factor in _FACTORS} | {1, 2}
        divisors = {factor for factor in range(2, min(trips, _FACTORS[-1])) if trips % factor == 0}
        return sorted({ceil(trips / count) for count in passes} | divisors)
    return [factor for factor in _FACTORS if factor <= 2 * model.trips[loop]]
