"""How comparison predicates relate to each other."""

_OPPOSITES = (("eq", "ne"), ("slt", "sge"), ("sgt", "sle"), ("ult", "uge"), ("ugt", "ule"))
_FLOAT_OPPOSITES = (
    *(("oeq", "une"), ("one", "ueq"), ("olt", "uge"), ("ole", "ugt"), ("ogt", "ule"), ("oge", "ult")),
    ("ord", "uno"),
)
INVERSE = {**dict(_OPPOSITES), **{b: a for a, b in _OPPOSITES}}
FLOAT_INVERSE = {**dict(_FLOAT_OPPOSITES), **{b: a for a, b in _FLOAT_OPPOSITES}}
SWAPPED = {name: name.translate(str.maketrans("lg", "gl")) for name in INVERSE}
"""The integer predicate that gives the same answer with its operands exchanged."""
