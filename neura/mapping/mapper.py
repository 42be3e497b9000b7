"""Maps a graph on an array with any strategy, and checks what the strategy returns."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from time import perf_counter

from arch_space.pruning import without
from arch_space.spec import Array, Tile
from neura.errors import Mismatch, NotFound, Unmappable
from neura.ir import I32, PTR, Argument, Block, Function, Op, Value
from neura.mapping.addresses import Buffer
from neura.mapping.diagnosis import diagnose
from neura.mapping.graph import Graph
from neura.mapping.legality import faults
from neura.mapping.problem import Problem
from neura.mapping.result import Mapping, MapResult
from neura.mapping.strategy import BUILT_IN, Strategy, check_options, find_strategy
from neura.options import MapOptions

MappingCache = dict[Hashable, MapResult]
"""Earlier results, by the shape of their graphs and what else the search was given."""

_TOLERATED_STALLS = 0.02
"""A mapping is reused while the new addresses add no more than this share of its II."""


def map_graph(
    graph: Graph,
    array: Array,
    options: MapOptions,
    max_ii: int | None = None,
    last_waves: Sequence[int] | None = None,
    starts: dict[Buffer, int] | None = None,
    cache: MappingCache | None = None,
    home: int = 0,
) -> MapResult:
    """Raises `Unmappable` when no mapping can exist, and `NotFound` when none is found up to `max_ii`.

    `last_waves` has, for each store and return, the last wave of a typical run in which it is valid, and
    -1 for the rest. With it a strategy can shorten that run, and not just one wave. `starts` has the first
    bank of each buffer that is already placed. With a `cache`, a graph that differs from an earlier one
    only in its immediates gets that one's mapping. `home` is the first configuration word that it will take.
    """
    if any(tile.config_words for tile in array.tiles):
        problem = Problem(graph, array, last_waves, options.mapping_mode == "spatial-only", starts)
        return _on_deep_tiles(problem, options, max_ii or array.config_words, last_waves, cache, home)
    check_options(options)
    strategy_class = find_strategy(options.mapper)
    _load_compiled_code(options.mapper if options.mapper in BUILT_IN else "anneal", array.banks is not None)
    start = perf_counter()
    problem = Problem(graph, array, last_waves, options.mapping_mode == "spatial-only", starts)
    last = array.config_words if max_ii is None else min(max_ii, array.config_words)
    if last < problem.bounds.mii:
        raise NotFound(f"needs II {problem.bounds.mii}, and at most {last} is wanted")
    is_brief = problem.waves in (1, 2)  # then the length matters more than the II
    shape = tuple(op.name for op in graph.ops), graph.edges, graph.orders, array, options, is_brief
    if cache and (earlier := cache.get(shape)) and earlier.mapping.ii <= last:
        again = _checked(problem, options, earlier.mapping, 0, earlier.optimal)
        if again.stalls <= earlier.stalls + _TOLERATED_STALLS * earlier.mapping.ii:
            return replace(again, seconds=perf_counter() - start)
    strategy, iis = strategy_class(problem, options), range(problem.bounds.mii, last + 1)
    mapping = strategy.search(iis)
    if mapping is None:
        message = f"`{options.mapper}` found no mapping with an II from {iis.start} to {last}"
        raise NotFound(message + _proofs(strategy, iis), perf_counter() - start, strategy.work)
    smaller = range(iis.start, mapping.ii)
    result = _checked(problem, options, mapping, strategy.work, all(ii in strategy.refuted for ii in smaller))
    detail = result.limit_detail + _proofs(strategy, smaller)
    result = replace(result, limit_detail=detail, seconds=perf_counter() - start)
    if cache is not None:
        cache[shape] = result
    return result


def _on_deep_tiles(
    problem: Problem,
    options: MapOptions,
    max_ii: int,
    last_waves: Sequence[int] | None,
    cache: MappingCache | None,
    home: int,
) -> MapResult:
    """For tiles that differ in their configuration words: the larger the II, the fewer of them take part."""
    graph, array, starts = problem.graph, problem.array, dict(problem.fixed_starts)
    failure = NotFound()
    for depth in sorted(set(map(array.words_of, array.tiles))):
        part = without(array, [tile.position for tile in array.tiles if array.words_of(tile) < depth])
        part = replace(part, tiles=tuple(replace(tile, config_words=None) for tile in part.tiles))
        last = max_ii if depth == array.config_words else min(max_ii, depth - home)
        try:
            found = map_graph(graph, part, options, last, last_waves, starts, cache)
        except NotFound as cause:
            failure = NotFound(str(cause), failure.seconds + cause.seconds, failure.work + cause.work)
        except Unmappable as cause:
            failure = NotFound(f"on the tiles with {depth} words, {cause}", failure.seconds, failure.work)
        else:
            optimal = found.optimal and not failure.seconds  # then bounds alone ruled out the others
            result = _checked(
                problem, options, found.mapping.moved(part, array), failure.work + found.work, optimal
            )
            return replace(result, seconds=failure.seconds + found.seconds)
    raise failure


def _checked(problem: Problem, options: MapOptions, mapping: Mapping, work: int, optimal: bool) -> MapResult:
    """The result for a mapping that passes the legality check, with the buffers placed to suit it."""
    graph, array, bounds = problem.graph, problem.array, problem.bounds
    if broken := faults(graph, array, mapping, problem.spatial_only):
        raise Mismatch(f"`{options.mapper}` made an illegal mapping: {broken[0]}")
    stalls, starts = 0.0, dict(problem.fixed_starts)
    if problem.banks:
        stalls, banks = problem.banks.best_starts(mapping.ii, mapping.times, problem.starts, starts)
        starts = dict(zip(problem.banks.buffers, banks.tolist(), strict=True)) | starts
    length = max(map(sum, zip(mapping.times, problem.precedence.latencies, strict=True)))
    limit, detail = diagnose(graph, array, bounds, mapping, stalls)
    return MapResult(mapping, bounds, options.mapper, length, optimal, work, 0, limit, detail, starts, stalls)


def _proofs(strategy: Strategy, iis: range) -> str:
    """What a strategy that can refute an II says of each one that it did not map."""
    return "".join(
        f"; II {ii} is impossible within {strategy.refuted[ii]} cycles"
        if ii in strategy.refuted
        else f"; II {ii} is unknown"
        for ii in (iis if strategy.proves else ())
    )


@cache
def _load_compiled_code(name: str, banked: bool) -> None:
    """Maps two operations on one tile, so that compiling or loading the loops is not timed as mapping."""
    address, value = Argument(PTR, 0), Value(I32)
    ops = [Op("load", [address], [value]), Op("store", [value, address])]
    graph = Graph.of(Function("warm_up", [], None, {0: Block([], ops)}))
    array = Array(1, 1, (Tile(0, 0, frozenset({"mem"}), 8),), (), banks=2 if banked else None)
    find_strategy(name)(Problem(graph, array), MapOptions(name)).search(range(2, 3))
