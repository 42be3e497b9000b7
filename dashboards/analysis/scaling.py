"""How figures change with the array's size and interconnect."""

import pandas as pd

from dashboards.analysis.front import ranked
from dashboards.sweep import SHAPE, Sweep


def matched_sizes(sweep: Sweep, near: str | None) -> pd.DataFrame:
    """Designs equal in all but shape: the set in which most ran and, of equals, the one with `near`."""
    groups = sweep.alike_but_for(*SHAPE)
    sizes = groups[sweep.measured.index].value_counts().reindex(groups.unique(), fill_value=0).sort_index()
    group = groups[near] if near and sizes[groups[near]] == sizes.max() else sizes.idxmax()
    return best_sizes(sweep, sweep.designs[groups == group])


def best_sizes(sweep: Sweep, designs: pd.DataFrame) -> pd.DataFrame:
    """Of designs with the same count of tiles and the same interconnect, the one that performs best."""
    table = ranked(designs, [sweep.performance, *sweep.objectives])
    table = table.assign(
        tiles=table["rows"] * table["columns"], topology=table["topology"].fillna(table["architecture"])
    )
    table = table.drop_duplicates(["tiles", "topology"]).sort_values(["topology", "tiles"])
    return table.assign(size=table["rows"].astype(str) + "×" + table["columns"].astype(str))
