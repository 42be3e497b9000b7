"""The stages of the flow, in order."""

from dataclasses import replace
from operator import attrgetter

from arch_space.activity import Activity
from arch_space.spec import Array
from neura.codegen.layout import lay_out
from neura.errors import Mismatch, Unmappable
from neura.execution.activity import total_activity
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.flow.compiler import Compiled
from neura.flow.evaluation import Bound, Evaluation
from neura.flow.fitting import FittedPartition, Fitting
from neura.flow.outcome import MappedPhase, Outcome, link
from neura.flow.phase_rows import phase_rows
from neura.flow.selection import Selection, VariantSelector
from neura.flow.sizing import fitted_array
from neura.frontend.load import Kernel, load_kernel
from neura.garbage import seldom_collected
from neura.mapping.utilization import utilization
from neura.options import CompileOptions, KernelSource, MapOptions
from neura.passes.target import Target

_LAST_RESORTS = 3


def run(
    source: KernelSource,
    array: Array | None = None,
    compile_options: CompileOptions = CompileOptions(),  # noqa: B008 - frozen
    map_options: MapOptions = MapOptions(),  # noqa: B008
) -> Outcome:
    """Raises `InputError` for a fault of the kernel or its inputs. A fault of the design is a status.

    Without an array, it runs on a 4x4 mesh with what the kernel needs.
    """
    kernel = load_kernel(source)
    array = array or fitted_array(kernel, compile_options)
    return evaluate(Compiled(kernel, compile_options, Target.of(array)), array, map_options)


@seldom_collected()
def evaluate(compiled: Compiled, array: Array, options: MapOptions) -> Outcome:
    kernel = compiled.kernel
    row = Evaluation("mismatch", footprint_bytes=kernel.data_bytes, fallback=_fallback(kernel))
    outcome = Outcome(kernel, array, options, row)
    try:
        fitting = Fitting(compiled, array, options.mapping_mode == "spatial-only")
        selector = VariantSelector(array, options)
        selection = _selected(fitting, selector)
        outcome = _with(outcome, map_seconds=selector.seconds, map_work=selector.work)
        if not selection:
            return _not_found(outcome, fitting.candidates, str(selector.failure))
        outcome = _linked(outcome, selection)
        return _verified(outcome, compiled, selection)
    except Unmappable as cause:
        return _with(outcome, status="unmappable", message=str(cause))
    except Mismatch as cause:
        return _with(outcome, message=str(cause))


def _selected(fitting: Fitting, selector: VariantSelector) -> Selection | None:
    selection = selector.select(fitting.candidates) or selector.select(fitting.reserves())
    for _ in range(_LAST_RESORTS):
        if selection or not selector.unmapped:
            break
        failed, selector.unmapped = selector.unmapped, None
        selection = selector.select(fitting.shorter_than(failed))
    return selection


def _with(outcome: Outcome, **figures: object) -> Outcome:
    return replace(outcome, evaluation=replace(outcome.evaluation, **figures))  # type: ignore[arg-type]


def _fallback(kernel: Kernel, selection: Selection | None = None) -> str:
    causes = dict.fromkeys(variant.fallback for variant in (selection.variants if selection else ()))
    notes = [f"compiled again, for {kernel.recompiled}"] if kernel.recompiled else []
    return "; ".join([*notes, *(f"flattened as under baseline, since {cause}" for cause in causes if cause)])


def _not_found(outcome: Outcome, candidates: list[FittedPartition], message: str) -> Outcome:
    """With the bounds of the longest phase, where that is shortest."""
    mii = attrgetter("mii")
    longest = (
        max((min((fit.bounds for fit in fits), key=mii) for fits in one.fits), key=mii) for one in candidates
    )
    least = min(longest, key=mii)
    figures = {"rec_mii": least.rec_mii, "res_mii": least.res_mii, "limit": "config_words"}
    return _with(outcome, status="not_found", message=message, **figures)


