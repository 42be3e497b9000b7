"""Chooses a partition, and a variant for each of its phases, by predicted cycles; maps the promising ones.

Unrolling makes a phase faster and takes configuration words, which the phases share. Each mapping replaces
a prediction by a fact, and the choice is made again until it needs no more of them.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from arch_space.instruction_format import ArrayFormat
from arch_space.spec import Array
from neura.errors import NotFound, Unmappable
from neura.flow.fitting import Fit, FittedPartition
from neura.flow.partitions import Partition
from neura.flow.variants import Variant
from neura.mapping.legality import words_at_hand
from neura.mapping.mapper import MappingCache, map_graph
from neura.mapping.result import MapResult
from neura.options import MapOptions

_MAX_MAPPINGS = 3
"""For each phase."""
_MAX_PARTITIONS = 3
_WORTHWHILE = 0.96
"""Another variant is mapped only if it is predicted to take less than this share of the cycles so far."""
_WORTHWHILE_PARTITION = 0.98
_NEGLIGIBLE = 0.002
"""A share of the kernel's cycles."""
_COLD_EFFORT = 0.25
_RISK = 0.03
"""An exponent: twice the operations must promise 2% fewer cycles."""


class Selection(NamedTuple):
    partition: Partition
    variants: tuple[Variant, ...]
    results: tuple[MapResult, ...]
    starts: dict[int | str, int]
    """The bank in which each buffer should begin."""


class _Option(NamedTuple):
    """A prediction, until it has a result."""

    fit: Fit
    ii: int
    cycles: float
    result: MapResult | None = None


class VariantSelector:
    def __init__(self, array: Array, options: MapOptions) -> None:
        self.array, self.options = array, options
        self.seconds, self.work = 0.0, 0
        """Of every mapping that was tried."""
        self.failure = NotFound()
        self.unmapped: Variant | None = None
        """The last of a phase of which no variant mapped."""
        self._cache: MappingCache = {}

    def select(self, candidates: Sequence[FittedPartition]) -> Selection | None:
        choices = [_Choice(self, candidate) for candidate in candidates]
        predicted = [choice.cycles(choice.best(choice.options)) for choice in choices]
        best: tuple[float, Selection] | None = None
        for rank, number in enumerate(sorted(range(len(choices)), key=predicted.__getitem__)):
            if best and (rank >= _MAX_PARTITIONS or predicted[number] >= _WORTHWHILE_PARTITION * best[0]):
                break
            found = choices[number].settle(best[0] if best else inf)
            if found and (not best or found[0] < best[0]):
                best = found
        return self._off_shallow_tiles(best[1]) if best else None

    def _off_shallow_tiles(self, selection: Selection) -> Selection | None:
        """Maps a phase again if it lies beyond the words of a tile that it uses. Others may then move."""
        array, results = self.array, list(selection.results)
        while any(tile.config_words for tile in array.tiles):
            homes, _ = selection.partition.overlays.configured(
                [one.mapping.ii for one in results], array.config_words
            )
            room = [words_at_hand(array, one.mapping) - one.mapping.ii for one in results]
            if not (late := [phase for phase, home in enumerate(homes) if home > room[phase]]):
                break
            for phase in late:
                result = self.map(
                    selection.variants[phase], array.config_words, selection.starts, homes[phase]
                )
                if not result:
                    return None
                results[phase] = result
        return selection._replace(results=tuple(results))

    def map(
        self, variant: Variant, max_ii: int, starts: dict[int | str, int], home: int = 0
    ) -> MapResult | None:
        # Code that never ran only has to fit.
        effort = self.options.effort * (1 if variant.profile.runs else _COLD_EFFORT)
        options = replace(self.options, effort=effort)
        try:
            result = map_graph(
                variant.graph,
                self.array,
                options,
                max_ii,
                variant.typical_last_waves,
                starts,
                self._cache,
                home,
            )
        except NotFound as failure:
            self.failure, self.seconds, self.work = (
                failure,
                self.seconds + failure.seconds,
                self.work + failure.work,
            )
            return None
        except Unmappable as refusal:
            self.failure = NotFound(str(refusal))
            return None
        self.seconds, self.work = self.seconds + result.seconds, self.work + result.work
        return result


