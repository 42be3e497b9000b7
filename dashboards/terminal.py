"""Tables for a terminal, a program or a spreadsheet. Users' text stays text in each."""

import json
import re
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dashboards.tables import is_numeric, is_prose

PIPED_WIDTH, PROSE_WIDTH, GUTTER = 200, 20, 2
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def print_text(text: str, style: str = "", *, stderr: bool = False) -> None:
    console = Console(stderr=stderr)
    console.print(_text(text, style), soft_wrap=not console.is_terminal)


def print_table(rows: pd.DataFrame, starred: str | None = None) -> None:
    """Prints a table of text, with a star beside the row that starts with `starred`.

    Columns that do not fit go on in a further table, under the first column again.
    """
    console = Console()
    console = console if console.is_terminal else Console(width=PIPED_WIDTH)
    first, *others = (_width(column) for _, column in rows.items())
    room = console.width - first - (1 + GUTTER if starred else 0)
    blocks, left = [[0]], room
    for position, width in enumerate(others, start=1):
        if width + GUTTER > left and blocks[-1] != [0]:
            blocks.append([0])
            left = room
        blocks[-1].append(position)
        left -= width + GUTTER
    for block in blocks:
        console.print(_table(rows.iloc[:, block], starred))
        console.print()


def records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain values, with None for the missing ones. Unlike `to_json`, it keeps every digit."""
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, default=str)


def csv_text(rows: pd.DataFrame) -> str:
    """A spreadsheet would run text that looks like a formula, so that gets a leading apostrophe."""
    safe = rows.apply(lambda column: column if is_numeric_dtype(column) else column.map(_inert))
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _width(column: pd.Series) -> int:
    """Sentences wrap; nothing else does."""
    cells = PROSE_WIDTH if is_prose(column) else max(map(cell_len, column), default=0)
    return max(cells, *map(cell_len, _heading(column).split("\n")))


def _heading(column: pd.Series) -> str:
    """Units go under their names, since width is scarcer than height."""
    return str(column.name).replace(" (", "\n(")


def _table(rows: pd.DataFrame, starred: str | None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    if starred:
        table.add_column()
    for position, (_, column) in enumerate(rows.items()):
        justify: Any = "right" if is_numeric(column) else "left"
        wraps = position > 0 and is_prose(column)
        table.add_column(_text(_heading(column)), justify=justify, overflow="fold", no_wrap=not wraps)
    for row in rows.itertuples(index=False):
        star = ["*" if row[0] == starred else ""] if starred else []
        table.add_row(*star, *map(_text, row), style="bold" if row[0] == starred else None)
    return table


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell


def _text(text: str, style: str = "") -> Text:
    """Neither markup nor escape sequences act."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style)
