"""Before a sweep writes in a folder: that the folder is its to write in, and in today's format."""

from dse.storage.folder import PART
from dse.storage.lease import LOCK
from dse.storage.schema import KEYS, SCHEMAS, TABLES, with_all_columns
from dse.storage.store import METADATA, PROGRESS, SET_ASIDE, Store
from userfiles.errors import InputError


def refuse_foreign_files(store: Store) -> None:
    """For a folder without metadata: it is new, or the user's, or a sweep's whose metadata was removed."""
    folder = store.folder

    def refuse(name: str) -> InputError:
        return InputError(f"{folder.name}: {name} is not a sweep's; move it away, or write elsewhere")

    try:
        store.progress()
    except InputError:
        raise refuse(PROGRESS) from None
    if folder.read(LOCK):
        raise refuse(LOCK)
    for table in TABLES:
        for name in folder.files(table, recursive=True):
            if not (
                PART.fullmatch(name.removeprefix(f"{table}/")) and KEYS[table][0] in folder.columns(name)
            ):
                raise refuse(name)


def upgrade_tables(store: Store) -> None:
    """Gives every file today's columns, since other tools take a table's columns from its first file."""
    folder = store.folder
    described = folder.read(METADATA) is not None
    for table in TABLES:
        for directory in (table, f"{SET_ASIDE}/{table}"):
            parts = folder.parts(directory)
            if parts and folder.columns(parts[0]) != SCHEMAS[table].names:
                for name in reversed(parts):  # the first goes last, so that an interruption shows
                    rows = folder.read_rows([name])
                    rows = store.migrated(table, rows) if described else with_all_columns(table, rows)
                    folder.write_rows(name, rows)
