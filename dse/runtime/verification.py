"""Running stored rows on their arrays' RTL, and recording the outcome in the tables."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa

from arch_space.spec import Array
from dse.experiment.rows import Row, rtl_verified
from dse.results.scored import rtl_check, stored_data, stored_texts
from dse.runtime.batch import run_batch
from dse.runtime.sandbox import Failure
from dse.storage.kernel_data import MOST_BYTES
from dse.storage.lease import locked
from dse.storage.mappings import read_mapping
from dse.storage.preparation import upgrade_tables
from dse.storage.schema import KEYS, RUN, SCHEMAS, TableName
from dse.storage.store import Store
from neura.rtl.design import check_buildable
from neura.state import State
from userfiles.errors import InputError

Key = tuple[Any, ...]
Columns = dict[str, Any]


def verify(store: Store, design_ids: Sequence[str], workers: int | None, address: str | None) -> list[Row]:
    """The designs' `ok` rows with their verdicts. Those that have agreed before are not run again."""
    with locked(store.folder):
        rows = store.table("evaluations", design_id=list(design_ids), status=["ok"]).to_pylist()
        by_key = {tuple(row[name] for name in RUN): row for row in rows}
        calls = {key: _call(store, row) for key, row in by_key.items() if not row["rtl_verified"]}
        upgrade_tables(store)
        with closing(run_batch(calls, "runs on the RTL", workers=workers, address=address)) as results:
            for key, result in results:
                columns = _undecided(result.message) if isinstance(result, Failure) else result
                by_key[key] |= columns
                _update(store, "evaluations", {key: columns})
        by_design = {
            (design_id,): {
                "rtl_verified": rtl_verified(store.table("evaluations", design_id=[design_id]).to_pylist())
            }
            for design_id in design_ids
        }
        _update(store, "designs", by_design)
    return rows


def _call(store: Store, row: Row) -> Callable[[], Columns]:
    texts, array = stored_texts(store, row), store.experiment.space.from_row(row).array
    check_buildable(array)
    if (data := stored_data(store, row)) is None:
        return partial(
            _undecided, f"the kernel's inputs are not in the folder, as when they pass {MOST_BYTES >> 20} MB"
        )
    return partial(_run, dict(row), texts, array, data)


def _run(row: Row, texts: dict[str, str], array: Array, data: tuple[State, State]) -> Columns:
    try:
        verdict = rtl_check(
            row, read_mapping(row["mapping"].split(), texts, array, row["mapper"]), data
        ).run()
    except InputError as error:
        return _undecided(str(error))
    return {"rtl_verified": not verdict.fault, "rtl_cycles": verdict.cycles, "rtl_message": verdict.fault}


def _undecided(cause: str) -> Columns:
    return {"rtl_verified": None, "rtl_cycles": None, "rtl_message": f"not run: {cause}"}


def _update(store: Store, table: TableName, changes: Mapping[Key, Columns]) -> None:
    """Replaces each file that holds one of the rows, in one step."""
    folder, keys = store.folder, KEYS[table]
    for name in folder.parts(table):
        held = list(zip(*folder.read_rows([name], keys).to_pydict().values(), strict=True))
        if found := [(at, changes[key]) for at, key in enumerate(held) if key in changes]:
            rows = folder.read_rows([name])
            for column in found[0][1]:
                values = rows[column].to_pylist()
                for at, columns in found:
                    values[at] = columns[column]
                field = SCHEMAS[table].field(column)
                rows = rows.set_column(
                    rows.schema.get_field_index(column), field, pa.array(values, field.type)
                )
            folder.write_rows(name, rows)