def _linked(outcome: Outcome, selection: Selection) -> Outcome:
    partition, array = selection.partition, outcome.array
    phases = tuple(map(MappedPhase, (variant.graph for variant in selection.variants), selection.results))
    iis = [result.mapping.ii for result in selection.results]
    homes, sequence = partition.overlays.configured(iis, array.config_words)
    layout = lay_out(partition.storage, array, selection.starts)
    executable = link(partition.interface, array, phases, homes, sequence, layout)
    outcome = replace(outcome, phases=phases, executable=executable)
    likely = [
        v.cycles(r.mapping.ii, r.mapping.times)
        for v, r in zip(selection.variants, selection.results, strict=True)
    ]
    outcome = _describing(outcome, selection, likely.index(max(likely)))
    return _with(outcome, fallback=_fallback(outcome.kernel, selection))


def _describing(outcome: Outcome, selection: Selection, phase: int) -> Outcome:
    """With that phase's figures at the top of the row."""
    variant, mapped = selection.variants[phase], selection.results[phase]
    used = utilization(variant.graph, outcome.array, mapped.mapping)
    return _with(
        replace(outcome, hottest=phase),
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
    )


def _verified(outcome: Outcome, compiled: Compiled, selection: Selection) -> Outcome:
    assert outcome.executable
    kernel, waves = compiled.kernel, sum(variant.profile.waves for variant in selection.variants)
    simulation = simulate(outcome.executable, kernel.inputs, selection.variants[0].reference, waves)
    wrong = difference(kernel.expected, simulation.state, compiled.tolerance)
    rows = phase_rows(kernel, selection, simulation)
    if (hottest := max(range(len(rows)), key=lambda phase: rows[phase].cycles)) != outcome.hottest:
        outcome = _describing(outcome, selection, hottest)
    return _with(
        replace(outcome, state=simulation.state),
        status="mismatch" if wrong else "ok",
        message=wrong or "",
        verified=not wrong,
        cycles=simulation.cycles,
        waves=simulation.waves,
        simulated_waves=simulation.simulated_waves,
        useful_utilization=simulation.useful_operations / (len(outcome.array.tiles) * simulation.cycles),
        limit=rows[hottest].limit,
        limit_detail=rows[hottest].limit_detail,
        stall_cycles=simulation.stall_cycles,
        reconfiguration_cycles=sum(row.reconfiguration_cycles for row in rows),
        dma_wait_cycles=sum(row.dma_wait_cycles for row in rows),
        first_filling_cycles=simulation.first_filling_cycles,
        dram_bytes=simulation.activity.dram_bytes,
        phases=rows,
        activity=simulation.activity,
    )


@seldom_collected()
def bound(compiled: Compiled, array: Array) -> Bound:
    """The least over all that `evaluate` may choose, but for its last resorts. Raises `Unmappable`."""
    try:
        fitting = Fitting(compiled, array)
        partitions = [one.fits for one in (*fitting.candidates, *fitting.reserves())]
    except Mismatch as fault:
        raise Unmappable(str(fault)) from None
    quickest = min(
        ([min(fits, key=lambda fit: fit.least_cycles(array)) for fits in phases] for phases in partitions),
        key=lambda fits: sum(fit.least_cycles(array) for fit in fits),
    )
    cycles = sum(fit.least_cycles(array) for fit in quickest)
    least = _least(
        [
            total_activity([_least([fit.variant.activity for fit in fits]) for fits in phases])
            for phases in partitions
        ]
    )
    # Any phase that runs may turn out to be the one with most cycles.
    ran = (fit for phases in partitions for fits in phases for fit in fits if fit.variant.profile.runs)
    return Bound(
        cycles,
        min(fit.bounds.mii / fit.variant.unroll for fit in ran),
        replace(least, cycles=cycles),
        sum(fit.likely_stall_cycles(array) for fit in quickest),
    )


def _least(done: list[Activity]) -> Activity:
    operations = {kind: min(one.operations.get(kind, 0) for one in done) for kind in done[0].operations}
    return Activity(0, operations, min(one.loads for one in done), min(one.stores for one in done), (), 0, 0)


def warm_up(mapper: str = MapOptions.mapper) -> None:
    """Compiles, or loads from numba's cache, the code that an evaluation with this mapper runs."""
    from arch_space.build import build_array
    from neura.kernels import bundled

    run(bundled("fir"), build_array(), CompileOptions(unroll=1), MapOptions(mapper))
