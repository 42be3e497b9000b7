"""II, cycles and utilisation against the array's size."""

import pandas as pd

from dashboards.analysis.scaling import best_sizes, matched_sizes
from dashboards.figures.style import Chart, View, axis, colour, figure, marker, plain
from dashboards.measures import Measure, capital, listed, number
from dashboards.sweep import SHAPE, Sweep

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
    shapes = matched[["size", "tiles", "topology"]]
    rows = cells[cells["design_id"].isin(matched.index)].set_index("design_id")
    tables |= {f"Kernel {name}": shapes.join(rows[rows["kernel"] == name]) for name in sweep.kernels}
    tables = {name: table.reset_index() for name, table in tables.items()}
    others = sweep.settings.drop(columns=list(SHAPE), errors="ignore").astype(str)
    topologies = list(best["topology"].unique())
    charts = {}
    for shown in map(sweep.measure, SHOWN):
        views = {name: _view(table, shown, topologies, others) for name, table in tables.items()}
        charts[f"{shown.name}_by_size"] = Chart(f"{capital(shown.label)} by size", "", views, "Show")
    return charts, note


def _view(table: pd.DataFrame, shown: Measure, topologies: list[str], others: pd.DataFrame) -> View:
    """`others` has each design's other parameters, for the download."""
    data = table.loc[table[shown.name].notna(), ["design_id", "size", "topology", "tiles", shown.name]]
    rows = data.to_numpy().tolist()
    traces = []
    for position, topology in enumerate(topologies):
        points = [(size, tiles, value) for _, size, links, tiles, value in rows if links == topology]
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": plain(topology),
            "x": [tiles for _, tiles, _ in points],
            "y": [value for *_, value in points],
            "hovertext": [plain(f"{size} {topology}: {number(value)}") for size, _, value in points],
            "hoverinfo": "text",
            # Interconnects often tie, so each is drawn a little thinner than the one beneath it.
            "marker": marker(position) | {"size": max(12 - 2 * position, 6)},
            "line": {"color": colour(position), "width": max(3 - 0.8 * position, 1.2)},
            "cliponaxis": False,
        }
        traces.append(trace)
    tiles = sorted(set(data["tiles"].tolist()))
    ticks = tiles if len(tiles) <= MOST_TICKS else [2**power for power in range(tiles[-1].bit_length() + 1)]
    x = axis("Array size (tiles)", type="log", tickvals=ticks)
    data = data.assign(kernel=table.get("kernel", "all kernels")).join(others, on="design_id")
    return View(figure(traces, x, axis(shown.title, rangemode="tozero"), height=340), data)
