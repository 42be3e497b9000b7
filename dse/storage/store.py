"""Reading a sweep's results, also while it runs."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from functools import cached_property, reduce
from operator import and_
from pathlib import Path
from typing import Any, Literal

import psutil
import pyarrow as pa
import pyarrow.compute as pc

from dse.experiment.definition import Experiment
from dse.storage.folder import Folder, Location
from dse.storage.migrations import FORMAT_VERSION, migrated_metadata, migrated_rows
from dse.storage.schema import SCHEMAS, TableName
from userfiles.errors import InputError

METADATA, PROGRESS, SET_ASIDE = "sweep.json", "progress.json", "set-aside"
SILENCE_SECONDS = 30
"""A driver on another machine that has not written its progress for this long counts as gone."""


@dataclass(frozen=True)
class Metadata:
    """What the tables were made from."""

    experiment: dict[str, Any]
    versions: dict[str, str]
    hashes: dict[str, str]
    """Of each input, by `kernel:NAME`, `architecture:NAME`, `mapper:NAME`, `technology:NAME` or `cost`,
    and `compiler`."""
    kernels: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What loading each kernel showed, so that resuming need not load it."""
    mining: str = ""
    """A hash of all that the experiment's found units depend on."""
    forecasts: list[dict[str, float]] = field(default_factory=list)
    """For each of those units, the factors by which it should change `time` and `area`."""
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Progress:
    """What the latest driver last said about itself."""

    state: Literal["running", "finished", "interrupted"]
    host: str
    pid: int
    token: str
    started: float
    updated: float
    planned_designs: int
    """The most that the search will evaluate; it may end sooner."""
    new_evaluations: int = 0
    cores: int = 0
    concluded: str = ""
    """If the search ended by itself, a hash of the experiment and the designs that it ended with."""

    @property
    def running(self) -> bool:
        if self.state != "running":
            return False
        if self.host != socket.gethostname():
            return time.time() - self.updated < SILENCE_SECONDS
        try:
            process = psutil.Process(self.pid)
            # A process that began later has only inherited the number.
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < self.started + 2
        except psutil.Error:
            return False


def json_bytes(record: Metadata | Progress) -> bytes:
    return json.dumps(asdict(record), indent=2, ensure_ascii=False).encode() + b"\n"


@dataclass(frozen=True)
class Store:
    folder: Folder

    @staticmethod
    def open(location: Location) -> "Store":
        """The results at a path or URL."""
        store = Store(Folder.at(location))
        _ = store.metadata
        return store

    @cached_property
    def metadata(self) -> Metadata:
        with self._parsing(METADATA):
            return Metadata(**migrated_metadata(self._stored_metadata))

    @cached_property
    def experiment(self) -> Experiment:
        """As the latest run read it. None of its files is needed."""
        with self._parsing(METADATA):
            return Experiment.from_json(self.metadata.experiment)

    def progress(self) -> Progress | None:
        fields = self._json(PROGRESS)
        with self._parsing(PROGRESS):
            return Progress(**fields) if fields else None

    def table(self, name: TableName, columns: list[str] | None = None, **among: list[Any]) -> pa.Table:
        """The rows in the order in which they were stored: with `among`, those with such values.

        A design is stored after its evaluations, so read `designs` first to find all of those.
        """
        parts = self.folder.parts(name)
        if (
            not parts
            and self._stored_metadata["format_version"] < FORMAT_VERSION
            and name in ("mappings", "phases")
        ):
            return SCHEMAS[name].empty_table().select(columns or SCHEMAS[name].names)
        if not parts:
            raise InputError(f"{self.folder.name}: the table `{name}` is missing; `dse run` makes it again")
        tests = [
            pc.field(key).isin(pa.array(values, SCHEMAS[name].field(key).type))
            for key, values in among.items()
        ]
        where = reduce(and_, tests) if tests else None
        if self.folder.columns(parts[0]) == SCHEMAS[name].names:
            return self.folder.read_rows(parts, columns, where)
        if parts[1:] and self.folder.columns(parts[-1]) != self.folder.columns(
            parts[0]
        ):  # an upgrade was cut short
            pieces = [self.folder.read_rows([part], None, where) for part in parts]
        else:
            pieces = [self.folder.read_rows(parts, None, where)]
        return pa.concat_tables(self.migrated(name, rows) for rows in pieces).select(
            columns or SCHEMAS[name].names
        )

    def migrated(self, name: TableName, rows: pa.Table) -> pa.Table:
        """Stored rows in today's format."""
        with self._parsing(name):
            return migrated_rows(self._stored_metadata, name, rows)

    @cached_property
    def _stored_metadata(self) -> dict[str, Any]:
        fields = self._json(METADATA)
        if fields is None:
            near = _nearest_sweep(Path(self.folder.name)) if self.folder.local else None
            hint = f"did you mean '{near}'?" if near else "`dse run` makes one"
            raise InputError(f"{self.folder.name}: no sweep here ({METADATA} is missing); {hint}")
        if (found := fields.get("format_version")) is None:
            raise InputError(f"{self.folder.name}: {METADATA} is not a sweep's; use another folder")
        if found not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.folder.name}: the results have format {found}; "
                f"this version reads up to {FORMAT_VERSION}"
            )
        return fields

    def _json(self, name: str) -> dict[str, Any] | None:
        data = self.folder.read(name)
        with self._parsing(name):
            return None if data is None else dict(json.loads(data))

    @contextmanager
    def _parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError):
            raise self.folder.damaged(name) from None


def _nearest_sweep(path: Path) -> str | None:
    """One that holds the path, lies in it, or has a name like it."""
    if (path.parent / METADATA).is_file():
        return str(path.parent)
    inside, beside = (
        {file.parent.name: str(file.parent) for file in sorted(folder.glob(f"*/{METADATA}"))}
        for folder in (path, path.parent)
    )
    return next(iter([*inside.values(), *map(beside.get, get_close_matches(path.name, beside))]), None)
