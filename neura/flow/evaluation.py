"""What the flow reports about one kernel on one array."""

from dataclasses import dataclass
from typing import Literal

from arch_space.activity import Activity

Status = Literal["ok", "unmappable", "not_found", "compile_error", "mismatch", "timeout", "crashed"]
UNDECIDED: tuple[Status, ...] = ("not_found", "timeout", "crashed")
"""A row with one of these says nothing about whether the design can run the kernel."""


@dataclass(frozen=True)
class PhaseRow:
    """One modulo schedule of a kernel. Counts are summed over its runs."""

    name: str
    first_line: int
    last_line: int
    """In the kernel's source; both 0 when unknown."""
    ii: int
    ops: int
    unroll_factor: int
    runs: int
    waves: int
    cycles: int
    """The three figures below are part of them, so the phases' cycles add up to the kernel's."""
    stall_cycles: int
    reconfiguration_cycles: int
    dma_wait_cycles: int
    limit: str
    limit_detail: str
    dram_bytes: int = 0
    """Of the transfers that it set up."""
    multiply_adds: int = 0
    """Of the layers of a model whose longest phase this is."""


@dataclass(frozen=True)
class Evaluation:
    """A figure is None when the flow stopped before it was known.

    Those from `ii` to `unroll_factor`, the utilisations of slots and the limit describe the phase with most
    cycles.
    """

    status: Status
    message: str = ""
    verified: bool = False
    ii: int | None = None
    ii_per_iteration: float | None = None
    rec_mii: int | None = None
    res_mii: int | None = None
    ii_optimal: bool | None = None
    ops: int | None = None
    unroll_factor: int | None = None
    cycles: int | None = None
    waves: int | None = None
    simulated_waves: int | None = None
    fu_utilization: float | None = None
    link_utilization: float | None = None
    register_utilization: float | None = None
    useful_utilization: float | None = None
    limit: str | None = None
    limit_detail: str = ""
    footprint_bytes: int | None = None
    map_seconds: float | None = None
    map_work: int | None = None
    stall_cycles: int | None = None
    reconfiguration_cycles: int | None = None
    dma_wait_cycles: int | None = None
    first_filling_cycles: int | None = None
    """To load the configuration memory before the run. No part of `cycles`."""
    dram_bytes: int | None = None
    fallback: str = ""
    """Why the source was compiled a second time, or flattened as under `baseline`."""
    phases: tuple[PhaseRow, ...] = ()
    activity: Activity | None = None


@dataclass(frozen=True)
class Bound:
    """What no mapping of a kernel on an array can beat, known without mapping."""

    cycles: int
    ii_per_iteration: float
    activity: Activity
    """No run does less than this."""
    likely_stall_cycles: float = 0
    """What bank conflicts would add to `cycles`. It is a guess, and no bound."""
