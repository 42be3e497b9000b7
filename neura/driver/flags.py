"""The flags of upstream's `mlir-neura-opt`, and what each does to a session."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from arch_space.spec import Array
from neura.driver.dot import dot_text
from neura.driver.session import Session
from neura.ir import Function
from neura.ir.opcodes import WIRING
from neura.mlir.lowering import SCALAR_DIALECTS
from neura.mlir.module import Module
from neura.options import MapOptions
from neura.passes.arguments import promote_arguments
from neura.passes.casts import canonicalize_casts
from neura.passes.data_mov import insert_data_movs
from neura.passes.fold_constant import fold_constants
from neura.passes.fuse_loop_control import fuse_loop_control
from neura.passes.live_in import canonicalize_live_ins, live_ins
from neura.passes.predicate import leverage_predicated_values
from neura.passes.returns import canonicalize_returns
from neura.passes.rewrite import producers_of
from userfiles.errors import InputError, unknown

Pass = Callable[[Session], None]
MAP, FLATTEN, MOVE = "--map-to-accelerator", "--transform-ctrl-to-data-flow", "--insert-data-mov"
_MAP_OPTIONS = {
    "mapping-strategy": "mapper",
    "mapping-mode": "mapping_mode",
    "backtrack-config": "backtrack_config",
    "sort-strategy": "sort_strategy",
    "seed": "seed",
}
_CONVERSION = (
    *("--assign-accelerator", "--lower-affine", "--convert-scf-to-cf", "--lower-arith-to-neura"),
    *(
        "--lower-memref-to-neura",
        "--lower-builtin-to-neura",
        "--lower-llvm-to-neura",
        "--canonicalize-return",
    ),
    *("--canonicalize-cast", "--promote-input-arg-to-const", "--fold-constant", "--canonicalize-live-in"),
    *(
        "--leverage-predicated-value",
        FLATTEN,
        "--fold-constant",
        "--fuse-pattern",
        MOVE,
        MAP,
        "--generate-code",
    ),
)


def _marked(session: Session) -> list:
    if not (marked := session.marked()):
        print(
            f"note: {session.flag} changes nothing, as --assign-accelerator has marked no function",
            file=sys.stderr,
        )
    return marked


def _lower(dialects: Sequence[str], session: Session) -> None:
    session.lower({*dialects, *(session.counts_as_llvm if "llvm" in dialects else ())}, _marked(session))


def _lower_loops(dialects: Sequence[str], session: Session) -> None:
    """Upstream's pipelines run these before they mark anything, so then they take every candidate."""
    session.lower(dialects, session.module.candidates())


def _each(transform: Callable[[Function], None], session: Session, blocks_only: bool = False) -> None:
    for function in session.functions() if _marked(session) else ():
        if not (blocks_only and function.dataflow):
            transform(function)


def _required(session: Session, *dataflow_flags: str) -> list[Function]:
    """For a pass that cannot be left out. It needs dataflow if `dataflow_flags` would lead there."""
    session.need("no function is marked", [] if session.marked() else ["--assign-accelerator"])
    functions = list(session.functions())
    for function in functions:
        session.need(function.name, () if function.dataflow else dataflow_flags)
    return functions


def _flatten(session: Session) -> None:
    from neura.passes.flatten import flatten  # networkx takes long to import

    for function in _required(session):
        if not function.dataflow:
            missing = ["--canonicalize-live-in"] * any(live_ins(function).values())
            has_values = any(op.results for op in function.ops())
            session.need(
                function.name,
                missing + ["--leverage-predicated-value"] * (has_values and not function.predicated),
            )
            flatten(function)


def _on_dataflow(transform: Callable[[Function], None], session: Session) -> None:
    for function in _required(session, FLATTEN):
        transform(function)


def _fuse_patterns(session: Session) -> None:
    from neura.passes.legalise.fuse import fuse
    from neura.passes.target import Target

    _each(partial(fuse, operations=Target.of(session.array).operations), session)


def _map(options: MapOptions, session: Session) -> None:
    from neura.mapping.graph import Graph
    from neura.mapping.mapper import map_graph
    from neura.mlir.mapped import mapped_function
    from neura.passes.order_memory import order_memory

    for source, function in zip(session.marked(), _required(session, FLATTEN, MOVE), strict=True):
        producers = producers_of(function)
        feeders = {
            producers[x].name
            for op in function.ops()
            if op.name not in WIRING
            for x in op.operands
            if x in producers
        }
        session.need(function.name, [MOVE] * bool(feeders - WIRING))
        if function.orderings is None:
            order_memory(function)
        graph = Graph.of(function)
        result = map_graph(graph, session.array, options)
        session.converted[source] = mapped_function(graph, result, session.array, options.mapping_mode)


