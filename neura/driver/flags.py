"""The flags of upstream's `mlir-neura-opt`, and what each does to a session."""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from arch_space.spec import Array
from neura.driver.dot import dot_text
from neura.driver.map_pass import MAP_KEYS, MapPass
from neura.driver.session import FLATTEN, MAP, MOVE, Session
from neura.driver.settings import PassSettings, pipeline_flags, truth
from neura.errors import NotFound, Unmappable
from neura.ir import Function
from neura.ir.opcodes import UNITS
from neura.mlir.lowering import SCALAR_DIALECTS
from neura.mlir.module import Module
from neura.passes.arguments import promote_arguments
from neura.passes.casts import canonicalize_casts
from neura.passes.data_mov import insert_data_movs, insert_movs_in_blocks
from neura.passes.fold_constant import fold_constants
from neura.passes.fuse_loop_control import fuse_loop_control
from neura.passes.live_in import canonicalize_live_ins, live_ins
from neura.passes.predicate import leverage_predicated_values
from neura.passes.returns import canonicalize_returns
from userfiles.errors import InputError, unknown

Pass = Callable[[Session], None]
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
_ON_TENSORS = (
    *("--tosa-to-affine-conversion", "--linalg-to-affine-conversion"),
    *("--tosa-infer-shapes", "--tosa-make-broadcastable"),
    *(f"--tosa-to-{target}" for target in ("linalg-named", "linalg", "arith", "tensor")),
    *("--linalg-fuse-elementwise-ops", "--convert-linalg-to-affine-loops"),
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


def _flatten(session: Session) -> None:
    from neura.passes.flatten import flatten  # networkx takes long to import

    for function in session.required():
        if not function.dataflow:
            missing = ["--canonicalize-live-in"] * any(live_ins(function).values())
            has_values = any(op.results for op in function.ops())
            session.need(
                function.name,
                missing + ["--leverage-predicated-value"] * (has_values and not function.predicated),
            )
            flatten(function)


def _on_dataflow(transform: Callable[[Function], None], session: Session) -> None:
    for function in session.required(FLATTEN):
        transform(function)


def _fuse_patterns(session: Session) -> None:
    from neura.passes.legalise.fuse import fuse
    from neura.passes.target import Target

    _each(partial(fuse, operations=Target.of(session.array).operations), session)


def _insert_moves(session: Session) -> None:
    _each(lambda one: (insert_data_movs if one.dataflow else insert_movs_in_blocks)(one), session)


def _record_latencies(function: Function, array: Array) -> None:
    from neura.mapping.timing import latency

    for op in function.ops():
        if op.name in UNITS:
            op.attrs["latency"] = latency(op.name, array)


def _merge_patterns(min_support: int, rounds: int, session: Session) -> None:
    from neura.driver.patterns import merge_patterns

    before = session.array
    session.array = merge_patterns(session.required(FLATTEN), before, min_support, rounds)
    if session.array is before:
        print(f"note: {session.flag} finds nothing to merge at min-support={min_support}", file=sys.stderr)


def _write_hardware(path: Path, session: Session) -> None:
    from arch_space.files import array_content

    content = array_content(session.array, portable=True)
    path.write_text(json.dumps(content, indent=2, default=sorted) + "\n", encoding="utf-8")


def _done_on_reading(session: Session) -> None:
    """`read_module` has turned tensors into loops over buffers, which is where these passes lead."""


def _bufferize(settings: PassSettings) -> Pass:
    layout = settings.get("function-boundary-type-conversion", "identity-layout-map")
    if layout != "identity-layout-map" or not settings.is_on("bufferize-function-boundaries"):
        raise InputError(
            f"{settings.flag}: arguments always become plain buffers, as with "
            "bufferize-function-boundaries=1 function-boundary-type-conversion=identity-layout-map"
        )
    return _done_on_reading


def _generate_code(session: Session) -> None:
    from neura.codegen.generate import generate
    from neura.codegen.text import assembly_text, yaml_text
    from neura.mlir.mapped import mapping_of

    functions = session.required(FLATTEN, MOVE, MAP)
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
    MOVE: _insert_moves,
    "--init-exec-latency": lambda session: _each(partial(_record_latencies, array=session.array), session),
    "--generate-code": _generate_code,
    "--view-op-graph": _view,
    **dict.fromkeys(_ON_TENSORS, _done_on_reading),
}
_WITH_SETTINGS: dict[str, tuple[Collection[str], Callable[[PassSettings], Pass]]] = {
    MAP: (MAP_KEYS, MapPass.of),
    "--init-pattern": (
        ["min-support"],
        lambda given: partial(_merge_patterns, given.number("min-support", 2), 1),
    ),
    "--iter-merge-pattern": (
        ["min-support", "max-iter"],
        lambda given: partial(_merge_patterns, given.number("min-support", 2), given.number("max-iter", 2)),
    ),
    "--hardware-merge": (
        ["output"],
        lambda given: partial(_write_hardware, Path(given.get("output", "hardware_config.json"))),
    ),
    "--one-shot-bufferize": (
        ["bufferize-function-boundaries", "function-boundary-type-conversion"],
        _bufferize,
    ),
}
_VERIFY, _PRINT_ON_FAILURE = "--verify-each", "--mlir-print-ir-after-failure"
_OTHERS = ("--neura-conversion", "--pass-pipeline", "--architecture-spec", "--latency-spec")


class PassPipeline(NamedTuple):
    passes: list[tuple[str, Pass]]
    switches: dict[str, bool]
    """The flags that hold for every pass, wherever they stand."""


def plan(flags: Sequence[str]) -> PassPipeline:
    """Checks every flag before any pass runs."""
    pipeline = PassPipeline([], dict.fromkeys((_VERIFY, _PRINT_ON_FAILURE), False))
    for flag, written in _expanded(flags):
        if flag in pipeline.switches:
            pipeline.switches[flag] = truth(flag, written)
        elif flag in _WITH_SETTINGS:
            keys, build = _WITH_SETTINGS[flag]
            pipeline.passes.append((flag, build(PassSettings(flag, written, keys))))
        elif flag not in (*PASSES, "--neura-conversion"):
            raise InputError(unknown("flag", flag, [*PASSES, *_WITH_SETTINGS, *pipeline.switches, *_OTHERS]))
        elif written:
            raise InputError(f"{flag} takes no options")
        else:
            pipeline.passes.append((flag, PASSES[flag]))
    return pipeline


def _expanded(flags: Sequence[str]) -> Iterator[tuple[str, str]]:
    for flag, _, written in (one.partition("=") for one in flags):
        if flag == "--pass-pipeline":
            yield from _expanded(pipeline_flags(written))
        elif flag == "--neura-conversion" and not written:
            yield from _expanded(_CONVERSION)
        else:
            yield flag, written


def run_passes(module: Module, pipeline: PassPipeline, array: Array) -> str:
    session = Session(module, array)
    for session.flag, run in pipeline.passes:
        try:
            run(session)
            if pipeline.switches[_VERIFY]:
                session.verify()
        except (InputError, Unmappable, NotFound):
            if pipeline.switches[_PRINT_ON_FAILURE]:
                print(f"// after {session.flag} failed\n{session.text()}", file=sys.stderr)
            raise
    return session.text()
