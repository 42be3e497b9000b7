"""Which designs are worth building."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dashboards.analysis.dominance import covered, non_dominated
from dashboards.errors import NoDesign
from dashboards.measures import Measure, count, listed, number
from dashboards.sweep import Constraint, Sweep
from neura.flow.evaluation import UNDECIDED

NEGLIGIBLE = 1e-9
"""Far below any figure, so that a utilisation of zero has a logarithm."""


def costs(designs: pd.DataFrame, objectives: Sequence[Measure]) -> np.ndarray:
    return np.column_stack([designs[each.name].to_numpy(dtype=float) * each.sign for each in objectives])


def feasible(sweep: Sweep, extra: Sequence[Constraint] = ()) -> pd.DataFrame:
    """The designs that ran every kernel and meet the constraints."""
    return sweep.measured[(_shortfalls(sweep.measured, in_force(sweep, extra)) == 0).all(axis=1)]


def pareto(
    sweep: Sweep, objectives: Sequence[Measure] = (), extra: Sequence[Constraint] = ()
) -> pd.DataFrame:
    """The feasible designs that no other dominates, ties included, best first in the first objective."""
    objectives = objectives or sweep.objectives
    designs = feasible(sweep, extra)
    return ranked(designs[non_dominated(costs(designs, objectives))], objectives)


def ranked(designs: pd.DataFrame, objectives: Sequence[Measure]) -> pd.DataFrame:
    by_id = designs.sort_index()
    return by_id.iloc[np.lexsort(costs(by_id, objectives).T[::-1])]


def best(sweep: Sweep, objective: Measure | None = None, extra: Sequence[Constraint] = ()) -> str:
    """The design that is best in one objective or, with none, the recommended one."""
    designs = feasible(sweep, extra)
    if designs.empty:
        raise NoDesign(why_none(sweep, extra))
    if objective:
        return str(ranked(designs, [objective, *sweep.objectives]).index[0])
    return recommend(pareto(sweep, extra=extra), sweep.objectives)


def resolve(sweep: Sweep, design: str) -> str:
    """The id of a design given by its id, the start of it, or `best`."""
    return best(sweep) if design.strip().lower() == "best" else sweep.find(design)


def recommend(front: pd.DataFrame, objectives: Sequence[Measure]) -> str:
    """The least product of the objectives, which no other design's presence changes."""
    return str(_by_product(front, objectives).index[0])


def rule(objectives: Sequence[Measure]) -> str:
    """`recommend` in a few words."""
    if len(objectives) == 1:
        return f"the {objectives[0].superlative}"
    labels = [f"1/{each.label}" if each.maximise else each.label for each in objectives]
    return f"the least product of {listed(labels)}"


def representatives(sweep: Sweep, front: pd.DataFrame, objectives: Sequence[Measure]) -> pd.Series:
    """For each design, the one that it is listed under.

    That is the first by the rule of `recommend` with the same array, or within the error of every objective.
    """
    ordered = _by_product(front, objectives)
    logs = _logarithms(ordered, objectives)
    arrays = ordered.groupby(list(sweep.array_parameters), dropna=False).ngroup().to_numpy()
    errors = np.log1p([each.error for each in objectives])
    under = np.full(len(ordered), -1)
    for at in range(len(ordered)):
        if under[at] < 0:
            alike = (arrays == arrays[at]) | (np.abs(logs - logs[at]) <= errors).all(axis=1)
            under[alike & (under < 0)] = at
    return pd.Series(ordered.index[under], index=ordered.index, name="listed_under").reindex(front.index)


def folded(sweep: Sweep, front: pd.DataFrame, objectives: Sequence[Measure]) -> pd.DataFrame:
    """The representatives, each with the number of `alike` designs that it stands for."""
    others = representatives(sweep, front, objectives).value_counts() - 1
    return front[front.index.isin(others.index)].assign(alike=others)


def _by_product(designs: pd.DataFrame, objectives: Sequence[Measure]) -> pd.DataFrame:
    ordered = ranked(designs, objectives)
    return ordered.iloc[np.argsort(_logarithms(ordered, objectives).sum(axis=1), kind="stable")]


def _logarithms(designs: pd.DataFrame, objectives: Sequence[Measure]) -> np.ndarray:
    signs = np.array([each.sign for each in objectives])
    return signs * np.log(np.abs(costs(designs, objectives)) + NEGLIGIBLE)


