"""Merging each table's many small files into one."""

import ctypes
import os
import shutil
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from dse.storage.folder import STAGING, Folder, Location
from dse.storage.lease import LOCK, locked
from dse.storage.schema import TABLES, TableName
from dse.storage.store import METADATA, Store
from dse.storage.writer import part_names
from userfiles.errors import InputError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def compact(store: Store) -> dict[TableName, int]:
    """Swaps each table's folder for a merged one in one step, so stopping at any moment does no harm.

    Returns how many files each table had.
    """
    folder = store.folder
    if folder.local is None:
        raise _cannot_swap(folder)
    with locked(folder), folder.reporting("write"):
        before, staging = _file_counts(folder), f"{STAGING}/{uuid4().hex}"
        try:
            for table in before:
                old, new = folder.local / table, folder.local / staging / table
                shutil.copytree(old, new, symlinks=True, copy_function=os.link)  # with the user's own files
                for name in folder.parts(table):
                    (folder.local / staging / name).unlink()
                folder.write_rows(f"{staging}/{next(part_names(folder, table))}", _merged(folder, table))
                if not _swap(new, old):
                    raise _cannot_swap(folder)
        finally:
            shutil.rmtree(folder.local / staging, ignore_errors=True)
    return before


def compact_to(store: Store, destination: Location) -> dict[TableName, int]:
    """Writes a merged copy, which is a results folder once its last file, the metadata, is there."""
    source, target = store.folder, Folder.at(destination)
    if target.files(recursive=True):
        raise InputError(f"{target.name}: not empty; --to needs a new folder")
    with locked(source):
        before = _file_counts(source)
        parts = {name for table in before for name in source.parts(table)}
        others = [name for name in source.files(recursive=True) if name.split("/")[0] not in (STAGING, LOCK)]
        for table in before:
            target.write_rows(next(part_names(target, table)), _merged(source, table))
        for name in sorted(set(others) - parts, key=lambda name: name == METADATA):
            target.write(name, source.read(name) or b"")
        return before


def _file_counts(folder: Folder) -> dict[TableName, int]:
    return {table: len(parts) for table in TABLES if (parts := folder.parts(table))}


def _merged(folder: Folder, table: TableName) -> pa.Table:
    """In the format that it has. A file with other columns would lose them."""
    parts = folder.parts(table)
    columns = folder.columns(parts[0])
    if odd := next((name for name in parts if folder.columns(name) != columns), None):
        raise InputError(
            f"{folder.name}: {odd} has other columns than {parts[0]}; move it away, or `dse run`"
        )
    return folder.read_rows(parts)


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
