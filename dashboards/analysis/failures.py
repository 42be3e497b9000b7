"""Why evaluations failed, and what to change."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from dashboards.measures import listed
from dashboards.sweep import Sweep


class Cause(NamedTuple):
    name: str
    remedy: str


_MORE_EFFORT = "raise `effort` or `registers`, or take a richer `topology`"
_BY_MESSAGE = {
    r"instruction set `upstream`": Cause(
        "beyond upstream's instructions", "take `instruction_set: extended`"
    ),
    r"no tile has .*`mul`": Cause("no multiplier", "put `multipliers` on some tiles"),
    r"no tile has .*`f?div`": Cause("no divider", "put `dividers` on some tiles"),
    r"no tile has .*`fmath`": Cause("no maths unit", "put `fmath` on some tiles"),
    r"no tile has .*`v?f(add|mul)|needs floating point": Cause(
        "no floating point", "put `floating_point` on some tiles"
    ),
    r"no tile has": Cause("another missing unit", "take it out of `omitted_units`"),
    r"-bit floats": Cause("narrow floats", "raise `float_bits`"),
    r"-bit (integers|pointers)": Cause("narrow words", "raise `word_bits`"),
    r"configuration words": Cause("few configuration words", "raise `config_words` or `size`"),
    r"scratchpad": Cause("a small scratchpad", "raise `memory_bytes`"),
    r"\d counters": Cause("few counters", "raise `counters`"),
    r"\d constants": Cause("few constants", "raise `constants`"),
    r"\d address terms": Cause("few address terms", "raise `address_terms`"),
    r"\d address multipliers": Cause("few address multipliers", "raise `address_multipliers`"),
    r"spatial-only needs": Cause("few tiles", "raise `size`, or change `mapping_mode`"),
    r"links and register files|no linked tiles": Cause(
        "few ways into a tile", "raise `registers`, or take a richer `topology`"
    ),
}
_BY_STATUS = {
    "not_found": Cause("no mapping found", _MORE_EFFORT),
    "timeout": Cause("out of time", "raise `seconds` under `limits`, or lower `effort`"),
}
_NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")


def cause_of(status: str, message: str) -> Cause:
    """A failure that is not known by name is its own cause, whatever its numbers."""
    known = (cause for pattern, cause in _BY_MESSAGE.items() if re.search(pattern, message))
    other = _BY_STATUS.get(status) or Cause(_NUMBER.sub("N", message), "")
    return next(known, other) if status == "unmappable" else other


def failed_rows(sweep: Sweep) -> pd.DataFrame:
    """The evaluations that failed, each with its `cause` and `remedy`."""
    rows = sweep.evaluations.loc[sweep.evaluations["status"] != "ok", ["design_id", "kernel", "status"]]
    rows["message"] = sweep.evaluations["message"].fillna("")[rows.index]
    distinct = rows[["status", "message"]].drop_duplicates()
    causes = [cause_of(*each) for each in distinct.itertuples(index=False)]
    named = distinct.assign(cause=[each.name for each in causes], remedy=[each.remedy for each in causes])
    return rows.merge(named).astype(str)


def by_cause(sweep: Sweep) -> pd.DataFrame:
    """A row for each cause. Wrong results come first, then the most frequent."""
    rows = failed_rows(sweep)
    groups = rows.groupby(["status", "cause"])
    table = groups.agg(
        message=("message", "first"),
        rows=("design_id", "size"),
        designs=("design_id", "nunique"),
        kernels=("kernel", lambda names: ", ".join(sorted(set(names)))),
        example=("design_id", "first"),
        remedy=("remedy", "first"),
    )
    ran = _ran(sweep, rows)
    table = table.assign(cured_by=[_cure(sweep, own, ran) for _, own in groups]).reset_index()
    return table.iloc[np.lexsort([-table["rows"], table["status"] != "mismatch"])].reset_index(drop=True)


def failed_designs(sweep: Sweep) -> pd.DataFrame:
    """Each design on which a kernel fails, with its parameters, those kernels and the causes."""
    rows = failed_rows(sweep)
    designs = sweep.designs.drop(sweep.measured.index)[[*sweep.parameters, "area_mm2", "message"]]
    for name, column in [("kernels", "kernel"), ("causes", "cause")]:
        texts = rows.drop_duplicates(["design_id", column]).groupby("design_id")[column]
        designs[name] = texts.agg(", ".join)
    return designs


def _ran(sweep: Sweep, failed: pd.DataFrame) -> pd.DataFrame:
    """For the kernels that fail somewhere, the designs on which they ran with every seed."""
    rows = sweep.evaluations[sweep.evaluations["kernel"].isin(failed["kernel"].unique())]
    ok = (rows["status"] == "ok").groupby([rows["design_id"], rows["kernel"]]).all()
    return ok[ok].index.to_frame(index=False)


def _cure(sweep: Sweep, failed: pd.DataFrame, ran: pd.DataFrame) -> str:
    """The one change of a parameter after which most of these kernels did run, as this sweep shows."""
    cases = failed[["design_id", "kernel"]].drop_duplicates()
    most, found = 0, ""
    for factor, values in sweep.settings.items():
        group = sweep.alike_but_for(str(factor)).rename("group")
        wanted = cases.join(group, on="design_id", how="inner")[["group", "kernel"]].reset_index(names="case")
        cured = wanted.merge(ran.join(group, on="design_id", how="inner"))
        if (amount := cured["case"].nunique()) > most:
            working = values[cured["design_id"].unique()].sort_values().unique()
            most, found = amount, f"{factor} {listed(list(working), 'or')}"
    return found and f"{found}, in {most:,} of {len(cases):,} cases"
