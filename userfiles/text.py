"""Reads a user's text file."""

import codecs
import io
from pathlib import Path

from userfiles.errors import InputError


def suffix_of(path: Path) -> str:
    """In lower case, except `.C`, which compilers take for C++."""
    return path.suffix if path.suffix == ".C" else path.suffix.lower()


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:  # it may be a pipe, which has no size
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: is larger than the limit of {max_bytes >> 20} MB")
    return data


def read_text(path: Path, max_bytes: int) -> str:
    """Bytes that are not UTF-8 are replaced: old sources have them in comments."""
    data = read_bytes(path, max_bytes)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path}: is saved as UTF-16; save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()
