"""The optimiser's passes, in order."""

from dataclasses import dataclass, replace

from neura.ir import Function
from neura.ir.size import check_size, likely_size
from neura.passes.dead_code import remove_dead_code
from neura.passes.legalise.legaliser import legalise
from neura.passes.optimise import nest
from neura.passes.optimise.addresses import fold_addresses
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.if_conversion import if_convert
from neura.passes.optimise.increments import select_increments
from neura.passes.optimise.induction_variables import count_loops
from neura.passes.optimise.min_max import expand_min_max, find_min_max
from neura.passes.optimise.negate_factors import negate_factors
from neura.passes.optimise.reductions import isolate_reductions, merge_nested_accumulators
from neura.passes.optimise.scalar_replacement import reuse_loads
from neura.passes.optimise.simplify import simplify
from neura.passes.optimise.speculate import Extents, extents_of, speculate_loads
from neura.passes.optimise.store_bypass import bypass_stores
from neura.passes.optimise.store_forwarding import forward_across_iterations, forward_within_iterations
from neura.passes.optimise.store_sinking import sink_stores
from neura.passes.optimise.to_cfg import to_cfg
from neura.passes.optimise.to_dataflow import to_dataflow
from neura.passes.optimise.tree_height import reduce_tree_height
from neura.passes.optimise.unroll import unroll
from neura.passes.optimise.unroll_and_jam import unroll_and_jam
from neura.passes.optimise.unroll_factors import Factors, jammed
from neura.passes.optimise.vectorise import vectorise
from neura.passes.pipelines import baseline
from neura.passes.target import Target


@dataclass(frozen=True)
class Plan:
    """The choices that trade slots, waves and recurrences against each other. None changes a result."""

    factors: Factors
    pause: int = 0
    """Idle waves after each iteration of a loop that holds others, which its recurrence can spread over."""
    forward: bool = False
    reuse: bool = False
    bypass: bool = False
    fused: bool = True
    """False keeps apart the floating-point operations whose fused form is slower on a chain of sums."""
    run: int = 4
    """Products in one fused chain."""
    quotas: tuple[tuple[str, int], ...] = ()
    """The most uses of some custom units. Ordinary units do the rest."""


def remove_accesses(body: list[nest.Item], extents: Extents) -> None:
    """Keeps in values what the source passes through memory."""
    sink_stores(body)
    # Without their guards, more loads turn out to be the same load.
    speculate_loads(body, extents)
    ExactDependences(nest.copy(body)).mark_origins(body)
    forward_within_iterations(body)
    simplify(body)


def _flattened_as_upstream(function: Function, body: list[nest.Item], selects: bool) -> Function | None:
    """With no counters, and no `phi` that two values reach at once. None if a value must wait for waves."""
    if any(loop.pause for loop in nest.loops(body)) or any(s.name == "delay" for s in nest.steps(body)):
        return None
    lanes = {nest.Test(lane.running) for loop in nest.loops(body) for lane in loop.lanes}
    for step in nest.steps(body):
        # Only a counter makes an index invalid past its loop's end.
        step.guard = (*(test for test in step.wanted if test in lanes), *step.guard)
        match step.arms:
            case ((nest.Test(test, wanted),),) if selects:
                step.operands = [test, *(step.operands if wanted else step.operands[::-1])]
                step.name, step.arms, step.guard = "sel", (), ()
    return baseline(to_cfg(function, body))


class Optimiser:
    """Does once what all plans share. Raises `Unstructured` for control flow that has no form as a nest."""

    def __init__(self, function: Function, target: Target, reassociate: bool) -> None:
        self.function, self.target, self.reassociate = function, target, reassociate
        self.operations = operations = target.operations
        slow = {
            n for n in ("fmul_fadd", "fadd_fadd") if target.timing(n).cycles > target.timing("fadd").cycles
        }
        self.unfused = replace(target, operations=operations - slow)
        self.extents = extents_of(function)
        self.body = body = if_convert(function)
        simplify(body)
        if "loop_control" in operations or target.is_upstream:  # there, only to unroll by
            count_loops(body, self.extents)
        remove_accesses(body, self.extents)
        find_min_max(body)
        simplify(body)
        self.lanes = vectorise(body, target) if target.lanes > 1 else {}
        """By header, the trips of the source that one iteration does."""
        if self.lanes:
            simplify(body)
        self.dependences = ExactDependences(body)

    def optimise(self, plan: Plan) -> tuple[Function, list[nest.Item]] | None:
        """A dataflow function and its nest. None if the plan asks for something that does not apply."""
        body = nest.copy(self.body)
        self.dependences.mark_origins(body)
        if outer_factors := jammed(nest.loops(body), plan.factors):
            unroll_and_jam(body, outer_factors)
            simplify(body)
        if plan.forward:
            if not forward_across_iterations(body):
                return None
            simplify(body)
        isolate_reductions(body, self.reassociate)
        select_increments(body)
        simplify(body)
        unroll(body, plan.factors | dict.fromkeys(outer_factors, 1))
        simplify(body)
        if max(plan.factors.values(), default=1) > 1:
            size = likely_size(step.name for step in nest.steps(body))
            check_size(f"once unrolled, '{self.function.name}'", size)
        # Again, now that copies have constant indices and neighbours to share loads with.
        speculate_loads(body, self.extents)
        forward_within_iterations(body)
        simplify(body)
        target = self.target if plan.fused else self.unfused
        if "fmul_fadd" in target.operations:
            negate_factors(body)
        if plan.reuse and not reuse_loads(body):
            return None
        if plan.bypass and not bypass_stores(body):
            return None
        outer = [loop for loop in nest.loops(body) if not loop.is_innermost]
        if plan.pause and not outer:
            return None
        for loop in outer:
            loop.pause = plan.pause
        # Before trees are rebuilt, since that forgets which sums cannot overflow.
        fold_addresses(body, indexed={"load_indexed", "store_indexed"} <= self.operations)
        simplify(body)
        reduce_tree_height(body, self.reassociate, plan.run)
        expand_min_max(body)
        simplify(body)
        if target.is_upstream:
            plain = _flattened_as_upstream(self.function, body, "sel" in self.operations)
            return (legalise(plain, target, optimise=True), body) if plain else None
        merge_nested_accumulators(body)
        flat = to_dataflow(self.function, body, self.operations)
        remove_dead_code(flat)
        return legalise(flat, target, optimise=True, quotas=dict(plan.quotas)), body
