"""The Pareto plot, and how the search got there."""

import pandas as pd

from dashboards.analysis import front as analysis
from dashboards.analysis.coverage import has_gaps
from dashboards.figures.style import (
    COLOURS,
    INK,
    MUTED,
    Chart,
    Figure,
    View,
    axis,
    colour,
    figure,
    plain,
    values,
)
from dashboards.measures import Measure, capital
from dashboards.sweep import Sweep

ROLES = {
    "Outside the constraints": {"symbol": "x-thin", "size": 6, "line": {"color": MUTED, "width": 1.2}},
    "Dominated": {"symbol": "circle", "size": 7, "color": MUTED, "opacity": 0.5},
    "Pareto front": {
        "symbol": "diamond",
        "size": 11,
        "color": COLOURS[0],
        "line": {"color": INK, "width": 1},
    },
    "Recommended": {"symbol": "star", "size": 19, "color": COLOURS[1], "line": {"color": INK, "width": 1}},
}
"""The marker of each kind of design, in drawing order."""
MOST_SVG_POINTS = 5000
PARETO_TITLE = "Designs and their Pareto front"


def roles(sweep: Sweep, front: pd.DataFrame) -> pd.Series:
    """One of `ROLES` for each design that ran every kernel."""
    outside, dominated, optimal, recommended = ROLES
    role = pd.Series(outside, index=sweep.measured.index, name="role")
    role[analysis.feasible(sweep).index] = dominated
    role[front.index] = optimal
    if len(front):
        role[analysis.recommend(front, sweep.objectives)] = recommended
    return role


def default_axes(sweep: Sweep) -> tuple[Measure, Measure]:
    others = [each for each in sweep.objectives if each != sweep.performance]
    return others[0] if others else sweep.measure("area_mm2"), sweep.performance


def pareto_axis(sweep: Sweep, shown: Measure) -> dict[str, object]:
    """Logarithmic where the values span a wide range."""
    column = sweep.measured[shown.name].astype(float)
    return axis(shown.title, type="log" if 0 < 8 * column.min() < column.max() else "linear")


def pareto_plot(sweep: Sweep, role: pd.Series, x: Measure, y: Measure) -> Figure:
    """A trace for each of `ROLES`, with the designs that `role` gives it."""
    traces = []
    for name, marker in ROLES.items():
        designs = sweep.measured.loc[role.index[role == name]]
        trace = {
            "type": "scattergl" if len(designs) > MOST_SVG_POINTS else "scatter",
            "mode": "markers",
            "name": name,
            "x": values(designs[x.name]),
            "y": values(designs[y.name]),
            "text": [plain(each) for each in designs.index],
            "hovertemplate": "%{text}<br>%{xaxis.title.text}: %{x:,.4~r}<br>"
            "%{yaxis.title.text}: %{y:,.4~r}<extra></extra>",
            "marker": marker,
        }
        traces.append(trace)
    return figure(traces, pareto_axis(sweep, x), pareto_axis(sweep, y), height=470)


def progress_chart(sweep: Sweep, front: pd.DataFrame) -> Chart:
    table = analysis.progress(sweep, front)
    names = {"front_found": "Share of the final front"}
    names |= {f"best_{each.name}": capital(each.superlative) for each in sweep.objectives}
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if len(table) > 1 else "markers",
            "name": label,
            "x": values(table["designs_evaluated"]),
            "y": values(table[name]),
            "line": {"shape": "hv", "color": colour(position), "dash": "dot" if position else "solid"},
            "hovertemplate": "%{y:.1f}% after %{x} designs<extra></extra>",
        }
        for position, (name, label) in enumerate(names.items())
    ]
    x = axis("Designs evaluated", rangemode="tozero", **({"dtick": 1} if len(sweep.designs) < 10 else {}))
    drawn = figure(traces, x, axis("Reached (% of the final result)", range=[-3, 104]))
    note = (
        "Lines that still climb at the right suggest that more trials would find better designs."
        if has_gaps(sweep)
        else "The search ran to its end. This shows only how early the best designs came."
    )
    data = table.rename(columns={name: f"{name}_percent_of_final" for name in names})
    return Chart("Search progress", note, {"": View(drawn, data)})
