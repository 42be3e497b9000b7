"""Tables as people read them, in the terminal and in the report: headings with units, and cells as text."""

import shlex

import pandas as pd

from dashboards.analysis import effects as analysis
from dashboards.analysis.kernels import WAITS
from dashboards.measures import Measure, capital, change, count, number
from dashboards.sweep import Sweep, array_name
from neura.mapping.limit import advice

DESIGN = "Design"
"""The heading of a column of design ids."""
LONGEST_FIGURE = 42
NOISE = "≈ "
ALIKE_NOTE = "Alike: further designs with the same array, or within the cost model's error."
MOST_PHASES = 12
"""Of one kernel."""


def is_numeric(column: pd.Series) -> bool:
    """Whether it is mostly figures; a failure's status may stand among them."""
    figures = column.str.match(r"(?!\d+×)[\d+−–×≈]|same$")
    return bool(column.name != DESIGN and not is_prose(column) and figures.mean() >= 0.5)


def is_prose(column: pd.Series) -> bool:
    return bool(column.str.len().max() > LONGEST_FIGURE)


def designs(sweep: Sweep, rows: pd.DataFrame, shown: tuple[Measure, ...]) -> pd.DataFrame:
    """Designs' figures, and what varies between them."""
    figures = pd.DataFrame({each.title: rows[each.name].map(number) for each in shown})
    table = figures.join(sweep.settings.loc[rows.index].astype(str))
    if "alike" in rows and rows["alike"].any():
        table["Alike"] = [f"+{amount}" if amount else "–" for amount in rows["alike"]]
    if rows["rtl_verified"].notna().any():
        table["On the RTL"] = _verdicts(rows["rtl_verified"])
    return table.rename_axis(DESIGN).reset_index()


def kernels(rows: pd.DataFrame) -> pd.DataFrame:
    """One design's kernels."""
    columns = {"ii": "II", "bound": "Bound", "ii_per_iteration": "II per iteration", "cycles": "Cycles"}
    table = rows[list(columns)].map(number).rename(columns=columns)
    table["Cycles"] += _ranges(rows["cycles_low"], rows["cycles_high"])
    for column, heading in (WAITS | {"dram_bytes": "DRAM bytes"}).items():
        if rows[column].any():
            table[heading] = rows[column].map(number)
    table["Time (µs)"] = rows["time_us"].map(number)
    if (rows["seeds"] > 1).any():
        table["Seed"] = rows["seed"].map(number)
        table["Seeds ok"] = _share(rows["seeds_ok"], rows["seeds"])
    if rows["rtl_verified"].notna().any():
        table["On the RTL"] = _verdicts(rows["rtl_verified"])
    table["Limit or failure"] = _causes(rows)
    return table.rename_axis("Kernel").reset_index()


def phases(rows: pd.DataFrame) -> pd.DataFrame:
    """Where the time goes in the kernels that have several phases: the longest of each, in their order."""
    by_kernel = rows.groupby("kernel")["share"]
    rows = rows[
        (by_kernel.transform("size") > 1) & (by_kernel.rank(method="first", ascending=False) <= MOST_PHASES)
    ]
    spans = zip(rows["first_line"], rows["last_line"], strict=True)
    table = pd.DataFrame({"Kernel": rows["kernel"], "Phase": rows["phase"].map(number)})
    table["Lines"] = [f"{first}–{last}" if first < last else str(first or "–") for first, last in spans]
    if not rows["name"].str.startswith("line").all():
        table["Name"] = rows["name"]
    table["Share of time"] = rows["share"].map("{:.1%}".format)
    counts = {"ii": "II", "runs": "Runs", "cycles": "Cycles", **WAITS, "dram_bytes": "DRAM bytes"}
    for column, heading in counts.items():
        if rows[column].any():
            table[heading] = rows[column].map(number)
    return table.assign(Limit=rows["limit"])


