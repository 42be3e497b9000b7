"""Greedy descent on area x time, with a weight on time that may fall to nearly nothing within a limit.

Mapping is dear, so a forecast chooses many edits at once, and one trial checks them all. Only if it
disappoints are they tried in groups (adaptive group testing). A kind that fails comes back at a smaller size.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from math import inf, log
from textwrap import shorten
from typing import Literal, NamedTuple

from arch_space.cost import Hardware
from arch_space.spec import Array
from arch_space.technology import CostTable
from dse.refine.additions import additions
from dse.refine.demand import Demand
from dse.refine.edits import Edit, edited
from dse.refine.forecast import Forecast
from dse.refine.removals import removals

Measure = Callable[[Mapping[str, Array]], Mapping[str, float | None]]
"""Each named array's time in microseconds; None if a kernel does not run on it."""
Goal = Literal["area", "product"]

START = "start"
_STAGES = {"product": [(1.0, 1.0)], "area": [(1.0, 0.4), (0.4, 0.7), (0.1, 1.0)]}
"""The weight on time within the limit, and the share of the trials by which that stage ends."""
_WEIGHT_BEYOND_LIMIT = 6
"""For a forecast, which may err."""
_LEAST_GAIN = 0.002
_MOST_EDITS, _GROUPS = 8, 3
_KEPT_PROMISE = 0.6
"""Of a forecast gain."""
_RETREAT = 0.6
_NAME_LENGTH = 80


class _Figures(NamedTuple):
    time_us: float
    area_mm2: float


class _Offer(NamedTuple):
    edit: Edit
    gain: float
    size: float
    """How much it changes the area, or else the clock."""


class Descent:
    """With the same answers it asks the same questions, so it can be resumed."""

    def __init__(
        self, table: CostTable, limit_us: float, measure: Measure, demand: Callable[[str], Demand]
    ) -> None:
        self._table, self._limit_us, self._measure, self._demand = table, limit_us, measure, demand
        self._figures: dict[str, _Figures] = {}
        self._largest = defaultdict[str, float](lambda: inf)
        """By kind, the size that an edit must stay below."""
        self._weight, self._tried = 1.0, 0

    def run(self, start: Array, trials: int, goal: Goal) -> str:
        """The name of the best array within the limit. The last round may take a few trials more."""
        self._record({START: start})
        for weight, share in _STAGES[goal]:
            self._weight = weight
            while self._tried < share * trials and self._round(min(self._figures, key=self._cost_of)):
                pass
        within = (name for name, one in self._figures.items() if one.time_us <= self._limit_us)
        exponent = int(goal == "product")
        return min(
            within,
            key=lambda name: self._figures[name].area_mm2 * self._figures[name].time_us ** exponent,
            default=START,
        )

    def _round(self, best: str) -> bool:
        """False if nothing is worth trying."""
        demand, cost = self._demand(best), self._cost_of(best)
        offers, promised = self._compatible(demand, self._figures[best])
        if not offers:
            return False
        (together,) = self._try(demand.array, [offers])
        if cost - together >= _KEPT_PROMISE * promised:
            return True
        groups = [offers[first::_GROUPS] for first in range(min(_GROUPS, len(offers)))]
        costs = self._try(demand.array, groups) if groups[1:] else [together]
        gainful = [
            group
            for group, found in zip(groups, costs, strict=True)
            if cost - found > _KEPT_PROMISE / 2 * sum(offer.gain for offer in group)
        ]
        self._retreat(offer for group in groups if group not in gainful for offer in group)
        if len(gainful) == len(groups) and together > min(costs):  # they clash, so the lesser ones yield
            self._retreat(groups[-1])
        elif 1 < len(gainful) < len(groups):
            self._try(demand.array, [[*chain.from_iterable(gainful)]])
        return True

    def _retreat(self, offers: Iterable[_Offer]) -> None:
        for offer in offers:
            self._largest[offer.edit.kind] = _RETREAT * offer.size

    def _compatible(self, demand: Demand, present: _Figures) -> tuple[list[_Offer], float]:
        """The best edit of each kind, as long as it gains beside the better ones; and their gain together."""
        forecast, before = Forecast(demand), Hardware(demand.array, self._table)

        def priced(edits: Iterable[Edit]) -> Hardware:
            return Hardware(edited(demand.array, edits), self._table)

        def gain(after: Hardware) -> float:
            time_us = present.time_us * after.clock_ns / before.clock_ns * forecast.slowdown(after.array)
            return self._cost(present) - self._cost(_Figures(time_us, after.area_mm2))

        best: dict[str, _Offer] = {}
        for edit in chain(removals(demand), additions(demand)):
            after, least = priced([edit]), best[edit.kind].gain if edit.kind in best else _LEAST_GAIN
            size = max(abs(log(after.area_mm2 / before.area_mm2)), abs(log(after.clock_ns / before.clock_ns)))
            if 0 < size < self._largest[edit.kind] and (likely := gain(after)) > least:
                best[edit.kind] = _Offer(edit, likely, size)
        chosen, promised = list[_Offer](), 0.0
        for offer in sorted(best.values(), key=lambda offer: -offer.gain):
            if len(chosen) < _MOST_EDITS:
                joint = gain(priced(one.edit for one in (*chosen, offer)))
                if joint - promised > _KEPT_PROMISE * offer.gain:
                    chosen, promised = [*chosen, offer], joint
        return chosen, promised

    def _try(self, array: Array, groups: Sequence[Sequence[_Offer]]) -> list[float]:
        """The cost of each."""
        arrays = {}
        for group in groups:
            self._tried += 1
            labels = ", ".join(offer.edit.label for offer in group)
            name = shorten(f"trial {self._tried}: {labels}", _NAME_LENGTH, placeholder=" …")
            arrays[name] = edited(array, (offer.edit for offer in group))
        self._record(arrays)
        return [*map(self._cost_of, arrays)]

    def _record(self, arrays: Mapping[str, Array]) -> None:
        for name, time_us in self._measure(arrays).items():
            if time_us is not None:
                self._figures[name] = _Figures(time_us, Hardware(arrays[name], self._table).area_mm2)

    def _cost_of(self, name: str) -> float:
        """An array past the limit is no start for a round: few edits win time back."""
        figures = self._figures.get(name)
        return self._cost(figures) if figures and figures.time_us <= self._limit_us else inf

    def _cost(self, figures: _Figures) -> float:
        excess = log(figures.time_us / self._limit_us)
        return log(figures.area_mm2) + excess * (_WEIGHT_BEYOND_LIMIT if excess > 0 else self._weight)
