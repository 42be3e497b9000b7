"""What each parameter does.

An adaptive search samples near the front, so an average over all designs with one value says more
about the search than about the value. Everything here compares like with like.
"""

from collections.abc import Iterator
from dataclasses import fields
from functools import cmp_to_key, reduce
from typing import Any

import numpy as np
import pandas as pd

from dashboards.analysis.dominance import non_dominated
from dashboards.analysis.front import costs, feasible
from dashboards.analysis.kernels import bound
from dashboards.measures import Measure
from dashboards.sweep import Sweep, categories
from neura.options import MapOptions
from userfiles.errors import InputError, unknown


def matched(sweep: Sweep) -> pd.DataFrame:
    """Each value of each factor against its `anchor` value, over pairs of designs equal in all the others.

    A row for each comparison and objective, from the plainer `reference` to the richer `value`. `ratio`
    is the geometric mean over the pairs in which both designs ran; `low` and `high` are two standard errors
    of the seeds' noise away from it.
    """
    names = [each.name for each in sweep.objectives]
    logs = _log(sweep.designs[names].where(sweep.designs["cycles"].notna(), axis=0)).to_numpy()
    variances = np.column_stack([_seed_variance(sweep, each) for each in sweep.objectives])
    ran = sweep.designs["cycles"].notna().to_numpy()
    rows = []
    for factor in sweep.settings:
        for anchor, reference, value, a, b in _pairs(sweep, factor):
            both = ran[a] & ran[b]
            counts = {
                "pairs": both.sum(),
                "only_reference_runs": (ran[a] & ~ran[b]).sum(),
                "only_value_runs": (~ran[a] & ran[b]).sum(),
            }
            a, b = a[both], b[both]
            for column, name in enumerate(names):
                effect = _effect(
                    logs[b, column] - logs[a, column], variances[a, column] + variances[b, column]
                )
                rows.append({"parameter": factor, "reference": reference, "value": value, "objective": name})
                rows[-1] |= counts | effect | {"anchor": anchor}
    return pd.DataFrame(rows)


def missing(sweep: Sweep, factor: str) -> pd.DataFrame:
    """The parameters of each design that is not stored, and differs from a feasible one in `factor` alone."""
    if not sweep.options:
        raise InputError(f"{sweep.folder}: pairs need one sweep, in which a parameter varies")
    if factor not in sweep.options:
        raise InputError(unknown("varied parameter", factor, sweep.options))
    designs, options = _gaps(sweep, factor)
    table = sweep.designs[list(sweep.parameters)].iloc[designs].reset_index(drop=True)
    return sweep.new_designs(table.assign(**sweep.options[factor].iloc[options].reset_index(drop=True)))


def missing_count(sweep: Sweep, factor: str) -> int:
    """Without building the designs, where that can be avoided."""
    return len(missing(sweep, factor) if sweep.has_repeats else _gaps(sweep, factor)[0])


def _gaps(sweep: Sweep, factor: str) -> tuple[np.ndarray, np.ndarray]:
    """For each missing design, the position of a feasible partner and that of its own option."""
    groups = sweep.alike_but_for(factor)
    options = pd.Index(np.asarray(categories(sweep.options[factor])))
    values = options.get_indexer(np.asarray(categories(sweep.designs[list(sweep.factors[factor])])))
    stored = np.zeros((len(groups), len(options)), dtype=bool)
    stored[groups[values >= 0], values[values >= 0]] = True
    partners = groups.loc[feasible(sweep).index].drop_duplicates()
    rows, columns = np.nonzero(~stored[partners])
    return groups.index.get_indexer(partners.index)[rows], columns


