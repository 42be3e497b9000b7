"""`neura map`: maps a dataflow graph as it is."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from neura.cli import options as flag
from neura.errors import Mismatch, NotFound, Unmappable
from neura.options import MapOptions
from userfiles.errors import InputError, unknown

_STATUSES = {Unmappable: "unmappable", NotFound: "not_found", Mismatch: "mismatch"}


def map_graph(
    graph: Annotated[Path, typer.Argument(help="An MLIR file with a dataflow function.")],
    arch: flag.Arch = None,
    function: Annotated[str | None, typer.Option(help="Which function to map, if there are several.")] = None,
    mapper: flag.Mapper = MapOptions.mapper,
    seed: flag.Seed = MapOptions.seed,
    effort: flag.Effort = MapOptions.effort,
    backtrack_config: flag.Backtrack = MapOptions.backtrack_config,
    mapping_mode: flag.Mode = MapOptions.mapping_mode,
    sort_strategy: flag.Sort = MapOptions.sort_strategy,
    no_memory_order: Annotated[
        bool, typer.Option("--no-memory-order", help="Let memory accesses pass each other, as upstream does.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="The mapped MLIR.")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Place, schedule and route a dataflow graph without changing its operations.

    Example: neura map graph.mlir --mapper heuristic -o mapped.mlir
    """
    from neura.mapping import mapper as mapping
    from neura.mapping.graph import Graph
    from neura.mapping.strategy import check_options
    from neura.mlir.mapped import mapped_text
    from neura.mlir.text import read_functions
    from neura.passes.order_memory import order_memory

    options = MapOptions(mapper, seed, effort, backtrack_config, mapping_mode, sort_strategy)
    check_options(options)
    array = flag.array_from(arch)
    functions = {found.name: found for found in read_functions(graph)}
    chosen = functions[_choose(graph, function, list(functions))]
    if not chosen.dataflow:
        raise InputError(
            f"{graph}: {chosen.name} is not a dataflow graph; run --transform-ctrl-to-data-flow first"
        )
    if no_memory_order:
        chosen.orderings = []
    elif chosen.orderings is None:
        order_memory(chosen, is_whole_kernel=True)
    flat = Graph.of(chosen)
    report: dict[str, Any] = dict.fromkeys(("status", "ii", "rec_mii", "res_mii", "map_seconds")) | {
        "ops": len(flat.ops)
    }
    try:
        result = mapping.map_graph(flat, array, options)
    except (Unmappable, NotFound, Mismatch) as cause:
        report |= {"status": _STATUSES[type(cause)], "message": str(cause)}
        print(json.dumps(report) if as_json else f"{chosen.name}: {report['status']}: {cause}")
        raise typer.Exit(1) from None
    if output:
        output.write_text(mapped_text(flat, result, array, mapping_mode), encoding="utf-8")
    bounds, ii = result.bounds, result.mapping.ii
    report |= {"status": "ok", "ii": ii, "rec_mii": bounds.rec_mii, "res_mii": bounds.res_mii}
    report |= {"ii_optimal": result.optimal, "length": result.length, "map_seconds": result.seconds}
    report |= {"map_work": result.work, "limit": result.limit, "limit_detail": result.limit_detail}
    summary = (
        f"{chosen.name}: II {ii} (RecMII {bounds.rec_mii}, ResMII {bounds.res_mii}), "
        f"{len(flat.ops)} operations in {result.length} cycles, mapped in {result.seconds:.3f} s\n"
        f"limit: {' and '.join(result.limits).replace('_', ' ')}: {result.limit_detail}"
    )
    print(json.dumps(report) if as_json else summary)


def _choose(path: Path, wanted: str | None, names: list[str]) -> str:
    if not names:
        raise InputError(f"{path}: has no function to map")
    if wanted is None and len(names) > 1:
        raise InputError(f"{path}: has several functions; choose one with --function: {', '.join(names)}")
    if wanted is not None and wanted not in names:
        raise InputError(f"{path}: {unknown('function', wanted, names)}")
    return wanted or names[0]