def why_none(sweep: Sweep, extra: Sequence[Constraint] = ()) -> str:
    """For a sweep with no feasible design: what stands in the way, and the nearest miss."""
    if sweep.designs.empty:
        return (
            "no design has finished yet" if sweep.progress else "the sweep ended without evaluating a design"
        )
    if sweep.measured.empty:
        failed = sweep.evaluations[sweep.evaluations["status"] != "ok"]
        groups = failed.groupby(["kernel", "status"])
        designs = groups["design_id"].nunique()
        kernel, status = worst = designs.idxmax()
        return (
            f"no design runs every kernel; most often {kernel} is {status} "
            f"({count(designs[worst], 'design')}): {groups['message'].first()[worst]}"
        )
    constraints = in_force(sweep, extra)
    nearest = nearest_miss(sweep, extra)
    shortfalls = _shortfalls(sweep.measured.loc[[nearest]], constraints).iloc[0]
    missed = [each for each, by in zip(constraints, shortfalls, strict=True) if by]
    met = [str(each) for each in constraints if each not in missed]
    together = f" together with {listed(met)}" if met else ""
    misses = listed([_miss(each, sweep.measured.at[nearest, each.column]) for each in missed])
    return (
        f"no design has {listed([str(each) for each in missed])}{together}; "
        f"the nearest is {nearest} ({sweep.describe(nearest)}), with {misses}"
    )


def nearest_miss(sweep: Sweep, extra: Sequence[Constraint] = ()) -> str:
    """Of the designs that ran every kernel, the one that breaks the constraints by the least."""
    return str(_shortfalls(sweep.measured, in_force(sweep, extra)).sum(axis=1).idxmin())


def undecided(sweep: Sweep, front: pd.DataFrame) -> pd.DataFrame:
    """Designs whose failures prove nothing, and whose bounds no design on the front equals or beats.

    Each objective holds the best value that the design could have; it is missing where none is known.
    """
    rows = sweep.evaluations
    proven = rows.loc[~rows["status"].isin(["ok", *UNDECIDED]), "design_id"]
    open_ = sweep.designs.drop(sweep.measured.index).drop(proven.unique(), errors="ignore")
    bounds = open_.reindex(columns=[f"bound_{each.name}" for each in sweep.measures]).astype(float)
    best_cases = open_.fillna(bounds.rename(columns=lambda name: name.removeprefix("bound_")))
    best_cases = best_cases[~(_shortfalls(best_cases, sweep.constraints) > 0).any(axis=1)]
    bounded = np.nan_to_num(costs(best_cases, sweep.objectives), nan=-np.inf)
    return best_cases[~covered(bounded, np.unique(costs(front, sweep.objectives), axis=0))]


def progress(sweep: Sweep, front: pd.DataFrame) -> pd.DataFrame:
    """After each design that improved anything, how close the search was to its final result, in percent."""
    designs = feasible(sweep).reindex(sweep.designs.index)
    table = pd.DataFrame(index=pd.RangeIndex(1, len(designs) + 1, name="designs_evaluated"))
    for each in sweep.objectives:
        values = designs[each.name].astype(float)
        so_far = (values.cummax() if each.maximise else values.cummin()).ffill().to_numpy()
        with np.errstate(divide="ignore", invalid="ignore"):
            table[f"best_{each.name}"] = 100 * (so_far[-1] / so_far) ** each.sign
    points = front.reindex(designs.index[designs.index.isin(front.index)])
    first = points.drop_duplicates([each.name for each in sweep.objectives]).index
    table["front_found"] = 100 * np.cumsum(designs.index.isin(first)) / len(first)
    return table[~table.duplicated() | (table.index == len(table))].reset_index()


def in_force(sweep: Sweep, extra: Sequence[Constraint]) -> list[Constraint]:
    """A query's bound replaces the experiment's bound of the same kind."""
    return list({each[:2]: each for each in (*sweep.constraints, *extra)}.values())


def _shortfalls(designs: pd.DataFrame, constraints: Sequence[Constraint]) -> pd.DataFrame:
    """By how much of its bound each design misses each constraint; 0 where it meets it."""
    columns = {}
    for position, (column, relation, value) in enumerate(constraints):
        if relation == "is":
            # Large, so that the nearest design is sought among those of the kind asked for.
            columns[position] = 1e9 * ~(
                designs[column].isna() if value is None else designs[column].isin([value])
            )
        else:
            excess = (designs[column].astype(float) - value) * (1 if relation == "max" else -1)
            columns[position] = excess.clip(lower=0) / (abs(float(value)) or 1)
    return pd.DataFrame(columns, index=designs.index)


def _miss(constraint: Constraint, value: float) -> str:
    text = f"{constraint.column} {number(value)}"
    if constraint.relation == "is" or not constraint.value or pd.isna(value):
        return text
    side = "over" if constraint.relation == "max" else "under"
    return f"{text} ({abs(value / float(constraint.value) - 1):.1%} {side})"
