"""Whether two runs ended alike."""

import numpy as np

from neura.ir.records import columns
from neura.state import State


def difference(expected: State, actual: State, tolerance: float = 0) -> str | None:
    """The first way in which `actual` is not `expected`, or None.

    Numbers must be equal bit for bit, except that any NaN equals any other. With a `tolerance`, a float may
    be off by that share of the largest finite magnitude in its buffer, as a sum's error follows its terms.
    So may an 8-bit integer, which can be a quantised float.
    """
    if len(expected.args) != len(actual.args):
        return f"there are {len(actual.args)} arguments, not {len(expected.args)}"
    pairs = [("the return value", expected.returned, actual.returned)]
    pairs += [(f"argument {n}", *pair) for n, pair in enumerate(zip(expected.args, actual.args, strict=True))]
    pairs += [(f"global '{name}'", data, actual.globals.get(name)) for name, data in expected.globals.items()]
    for name, wanted, found in pairs:
        if wanted is None or found is None:
            if wanted is not found:
                return f"{name} is {'missing' if found is None else 'not expected'}"
        elif cause := _array_difference(wanted, found, tolerance):
            return name + cause
    return None


def _array_difference(expected: np.ndarray, actual: np.ndarray, tolerance: float) -> str | None:
    if expected.size != actual.size or expected.dtype != actual.dtype:
        return f" holds {actual.size} of {actual.dtype}, not {expected.size} of {expected.dtype}"
    if expected.tobytes() == actual.tobytes():
        return None
    for member, (wanted, found) in enumerate(zip(columns(expected), columns(actual), strict=True)):
        agree = _floats_agree(wanted, found, tolerance) if wanted.dtype.kind == "f" else wanted == found
        if tolerance and wanted.dtype.itemsize == 1:
            agree = _floats_agree(wanted.astype(float), found.astype(float), tolerance)
        if len(wrong := np.flatnonzero(~agree)):
            place = f"[{wrong[0]}]" * expected.ndim + (f", member {member}," if expected.dtype.names else "")
            others = f" ({len(wrong)} of {wanted.size} elements differ)" if len(wrong) > 1 else ""
            return f"{place} is {found[wrong[0]]!s}, not {wanted[wrong[0]]!s}{others}"
    return None


def _floats_agree(expected: np.ndarray, actual: np.ndarray, tolerance: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        agree = (expected == actual) & (np.signbit(expected) == np.signbit(actual))
        if tolerance:
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            agree |= np.abs(actual - expected) <= tolerance * scale
        return agree | (np.isnan(expected) & np.isnan(actual))
