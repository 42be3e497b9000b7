"""Named sequences of passes."""

from neura.ir import Function
from neura.passes.arguments import promote_arguments
from neura.passes.flatten import flatten
from neura.passes.fold_constant import fold_constants
from neura.passes.live_in import canonicalize_live_ins
from neura.passes.negations import fold_negations
from neura.passes.normalise import normalise
from neura.passes.order_memory import order_memory
from neura.passes.predicate import leverage_predicated_values
from neura.passes.rewrite import copy_function
from neura.passes.scalarise import scalarise


def baseline(function: Function) -> Function:
    """Any control-flow graph as a new dataflow function with its orderings, and nothing optimised."""
    function = copy_function(function)
    # First, so that constants and arguments are not carried from block to block.
    promote_arguments(function)
    fold_constants(function)
    canonicalize_live_ins(function)
    leverage_predicated_values(function)
    together = flatten(function, short_recurrences=True)
    fold_negations(function)
    # Last, since it names the operations that remain.
    order_memory(function, together)
    return function


def executable(function: Function, returned_lane: int = 0) -> Function:
    """A function that was read from MLIR as a new one, in the terms that the machine runs."""
    function = copy_function(function)
    # First, since a vector `add` may turn out to be on floats.
    scalarise(function, returned_lane)
    normalise(function)
    return function
