"""The columns of the two tables. A change here needs a new `store.FORMAT_VERSION`."""

from typing import Any, get_args, get_type_hints

import pyarrow as pa

from dse.experiment.metrics import BOUND_COLUMNS, METRIC_COLUMNS
from dse.experiment.parameters import PARAMETERS
from dse.experiment.rows import EVALUATION_FIELDS
from dse.storage.store import TableName
from neura.flow.evaluation import Evaluation

KEYS: dict[TableName, list[str]] = {"evaluations": ["design_id", "kernel", "seed"], "designs": ["design_id"]}
"""The columns that tell a table's rows apart."""
_ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _schema(**columns: Any) -> pa.Schema:
    """From annotations: a number or a flag, perhaps optional, or else text."""
    kinds = {name: next(iter(get_args(hint)), hint) for name, hint in columns.items()}
    return pa.schema({name: _ARROW.get(kind, pa.string()) for name, kind in kinds.items()})


_PARAMETERS = {name: parameter.type for name, parameter in PARAMETERS.items()}
_MEASURED = {name: hint for name, hint in get_type_hints(Evaluation).items() if name in EVALUATION_FIELDS}
SCHEMAS: dict[TableName, pa.Schema] = {
    "evaluations": _schema(
        design_id=str,
        kernel=str,
        seed=int,
        **_PARAMETERS,
        **_MEASURED,
        **{name: float for name in METRIC_COLUMNS if name not in _MEASURED},
        fingerprint=str,
    ),
    "designs": _schema(
        design_id=str,
        **_PARAMETERS,
        feasible=bool,
        message=str,
        **dict.fromkeys((*METRIC_COLUMNS, *BOUND_COLUMNS.values()), float),
        fingerprint=str,
    ),
}
