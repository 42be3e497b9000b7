"""Ranks a kernel's variants for one array by predicted cycles, and maps the promising ones."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from arch_space.spec import Array
from neura.errors import NotFound, Unmappable
from neura.flow.compiler import Compiled, Variant
from neura.ir.opcodes import UNITS
from neura.mapping.bounds import Bounds, bounds
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.mapping.precedence import Precedence, precedence
from neura.mapping.result import MapResult
from neura.options import MapOptions

_NAMED_LINES = 5
_MAX_MAPPINGS = 3
_WORTHWHILE = 0.96
"""Another variant is mapped only if it is predicted to take less than this share of the cycles so far."""
_FILL = 0.88
"""The share of an array's slots that a mapper can usually fill."""
_DETOURS = 1.4
"""How much longer than its critical path a schedule usually is."""


@dataclass(frozen=True)
class Fit:
    """A variant that the bounds do not rule out."""

    variant: Variant
    bounds: Bounds
    order: Precedence

    def least_cycles(self, array: Array) -> int:
        # The largest II leaves the most room, so no schedule starts an operation before that one allows.
        return self.variant.cycles(self.bounds.mii, _earliest(self.order, array.config_words))

    def likely_cycles(self, array: Array, ii: int | None = None) -> float:
        crowded = len(self.variant.graph.ops) / (_FILL * len(array.tiles))
        likely = ii or max(self.bounds.mii, min(crowded, self.bounds.mii + 1))
        return (self.variant.run.waves - 1) * likely + _DETOURS * self.bounds.length + likely / 2


@lru_cache(maxsize=1024)
def _earliest(order: Precedence, ii: int) -> list[int]:
    return order.earliest(ii)


def fits(compiled: Compiled, array: Array) -> list[Fit]:
    """Raises `Unmappable` if there are none, with the cause for the variant that comes nearest."""
    compiled.demands.check(array)
    found, refusals = [], []
    for variant in compiled.variants:
        try:
            found.append(Fit(variant, bounds(variant.graph, array), precedence(variant.graph, array)))
        except Unmappable as refusal:
            refusals.append(refusal)
    if not found:
        raise min(refusals, key=lambda refusal: refusal.words_needed)
    return found


def map_best(candidates: list[Fit], array: Array, options: MapOptions) -> tuple[Variant, MapResult]:
    """The result's time and work cover every variant that was tried. Raises `NotFound`."""
    ranked = sorted(candidates, key=lambda fit: fit.likely_cycles(array))
    best: tuple[int, Variant, MapResult] | None = None
    tried = work = 0
    seconds, failure, too_large = 0.0, NotFound(), float("inf")
    for fit in ranked:
        size = len(fit.variant.graph.ops)
        iis = range(fit.bounds.mii, array.config_words + 1)
        winning = [ii for ii in iis if not best or fit.likely_cycles(array, ii) < best[0]]
        if best and (
            tried >= _MAX_MAPPINGS or fit.likely_cycles(array) >= _WORTHWHILE * best[0] or not winning
        ):
            continue
        if size >= too_large and size > min(len(other.variant.graph.ops) for other in ranked):
            continue
        tried += 1
        try:
            result = map_graph(fit.variant.graph, array, options, winning[-1], fit.variant.last_waves)
        except NotFound as error:
            failure, too_large = error, too_large if best else 0.6 * size
            seconds, work = seconds + error.seconds, work + error.work
            continue
        seconds, work = seconds + result.seconds, work + result.work
        cycles = fit.variant.cycles(result.mapping.ii, result.mapping.times)
        if not best or cycles < best[0]:
            best = cycles, fit.variant, result
    if not best:
        raise failure
    return best[1], replace(best[2], seconds=seconds, work=work)


def limiting_lines(graph: Graph, mapped: MapResult) -> list[int]:
    """The source lines of the operations that set the II."""
    scarce = set(mapped.bounds.scarcest_units)
    if mapped.limit == "recurrence":
        involved = [graph.ops[index] for index in mapped.bounds.critical_cycle]
    elif mapped.limit in ("unit", "memory_ports") and scarce:
        involved = [op for op in graph.ops if scarce.intersection(UNITS[op.name])]
    else:
        involved = list(graph.ops)
    busiest = Counter(op.line for op in involved if op.line).most_common(_NAMED_LINES)
    return sorted(line for line, _ in busiest)
