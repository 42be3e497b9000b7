"""The report: one page that says which array, why, and what would make it better."""

import shlex
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dashboards import tables
from dashboards.analysis import coverage, failures, front, kernels
from dashboards.figures.captions import Caption, caption
from dashboards.figures.front import PARETO_TITLE, ROLES, default_axes, pareto_axis, pareto_plot, roles
from dashboards.figures.kernels import spread
from dashboards.figures.style import COLOURS, Figure
from dashboards.findings import Findings
from dashboards.measures import capital, change, count, listed, number
from dashboards.page import packed, packed_plotly, render
from dashboards.survey import survey_summary, survey_table
from dashboards.sweep import SHAPE, Sweep, array_name

MOST_ROWS, MOST_SCROLLED_ROWS = 30, 500
PART_DIGITS = 4


class Card(NamedTuple):
    heading: str
    design_id: str
    name: str
    settings: dict[str, str]
    units: str
    figures: list[tuple[str, str, str, str]]
    """Label, value, unit, and the change from the recommended design."""


def report_html(findings: Findings) -> str:
    sweep = findings.sweep
    lists = {
        "front": findings.entries,
        "failures": failures.by_cause(sweep),
        "failed": failures.failed_designs(sweep),
        "undecided": front.undecided(sweep, findings.front),
        "rtl": sweep.evaluations.dropna(subset="rtl_verified").sort_values("rtl_verified", kind="stable"),
    }
    return render(
        "report.html",
        sweep=sweep,
        findings=findings,
        cards=_cards(findings),
        rule=front.rule(sweep.objectives),
        why_none="" if findings.recommended else capital(front.why_none(sweep)),
        scope=_scope(sweep),
        verification=kernels.verification(sweep),
        mismatches=int((sweep.evaluations["status"] == "mismatch").sum()),
        tables=_tables(findings, lists),
        alike_note=tables.ALIKE_NOTE if len(findings.entries) < len(findings.front) else "",
        totals={name: len(rows) for name, rows in lists.items()},
        coverage=coverage.coverage_note(sweep),
        has_gaps=coverage.has_gaps(sweep),
        survey=survey_summary(sweep.survey) if len(sweep.survey) else "",
        missing=tables.missing_pairs(sweep),
        data=packed(_data(findings, lists["failed"])),
        plotly=packed_plotly(),
        count=count,
        is_numeric=tables.is_numeric,
        is_prose=tables.is_prose,
    )


def _scope(sweep: Sweep) -> list[str]:
    scope = [count(len(sweep.designs), "design"), count(len(sweep.kernels), "kernel")]
    return [*scope, *([count(sweep.seeds, "seed")] if sweep.seeds > 1 else []), *map(str, sweep.constraints)]


def _cards(findings: Findings) -> list[Card]:
    """The recommended design, then each end of the front."""
    sweep, chosen = findings.sweep, findings.recommended
    if chosen is None:
        return []
    headings = {chosen: ["recommended"]}
    for each in sweep.objectives:
        end = front.ranked(findings.front, [each, *sweep.objectives])[each.name]
        tied = end[chosen] == end.iloc[0]
        headings.setdefault(chosen if tied else end.index[0], []).append(each.superlative)
    return [_card(sweep, capital(listed(words)), id_, chosen) for id_, words in headings.items()]


def _card(sweep: Sweep, heading: str, design_id: str, chosen: str) -> Card:
    design, base = sweep.designs.loc[design_id], sweep.designs.loc[chosen]
    figures = []
    for each in dict.fromkeys([*sweep.objectives, *default_axes(sweep)]):
        value, reference = design[each.name], base[each.name]
        against = change(value / reference) if design_id != chosen and reference else ""
        figures.append((capital(each.label), number(value), each.unit, against))
    units = design["units"] if pd.notna(design["units"]) else ""
    return Card(heading, design_id, array_name(design), sweep.distinctions(design_id), units, figures)


