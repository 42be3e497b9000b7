"""What the query commands print."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from dashboards import tables
from dashboards.analysis import front, kernels
from dashboards.analysis.coverage import coverage_note
from dashboards.errors import NoDesign
from dashboards.figures.kernels import spread
from dashboards.measures import Measure, capital, change, count, listed, number
from dashboards.sweep import Constraint, Sweep
from dashboards.terminal import csv_text, json_text, print_table, print_text, records

MOST_OVERVIEW_ROWS = 20


@dataclass(frozen=True)
class Answers:
    sweep: Sweep
    form: Literal["table", "json", "csv"] = "table"
    extra: Sequence[Constraint] = ()
    """The query's own constraints."""

    def front(self, objectives: Sequence[Measure], *, folded: bool) -> None:
        rows = front.pareto(self.sweep, objectives, self.extra)
        if rows.empty:
            raise NoDesign(front.why_none(self.sweep, self.extra))
        objectives = tuple(objectives or self.sweep.objectives)
        data = rows.join(front.representatives(self.sweep, rows, objectives)).reset_index()
        if not self._as_data(records(data), data):
            self._front_table(rows, objectives, len(rows), folded)

    def overview(self) -> None:
        rows = front.pareto(self.sweep)
        if rows.empty:
            print_text(f"{capital(front.why_none(self.sweep))}.")
        else:
            self._front_table(rows, self.sweep.objectives, MOST_OVERVIEW_ROWS, True)
            self._array_line(front.recommend(rows, self.sweep.objectives))
        if len(self.sweep.evaluations):
            print_text(f"\n{kernels.verification(self.sweep)}")
        self._inputs()

    def best(self, objective: Measure | None) -> None:
        design_id = front.best(self.sweep, objective, self.extra)
        if not self._as_data(self._record(design_id), self.sweep.designs.loc[[design_id]].reset_index()):
            rule = front.rule([objective] if objective else self.sweep.objectives)
            among = count(len(front.feasible(self.sweep, self.extra)), "feasible design")
            limits = listed([str(each) for each in front.in_force(self.sweep, self.extra)])
            print_text(f"{capital(rule)} of {among}{f' ({limits})' if limits else ''}:\n")
            self._design_tables(design_id)

    def design(self, design: str) -> None:
        design_id = front.resolve(self.sweep, design)
        rows = kernels.kernels_of(self.sweep, design_id).reset_index()
        parts = {"kernels": records(rows), "phases": records(kernels.phases_of(self.sweep, design_id))}
        if not self._as_data(self._record(design_id) | parts, rows):
            self._design_tables(design_id)

    def comparison(self, first: str, second: str) -> None:
        sweep = self.sweep
        first, second = (front.resolve(sweep, each) for each in (first, second))
        rows = kernels.compare(sweep, first, second)
        if self._as_data(
            {"a": self._record(first), "b": self._record(second), "kernels": records(rows)}, rows
        ):
            return
        print_text(f"A  {first}  {sweep.describe(first)}\nB  {second}  {sweep.describe(second)}\n", "bold")
        a, b = (
            sweep.designs.loc[each, [each.name for each in sweep.measures]].astype(float)
            for each in (first, second)
        )
        titles = [each.title for each in sweep.measures]
        print_table(
            pd.DataFrame(
                {"": titles, "A": a.map(number), "B": b.map(number), "B against A": (b / a).map(change)}
            )
        )
        for table in tables.comparison(rows):
            print_table(table)
        if sweep.seeds > 1:
            print_text("Brackets span the seeds; ≈ marks a difference where the two spans overlap.")

    def _as_data(self, value: Any, rows: pd.DataFrame) -> bool:
        """Prints `value` as JSON or `rows` as CSV, if either was asked for."""
        for notice in self.sweep.notices:
            print_text(notice, stderr=True)
        if self.form != "table":
            sys.stdout.write(json_text(value) + "\n" if self.form == "json" else csv_text(rows))
        return self.form != "table"

    def _record(self, design_id: str) -> dict[str, Any]:
        return records(self.sweep.designs.loc[[design_id]].reset_index())[0]

    def _front_table(
        self, rows: pd.DataFrame, objectives: tuple[Measure, ...], most: int, folded: bool
    ) -> None:
        chosen = front.recommend(rows, objectives)
        entries = front.folded(self.sweep, rows, objectives) if folded else rows
        shown = spread(entries, most, chosen)
        print_text(
            f"Pareto front of {self.sweep.name}: {len(rows):,} of {count(len(self.sweep.designs), 'design')}",
            "bold",
        )
        print_table(tables.designs(self.sweep, shown, objectives), chosen)
        rest = f" {len(shown)} are listed; `dse pareto` lists all." if len(shown) < len(entries) else ""
        print_text(f"* Recommended: {front.rule(objectives)}.{rest}")
        if len(entries) < len(rows):
            print_text(f"{tables.ALIKE_NOTE} `dse pareto --all` lists them.")
        if note := coverage_note(self.sweep):
            print_text(note)
        for assumption in self.sweep.assumptions:
            print_text(assumption)

    def _array_line(self, design_id: str) -> None:
        print_text(f"Its array: {self._parameters(design_id, self.sweep.array_parameters)}")

    def _parameters(self, design_id: str, names: Sequence[str]) -> str:
        given = self.sweep.designs.loc[design_id, list(names)].dropna().loc[lambda values: values != ""]
        return ", ".join(f"{name}={str(value).removesuffix('.0')}" for name, value in given.items())

    def _inputs(self) -> None:
        for kernel, origin in self.sweep.inputs.items():
            print_text(f"Inputs of {kernel}: from {origin}")

    def _design_tables(self, design_id: str) -> None:
        sweep, design = self.sweep, self.sweep.designs.loc[design_id]
        print_text(f"{design_id}  {sweep.describe(design_id)}", "bold")
        if design["message"]:
            print_text(design["message"])
        print_text(f"{self._parameters(design_id, sweep.parameters)}\n")
        if pd.notna(design["units"]) and design["units"]:
            print_text(f"Custom units: {design['units']}\n")
        figures = []
        for each in sweep.measures:
            parts = sweep.parts.get(each.name, {}).items()
            shares = [
                f"{part} {design[column] / design[each.name]:.0%}"
                for part, column in parts
                if design[column] > 0
            ]
            figures.append({"": each.title, "Value": number(design[each.name]), "By part": ", ".join(shares)})
        print_table(pd.DataFrame(figures))
        rows = kernels.kernels_of(sweep, design_id)
        print_table(tables.kernels(rows))
        phases = kernels.phases_of(sweep, design_id)
        for table in filter(len, (tables.phases(phases), tables.layers(phases))):
            print_table(table)
        self._inputs()
        for kernel, cause in rows["fallback"].fillna("").items():
            if cause:
                print_text(f"Fell back for {kernel}: {cause}")
        for assumption in sweep.assumptions:
            print_text(assumption)
