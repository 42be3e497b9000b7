"""Kernels against designs, and what limits each kernel."""

import numpy as np
import pandas as pd

from dashboards.analysis import kernels as analysis
from dashboards.figures.style import INK, Chart, Figure, View, axis, bars, figure, names_axis, plain
from dashboards.measures import count, number
from dashboards.sweep import SHORT_ID, Sweep, array_name
from neura.mapping.limit import LIMITS

MOST_DESIGNS = 24
_SHADES = [[0, "#f3f8fc"], [1, "#4a9ed4"]]
_MOST_DOUBLINGS = 3


def spread(designs: pd.DataFrame, most: int, keep: str | None = None) -> pd.DataFrame:
    """At most `most` rows, evenly spaced, with the first, the last and `keep` among them."""
    if len(designs) <= most:
        return designs
    chosen = designs.index[np.linspace(0, len(designs) - 1, most - bool(keep)).round().astype(int)]
    return designs[designs.index.isin([*chosen, keep])]


def heat_map(sweep: Sweep, cells: pd.DataFrame, front: pd.DataFrame, recommended: str | None) -> Chart:
    optimal = spread(front.sort_values("area_mm2"), MOST_DESIGNS * 2 // 3, recommended)
    others = spread(sweep.designs.drop(front.index).sort_values("area_mm2"), MOST_DESIGNS - len(optimal))
    designs = pd.concat([optimal, others]).sort_values("area_mm2", kind="stable")
    marks = dict.fromkeys(optimal.index, "◆ ") | {recommended: "★ "}
    labels = {
        id_: f"{marks.get(id_, '')}{array_name(row)} · {str(id_)[:SHORT_ID]}"
        for id_, row in designs.iterrows()
    }
    rows = cells[cells["design_id"].isin(designs.index)]
    descriptions = [plain(sweep.describe(each)) for each in designs.index]
    views, settings = {}, sweep.settings.loc[designs.index].astype(str)
    for shown in map(sweep.measure, ("cycles", "time_us", "ii_per_iteration", "energy_nj", "power_mw")):
        table = rows.pivot(index="design_id", columns="kernel", values=shown.name)
        table = table.reindex(index=designs.index, columns=sweep.kernels)
        best = cells.groupby("kernel")[shown.name].min().reindex(sweep.kernels)
        data = rows[["design_id", "kernel", "seed", "status", shown.name]].join(settings, on="design_id")
        views[shown.title] = View(_heat(table.rename(index=labels), best, descriptions), data)
    which = (
        "Designs"
        if len(designs) == len(sweep.designs)
        else f"{len(designs)} of {len(sweep.designs):,} designs"
    )
    note = (
        f"{which}, from the smallest down; ★ is recommended and ◆ is on the front. "
        "Darker is further from the best that any design did on that kernel. A dash is a failure."
    )
    return Chart("Kernels by design", note, views, "Show", min_width=250 + 60 * len(sweep.kernels))


def _heat(table: pd.DataFrame, best: pd.Series, descriptions: list[str]) -> Figure:
    doublings = np.log2(table / best)
    steps = range(2 + sum((doublings > step).any(axis=None) for step in range(1, _MOST_DOUBLINGS)))
    trace = {
        "type": "heatmap",
        "x": [plain(kernel) for kernel in table.columns],
        "y": [plain(label) for label in table.index],
        "z": doublings.astype(object).where(np.isfinite(doublings), None).to_numpy().tolist(),
        "text": table.map(number).to_numpy().tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 12, "color": INK},
        "customdata": [[text] * len(table.columns) for text in descriptions],
        "hovertemplate": "%{customdata}<br>%{x}: %{text}<extra></extra>",
        "colorscale": _SHADES,
        "zmin": 0,
        "zmax": steps[-1],
        "xgap": 2,
        "ygap": 2,
        "colorbar": {
            "tickvals": list(steps),
            "ticktext": [f"×{2**step}" if step else "best" for step in steps],
            "thickness": 10,
            "ticks": "",
            "outlinewidth": 0,
            "lenmode": "pixels",
            "len": min(160, 20 + 24 * len(table)),
            "y": 1,
            "yanchor": "top",
        },
    }
    x = axis(type="category", side="top", showgrid=False, dtick=1)
    return figure([trace], x, names_axis(), height=70 + 24 * len(table), showlegend=False)


def time_chart(sweep: Sweep, design_id: str) -> Chart:
    """Without views if each kernel is one phase that never waits."""
    rows = analysis.phases_of(sweep, design_id).set_index("kernel")
    parts = {"computing_cycles": "Computing", **analysis.WAITS}
    rows["computing_cycles"] = rows["cycles"] - rows[list(analysis.WAITS)].sum(axis=1)
    tables = {"All kernels": rows.groupby("kernel", sort=False)[list(parts)].sum()}
    for kernel, own in rows.groupby("kernel", sort=False):
        if len(own) > 1:
            is_model = own["multiply_adds"].any()
            names = own["name"] if is_model else own["phase"].astype(str) + ": " + own["name"]
            by_name = own[list(parts)].groupby(names.to_numpy(), sort=False).sum()
            tables[f"Kernel {kernel}"] = by_name.rename_axis("layer" if is_model else "phase")
    views = {name: _time_view(table, parts, name == "All kernels") for name, table in tables.items()}
    has_story = len(views) > 1 or rows[list(analysis.WAITS)].any(axis=None)
    note = "Stalls are conflicts on the scratchpad's banks. Computing includes filling and draining."
    return Chart("Where the recommended design's time goes", note, views if has_story else {}, "Show")


def _time_view(table: pd.DataFrame, parts: dict[str, str], each_a_whole: bool) -> View:
    wholes = table.sum(axis=1) if each_a_whole else table.to_numpy().sum()
    traces = [
        bars(table.index, 100 * table[column] / wholes, position, name=label, hoverinfo="text")
        | {"hovertext": [f"{label}: {count(amount, 'cycle')}" for amount in table[column]]}
        for position, (column, label) in enumerate(parts.items())
        if table[column].any()
    ]
    x = axis("Share of the kernel's cycles (%)")
    drawn = figure(traces, x, names_axis(), barmode="stack", height=130 + 22 * len(table), bargap=0.3)
    return View(drawn, table.reset_index())


def limits_chart(sweep: Sweep, cells: pd.DataFrame, front: pd.DataFrame) -> Chart:
    groups = {"Designs on the front": cells[cells["design_id"].isin(front.index)], "All designs": cells}
    views = {}
    for name, rows in groups.items():
        counts = analysis.limits(sweep, rows)
        if counts.empty:
            continue
        shares = 100 * counts.div(counts.sum(axis=1), axis=0)
        traces = [
            bars(counts.index, shares[limit], position, name=label, hoverinfo="text")
            | {"hovertext": [f"{label}: {count(amount, 'design')}" for amount in counts[limit]]}
            for position, (limit, (label, _)) in enumerate(LIMITS.items())
            if limit in counts
        ]
        x = axis("Share of the limits that designs meet (%)", range=[0, 100])
        drawn = figure(traces, x, names_axis(), barmode="stack", height=130 + 26 * len(counts), bargap=0.3)
        views[name] = View(drawn, counts.add_prefix("designs_limited_by_").reset_index())
    note = "What sets II. Limits that tie each count. More tiles do not shorten a recurrence."
    return Chart("What limits each kernel", note, views, "Show")
