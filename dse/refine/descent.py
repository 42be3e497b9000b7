"""Greedy descent on time x area, within a limit on time.

As in REVAMP (Bandara et al., ASPLOS 2022), an array loses what its mappings use least. Here every step is
mapped again and verified, and a kind of edit that fails comes back at half its size.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import count

from arch_space.cost import Hardware
from arch_space.spec import Array
from arch_space.technology import CostTable
from dse.refine.edits import Edit, Usage, edits

Measure = Callable[[Mapping[str, Array]], Mapping[str, float | None]]
"""Each named array's time in microseconds; None if a kernel does not run on it."""

START = "start"
_EDITS_A_ROUND = 8
_LEAST_GAIN = 0.004
"""Of the logic's area. Less is not worth mapping for."""


def descend(
    start: Array,
    table: CostTable,
    limit_us: float,
    rounds: int,
    measure: Measure,
    usage: Callable[[str], Usage],
) -> str:
    """The name of the best array. With the same answers it asks the same questions, so it can be resumed."""
    arrays, shares = {START: start}, defaultdict[str, float](lambda: 0.5)
    scores: dict[str, float] = {}

    def score(named: Mapping[str, Array]) -> None:
        arrays.update(named)
        for name, time in measure(named).items():
            if time is not None and (time <= limit_us or name == START):
                scores[name] = time * Hardware(named[name], table).area_mm2

    score({START: start})
    best = START
    for number in count(1):
        array = arrays[best]
        chosen = _promising(list(edits(array, usage(best), shares.__getitem__)), array, table)
        if number > rounds or not chosen:
            break
        singles = {f"round {number}: {edit.label}": edit for edit in chosen}
        score({name: edit.apply(array) for name, edit in singles.items()})
        gainful = sorted(
            (name for name in singles if scores.get(name, scores[best]) < scores[best]),
            key=scores.__getitem__,
        )
        for name in singles.keys() - gainful:
            shares[singles[name].kind] /= 2
        sizes = sorted({len(gainful), (len(gainful) + 1) // 2} - {0, 1})
        score(
            {
                f"round {number}: its {size} best": _all([singles[name] for name in gainful[:size]], array)
                for size in sizes
            }
        )
        best = min(scores, key=scores.__getitem__)
    return best


def _all(chosen: list[Edit], array: Array) -> Array:
    return reduce(lambda edited, edit: edit.apply(edited), chosen, array)


def _promising(offered: list[Edit], array: Array, table: CostTable) -> list[Edit]:
    """Those that save most area or clock. What adds can only be judged by mapping, and comes last."""
    before = Hardware(array, table)

    def gain(edit: Edit) -> float:
        after = Hardware(edit.apply(array), table)
        saved = before.area_mm2 - after.area_mm2 * after.clock_ns / before.clock_ns
        return _LEAST_GAIN if edit.kind.startswith("more") else saved / before.logic_area_mm2

    gains = {edit: gain(edit) for edit in offered}
    return sorted((edit for edit in offered if gains[edit] >= _LEAST_GAIN), key=lambda edit: -gains[edit])[
        :_EDITS_A_ROUND
    ]