def _generate_code(session: Session) -> None:
    from neura.codegen.generate import generate
    from neura.codegen.text import assembly_text, yaml_text
    from neura.mlir.mapped import mapping_of

    functions = _required(session, FLATTEN, MOVE, MAP)
    for number, function in enumerate(functions):
        session.need(function.name, [] if "mapping_info" in function.attrs else [MAP])
        program = generate(*mapping_of(function, session.array, session.module.origin), session.array)
        stem = "tmp-generated-instructions" + f"-{number}" * (len(functions) > 1)
        Path(f"{stem}.yaml").write_text(yaml_text(program), encoding="utf-8")
        Path(f"{stem}.asm").write_text(assembly_text(program), encoding="utf-8")


def _view(session: Session) -> None:
    session.write_back()
    print(dot_text(session.module.candidates()), file=sys.stderr)


def _count_as_llvm(dialect: str, session: Session) -> None:
    session.counts_as_llvm.add(dialect)


PASSES: dict[str, Pass] = {
    "--assign-accelerator": Session.assign_accelerator,
    "--lower-affine": partial(_lower_loops, ["affine"]),
    "--convert-scf-to-cf": partial(_lower_loops, ["scf"]),
    **{
        f"--convert-{name}-to-llvm": partial(_count_as_llvm, name) for name in ("cf", "arith", "func", "math")
    },
    "--lower-affine-to-neura": partial(_lower_loops, ["affine", "scf", *SCALAR_DIALECTS]),
    "--lower-arith-to-neura": partial(_lower, ["arith", "math"]),
    "--lower-memref-to-neura": partial(_lower, ["memref"]),
    "--lower-builtin-to-neura": partial(_lower, ["builtin"]),
    "--lower-llvm-to-neura": partial(_lower, ["llvm", "cf", "func"]),
    "--canonicalize-return": partial(_each, canonicalize_returns, blocks_only=True),
    "--canonicalize-cast": partial(_each, canonicalize_casts),
    "--canonicalize-live-in": partial(_each, canonicalize_live_ins, blocks_only=True),
    "--promote-input-arg-to-const": partial(_each, promote_arguments),
    "--fold-constant": partial(_each, fold_constants),
    "--leverage-predicated-value": partial(_each, leverage_predicated_values),
    FLATTEN: _flatten,
    "--fuse-pattern": _fuse_patterns,
    "--fuse-loop-control": partial(_on_dataflow, fuse_loop_control),
    MOVE: partial(_on_dataflow, insert_data_movs),
    MAP: partial(_map, MapOptions()),
    "--generate-code": _generate_code,
    "--view-op-graph": _view,
}


def plan(flags: Sequence[str]) -> list[tuple[str, Pass]]:
    """Checks every flag before any pass runs."""
    passes: list[tuple[str, Pass]] = []
    for flag, _, settings in (written.partition("=") for written in flags):
        if flag not in (*PASSES, "--neura-conversion"):
            raise InputError(unknown("flag", flag, [*PASSES, "--neura-conversion", "--architecture-spec"]))
        if flag == MAP:
            passes.append((flag, partial(_map, _map_options(settings))))
        elif settings:
            raise InputError(f"{flag} takes no options")
        else:
            passes += [(name, PASSES[name]) for name in ([flag] if flag in PASSES else _CONVERSION)]
    return passes


def _map_options(settings: str) -> MapOptions:
    from neura.mapping.strategy import check_options

    chosen: dict = {}
    for key, _, value in (setting.partition("=") for setting in settings.strip("\"'").split()):
        if key not in _MAP_OPTIONS:
            raise InputError(f"{MAP}: {unknown('option', key, _MAP_OPTIONS)}")
        if _MAP_OPTIONS[key] in chosen:
            raise InputError(f"{MAP}: '{key}' is given twice")
        if key == "seed" and not value.isdecimal():
            raise InputError(f"{MAP}: the seed is a whole number, not '{value}'")
        chosen[_MAP_OPTIONS[key]] = int(value) if key == "seed" else value
    if chosen.keys() & {"backtrack_config", "sort_strategy"}:
        chosen.setdefault("mapper", "heuristic")  # upstream's default, and the one that reads them
    check_options(options := MapOptions(**chosen))
    return options


def run_passes(module: Module, passes: Sequence[tuple[str, Pass]], array: Array) -> str:
    session = Session(module, array)
    for session.flag, run in passes:
        run(session)
    return session.text()
