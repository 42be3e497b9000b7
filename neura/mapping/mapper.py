"""Maps a graph on an array with any strategy, and checks what the strategy returns."""

from collections.abc import Sequence
from functools import cache
from time import perf_counter

from arch_space.spec import Array, Tile
from neura.errors import Mismatch, NotFound
from neura.ir import I32, Block, Function, Op, Value
from neura.mapping.diagnosis import diagnose
from neura.mapping.graph import Graph
from neura.mapping.legality import faults
from neura.mapping.problem import Problem
from neura.mapping.result import MapResult
from neura.mapping.strategy import BUILT_IN, Strategy, check_options, find_strategy
from neura.options import MapOptions


def map_graph(
    graph: Graph,
    array: Array,
    options: MapOptions,
    max_ii: int | None = None,
    last_waves: Sequence[int] | None = None,
) -> MapResult:
    """Raises `Unmappable` when no mapping can exist, and `NotFound` when none is found up to `max_ii`.

    `last_waves` has, for each store and return, the last wave of a typical run in which it is valid, and
    -1 for the rest. With it a strategy can shorten that run, and not just one wave.
    """
    check_options(options)
    strategy_class = find_strategy(options.mapper)
    _load_compiled_code(options.mapper if options.mapper in BUILT_IN else "anneal")
    start = perf_counter()
    problem = Problem(graph, array, last_waves)
    bounds, strategy = problem.bounds, strategy_class(problem, options)
    last = array.config_words if max_ii is None else min(max_ii, array.config_words)
    if last < bounds.mii:
        raise NotFound(f"needs II {bounds.mii}, and at most {last} is wanted")
    iis = range(bounds.mii, last + 1)
    mapping = strategy.search(iis)
    if mapping is None:
        message = f"`{options.mapper}` found no mapping with an II from {bounds.mii} to {last}"
        raise NotFound(message + _proofs(strategy, iis), perf_counter() - start, strategy.work)
    if broken := faults(graph, array, mapping):
        raise Mismatch(f"`{options.mapper}` made an illegal mapping: {broken[0]}")
    length = max(map(sum, zip(mapping.times, problem.precedence.latencies, strict=True)))
    optimal = all(ii in strategy.refuted for ii in range(bounds.mii, mapping.ii))
    limit, detail = diagnose(graph, array, bounds, mapping)
    detail += _proofs(strategy, range(bounds.mii, mapping.ii))
    seconds = perf_counter() - start
    return MapResult(mapping, bounds, options.mapper, length, optimal, strategy.work, seconds, limit, detail)


def _proofs(strategy: Strategy, iis: range) -> str:
    """What a strategy that can refute an II says of each one that it did not map."""
    return "".join(
        f"; II {ii} is impossible within {strategy.refuted[ii]} cycles"
        if ii in strategy.refuted
        else f"; II {ii} is unknown"
        for ii in (iis if strategy.proves else ())
    )


@cache
def _load_compiled_code(name: str) -> None:
    """Maps two operations on one tile, so that compiling or loading the loops is not timed as mapping."""
    value = Value(I32)
    ops = [Op("constant", [], [value]), Op("return_value", [value])]
    graph = Graph.of(Function("warm_up", [], None, {0: Block([], ops)}))
    array = Array(1, 1, (Tile(0, 0, frozenset({"constant", "return"}), 8),), ())
    find_strategy(name)(Problem(graph, array), MapOptions(name)).search(range(2, 3))
