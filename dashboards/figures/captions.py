"""What a figure needs once it leaves the page: a title and a file name that say what it shows."""

import re
from typing import NamedTuple

from dashboards.figures.style import Chart, Figure, plain
from dashboards.sweep import Sweep

TITLE_ROOM = 64
"""Pixels above the figure."""
_MOST_NAME_LENGTH = 100


class Caption(NamedTuple):
    title: str
    subtitle: str

    @property
    def file_name(self) -> str:
        words = re.findall(r"\w+", f"{self.title} {self.subtitle}".lower())
        return "-".join(words)[:_MOST_NAME_LENGTH]

    def layout(self, figure: Figure) -> dict[str, object]:
        """What to change in a figure's layout."""
        layout = figure["layout"]
        title = {
            "text": plain(self.title),
            "subtitle": {"text": plain(self.subtitle)},
            "font": {"size": 16},
            **{"x": 0.01, "y": 1, "yref": "container", "yanchor": "top", "pad": {"t": 12}},
        }
        margin = layout["margin"] | {"t": layout["margin"]["t"] + TITLE_ROOM + 24}
        return {"title": title, "margin": margin, "height": layout["height"] + TITLE_ROOM}

    def on(self, figure: Figure) -> Figure:
        return figure | {"layout": figure["layout"] | self.layout(figure)}


def caption(sweep: Sweep, chart: Chart, view: str) -> Caption:
    return Caption(f"{chart.title}: {view}" if view else chart.title, sweep.name)
