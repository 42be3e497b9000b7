"""What happened to each kernel."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dashboards.measures import count, listed
from dashboards.sweep import Sweep
from neura.flow.evaluation import UNDECIDED
from neura.mapping.limit import split_limit

KEYS = ["design_id", "kernel"]
WAITS = {"stall_cycles": "Stalls", "reconfiguration_cycles": "Reconfiguring", "dma_wait_cycles": "DMA waits"}
"""The parts of a run's cycles in which the array stands still."""
FIGURES = [
    "ii",
    "bound",
    "ii_per_iteration",
    "cycles",
    *WAITS,
    "dram_bytes",
    "time_us",
    "power_mw",
    "energy_nj",
    "fu_utilization",
    "useful_utilization",
]

COLUMNS = [
    *(*KEYS, "seed", "status", "message", "limit", "limit_detail", "unroll_factor", "rec_mii", "res_mii"),
    *("inputs_from", "fallback", "rtl_verified"),
    *(name for name in FIGURES if name != "bound"),
]
"""All that the query commands read of the evaluations."""


def bound(rows: pd.DataFrame) -> pd.Series:
    return np.fmax(rows["rec_mii"].astype(float), rows["res_mii"].astype(float))


def by_kernel(sweep: Sweep, designs: Sequence[str] | None = None) -> pd.DataFrame:
    """A row for each design and kernel, all of whose figures are one seed's.

    That is a seed that failed, if any did, since the design then fails. Otherwise it is the median seed.
    """
    rows = sweep.evaluations
    rows = rows if designs is None else rows[rows["design_id"].isin(designs)]
    rows = rows.assign(bound=bound(rows)).astype(dict.fromkeys(FIGURES, float)).reset_index(drop=True)
    ok = rows["status"] == "ok"
    rows.loc[~ok, [name for name in FIGURES if name != "bound"]] = np.nan
    rows = rows.assign(ok=ok, detail=rows["limit_detail"].where(ok, rows["message"]))
    rows["undecided"] = rows["status"].isin(UNDECIDED)
    groups = rows.sort_values(["ok", "undecided", "cycles", "seed"]).groupby(KEYS, sort=False)
    middle = groups["ok"].transform("all") * ((groups["ok"].transform("size") - 1) // 2)
    is_chosen = groups.cumcount() == middle
    described = [*KEYS, "seed", "status", "unroll_factor", "limit", "detail", "fallback", "rtl_verified"]
    spread = groups.agg(
        cycles_low=("cycles", "min"),
        cycles_high=("cycles", "max"),
        seeds_ok=("ok", "sum"),
        seeds=("ok", "size"),
    )
    chosen = rows.loc[is_chosen.index[is_chosen], [*described, *FIGURES]]
    return chosen.join(spread, on=KEYS).reset_index(drop=True)


def kernels_of(sweep: Sweep, design_id: str) -> pd.DataFrame:
    """One design's kernels, in the experiment's order."""
    table = by_kernel(sweep, [design_id]).drop(columns="design_id").set_index("kernel")
    table = table.reindex([kernel for kernel in sweep.kernels if kernel in table.index])
    return table.assign(inputs_from=table.index.map(sweep.inputs))


def phases_of(sweep: Sweep, design_id: str) -> pd.DataFrame:
    """One design's phases under each kernel's middle seed, with their `share` of the kernel's time."""
    runs = kernels_of(sweep, design_id)["seed"].reset_index()
    rows = runs.merge(sweep.phases[sweep.phases["design_id"] == design_id]).drop(
        columns=["design_id", "fingerprint"]
    )
    return rows.assign(share=rows["cycles"] / rows.groupby("kernel")["cycles"].transform("sum"))


def compare(sweep: Sweep, first: str, second: str) -> pd.DataFrame:
    """Two designs, kernel by kernel. A difference is within the noise if the seeds' ranges overlap."""
    a, b = kernels_of(sweep, first).align(kernels_of(sweep, second), axis=0)
    names = ("status", "ii_per_iteration", "cycles", "energy_nj", "limit")
    table = pd.DataFrame(
        {f"{name}_{side}": rows[name] for name in names for side, rows in [("a", a), ("b", b)]}
    )
    table["cycles_ratio"] = b["cycles"] / a["cycles"]
    if sweep.seeds > 1:
        for side, rows in [("a", a), ("b", b)]:
            spread = rows[["cycles_low", "cycles_high", "seeds_ok", "seeds"]]
            table = table.join(spread.add_suffix(f"_{side}"))
        table["within_noise"] = (a["cycles_low"] <= b["cycles_high"]) & (b["cycles_low"] <= a["cycles_high"])
    return table.reset_index()


def limits(sweep: Sweep, cells: pd.DataFrame) -> pd.DataFrame:
    """How many of the designs in `cells` each limit holds back, by kernel."""
    rows = cells[cells["status"] == "ok"]
    rows = rows.assign(limit=rows["limit"].map(split_limit, na_action="ignore")).explode("limit")
    counts = rows.groupby(["kernel", "limit"]).size().unstack(fill_value=0)
    return counts.reindex([kernel for kernel in sweep.kernels if kernel in counts.index])


def verification(sweep: Sweep) -> str:
    rows = sweep.evaluations
    failed = rows.loc[rows["status"] != "ok", "status"].value_counts()
    kinds = listed([f"{amount:,} {status}" for status, amount in failed.items()])
    ran = rows["rtl_verified"].dropna()
    on_rtl = f" {int(ran.sum()):,} of the {len(ran):,} that also ran on the RTL agreed." if len(ran) else ""
    failing = len(sweep.designs) - len(sweep.measured)
    designs = f" A kernel fails on {failing:,} of {count(len(sweep.designs), 'design')}." if failing else ""
    return (
        f"{rows['verified'].sum():,} of {count(len(rows), 'evaluation')} ran in the cycle simulator and "
        f"matched the native result. {f'{failed.sum():,} failed: {kinds}' if kinds else 'None failed'}."
        f"{on_rtl}{designs}"
    )
