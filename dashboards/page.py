"""Self-contained HTML pages, from the templates, styles and scripts in `web`."""

import base64
import gzip
import json
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pandas.api.types import is_numeric_dtype


def render(template: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("dashboards", "web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(asset=asset, **context)


def is_page(content: bytes) -> bool:
    """Whether `render` made it, in this version or an earlier one. Keep this element in `page.html`."""
    return content.startswith(b"<!doctype html>") and b'<script type="text/plain" id="data">' in content


def asset(name: str) -> Markup:
    """A style sheet or script, to be placed in the page as it is."""
    return Markup(files("dashboards").joinpath("web", name).read_text(encoding="utf-8"))


def packed(value: Any) -> str:
    """JSON, small enough to mail, in which no text can end its element."""
    return _gzipped(json.dumps(value, separators=(",", ":"), allow_nan=False, default=_columns).encode())


def packed_plotly() -> str:
    return _gzipped(files("plotly").joinpath("package_data", "plotly.min.js").read_bytes())


def _gzipped(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=3, mtime=0)).decode()


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    """Each column as its distinct values, and each row's position among them or -1."""
    columns = {}
    for name, column in table.items():
        if is_numeric_dtype(column):
            column = column.mask(column.isin([float("inf"), float("-inf")]))
        codes, distinct = pd.factorize(column)
        columns[name] = {"distinct": distinct.tolist(), "codes": codes.tolist()}
    return columns
