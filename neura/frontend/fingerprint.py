"""A hash of all that a kernel and its inputs depend on, but not of where its files are kept."""

import hashlib
import re

from neura.frontend.native.isolation import bytes_of
from neura.frontend.sources import SourceTexts
from neura.options import KernelSource
from neura.state import State
from userfiles.errors import InputError
from userfiles.text import suffix_of

_FILE_NAME = re.compile(r'(?m)(?<=^# )(\d+) ".*')


def fingerprint(source: KernelSource, texts: SourceTexts, computed: State) -> str:
    """Headers count by the preprocessed text, and files that the program reads by what it `computed`."""
    expanded = [_FILE_NAME.sub(r"\1", text) for text in texts.preprocessed]
    for path in source.paths:  # `assert` names the file
        expanded = [text.replace(f'"{path}"', '""') for text in expanded]
    written = [(suffix_of(path), text) for path, text in texts.written.items()]
    arrays = [*computed.args, *computed.globals.values()]
    seed = None if source.inputs else source.input_seed
    layout = [*computed.globals], [array.nbytes for array in arrays]
    hashed = hashlib.sha256(repr((source.function, source.defines, seed, written, expanded, layout)).encode())
    for array in arrays:
        hashed.update(bytes_of(array).data)
    if source.inputs:
        try:
            with source.inputs.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{source.inputs}: {error.strerror}") from None
    return hashed.hexdigest()
