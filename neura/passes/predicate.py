"""`--leverage-predicated-value`: every value gets a valid bit."""

from neura.ir import Function


def leverage_predicated_values(function: Function) -> None:
    """A `Type` has no valid bit of its own, since either all of a function's values have one or none has."""
    function.predicated = True
