"""Reads a user's text file."""

from pathlib import Path

from userfiles.errors import InputError


def suffix_of(path: Path) -> str:
    """In lower case, except `.C`, which compilers take for C++."""
    return path.suffix if path.suffix == ".C" else path.suffix.lower()


def read_text(path: Path, max_bytes: int) -> str:
    """Bytes that are not UTF-8 are replaced: old sources have them in comments."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is larger than the limit of {max_bytes >> 20} MB")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
