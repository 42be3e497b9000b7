"""Adding rows to the tables. Files appear whole, so readers need no lock."""

import time
from collections.abc import Iterator, Mapping
from itertools import count

import pyarrow as pa

from dse.experiment.rows import Row
from dse.storage.folder import Folder
from dse.storage.lease import Lease
from dse.storage.schema import SCHEMAS, TABLES, TableName

FLUSH_SECONDS = 3


def part_names(folder: Folder, table: TableName) -> Iterator[str]:
    """Names that sort after every stored file's."""
    numbers = [int(name.rpartition("part-")[2].partition(".")[0]) for name in folder.parts(table)]
    return (f"{table}/part-{number:08}.parquet" for number in count(max(numbers, default=-1) + 1))


class Writer:
    def __init__(self, folder: Folder, lease: Lease) -> None:
        self._folder, self._lease = folder, lease
        self._names = {table: part_names(folder, table) for table in TABLES}
        self._pending: dict[TableName, list[Row]] = {table: [] for table in TABLES}
        self._flushed = time.monotonic()
        for table in TABLES:
            if not folder.parts(table):  # a table without a file has no columns
                self.write(table, SCHEMAS[table].empty_table())
        self.text_ids = set(folder.read_rows(folder.parts("mappings"), ["text_id"])["text_id"].to_pylist())
        """Of all the texts in `mappings`."""

    def add(self, table: TableName, row: Row) -> None:
        self._pending[table].append(row)

    def add_texts(self, texts: Mapping[str, str]) -> None:
        """Each is stored once, however many mappings share it."""
        for text_id, text in texts.items():
            if text_id not in self.text_ids:
                self.text_ids.add(text_id)
                self.add("mappings", {"text_id": text_id, "text": text})

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed >= FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        pending, self._pending = self._pending, {table: [] for table in TABLES}
        self._flushed = time.monotonic()
        for table, rows in pending.items():
            if rows:
                self.write(table, pa.Table.from_pylist(rows, SCHEMAS[table]))

    def write(self, table: TableName, rows: pa.Table) -> None:
        self._lease.check()
        self._folder.write_rows(next(self._names[table]), rows)
