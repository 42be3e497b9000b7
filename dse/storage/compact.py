"""Merging each table's many small files into one."""

import ctypes
import os
import shutil
from pathlib import Path

from dse.storage.folder import PART, STAGING, Folder, Location
from dse.storage.lease import LOCK, locked
from dse.storage.store import METADATA, TABLES, Store
from dse.storage.writer import part_names
from userfiles.errors import InputError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def compact(store: Store) -> int:
    """Swaps each table's folder for a merged one in one step, so stopping at any moment does no harm.

    Returns how many files there were.
    """
    folder = store.folder
    if folder.local is None:
        raise _cannot_swap(folder)
    with locked(folder), folder.reporting("write"):
        before = sum(len(folder.parts(table)) for table in TABLES)
        staging = folder.local / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            for table in TABLES:
                # What a user has put beside the rows stays.
                shutil.copytree(
                    folder.local / table,
                    staging / table,
                    ignore=lambda _, names: [*filter(PART.fullmatch, names)],
                )
                folder.write_rows(f"{STAGING}/{next(part_names(folder, table))}", store.table(table))
                if not _swap(staging / table, folder.local / table):
                    raise _cannot_swap(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return before


def compact_to(store: Store, destination: Location) -> int:
    """Writes a merged copy, which is a results folder once its last file, the metadata, is there."""
    source, target = store.folder, Folder.at(destination)
    if target.files(recursive=True):
        raise InputError(f"{target.name}: not empty; --to needs a new folder")
    with locked(source):
        others = [
            name
            for name in source.files(recursive=True)
            if name.split("/")[0] not in (*TABLES, STAGING, LOCK)
        ]
        for table in TABLES:
            target.write_rows(next(part_names(target, table)), store.table(table))
        for name in sorted(others, key=lambda name: name == METADATA):
            target.write(name, source.read(name) or b"")
        return sum(len(source.parts(table)) for table in TABLES)


def _swap(first: Path, second: Path) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(
        rename
        and rename(_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE) == 0
    )


def _cannot_swap(folder: Folder) -> InputError:
    return InputError(
        f"{folder.name}: this file system cannot swap two folders in one step; write a merged copy with --to"
    )
