"""The dataflow graphs that may stand for one phase, from which each array chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf
from typing import NamedTuple, TypeVar

from arch_space.activity import Activity
from neura.execution.activity import least_activity
from neura.execution.dataflow import Run
from neura.execution.phased import PhaseProfile
from neura.ir import Function
from neura.ir.opcodes import RETURNS, STORES
from neura.ir.size import MAX_OPERATIONS, check_size
from neura.mapping.graph import Graph
from neura.options import CompileOptions
from neura.passes.legalise.legaliser import legalise
from neura.passes.optimise.if_conversion import Unstructured
from neura.passes.optimise.optimiser import Optimiser
from neura.passes.optimise.plans import Candidate, Planner, recurrence_of
from neura.passes.pipelines import baseline
from neura.passes.target import Target

Number = TypeVar("Number", int, float)

CHANGE_CYCLES = 2
"""Between one phase's last operation and the next one's first."""

_SHORT_RECURRENCE = 4
"""Plain flattening gives no loop a shorter one."""
_WORTH_OPS, _ALWAYS_WORTH_OPS = 4000, 64
"""Unrolling to n operations leaves an overhead of 1/n and takes time n to compile: hence a square root."""
_SIZES = (56, 120, 280, inf)
"""Operations. Arrays of one `Target` differ in tiles and configuration words, and phases share them."""
_NEARLY_AS_FAST = 1.04


class Proposal(NamedTuple):
    """A variant that has not run yet."""

    graph: Graph
    unroll: int
    work: float
    """A guess at the operations that it takes to run."""
    cycles: float
    """A guess, for the target."""
    fallback: str = ""


@dataclass(frozen=True, eq=False)
class Variant:
    graph: Graph
    unroll: int
    """The iterations of the hottest source loop that one wave does."""
    fallback: str
    """Why it is flattened as under `baseline`, though the optimiser was asked for."""
    profile: PhaseProfile
    reference: Run | None
    """Of a kernel of one phase that is too long to simulate whole."""

    @cached_property
    def last_waves(self) -> list[int] | None:
        """Only the kernel's last phase may end before it has drained."""
        return self.profile.last_waves.tolist() if self.profile.ends_kernel else None

    @cached_property
    def typical_last_waves(self) -> list[int] | None:
        """For the mapper. A phase that drains waits for each store and return of its mean run's last wave."""
        if self.last_waves or not self.profile.runs:
            return self.last_waves
        final = ceil(self.profile.waves / self.profile.runs) - 1
        return [final if op.name in STORES | RETURNS else -1 for op in self.graph.ops]

    @cached_property
    def activity(self) -> Activity:
        """What it does on any array, routing and time aside."""
        return least_activity(self.graph.ops, self.profile.result_counts, 0)

    def cycles(self, ii: Number, times: Sequence[int]) -> Number:
        """Of all its runs, without stalls, if operations start at `times`."""
        runs, waves = self.profile.runs, self.profile.waves
        drain = max(times) + 1 + CHANGE_CYCLES
        if not self.last_waves:
            return (waves - runs) * ii + runs * drain
        final = max(self.last_waves)
        ends = zip(self.last_waves, times, strict=True)
        tail = max((wave - final) * ii + time + 1 for wave, time in ends if wave >= 0)
        return (waves - runs) * ii + (runs - 1) * drain + tail


def propose(
    function: Function, counts: dict[int, int], options: CompileOptions, target: Target, share: float = 1
) -> list[Proposal]:
    """The plainest comes first. Code that never ran gets no other. `share` is of the kernel's work."""
    runs = next(iter(counts.values()))
    each_run = {label: ceil(count / max(1, runs)) for label, count in counts.items()}
    candidates: list[Candidate] = []
    cause = ""
    try:
        if options.opt == "full":
            planner = Planner(Optimiser(function, target, options.reassociate), each_run)
            planner.max_ops = min(planner.max_ops, max(_ALWAYS_WORTH_OPS, int(_WORTH_OPS * share**0.5)))
            candidates = planner.candidates(options.unroll if runs else 1)
    except Unstructured:
        cause = "its control flow is irreducible or has too many branches"
    proposals = [Proposal(c.graph, c.unroll, runs * c.waves * len(c.graph.ops), c.cycles) for c in candidates]
    if not proposals:
        proposals = [Proposal(_flattened(function, target), 1, 0, 0, cause)]
    elif runs and options.unroll in ("auto", 1) and candidates[0].recurrence > _SHORT_RECURRENCE:
        # Round loops that depend on data, the optimiser's recurrence may be the longer one.
        graph = _flattened(function, target)
        if len(graph.ops) <= MAX_OPERATIONS and recurrence_of(graph, target) < candidates[0].recurrence:
            proposals.append(proposals[0]._replace(graph=graph, unroll=1, fallback="that is faster"))
    for proposal in proposals:
        check_size(f"as a dataflow graph, '{function.name}'", len(proposal.graph.ops))
    return proposals if runs else proposals[:1]


def likeliest(proposals: list[Proposal]) -> list[Proposal]:
    """The plainest, for an array that holds no other, and the best within each of a few sizes."""
    kept = [proposals[0]]
    for size in _SIZES:
        within = [proposals[0], *(proposal for proposal in proposals if len(proposal.graph.ops) <= size)]
        enough = _NEARLY_AS_FAST * min(proposal.cycles for proposal in within)
        best = min((one for one in within if one.cycles <= enough), key=lambda one: len(one.graph.ops))
        kept += [] if any(best is proposal for proposal in kept) else [best]
    return kept


def _flattened(function: Function, target: Target) -> Graph:
    return Graph.of(legalise(baseline(function), target))
