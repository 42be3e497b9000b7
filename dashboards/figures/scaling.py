"""II, cycles and utilisation against the array's size."""

import pandas as pd

from dashboards.analysis.scaling import best_sizes, matched_sizes
from dashboards.figures.style import Chart, View, axis, colour, figure, marker, plain, values
from dashboards.measures import Measure, capital, listed, measure, number
from dashboards.sweep import Sweep

SHOWN = ("ii_per_iteration", "cycles", "useful_utilization", "fu_utilization")
MOST_TICKS = 8


def scaling_charts(sweep: Sweep, cells: pd.DataFrame, near: str | None) -> tuple[dict[str, Chart], str]:
    """The charts, and a sentence on which designs they show."""
    matched, best = matched_sizes(sweep, near), best_sizes(sweep, sweep.designs)
    tables = {"All kernels": matched}
    note = "Each line is an interconnect."
    if held := sweep.distinctions(matched.index[0]):
        note += f" All points have {listed([f'{name} {value}' for name, value in held.items()])}."
    if best["cycles"].count() > matched["cycles"].count():
        tables["All kernels, best design of each size"] = best
        note += " The best design of each size shows more sizes, but differs in other parameters too."
    shapes = matched[["rows", "columns", "tiles", "topology"]]
    rows = cells[cells["design_id"].isin(matched.index)].set_index("design_id")
    tables |= {f"Kernel {name}": shapes.join(rows[rows["kernel"] == name]) for name in sweep.kernels}
    topologies = list(best["topology"].unique())
    charts = {}
    for shown in map(measure, SHOWN):
        views = {name: _view(table, shown, topologies) for name, table in tables.items()}
        charts[f"{shown.name}_by_size"] = Chart(f"{capital(shown.label)} by size", "", views, "Show")
    return charts, note


def _view(table: pd.DataFrame, shown: Measure, topologies: list[str]) -> View:
    data = table[["topology", "rows", "columns", "tiles", shown.name]].dropna().reset_index()
    data.insert(1, "size", data.pop("rows").astype(str) + "×" + data.pop("columns").astype(str))
    traces = []
    for topology, rows in data.groupby("topology"):
        position = topologies.index(str(topology))
        points = zip(rows["size"], rows[shown.name], strict=True)
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": plain(topology),
            "x": values(rows["tiles"]),
            "y": values(rows[shown.name]),
            "hovertext": [plain(f"{size} {topology}: {number(value)}") for size, value in points],
            "hoverinfo": "text",
            # Interconnects often tie, so each is drawn a little thinner than the one beneath it.
            "marker": marker(position) | {"size": max(12 - 2 * position, 6)},
            "line": {"color": colour(position), "width": max(3 - 0.8 * position, 1.2)},
            "cliponaxis": False,
        }
        traces.append(trace)
    tiles = sorted(set(values(data["tiles"])))
    x = axis("Array size (tiles)", type="log", **({"tickvals": tiles} if len(tiles) <= MOST_TICKS else {}))
    return View(figure(traces, x, axis(shown.title, rangemode="tozero"), height=340), data)
