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
    views = {}
    for shown in map(sweep.measure, ("cycles", "time_us", "ii_per_iteration", "energy_nj")):
        table = rows.pivot(index="design_id", columns="kernel", values=shown.name)
        table = table.reindex(index=designs.index, columns=sweep.kernels)
        best = cells.groupby("kernel")[shown.name].min().reindex(sweep.kernels)
        data = rows[["design_id", "kernel", "status", shown.name]]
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
        views[name] = View(drawn, counts.reset_index())
    note = "What sets II. Limits that tie each count. More tiles do not shorten a recurrence."
    return Chart("What limits each kernel", note, views, "Show")
