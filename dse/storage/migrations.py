"""How results of each earlier format become those of the next.

Readers migrate in memory and change no file. A writer stores the migrated tables before its new metadata,
so a migration must give the same rows when it is applied to its own result.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dse.storage.schema import TableName, with_all_columns

Json = dict[str, Any]


class Migration(NamedTuple):
    metadata: Callable[[Json], Json]
    rows: Callable[[Json, TableName, pa.Table], pa.Table]
    """Takes the metadata in the earlier format."""


def _metadata_1(stored: Json) -> Json:
    """Format 1 had one table of parts, in a form that prices nothing today. Its hash keeps its rows apart."""
    experiment = {key: value for key, value in stored["experiment"].items() if key != "cost"}
    experiment |= {"cost_tables": {}, "space": experiment["space"] | {"defaults": {"technology": None}}}
    return stored | {"experiment": experiment}


def _rows_1(stored: Json, name: TableName, rows: pa.Table) -> pa.Table:
    """Format 1 counted delay in cycles, and every design had the table's clock."""
    if name not in ("evaluations", "designs"):
        return rows
    clock = stored["experiment"]["cost"]["clock_ns"]
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    if "time_us" not in columns:
        columns |= {"technology": pa.nulls(len(rows), pa.string()), "clock_ns": pa.repeat(clock, len(rows))}
        for prefix in ("", "bound_") if name == "designs" else ("",):
            columns[f"{prefix}time_us"] = pc.multiply(rows[f"{prefix}cycles"], clock / 1000)
            columns[f"{prefix}edp"] = pc.multiply(rows[f"{prefix}edp"], clock)
        columns["power_mw"] = pc.divide(rows["energy_nj"], columns["time_us"])
    return pa.table(columns)


MIGRATIONS = {1: Migration(_metadata_1, _rows_1)}
"""By the format that each starts from."""
FORMAT_VERSION = max(MIGRATIONS) + 1


def migrated_metadata(stored: Json) -> Json:
    for version in range(stored["format_version"], FORMAT_VERSION):
        stored = MIGRATIONS[version].metadata(stored)
    return stored | {"format_version": FORMAT_VERSION}


def migrated_rows(stored: Json, name: TableName, rows: pa.Table) -> pa.Table:
    for version in range(stored["format_version"], FORMAT_VERSION):
        rows, stored = MIGRATIONS[version].rows(stored, name, rows), MIGRATIONS[version].metadata(stored)
    return with_all_columns(name, rows)