def layers(rows: pd.DataFrame) -> pd.DataFrame:
    """The layers of the kernels that are models, from their phases, and then each whole model."""
    rows = rows[rows.groupby("kernel")["multiply_adds"].transform("sum") > 0]
    summed = ["share", "cycles", "multiply_adds", "time_us", "energy_nj", "dram_bytes"]
    wholes = rows.groupby("kernel", sort=False)[summed].sum().reset_index()
    wholes["name"] = [f"All, {number(1e6 / time)} inferences a second" for time in wholes["time_us"]]
    # In the order in which they end, since a layer's weights may be fetched long before.
    parts = rows[::-1].groupby(["kernel", "name"], sort=False)[summed].sum()[::-1].reset_index()
    rows = pd.concat([parts, wholes]).sort_values("kernel", kind="stable").reset_index(drop=True)
    table = {
        "Kernel": rows["kernel"],
        "Layer": rows["name"],
        "Share of time": rows["share"].map("{:.1%}".format),
        "Cycles": rows["cycles"].map(number),
        "Multiply-adds a cycle": (rows["multiply_adds"] / rows["cycles"]).map(number),
        "Energy (nJ)": rows["energy_nj"].map(number),
        "DRAM bytes": rows["dram_bytes"].map(number),
    }
    return pd.DataFrame(table)


