"""`--leverage-predicated-value`: every value gets a valid bit."""

from neura.ir import Function
from neura.passes.arguments import promote_arguments


def leverage_predicated_values(function: Function) -> None:
    """A `Type` has no valid bit of its own, since either all of a function's values have one or none has."""
    promote_arguments(function)  # the signature keeps its plain types
    function.predicated = True