def _tables(findings: Findings, lists: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Those that have rows."""
    sweep, chosen = findings.sweep, findings.recommended
    if sweep.designs.empty:
        return {}
    optimal = spread(findings.entries, MOST_ROWS, chosen)
    others = spread(sweep.designs.drop(optimal.index).sort_values("area_mm2"), MOST_ROWS - len(optimal))
    made = {
        "front": tables.designs(sweep, optimal, sweep.objectives),
        "ii": tables.initiation_intervals(sweep, findings.cells, pd.concat([optimal, others])),
        "failures": tables.failures(lists["failures"].head(MOST_ROWS)),
        "failed": tables.failed_designs(sweep, lists["failed"].head(MOST_SCROLLED_ROWS)),
        "rtl": tables.rtl_runs(lists["rtl"].head(MOST_SCROLLED_ROWS)),
        "undecided": tables.designs(sweep, lists["undecided"].head(MOST_ROWS), sweep.objectives),
    }
    made["inputs"] = pd.DataFrame(sweep.inputs.items(), columns=["Kernel", "Inputs from"])
    made["units"] = tables.custom_units(sweep)
    if len(sweep.found_units):
        made["found"] = tables.found_units(sweep.found_units)
    if len(sweep.survey):
        made["survey"] = survey_table(sweep.survey)
    if chosen:
        made["limits"] = tables.limits(kernels.kernels_of(sweep, chosen))
        made["phases"] = tables.phases(kernels.phases_of(sweep, chosen))
        made["layers"] = tables.layers(kernels.phases_of(sweep, chosen))
        made["neighbours"] = tables.neighbours(sweep, chosen)
    if len(findings.effects):
        made["effects"] = tables.effects(sweep, findings.effects)
    if len(findings.mappers):
        made["mappers"] = tables.mappers(findings.mappers)
    return {name: table for name, table in made.items() if len(table)}


def _data(findings: Findings, failed: pd.DataFrame) -> dict[str, Any]:
    """What the page's scripts draw from."""
    sweep = findings.sweep
    role = roles(sweep, findings.front)
    x, y = default_axes(sweep)
    names = [
        *sweep.parameters,
        *(each.name for each in sweep.measures),
        "message",
        "units",
        "rtl_verified",
        "sweep",
    ]
    designs = sweep.designs.filter(names).assign(role=role)
    cells = findings.cells.drop(columns=["fallback", "energy_nj", "fu_utilization", "useful_utilization"])
    cells[["time_us", "power_mw"]] = _rounded(cells[["time_us", "power_mw"]])
    plot = pareto_plot(sweep, role.head(0), x, y)
    return {
        "charts": {
            name: [
                {"figure": view.figure, "table": view.data} | _saved(caption(sweep, chart, key), view.figure)
                for key, view in chart.views.items()
            ]
            for name, chart in findings.charts.items()
        },
        "failed": {"name": Caption("Failed designs", sweep.name).file_name, "table": failed.reset_index()},
        "waits": kernels.WAITS,
        "designs": designs.reset_index(),
        "settings": sweep.settings,
        "choices": {name: list(column.cat.categories) for name, column in sweep.settings.items()},
        "cells": cells.assign(design_id=sweep.designs.index.get_indexer(cells["design_id"])),
        "parts": {total: _parts(sweep, total) for total in sweep.parts},
        "parameters": sweep.parameters,
        "kernels": sweep.kernels,
        "measures": {
            each.name: {"title": each.title, "sign": each.sign, "axis": pareto_axis(sweep, each)}
            for each in sweep.measures
        },
        "pareto": {"figure": plot, "x": x.name, "y": y.name}
        | _saved(Caption(PARETO_TITLE, sweep.name), plot),
        "roles": list(ROLES),
        "colours": COLOURS,
        "shape": SHAPE,
        "selected": findings.recommended or (front.nearest_miss(sweep) if len(role) else None),
        "viewCommands": {name: shlex.join(["dse", "view", given]) for name, given in sweep.folders.items()},
        "kernelArguments": [shlex.quote(kernel) for kernel in sweep.kernels],
    }


def _saved(words: Caption, figure: Figure) -> dict[str, Any]:
    """For a download."""
    return {"name": words.file_name, "captioned": words.layout(figure)}


def _parts(sweep: Sweep, total: str) -> pd.DataFrame:
    return _rounded(pd.DataFrame({part: sweep.designs[name] for part, name in sweep.parts[total].items()}))


def _rounded(figures: pd.DataFrame) -> pd.DataFrame:
    """To the digits that the page shows, which halves their size."""
    scale = 10 ** (PART_DIGITS - 1 - np.floor(np.log10(figures.where(figures > 0)))).clip(lower=0)
    return (figures * scale).round() / scale
