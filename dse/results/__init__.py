"""A sweep's results in Python: the tables, and the questions that people ask of them."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from dashboards.analysis import effects, failures, front, kernels
from dashboards.errors import NoDesign
from dashboards.figures.captions import Caption, caption
from dashboards.figures.files import save_figure
from dashboards.figures.front import PARETO_TITLE, default_axes, pareto_plot, roles
from dashboards.findings import Findings
from dashboards.sweep import SHORT_ID, Sweep
from dashboards.terminal import records
from dse.results.query import read_constraints, read_objective, read_objectives
from dse.results.reading import as_sweep, read_tables
from dse.storage.folder import Location
from dse.storage.store import Store
from userfiles.errors import InputError, unknown

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dse.search.study import Study

__all__ = ["NoDesign", "Results", "load", "save_figure"]

MOST_NAME_LENGTH = 60
Which: TypeAlias = str | pd.Series


def load(*locations: Location) -> "Results":
    """The results in one or more folders or URLs, as they are now. A sweep may still be running."""
    if not locations:
        raise InputError("give a folder of results to load")
    return Results([Store.open(location) for location in locations])


class Results:
    """Where a method takes a design, it takes its row, its id, a unique start of the id, or `"best"`.

    Constraints are keywords: `area_mm2={"max": 2}`, `topology="mesh"`. They add to the experiment's, and
    replace its bounds of the same kind.
    """

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores
        self.designs = read_tables(stores, "designs")
        """A row for each design."""
        self.evaluations = read_tables(stores, "evaluations")
        """A row for each design, kernel and seed."""
        self.phases = read_tables(stores, "phases")
        """A row for each phase of each evaluation."""

    @cached_property
    def sweep(self) -> Sweep:
        """The tables as `dashboards` reads them."""
        return as_sweep(self._stores, self.designs, self.evaluations, self.phases)

    def pareto(self, objectives: str | Sequence[str] = (), **constraints: Any) -> pd.DataFrame:
        """The feasible designs that no other dominates, in the experiment's objectives or in those given."""
        chosen = read_objectives([objectives] if isinstance(objectives, str) else objectives)
        return front.pareto(self.sweep, chosen, read_constraints(constraints)).reset_index()

    def best(self, objective: str | None = None, **constraints: Any) -> pd.Series:
        """The best design in one objective or, with none, the recommended one. Raises `NoDesign`."""
        chosen = read_objective(objective) if objective else None
        return self.design(front.best(self.sweep, chosen, read_constraints(constraints)))

    def design(self, design: Which) -> pd.Series:
        """A design's row."""
        return self.sweep.designs.loc[[self._id(design)]].reset_index().iloc[0].rename(None)

    def kernels(self, design: Which) -> pd.DataFrame:
        """A row for each kernel on a design, from a seed that failed or else the median one."""
        return kernels.kernels_of(self.sweep, self._id(design)).reset_index()

    def compare(self, first: Which, second: Which) -> pd.DataFrame:
        """A row for each kernel. Columns end in `_a` for the first design, and in `_b` for the second."""
        return kernels.compare(self.sweep, self._id(first), self._id(second))

    def effects(self) -> pd.DataFrame:
        """What each value of each parameter does, between designs that are equal in the others."""
        return self._findings.effects

    def missing(self, parameter: str) -> pd.DataFrame:
        """The designs that would give every feasible one its partners in a parameter."""
        return effects.missing(self.sweep, parameter)

    def mappers(self) -> pd.DataFrame:
        """Success rate, II over its bound and time of each mapper setting, on the same cases."""
        return self._findings.mappers

    def failures(self) -> pd.DataFrame:
        """Failed evaluations, grouped by cause, with what would cure each."""
        return failures.by_cause(self.sweep)

    def failed_designs(self) -> pd.DataFrame:
        """The designs on which a kernel fails, with their parameters and the causes."""
        return failures.failed_designs(self.sweep).reset_index()

    def undecided(self) -> pd.DataFrame:
        """Designs that failed without proof and could still reach the front, with their best figures."""
        return front.undecided(self.sweep, self._findings.front).reset_index()

    @cached_property
    def study(self) -> "Study":
        """The designs in the first folder's space as an Optuna study, for Optuna's own plots."""
        from dse.search import study_of

        return study_of(self._stores[0].experiment, records(self.sweep.designs.reset_index()))

    def plot_pareto(self, x: str | None = None, y: str | None = None) -> "Figure":
        """Every design that ran, with the front marked."""
        axes = [
            read_objective(name) if name else default
            for name, default in zip((x, y), default_axes(self.sweep), strict=True)
        ]
        figure = pareto_plot(self.sweep, roles(self.sweep, self._findings.front), *axes)
        return _figure(Caption(PARETO_TITLE, self.sweep.name).on(figure))

    def plot(self, name: str, view: str | None = None) -> "Figure":
        """One of the report's figures. `plots` has the names, and the views that each offers."""
        if name not in self.plots:
            raise InputError(unknown("plot", name, self.plots))
        chart = self._findings.charts[name]
        view = next(iter(chart.views)) if view is None else view
        if view not in chart.views:
            raise InputError(unknown("view", view, chart.views))
        return _figure(caption(self.sweep, chart, view).on(chart.views[view].figure))

    @property
    def plots(self) -> Mapping[str, list[str]]:
        return {name: list(chart.views) for name, chart in self._findings.charts.items()}

    def report(self, path: Location | None = None) -> str:
        """Writes the report, by default as `report.html` beside the first tables. Returns where it is."""
        from dashboards.report import report_html
        from dse.results.pages import write_page

        return write_page(report_html(self._findings), path, self._stores[0].folder, "report.html")

    def view(
        self,
        design: Which,
        kernel: str,
        seed: int | None = None,
        path: Location | None = None,
        phase: int | None = None,
    ) -> str:
        """Writes the page of a kernel's mapping, open at `phase` or the longest. Returns where it is."""
        from dse.results.pages import mapping_page, write_page

        design_id = self._id(design)
        store = self.store_of(design_id)
        page = mapping_page(store, design_id, self.sweep.describe(design_id), kernel, seed, phase)
        name = re.sub(r"[^\w-]", "_", f"mapping-{design_id[:SHORT_ID]}-{kernel}")[:MOST_NAME_LENGTH]
        name += "" if phase is None else f"-phase{phase}"
        return write_page(page, path, store.folder, f"{name}.html")

    def export(
        self, design: Which, out: Location | None = None, seed: int | None = None, rtl: bool = True
    ) -> list[str]:
        """Writes a design's architecture, Verilog, mappings and bitstreams. Returns a line on each."""
        from dse.results.export import export

        design_id = self._id(design)
        return export(
            self.store_of(design_id), design_id, Path(os.path.expanduser(out or design_id)), seed, rtl
        )

    def store_of(self, design: Which) -> Store:
        """The folder that a design's rows come from."""
        origin = self.sweep.designs.loc[self._id(design)].get("sweep")
        return next(each for each in self._stores if origin in (None, each.folder.name))

    def __repr__(self) -> str:
        folders = ", ".join(store.folder.name for store in self._stores)
        return f"<Results of {folders}: {len(self.designs):,} designs, {len(self.evaluations):,} evaluations>"

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self.sweep)

    def _id(self, design: Which) -> str:
        return front.resolve(self.sweep, design["design_id"] if isinstance(design, pd.Series) else design)


def _figure(figure: dict[str, Any]) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(figure)
