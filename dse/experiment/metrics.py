"""What designs are judged by. Objectives, constraints, columns, bounds and the report all read `METRICS`."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from arch_space.activity import Activity
from arch_space.cost import AREA_PARTS, ENERGY_PARTS, Hardware
from neura.flow.evaluation import Bound, Evaluation
from userfiles.documents import one_of

Figures = dict[str, float]
"""By metric."""
_MODEL_ERROR = 0.1


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    _: KW_ONLY
    maximise: bool = False
    aliases: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """What it is the sum of. Each has a column."""
    error: float = 0
    """The least relative difference that the cost model tells. 0 for what is counted."""
    tight_bound: bool = True
    """Whether designs usually come close to their bound."""

    @property
    def sign(self) -> int:
        """Multiplied by this, less is better."""
        return -1 if self.maximise else 1

    @property
    def part_columns(self) -> dict[str, str]:
        return {part: f"{self.name}_{part}" for part in self.parts}


@dataclass(frozen=True, kw_only=True)
class HardwareMetric(Metric):
    """Known exactly without running a kernel. One with `parts` gives its value by part."""

    value: Callable[[Hardware], Any]


@dataclass(frozen=True, kw_only=True)
class KernelMetric(Metric):
    """Measured on each kernel: by default, the evaluation's field of this name."""

    summed: bool
    """Under `combine: sum` the kernels add up. If not, they are averaged."""
    bound: Callable[[Hardware, Bound], float]
    value: Callable[[Hardware, Evaluation], Any] | None = None


@dataclass(frozen=True, kw_only=True)
class DerivedMetric(Metric):
    """A formula over the metrics before it, whether those are a kernel's, a design's or bounds."""

    value: Callable[[Hardware, Mapping[str, float], float | None], float]
    """The last argument is the experiment's `rate_hz`."""
    bound: Callable[[Hardware, Mapping[str, float], float | None], float] | None = None
    """From the others' bounds, where `value` of those is no bound."""


def _power(hardware: Hardware, known: Mapping[str, float], rate_hz: float | None) -> float:
    return hardware.power_mw(known["energy_nj"], known["time_us"], rate_hz)


def _least_power(hardware: Hardware, bounds: Mapping[str, float], rate_hz: float | None) -> float:
    """Without a rate, a slower run spreads its energy thinner, down to that of cycles that do nothing."""
    if rate_hz and bounds["time_us"] * rate_hz <= 1e6:
        return _power(hardware, bounds, rate_hz)
    idle = hardware.energy(Activity(1, {}, 0, 0, (), 0, 0, idle_cycles=1))
    return sum(idle.values()) / hardware.time_us(1) * (1 - 1e-9)


def _utilization(name: str, label: str, unit: str = "share of slots") -> Metric:
    aliases = (name.replace("ization", "isation"),)
    return KernelMetric(
        name, label, unit, maximise=True, aliases=aliases, tight_bound=False, summed=False, bound=lambda *_: 1
    )


_ALL = (
    KernelMetric("cycles", "cycle count", "", summed=True, bound=lambda _, least: least.cycles),
    HardwareMetric(
        *("clock_ns", "clock period", "ns"),
        aliases=("clock",),
        error=_MODEL_ERROR,
        value=lambda hardware: hardware.clock_ns,
    ),
    DerivedMetric(
        *("time_us", "run time", "µs"),
        aliases=("time",),
        error=_MODEL_ERROR,
        value=lambda hardware, known, _: hardware.time_us(known["cycles"]),
    ),
    HardwareMetric(
        *("area_mm2", "area", "mm²"),
        aliases=("area",),
        parts=AREA_PARTS,
        error=_MODEL_ERROR,
        value=lambda hardware: hardware.area,
    ),
    KernelMetric(
        *("energy_nj", "energy", "nJ"),
        aliases=("energy",),
        parts=ENERGY_PARTS,
        error=_MODEL_ERROR,
        summed=True,
        value=lambda hardware, run: run.activity and hardware.energy(run.activity),
        bound=lambda hardware, least: sum(hardware.energy(least.activity).values()),
    ),
    DerivedMetric(
        *("power_mw", "power", "mW"),
        aliases=("power",),
        error=_MODEL_ERROR,
        tight_bound=False,
        value=_power,
        bound=_least_power,
    ),
    DerivedMetric(
        *("edp", "energy-delay product", "nJ·ns"),
        aliases=("energy_delay_product",),
        error=_MODEL_ERROR,
        value=lambda _, known, __: known["energy_nj"] * known["time_us"] * 1000,
    ),
    KernelMetric(
        *("ii_per_iteration", "II per iteration", "cycles"),
        aliases=("ii",),
        summed=False,
        bound=lambda _, least: least.ii_per_iteration,
    ),
    _utilization("fu_utilization", "unit utilisation"),
    _utilization("link_utilization", "link utilisation"),
    _utilization("register_utilization", "register utilisation"),
    _utilization("useful_utilization", "useful utilisation", "share of tile cycles"),
)
METRICS: dict[str, Metric] = {metric.name: metric for metric in _ALL}
OF_HARDWARE = tuple(metric for metric in _ALL if isinstance(metric, HardwareMetric))
OF_KERNELS = tuple(metric for metric in _ALL if isinstance(metric, KernelMetric))
DERIVED = tuple(metric for metric in _ALL if isinstance(metric, DerivedMetric))

METRIC_NAME = one_of("objective", METRICS, {alias: each.name for each in _ALL for alias in each.aliases})
METRIC_COLUMNS = (*METRICS, *(column for metric in _ALL for column in metric.part_columns.values()))
BOUND_COLUMNS = {each.name: f"bound_{each.name}" for each in (*OF_KERNELS, *DERIVED) if not each.maximise}
"""For a design that is undecided: no kernel is proven to fail, but one has no result."""
