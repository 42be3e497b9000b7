"""How figures change with the array's size and interconnect."""

from typing import NamedTuple

import pandas as pd

from dashboards.analysis.front import ranked
from dashboards.sweep import SHAPE, Sweep


class Series(NamedTuple):
    """One design for each count of tiles and interconnect."""

    designs: pd.DataFrame
    held: dict[str, str]
    """The value of each other factor."""


def matched_sizes(sweep: Sweep, near: str | None) -> Series:
    """Designs equal in all but shape: the widest such set and, of equals, the one that has `near`."""
    groups = sweep.alike_but_for(*SHAPE).loc[sweep.measured.index]
    sizes = groups.value_counts().sort_index()
    group = groups[near] if near and sizes[groups[near]] == sizes.max() else sizes.idxmax()
    designs = sweep.measured[groups == group]
    return Series(best_sizes(sweep, designs), sweep.distinctions(designs.index[0]))


def best_sizes(sweep: Sweep, designs: pd.DataFrame) -> pd.DataFrame:
    """Of designs with the same count of tiles and the same interconnect, the one that performs best."""
    table = ranked(designs, [sweep.performance, *sweep.objectives])
    links = table["topology"].fillna(table["architecture"])
    table = table.assign(tiles=table["rows"] * table["columns"], topology=links)
    return table.drop_duplicates(["tiles", "topology"]).sort_values(["topology", "tiles"])
