"""Which parameters matter, and which mapper does best."""

import pandas as pd

from dashboards.figures.style import (
    INK,
    Chart,
    View,
    axis,
    bars,
    colour,
    figure,
    marker,
    names_axis,
    plain,
    values,
)
from dashboards.measures import capital, count, number
from dashboards.sweep import Sweep


def importance(effects: pd.DataFrame) -> pd.DataFrame:
    """For each parameter and objective, its largest value over its smallest, in percent; most first."""
    known = effects.dropna(subset="ratio")
    from_anchor = known["ratio"].where(known["reference"] == known["anchor"], 1 / known["ratio"])
    ratios = from_anchor.groupby([known["parameter"], known["objective"]])
    table = (100 * (ratios.max().clip(lower=1) / ratios.min().clip(upper=1) - 1)).unstack()
    return table.loc[table.max(axis=1).sort_values(ascending=False).index]


def importance_chart(sweep: Sweep, table: pd.DataFrame) -> Chart:
    traces = [
        bars(table.index, table[each.name], position, name=capital(each.label), hoverinfo="skip")
        | {"texttemplate": "%{x:,.0f}%", "textposition": "outside", "constraintext": "none"}
        for position, each in enumerate(sweep.objectives)
        if each.name in table
    ]
    x = axis("Highest over lowest value (% more)", range=[0, 1.18 * max(table.max().max(), 1)])
    drawn = figure(traces, x, names_axis(), height=max(340, 110 + (10 + 16 * len(traces)) * len(table)))
    data = table.add_suffix("_highest_over_lowest_percent")
    note = "How far each parameter moves an objective, between designs that are equal in all the others."
    return Chart("Which parameters matter", note, {"": View(drawn, data.reset_index())})


def equal_area_chart(sweep: Sweep, curves: dict[str, pd.DataFrame]) -> Chart:
    shown = sweep.performance
    views = {}
    for factor, table in curves.items():
        traces = [
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": plain(value),
                # The last step runs on, without a marker, to the largest design that ran.
                "x": [*values(rows["area_mm2"]), float(rows["largest_area_mm2"].iloc[0])],
                "y": [*values(rows[shown.name]), float(rows[shown.name].iloc[-1])],
                "hovertext": [plain(f"{factor} {value}: design {each}") for each in rows["design_id"]],
                "hoverinfo": "text",
                "marker": marker(position) | {"size": [6] * len(rows) + [0], "opacity": 1},
                "line": {"shape": "hv", "color": colour(position), "width": 1.6},
            }
            for position, (value, rows) in enumerate(table.groupby("value", observed=True))
        ]
        x, y = axis(sweep.measure("area_mm2").title, type="log"), axis(shown.title, rangemode="tozero")
        views[factor] = View(figure(traces, x, y), table.rename(columns={"value": factor}))
    note = f"The {shown.superlative} found within each area, for each value of one parameter."
    return Chart("At equal area", note, views, "Parameter")


def mapper_charts(table: pd.DataFrame) -> dict[str, Chart]:
    solved = count(int(table["solved_by_all"].max()), "case")
    note = f"Geometric mean over the {solved} that every mapper solved."
    return {
        "mapper_ii": Chart(
            "II over its bound", note, _mapper_view(table, "ii_over_bound", "II ÷ bound (1 is optimal)")
        ),
        "mapper_time": Chart("Mapping time", note, _mapper_view(table, "map_seconds", "Time to map (s)")),
    }


def _mapper_view(table: pd.DataFrame, column: str, title: str) -> dict[str, View]:
    middle, low, high = (table[f"{column}{end}"] for end in ("", "_low", "_high"))
    trace = bars(pd.Index(table["setting"]), middle, 0, hoverinfo="text", hovertext=[*map(number, middle)])
    if (low < high).any():
        trace["error_x"] = {"array": values(high - middle), "arrayminus": values(middle - low), "color": INK}
    drawn = figure([trace], axis(title), names_axis(), height=80 + 40 * len(table), showlegend=False)
    return {"": View(drawn, table[["setting", column, f"{column}_low", f"{column}_high"]])}