def neighbours(sweep: Sweep, design_id: str) -> pd.DataFrame:
    """The designs one change away, with each objective as a ratio to this design's."""
    settings = sweep.settings
    differs = settings.apply(lambda column: column != column[design_id])
    names = [each.name for each in sweep.objectives]
    tables = []
    for factor in settings:
        values = settings.loc[differs[factor] & (differs.sum(axis=1) == 1), factor].sort_values()
        ratios = sweep.measured.reindex(values.index)[names] / sweep.designs.loc[design_id, names]
        tables.append(ratios.astype(float).assign(parameter=factor, value=values.astype(str)))
    return pd.concat(tables) if tables else pd.DataFrame(columns=[*names, "parameter", "value"])


def custom_units(sweep: Sweep) -> pd.DataFrame:
    """For each set of units, the objectives over those of the same designs with `custom_units` 0."""
    designs, names = sweep.measured, [each.name for each in sweep.objectives]
    groups = sweep.alike_but_for("custom_units")[designs.index]
    logs, is_plain = _log(designs[names]), designs["custom_units"] == 0
    gains = (logs - logs.where(is_plain, axis=0).groupby(groups).transform("first")).mask(is_plain, axis=0)
    by_units = gains.groupby(designs["units"].replace("", None), sort=False)
    return np.exp(by_units.mean()).assign(pairs=by_units[names[0]].count())


def area_curves(sweep: Sweep, factor: str) -> pd.DataFrame:
    """For each value of a factor, the designs that give the best performance for their area.

    `largest_area_mm2` is that of any design that ran with the value: its curve is known up to there.
    """
    axes = [sweep.measure("area_mm2"), sweep.performance]
    table = sweep.measured[[each.name for each in axes]].astype(float).assign(value=sweep.settings[factor])
    table["largest_area_mm2"] = table.groupby("value", observed=True)["area_mm2"].transform("max")
    fronts = [rows[non_dominated(costs(rows, axes))] for _, rows in table.groupby("value", observed=True)]
    curves = pd.concat(fronts).drop_duplicates() if fronts else table
    return curves.sort_values(["value", "area_mm2"]).reset_index()


def at_equal_area(curves: pd.DataFrame, performance: Measure, reference: str, value: str) -> float:
    """The best found with `value` over the best with `reference`, over the areas that both cover.

    Both curves are staircases, so the geometric mean over the logarithm of area is a sum over their steps.
    """
    a, b = (curves[curves["value"] == each] for each in (reference, value))
    low = np.maximum(a["area_mm2"].min(), b["area_mm2"].min())
    high = np.minimum(a["largest_area_mm2"].max(), b["largest_area_mm2"].max())
    if not 0 < low <= high:
        return np.nan
    edges = np.unique(np.concatenate([a["area_mm2"], b["area_mm2"], [high]]).clip(low, high))
    starts, widths = (edges[:-1], np.diff(np.log(edges))) if low < high else (edges, None)
    first, second = (
        _log(curve[performance.name]).to_numpy()[np.searchsorted(curve["area_mm2"], starts, "right") - 1]
        for curve in (a, b)
    )
    return float(np.exp(np.average(second - first, weights=widths)))


def mappers(sweep: Sweep) -> pd.DataFrame:
    """Each mapper setting, over the arrays, kernels and seeds that all of them were given.

    II over its bound and time count only the cases that all of them solved. Their `low` and `high`
    are those of the best and the worst seed.
    """
    options = {each.name for each in fields(MapOptions)}
    factors = [name for name in sweep.settings if name in options]
    if not factors:
        return pd.DataFrame()
    words = [("" if name == "mapper" else f"{name} ") + sweep.settings[name].astype(str) for name in factors]
    setting = reduce(lambda left, right: left + ", " + right, words)
    designs = pd.DataFrame({"setting": setting, "array": sweep.alike_but_for(*factors)})
    rows = sweep.evaluations.join(designs, on="design_id", how="inner")
    rows = rows[~rows["status"].isin(["unmappable", "compile_error"])]
    rows = rows.assign(ok=rows["status"] == "ok", excess=_log(rows["ii"] / bound(rows)))
    cases = rows.groupby(["array", "kernel", "seed"])["ok"]
    shared = cases.transform("size") == designs["setting"].nunique()
    table = rows[shared].groupby("setting")["ok"].agg(cases="size", success_rate="mean")
    solved = rows[shared & cases.transform("all")]
    table["solved_by_all"] = solved.groupby("setting").size().reindex(table.index, fill_value=0)
    for name, column in [("ii_over_bound", solved["excess"]), ("map_seconds", _log(solved["map_seconds"]))]:
        by_seed = np.exp(column.groupby([solved["setting"], solved["seed"]]).mean()).groupby("setting")
        table[name] = np.exp(column.groupby(solved["setting"]).mean())
        table[f"{name}_low"], table[f"{name}_high"] = by_seed.min(), by_seed.max()
    return table.reset_index()