def comparison(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The kernels' cycles, and what explains them."""
    cycles, causes = (pd.DataFrame({"Kernel": rows["kernel"]}) for _ in range(2))
    for side in "AB":
        own = rows.rename(columns=lambda name, side=side: name.removesuffix(f"_{side.lower()}"))
        text = own["cycles"].map(number)
        if "within_noise" in rows:
            share = ", " + _share(own["seeds_ok"], own["seeds"]) + " ok"
            text += _ranges(own["cycles_low"], own["cycles_high"])
            text += share.where(own["seeds_ok"] < own["seeds"], "")
        cycles[f"Cycles on {side}"] = text
        causes[f"II on {side} (per iteration)"] = own["ii_per_iteration"].map(number)
        causes[f"Limit on {side}"] = own["limit"].where(own["status"] == "ok", own["status"]).map(number)
    cycles["B against A"] = _changes(rows["cycles_ratio"], rows.get("within_noise"))
    return cycles, causes


def initiation_intervals(sweep: Sweep, cells: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """Each kernel's II on each design, with its unroll factor and any lower bound, or why it has none."""
    rows = cells[cells["design_id"].isin(shown.index)]
    unrolled = ("×" + rows["unroll_factor"].map(number).astype(str)).where(rows["unroll_factor"] > 1, "")
    bounds = (", bound " + rows["bound"].map(number).astype(str)).where(rows["bound"] < rows["ii"], "")
    notes = (" (" + (unrolled + bounds).str.removeprefix(", ") + ")").replace(" ()", "")
    text = (rows["ii"].map(number).astype(str) + notes).where(rows["status"] == "ok", rows["status"])
    table = rows.assign(text=text).pivot(index="design_id", columns="kernel", values="text")
    table = table.reindex(index=shown.index, columns=sweep.kernels).fillna("–")
    names = pd.Series([sweep.describe(each) for each in shown.index], index=shown.index)
    table.insert(
        0, "Array", shown.apply(array_name, axis=1) if is_prose(names) else names, allow_duplicates=True
    )
    return table.rename_axis(index=DESIGN, columns=None).reset_index(allow_duplicates=True)


def limits(rows: pd.DataFrame) -> pd.DataFrame:
    """What holds each kernel back on one design, and what to change."""
    table = {
        "II": rows["ii"].map(number),
        "Bound": rows["bound"].map(number),
        "Limited by": _causes(rows),
        "To go faster": rows["limit"].map(advice, na_action="ignore").map(number),
    }
    return pd.DataFrame(table).rename_axis("Kernel").reset_index()


def neighbours(sweep: Sweep, design_id: str) -> pd.DataFrame:
    rows = analysis.neighbours(sweep, design_id)
    table = pd.DataFrame({"Change": rows["parameter"] + " " + rows["value"]})
    for each in sweep.objectives:
        table[capital(each.label)] = rows[each.name].map(change)
    table.loc[~rows.index.isin(sweep.measured.index), "Change"] += " (a kernel fails)"
    return table.rename_axis(DESIGN).reset_index()


def effects(sweep: Sweep, rows: pd.DataFrame) -> pd.DataFrame:
    """The matched comparisons, with a column for each objective."""
    first = rows[rows["objective"] == sweep.objectives[0].name].reset_index(drop=True)
    table = pd.DataFrame(
        {
            "Parameter": first["parameter"],
            "Change": "from " + first["reference"] + " to " + first["value"],
            "Pairs": first["pairs"].map(number),
        }
    )
    for each in sweep.objectives:
        own = rows[rows["objective"] == each.name].reset_index(drop=True)
        interval = " (" + own["low"].map(change) + " to " + own["high"].map(change) + ")"
        noisy = own["low"] < own["high"]
        table[capital(each.label)] = _changes(own["ratio"], own["within_noise"]) + interval.where(noisy, "")
        if each == sweep.performance:
            table[f"{capital(each.label)} at equal area"] = own["ratio_at_equal_area"].map(change)
    for heading, column in [("Starts to fail", "only_reference_runs"), ("Starts to work", "only_value_runs")]:
        if first[column].any():
            table[heading] = [count(amount, "pair") if amount else "–" for amount in first[column]]
    return table


def found_units(units: pd.DataFrame) -> pd.DataFrame:
    table = {"Unit": units["name"], "Expression": units["expression"], "Tiles": units["tiles"]}
    changes = {"Run time": units["time"].map(change), "Area": units["area"].map(change)}
    return pd.DataFrame(table | {"Latency": units["latency"].map(number)} | changes)


def custom_units(sweep: Sweep) -> pd.DataFrame:
    rows = analysis.custom_units(sweep).query("pairs > 0")
    table = {capital(each.label): rows[each.name].map(change) for each in sweep.objectives}
    return pd.DataFrame({"Pairs": rows["pairs"].map(number), **table}).rename_axis("Units").reset_index()


def missing_pairs(sweep: Sweep) -> list[tuple[str, str]]:
    """For each factor with pairs left to run: how many designs, and the command that runs them."""
    amounts = {factor: analysis.missing_count(sweep, factor) for factor in sweep.options}
    run = ["dse", "run", sweep.experiment_file, "--out", sweep.folder, "--pairs"]
    return [(count(amount, "design"), shlex.join([*run, name])) for name, amount in amounts.items() if amount]


def mappers(rows: pd.DataFrame) -> pd.DataFrame:
    table = {
        "Mapper": rows["setting"],
        "Cases": rows["cases"].map(number),
        "Solved": rows["success_rate"].map("{:.1%}".format),
    }
    for heading, name in [("II ÷ bound", "ii_over_bound"), ("Time (s)", "map_seconds")]:
        table[heading] = rows[name].map(number) + _ranges(rows[f"{name}_low"], rows[f"{name}_high"])
    return pd.DataFrame(table)


def failures(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {"cause": "Cause", "status": "Status", "designs": "Designs", "kernels": "Kernels"}
    columns |= {"remedy": "To cure it", "cured_by": "Ran with", "message": "For example", "example": DESIGN}
    return rows[list(columns)].replace("", None).map(number).rename(columns=columns)


def failed_designs(sweep: Sweep, rows: pd.DataFrame) -> pd.DataFrame:
    table = sweep.settings.loc[rows.index].astype(str)
    table["Fails"], table["Cause"] = rows["kernels"].map(number), rows["causes"].map(number)
    return table.rename_axis(DESIGN).reset_index()


def rtl_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Evaluations that also ran on the RTL."""
    columns = {"design_id": DESIGN, "kernel": "Kernel", "seed": "Seed", "cycles": "Cycles in the simulator"}
    table = rows[[*columns, "rtl_cycles"]].map(number).rename(columns=columns | {"rtl_cycles": "On the RTL"})
    return table.assign(
        Result=rows["rtl_message"].where(~rows["rtl_verified"].astype(bool), "agrees").map(number)
    )


def _verdicts(verified: pd.Series) -> pd.Series:
    return verified.map({True: "agrees", False: "differs"}).map(number)


def _causes(rows: pd.DataFrame) -> pd.Series:
    kinds = rows["limit"].where(rows["status"] == "ok", rows["status"]).fillna("")
    return (kinds + ": " + rows["detail"].fillna("")).str.strip(": ")


def _ranges(low: pd.Series, high: pd.Series) -> pd.Series:
    return (" (" + low.map(number).astype(str) + "–" + high.map(number).astype(str) + ")").where(
        low < high, ""
    )


def _share(part: pd.Series, whole: pd.Series) -> pd.Series:
    return part.map(number).astype(str) + "/" + whole.map(number).astype(str)


def _changes(ratios: pd.Series, within_noise: pd.Series | None) -> pd.Series:
    text = ratios.map(change).astype(str)
    return text if within_noise is None else text.mask(within_noise & (text != "same"), NOISE + text)
