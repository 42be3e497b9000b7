"""Every analysis and chart that a sweep has the data for, each worked out once and on demand."""

from functools import cached_property

import pandas as pd

from dashboards.analysis import effects, front, kernels
from dashboards.figures.effects import equal_area_chart, importance, importance_chart, mapper_charts
from dashboards.figures.front import progress_chart
from dashboards.figures.kernels import heat_map, limits_chart, time_chart
from dashboards.figures.scaling import scaling_charts
from dashboards.figures.style import Chart
from dashboards.sweep import SHAPE, Sweep


class Findings:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.front = front.pareto(sweep)
        self.recommended = front.recommend(self.front, sweep.objectives) if len(self.front) else None

    @cached_property
    def entries(self) -> pd.DataFrame:
        """The front, with designs that are alike listed once."""
        return front.folded(self.sweep, self.front, self.sweep.objectives)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return kernels.by_kernel(self.sweep)

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        return {factor: effects.area_curves(self.sweep, factor) for factor in self.sweep.settings}

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The matched comparisons, with the ratio at equal area on the rows of the performance objective."""
        table, performance = effects.matched(self.sweep), self.sweep.performance
        table["ratio_at_equal_area"] = [
            effects.at_equal_area(self.curves[row.parameter], performance, row.reference, row.value)
            if row.objective == performance.name
            else float("nan")
            for row in table.itertuples()
        ]
        return table

    @cached_property
    def mappers(self) -> pd.DataFrame:
        return effects.mappers(self.sweep)

    @cached_property
    def scaling(self) -> tuple[dict[str, Chart], str]:
        if self.sweep.measured.empty or not set(SHAPE) & set(self.sweep.settings):
            return {}, ""
        return scaling_charts(self.sweep, self.cells, self.recommended)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        sweep = self.sweep
        if sweep.designs.empty or self.cells["cycles"].isna().all():
            return {}
        charts = self.scaling[0] | {
            "heat_map": heat_map(sweep, self.cells, self.front, self.recommended),
            "limits": limits_chart(sweep, self.cells, self.front),
        }
        if self.recommended:
            charts["time"] = time_chart(sweep, self.recommended)
        if len(self.effects) and self.effects["ratio"].notna().any():
            charts["importance"] = importance_chart(sweep, importance(self.effects))
        if len(sweep.measured) > 1:
            first = sorted(self.curves, key=lambda factor: factor != "topology")
            charts["equal_area"] = equal_area_chart(sweep, {factor: self.curves[factor] for factor in first})
        if len(self.mappers) and self.mappers["solved_by_all"].any():
            charts |= mapper_charts(self.mappers)
        if len(self.front) and len(sweep.designs) > 1:
            charts["progress"] = progress_chart(sweep, self.front)
        return {name: chart for name, chart in charts.items() if chart.views}