def _log(values: Any) -> Any:
    values = values.astype(float)
    return np.log(values.where(values > 0))


def _pairs(sweep: Sweep, factor: str) -> Iterator[tuple[str, str, str, np.ndarray, np.ndarray]]:
    """The anchor, the plainer value, the richer one, and the positions of their designs.

    The anchor has the most partners that ran, and is the plainest of those. Plainer is smaller in area.
    """
    groups, values = sweep.alike_but_for(factor).to_numpy(), sweep.settings[factor].cat
    names = values.categories
    # A row for each setting of the other factors, a column for each value: a design's position, or -1.
    grid = np.full((groups.max() + 1, len(names)), -1)
    grid[groups, values.codes] = np.arange(len(groups))
    ran = (grid >= 0) & sweep.designs["cycles"].notna().to_numpy()[grid]
    areas = np.where(grid >= 0, sweep.designs["area_mm2"].to_numpy(dtype=float)[grid], np.nan)

    def plainer_first(a: int, b: int) -> int:
        both = (grid[:, a] >= 0) & (grid[:, b] >= 0)
        first, second = (areas[both, at].sum() if both.any() else np.nanmin(areas[:, at]) for at in (a, b))
        return a - b if np.isclose(first, second, rtol=1e-9, atol=0) else int(np.sign(first - second))

    partners = (ran.sum(axis=1) - 1) @ ran
    anchor = min(np.flatnonzero(partners == partners.max()).tolist(), key=cmp_to_key(plainer_first))
    for column in range(len(names)):
        if column != anchor:
            a, b = sorted((anchor, column), key=cmp_to_key(plainer_first))
            both = (grid[:, a] >= 0) & (grid[:, b] >= 0)
            yield names[anchor], names[a], names[b], grid[both, a], grid[both, b]


def _seed_variance(sweep: Sweep, objective: Measure) -> np.ndarray:
    """Of the logarithm of each design's objective; missing with one seed."""
    rows = sweep.evaluations[sweep.evaluations["status"] == "ok"]
    if sweep.seeds < 2 or objective.name not in rows or objective.name in ("area_mm2", "clock_ns"):
        return np.full(len(sweep.designs), np.nan)
    by_seed = sweep.combine(rows.pivot(index=["design_id", "seed"], columns="kernel", values=objective.name))
    spread = _log(by_seed).groupby("design_id")
    # A median of n values varies about pi/2 times as much as their mean.
    return (np.pi / 2 * spread.var() / spread.count()).reindex(sweep.designs.index).to_numpy()


def _effect(differences: np.ndarray, variances: np.ndarray) -> dict[str, float | bool]:
    known = ~np.isnan(differences)
    differences, variances = differences[known], variances[known & ~np.isnan(variances)]
    mean = differences.mean() if len(differences) else np.nan
    margin = 2 * np.sqrt(variances.mean() / len(differences)) if len(variances) else np.nan
    return {
        "ratio": np.exp(mean),
        "low": np.exp(mean - margin),
        "high": np.exp(mean + margin),
        "within_noise": bool(abs(mean) <= margin),
    }
