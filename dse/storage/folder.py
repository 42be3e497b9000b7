"""A results folder, on a disk or in an object store, whose files appear whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from userfiles.errors import InputError

Location = str | Path
PART = re.compile(r"part-(\d{8}|[0-9a-f]{16})\.parquet")
SCHEMES = ("file", "s3", "gs", "gcs")
"""On Azure, Arrow replaces a blob with an empty one before it uploads, and on HDFS a file grows in place."""
STAGING = ".staging"
"""Where local files are written before they get their names: outside the tables, so no reader sees them."""
_PARQUET = ds.ParquetFileFormat(page_checksum_verification=True)


@dataclass(frozen=True)
class Folder:
    """Names given to its methods are relative to the root, with `/` between their parts."""

    filesystem: fs.FileSystem
    root: str
    name: str
    """For messages: a URL is without its credentials and options."""
    argument: str
    """For a command to copy: `name` would lead a URL with options to another server."""

    @staticmethod
    def at(location: Location) -> "Folder":
        text = str(location)
        if "://" not in text:
            return Folder(fs.LocalFileSystem(), str(Path(os.path.expanduser(text)).resolve()), text, text)
        scheme, _, rest = text.partition("://")
        name = f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
        if scheme not in SCHEMES:
            raise InputError(f"{name}: files may not appear whole there; use a folder, s3:// or gs://")
        try:
            filesystem, root = fs.FileSystem.from_uri(text)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{name}: {str(error).replace(text, name)}") from None
        return Folder(filesystem, root.rstrip("/"), name, name if name == text else "URL")

    @property
    def local(self) -> Path | None:
        return Path(self.root) if isinstance(self.filesystem, fs.LocalFileSystem) else None

    def files(self, directory: str = "", *, recursive: bool = False) -> list[str]:
        selector = fs.FileSelector(self._path(directory), allow_not_found=True, recursive=recursive)
        with self.reporting("read"):
            found = self.filesystem.get_file_info(selector)
        return sorted(info.path.removeprefix(f"{self.root}/") for info in found if info.is_file)

    def parts(self, directory: str) -> list[str]:
        """The files of a table, oldest first. A copy that a user or a sync tool left beside one is none."""
        return [name for name in self.files(directory) if PART.fullmatch(name.rpartition("/")[2])]

    def read(self, name: str) -> bytes | None:
        with self.reporting("read"):
            try:
                with self.filesystem.open_input_stream(self._path(name), compression=None) as stream:
                    return stream.read()
            except (FileNotFoundError, NotADirectoryError):
                return None

    def columns(self, name: str) -> list[str]:
        with self._parsing([name]):
            return list(self._dataset([name]).schema.names)

    def read_rows(
        self, names: list[str], columns: list[str] | None = None, where: ds.Expression | None = None
    ) -> pa.Table:
        with self._parsing(names):
            return self._dataset(names).to_table(columns, filter=where).combine_chunks()

    def write(self, name: str, data: bytes) -> None:
        with self.reporting("write"):
            if self.local:
                _write_whole(self.local / name, data, self.local / STAGING)
            else:  # an object appears only when its upload is complete
                with self.filesystem.open_output_stream(self._path(name), compression=None) as stream:
                    stream.write(data)

    def write_rows(self, name: str, rows: pa.Table) -> None:
        buffer = pa.BufferOutputStream()
        # Most files hold few rows, so statistics and Arrow's copy of the schema would be most of their size.
        pq.write_table(
            rows,
            buffer,
            compression="zstd",
            write_statistics=False,
            store_schema=False,
            write_page_checksum=True,
        )
        self.write(name, buffer.getvalue().to_pybytes())

    def damaged(self, name: str) -> InputError:
        return InputError(f"{self.name}: {name} is damaged; remove it, and `dse run` makes it again")

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            number = getattr(error, "errno", None)
            raise InputError(
                f"{self.name}: cannot {verb}: {os.strerror(number) if number else error}"
            ) from None

    def _dataset(self, names: list[str]) -> ds.Dataset:
        return ds.dataset([self._path(name) for name in names], format=_PARQUET, filesystem=self.filesystem)

    @contextmanager
    def _parsing(self, names: list[str]) -> Iterator[None]:
        """Arrow seldom says which file it could not read, so each is then tried alone."""
        with self.reporting("read"):
            try:
                yield
            except (OSError, pa.ArrowException, UnicodeError):
                for name in names:
                    if (data := self.read(name)) is not None and not _is_parquet(data):
                        raise self.damaged(name) from None
                raise

    def _path(self, name: str) -> str:
        return f"{self.root}/{name}".rstrip("/")


def _is_parquet(data: bytes) -> bool:
    try:
        pq.read_table(pa.BufferReader(data), page_checksum_verification=True)
    except (OSError, pa.ArrowException, UnicodeError):
        return False
    return True


def _write_whole(target: Path, data: bytes, staging: Path) -> None:
    staging.mkdir(parents=True, exist_ok=True)
    draft = staging / uuid4().hex
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
