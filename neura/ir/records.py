"""C structs as NumPy dtypes. A struct whose members share one type is simply an array of that type."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype

BYTE = np.dtype(np.uint8)
_PADDING = "padding"


class Member(NamedTuple):
    offset: int
    dtype: np.dtype
    size: int
    """In bytes: more than the dtype's for an array."""


def integer_dtype(bits: int, signed: bool = True) -> np.dtype:
    """The narrowest dtype that holds `bits`."""
    if bits == 1:
        return np.dtype(np.bool_)
    return np.dtype(f"{'i' if signed else 'u'}{max(8, 1 << (bits - 1).bit_length()) // 8}")


def record_dtype(members: Iterable[Member], size: int) -> np.dtype:
    """Padding gets fields too, since NumPy does not copy holes. Members that overlap give plain bytes."""
    fields: list[tuple[str, np.dtype, tuple[int]]] = []
    end = 0
    for member in sorted((member for member in members if member.size), key=lambda member: member.offset):
        if member.offset < end:
            return BYTE
        if member.offset > end:
            fields.append((f"{_PADDING}{end}", BYTE, (member.offset - end,)))
        fields.append((f"at{member.offset}", member.dtype, (member.size // member.dtype.itemsize,)))
        end = member.offset + member.size
    if end < size:
        fields.append((f"{_PADDING}{end}", BYTE, (size - end,)))
    dtypes = {dtype for _, dtype, _ in fields} or {BYTE}
    return dtypes.pop() if len(dtypes) == 1 else np.dtype(fields)


def columns(array: np.ndarray) -> list[np.ndarray]:
    """A view of each number of an element, across all elements, in the order of declaration."""
    return list(_columns(array.reshape(-1)))


def _columns(array: np.ndarray) -> Iterator[np.ndarray]:
    if array.dtype.names is None:
        yield array
    for name in array.dtype.names or ():
        if not name.startswith(_PADDING):
            for index in range(array.dtype[name].shape[0]):
                yield from _columns(array[name][:, index])


def dtype_text(dtype: np.dtype) -> str:
    return str(dtype.descr if dtype.names else dtype)


def parse_dtype(text: str) -> np.dtype:
    return descr_to_dtype(ast.literal_eval(text)) if text.startswith("[") else np.dtype(text)
