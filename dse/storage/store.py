"""Reading a sweep's results, also while it runs."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import psutil
import pyarrow as pa

from dse.experiment.definition import Experiment
from dse.storage.folder import Folder, Location
from userfiles.errors import InputError

FORMAT_VERSION = 1
TableName = Literal["evaluations", "designs"]
TABLES: tuple[TableName, ...] = ("evaluations", "designs")
METADATA, PROGRESS = "sweep.json", "progress.json"
SILENCE_SECONDS = 30
"""A driver on another machine that has not written its progress for this long counts as gone."""


@dataclass(frozen=True)
class Metadata:
    """What the tables were made from."""

    experiment: dict[str, Any]
    versions: dict[str, str]
    hashes: dict[str, str]
    """Of each input, by `kernel:NAME`, `architecture:NAME`, `mapper:NAME`, `cost` and `compiler`."""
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
        fields = self._json(METADATA)
        if fields is None:
            near = _nearest_sweep(Path(self.folder.name)) if self.folder.local else None
            hint = f"did you mean '{near}'?" if near else "`dse run` makes one"
            raise InputError(f"{self.folder.name}: no sweep here ({METADATA} is missing); {hint}")
        if (found := fields.get("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"{self.folder.name}: the results have format {found}; this version reads {FORMAT_VERSION}"
            )
        with self._parsing(METADATA):
            return Metadata(**fields)

    @cached_property
    def experiment(self) -> Experiment:
        """As the latest run read it. None of its files is needed."""
        with self._parsing(METADATA):
            return Experiment.from_json(self.metadata.experiment)

    def progress(self) -> Progress | None:
        fields = self._json(PROGRESS)
        with self._parsing(PROGRESS):
            return Progress(**fields) if fields else None

    def table(self, name: TableName, columns: list[str] | None = None) -> pa.Table:
        """The rows in the order in which they were stored.

        A design is stored after its evaluations, so read `designs` first to find all of those.
        """
        parts = self.folder.parts(name)
        if not parts:
            raise InputError(f"{self.folder.name}: the table `{name}` is missing; `dse run` makes it again")
        return self.folder.read_rows(parts, columns)

    def _json(self, name: str) -> dict[str, Any] | None:
        data = self.folder.read(name)
        with self._parsing(name):
            return None if data is None else dict(json.loads(data))

    @contextmanager
    def _parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError):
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
