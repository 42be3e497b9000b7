"""The tables and their columns.

A new column needs no migration: older rows read it as null, or as the parameter's `implied` value.
"""

from typing import Any, Literal, get_args, get_type_hints

import pyarrow as pa
import pyarrow.compute as pc

from dse.experiment.metrics import BOUND_COLUMNS, METRIC_COLUMNS
from dse.experiment.parameters import ARRAY, PARAMETERS
from dse.experiment.rows import EVALUATION_FIELDS
from neura.flow.evaluation import Evaluation, PhaseRow

TableName = Literal["mappings", "phases", "evaluations", "designs"]
TABLES: tuple[TableName, ...] = get_args(TableName)
"""In the order of writing: a stored row has all that it is made of in the tables before it."""
RUN = ["design_id", "kernel", "seed"]
KEYS: dict[TableName, list[str]] = {
    "mappings": ["text_id"],
    "phases": [*RUN, "phase"],
    "evaluations": RUN,
    "designs": ["design_id"],
}
"""The columns that tell a table's rows apart."""
_ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _schema(**columns: Any) -> pa.Schema:
    """From annotations: a number or a flag, perhaps optional, or else text."""
    kinds = {name: next(iter(get_args(hint)), hint) for name, hint in columns.items()}
    return pa.schema({name: _ARROW.get(kind, pa.string()) for name, kind in kinds.items()})


_RUN = {"design_id": str, "kernel": str, "seed": int}
_PARAMETERS = {name: parameter.type for name, parameter in PARAMETERS.items()}
_MEASURED = {name: hint for name, hint in get_type_hints(Evaluation).items() if name in EVALUATION_FIELDS}
SCHEMAS: dict[TableName, pa.Schema] = {
    "mappings": _schema(text_id=str, text=str),
    "phases": _schema(
        **_RUN, phase=int, **get_type_hints(PhaseRow), time_us=float, energy_nj=float, fingerprint=str
    ),
    "evaluations": _schema(
        **_RUN,
        **_PARAMETERS,
        **_MEASURED,
        **{name: float for name in METRIC_COLUMNS if name not in _MEASURED},
        inputs_from=str,
        mapping=str,
        rtl_verified=bool,
        rtl_cycles=int,
        rtl_message=str,
        fingerprint=str,
    ),
    "designs": _schema(
        design_id=str,
        **_PARAMETERS,
        feasible=bool,
        message=str,
        units=str,
        **dict.fromkeys((*METRIC_COLUMNS, *BOUND_COLUMNS.values()), float),
        rtl_verified=bool,
        fingerprint=str,
    ),
}


def with_all_columns(name: TableName, rows: pa.Table) -> pa.Table:
    """Rows that were stored before some of today's columns existed."""
    schema = SCHEMAS[name]
    if rows.schema == schema:
        return rows
    columns = [rows[each.name] if each.name in rows.column_names else _absent(each, rows) for each in schema]
    return pa.table(columns, schema)


def _absent(column: pa.Field, rows: pa.Table) -> pa.Array:
    if column.name not in PARAMETERS or "architecture" not in rows.column_names:
        return pa.nulls(len(rows), column.type)
    values = pa.repeat(pa.scalar(PARAMETERS[column.name].implied, column.type), len(rows))
    return pc.if_else(pc.is_null(rows["architecture"]), values, None) if column.name in ARRAY else values
