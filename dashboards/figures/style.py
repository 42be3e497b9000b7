"""What all figures share."""

import html
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#b8a900")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "pentagon", "hexagram")
INK, MUTED, GRID = "#1b2430", "#98a2b0", "#e8ebf0"
FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, sans-serif'

Figure = dict[str, Any]


class View(NamedTuple):
    figure: Figure
    data: pd.DataFrame


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    views: dict[str, View]
    """By the name under which the reader chooses it; the first is shown first."""
    chooser: str = ""
    min_width: int = 0
    """In pixels. On a narrower screen the figure scrolls."""


def plain(text: object) -> str:
    """Plotly reads tags in text, and notebooks read TeX between dollars."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> dict[str, Any]:
    return {"color": colour(position), "symbol": SYMBOLS[position % len(SYMBOLS)], "size": 8}


def values(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": plain(title), "standoff": 10, "font": {"size": 13}},
        "automargin": True,
        "gridcolor": GRID,
        "zeroline": False,
        "exponentformat": "none",
        "separatethousands": True,
        "minorloglabels": "complete",
        "ticks": "",
        "ticklabelstandoff": 5,
    } | settings


def names_axis(**settings: Any) -> dict[str, Any]:
    """A vertical list of names, the first at the top."""
    return axis(type="category", autorange="reversed", showgrid=False, dtick=1, **settings)


def figure(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    defaults = {
        "xaxis": x,
        "yaxis": y,
        "height": 340,
        "template": {},
        "font": {"family": FONT, "size": 12, "color": INK},
        "margin": {"l": 10, "r": 16, "t": 10, "b": 10},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": MUTED, "font": {"color": INK}, "align": "left"},
        "modebar": {"remove": ["sendChartToCloud"]},
    }
    return {"data": traces, "layout": defaults | layout}


def bars(names: pd.Index, lengths: pd.Series, position: int, **settings: Any) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "y": [plain(name) for name in names],
        "x": values(lengths),
        "marker": {"color": colour(position)},
        "cliponaxis": False,
    } | settings
