"""The stages of the flow, in order."""

from dataclasses import dataclass, replace
from pathlib import Path

from arch_space.activity import Activity
from arch_space.spec import Array
from neura.codegen.generate import generate
from neura.codegen.program import Program
from neura.errors import Mismatch, NotFound, Unmappable
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.flow.compiler import Compiled, Variant, compile_kernel
from neura.flow.evaluation import Bound, Evaluation
from neura.flow.selection import fits, map_best
from neura.frontend.load import Kernel, load_kernel
from neura.mapping.graph import Graph
from neura.mapping.result import MapResult
from neura.mapping.utilization import utilization
from neura.options import CompileOptions, KernelSource, MapOptions
from neura.passes.target import Target
from neura.state import State


@dataclass(frozen=True)
class Outcome:
    """The parts after `evaluation` are there if the flow got as far as making them."""

    kernel: Kernel
    array: Array
    options: MapOptions
    evaluation: Evaluation
    graph: Graph | None = None
    mapped: MapResult | None = None
    program: Program | None = None
    state: State | None = None
    """What the simulator ended with."""


def run(
    source: KernelSource,
    array: Array,
    compile_options: CompileOptions = CompileOptions(),  # noqa: B008 - frozen
    map_options: MapOptions = MapOptions(),  # noqa: B008
) -> Outcome:
    """Raises `InputError` for a fault of the kernel or its inputs. A fault of the design is a status."""
    return evaluate(
        compile_kernel(load_kernel(source), compile_options, Target.of(array)), array, map_options
    )


def evaluate(compiled: Compiled, array: Array, options: MapOptions) -> Outcome:
    row = Evaluation("mismatch", compiled.fault, footprint_bytes=compiled.demands.memory_bytes)
    outcome = Outcome(compiled.kernel, array, options, row)
    if compiled.fault:
        return outcome
    try:
        candidates = fits(compiled, array)
        variant, mapped = map_best(candidates, array, options)
    except Unmappable as cause:
        return _with(outcome, status="unmappable", message=str(cause))
    except NotFound as cause:
        least = min((fit.bounds for fit in candidates), key=lambda bounds: bounds.mii)
        outcome = _with(outcome, rec_mii=least.rec_mii, res_mii=least.res_mii, limit="config_words")
        return _with(
            outcome, status="not_found", message=str(cause), map_seconds=cause.seconds, map_work=cause.work
        )
    except Mismatch as cause:
        return _with(outcome, message=str(cause))
    return _verify(_record(outcome, variant, mapped), compiled, variant)


def _with(outcome: Outcome, **figures: object) -> Outcome:
    return replace(outcome, evaluation=replace(outcome.evaluation, **figures))  # type: ignore[arg-type]


def _record(outcome: Outcome, variant: Variant, mapped: MapResult) -> Outcome:
    used = utilization(variant.graph, outcome.array, mapped.mapping)
    program = generate(variant.graph, mapped.mapping, outcome.array)
    return _with(
        replace(outcome, graph=variant.graph, mapped=mapped, program=program),
        ii=mapped.mapping.ii,
        ii_per_iteration=mapped.mapping.ii / variant.unroll,
        rec_mii=mapped.bounds.rec_mii,
        res_mii=mapped.bounds.res_mii,
        ii_optimal=mapped.optimal,
        ops=len(variant.graph.ops),
        unroll_factor=variant.unroll,
        fu_utilization=used.fu,
        link_utilization=used.link,
        register_utilization=used.register,
        limit=mapped.limit,
        limit_detail=mapped.limit_detail,
        map_seconds=mapped.seconds,
        map_work=mapped.work,
    )


def _verify(outcome: Outcome, compiled: Compiled, variant: Variant) -> Outcome:
    assert outcome.program
    try:
        simulation = simulate(outcome.program, compiled.kernel.inputs, variant.run)
    except Mismatch as cause:
        return _with(outcome, message=str(cause))
    wrong = difference(compiled.kernel.expected, simulation.state, compiled.tolerance)
    return _with(
        replace(outcome, state=simulation.state),
        status="mismatch" if wrong else "ok",
        message=wrong or "",
        verified=not wrong,
        cycles=simulation.cycles,
        waves=simulation.waves,
        simulated_waves=simulation.simulated_waves,
        useful_utilization=simulation.useful_operations / (len(outcome.array.tiles) * simulation.cycles),
        activity=simulation.activity,
    )


def bound(compiled: Compiled, array: Array) -> Bound:
    """The least over all variants, since `evaluate` may choose any of them. Raises `Unmappable`."""
    if compiled.fault:
        raise Unmappable(compiled.fault)
    candidates = fits(compiled, array)
    cycles = min(fit.least_cycles(array) for fit in candidates)
    done = [fit.variant.activity for fit in candidates]
    operations = {kind: min(one.operations.get(kind, 0) for one in done) for kind in done[0].operations}
    least = Activity(cycles, operations, min(a.loads for a in done), min(a.stores for a in done), (), 0, 0)
    return Bound(cycles, min(fit.bounds.mii / fit.variant.unroll for fit in candidates), least)


def output_texts(outcome: Outcome) -> dict[str, str]:
    """The files of an outcome that was mapped, by their paths within its folder."""
    from arch_space.files import array_yaml
    from neura.codegen.text import assembly_text, yaml_text
    from neura.mlir.mapped import mapped_text  # xDSL is slow to import

    assert outcome.graph and outcome.mapped and outcome.program
    return {
        "mapped.mlir": mapped_text(
            outcome.graph, outcome.mapped, outcome.array, outcome.options.mapping_mode
        ),
        "instructions.yaml": yaml_text(outcome.program),
        "instructions.asm": assembly_text(outcome.program),
        "architecture.yaml": array_yaml(outcome.array),
        "source.txt": outcome.kernel.source_text,
    }


def write_outputs(outcome: Outcome, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in output_texts(outcome).items():
        (folder / name).write_text(text, encoding="utf-8")


def warm_up(mapper: str = MapOptions.mapper) -> None:
    """Compiles, or loads from numba's cache, the code that an evaluation with this mapper runs."""
    from arch_space.build import build_array
    from neura.kernels import bundled

    run(bundled("fir"), build_array(), CompileOptions(unroll=1), MapOptions(mapper))