class _Choice:
    """Of the variants within one partition."""

    def __init__(self, selector: VariantSelector, fitted: FittedPartition) -> None:
        self.selector, self.array, self.partition = selector, selector.array, fitted.partition
        self.options = [
            [self._predicted(fit, fit.likely_ii(self.array)) for fit in fits] for fits in fitted.fits
        ]
        self.tries = [0] * len(self.options)
        self.starts: dict[int | str, int] = {}

    def cycles(self, chosen: Sequence[_Option]) -> float:
        loaded = self.partition.overlays.reloaded_words([one.ii for one in chosen], self.array.config_words)
        return sum(one.cycles for one in chosen) + (loaded and loaded * ArrayFormat.of(self.array).beats)

    def best(self, options: Sequence[Sequence[_Option]]) -> list[_Option]:
        """A greedy answer to a multiple-choice knapsack, for each loop of the sequencer and then for all."""
        chosen = [min(each, key=lambda one: (one.cycles, one.ii)) for each in options]
        if sum(one.ii for one in chosen) <= self.array.config_words:
            return chosen
        for phases in (*self.partition.overlays.loops(), range(len(chosen))):
            ran = [phase for phase in phases if chosen[phase].fit.variant.profile.runs]
            chosen = self._shrunk(chosen, options, ran)
        return chosen

    def settle(self, to_beat: float) -> tuple[float, Selection] | None:
        """None if a phase does not map, or if this partition turns out to have no chance."""
        while all(self.options):
            chosen = self.best(self._handicapped())
            if self.cycles(chosen) >= to_beat / _WORTHWHILE:
                return None
            if not (unmapped := [phase for phase, one in enumerate(chosen) if not one.result]):
                return self._selection()
            # The hottest phase first, since it chooses the buffers' banks.
            for phase in sorted(unmapped, key=lambda phase: -chosen[phase].cycles):
                if not self._map(phase, chosen):
                    break
        return None

    def _predicted(self, fit: Fit, ii: float) -> _Option:
        return _Option(fit, min(round(ii + 0.2), self.array.config_words), fit.likely_cycles(self.array, ii))

    def _shrunk(
        self, chosen: list[_Option], options: Sequence[Sequence[_Option]], phases: list[int]
    ) -> list[_Option]:
        """Gives up the words that cost the fewest cycles, until these phases fit together, if that pays."""
        best, trial = (self.cycles(chosen), chosen), list(chosen)
        while (excess := sum(trial[phase].ii for phase in phases) - self.array.config_words) > 0:
            steps = [
                ((one.cycles - trial[phase].cycles) / min(excess, trial[phase].ii - one.ii), phase, one)
                for phase in phases
                for one in options[phase]
                if one.ii < trial[phase].ii
            ]
            if not steps:
                break
            _, phase, trial[phase] = min(steps, key=lambda step: step[0])
            if (cycles := self.cycles(trial)) < best[0]:
                best = cycles, list(trial)
        return best[1]

    def _handicapped(self) -> list[list[_Option]]:
        """Once a phase has a mapping, another of its variants must promise a gain that is worth the time."""
        margin = _NEGLIGIBLE * sum(min(one.cycles for one in each) for each in self.options)
        return [
            [one if one.result else one._replace(cycles=one.cycles / _WORTHWHILE + margin) for one in each]
            if any(one.result for one in each)
            else _favouring_small(each)
            for each in self.options
        ]

    def _map(self, phase: int, chosen: list[_Option]) -> bool:
        """Tries that phase's chosen variant, and leaves in `options` only what is still worth trying."""
        fit = chosen[phase].fit
        rest = [one for one in self.options[phase] if one.fit is not fit]
        mapped = [one for one in rest if one.result]
        result = self.selector.map(fit.variant, self._winning_ii(phase, chosen, mapped), self.starts)
        self.tries[phase] += 1
        if result:
            stalls = result.stalls * fit.variant.profile.waves
            cycles = fit.variant.cycles(result.mapping.ii, result.mapping.times) + stalls
            rest.append(_Option(fit, result.mapping.ii, cycles, result))
            self.starts = result.starts | self.starts
        elif not mapped and rest:
            # What failed at every II is far too large.
            smallest, failed = min(map(_size, rest)), len(fit.variant.graph.ops)
            rest = [one for one in rest if _size(one) < 0.6 * failed or _size(one) == smallest]
        if self.tries[phase] >= _MAX_MAPPINGS and (mapped or result):
            rest = [one for one in rest if one.result]
        if not rest:
            self.selector.unmapped = fit.variant
        self.options[phase] = rest
        return bool(result or mapped)

    def _winning_ii(self, phase: int, chosen: list[_Option], mapped: list[_Option]) -> int:
        """The largest at which the chosen variant would still beat those that are mapped."""

        def cycles_with(one: _Option) -> float:
            return self.cycles([*chosen[:phase], one, *chosen[phase + 1 :]])

        if not mapped:
            return self.array.config_words
        to_beat, fit, ii = min(map(cycles_with, mapped)), chosen[phase].fit, chosen[phase].fit.bounds.mii
        while ii < self.array.config_words and cycles_with(self._predicted(fit, ii + 1)) < to_beat:
            ii += 1
        return ii

    def _selection(self) -> tuple[float, Selection]:
        chosen = self.best([[one for one in each if one.result] for each in self.options])
        variants, results = (
            tuple(one.fit.variant for one in chosen),
            tuple(one.result for one in chosen if one.result),
        )
        return self.cycles(chosen), Selection(self.partition, variants, results, self.starts)


def _favouring_small(options: list[_Option]) -> list[_Option]:
    """A larger graph takes longer to map, and more often ends above its bound."""
    fastest = _size(min(options, key=lambda one: one.cycles))
    return [one._replace(cycles=one.cycles * min(1, _size(one) / fastest) ** _RISK) for one in options]


def _size(option: _Option) -> int:
    return len(option.fit.variant.graph.ops)
