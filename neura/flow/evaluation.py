"""What the flow reports about one kernel on one array."""

from dataclasses import dataclass
from typing import Literal

from arch_space.activity import Activity
from neura.mapping.limit import Limit

Status = Literal["ok", "unmappable", "not_found", "compile_error", "mismatch", "timeout", "crashed"]
UNDECIDED: tuple[Status, ...] = ("not_found", "timeout", "crashed")
"""A row with one of these says nothing about whether the design can run the kernel."""


@dataclass(frozen=True)
class Evaluation:
    """A figure is None when the flow stopped before it was known."""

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
    limit: Limit | None = None
    limit_detail: str = ""
    footprint_bytes: int | None = None
    map_seconds: float | None = None
    map_work: int | None = None
    activity: Activity | None = None


@dataclass(frozen=True)
class Bound:
    """What no mapping of a kernel on an array can beat, known without mapping."""

    cycles: int
    ii_per_iteration: float
    activity: Activity
    """No run does less than this."""
