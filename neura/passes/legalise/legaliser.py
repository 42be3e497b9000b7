"""The steps of legalisation, in order."""

from collections.abc import Mapping

from arch_space.spec import OPERAND_PORTS
from neura.ir import PTR, Function, Op
from neura.ir.capacities import base_position, needs_multiplier, routed_strides
from neura.passes.dead_code import remove_dead_code
from neura.passes.legalise.capacities import route_spare_constants, split_wide_addresses
from neura.passes.legalise.counters import fit_counters
from neura.passes.legalise.custom import use_custom_units
from neura.passes.legalise.fuse import fuse
from neura.passes.legalise.pointers import lower_pointers
from neura.passes.legalise.ranges import Ranges
from neura.passes.legalise.split import Unsplittable, split_into_words
from neura.passes.legalise.upstream import lower_to_upstream
from neura.passes.rewrite import copy_function
from neura.passes.target import FAN_IN, OPTIONAL, Target


def legalise(
    function: Function, target: Target, optimise: bool = False, quotas: Mapping[str, int] = {}
) -> Function:
    """A dataflow function as a new one that the array can encode; with `optimise`, its operations fused.

    What no rewriting can make legal stays, for `encoding_fault` and the bounds to name.
    """
    function = copy_function(function)
    # A user's unit is an expression of the source, and a found one is made of the array's own operations.
    use_custom_units(function, target.custom_units, quotas)
    if _has_foreign_pointers(function, target):
        function = lower_pointers(function)
        remove_dead_code(function)
    if not all(_is_legal(op, target) for op in function.ops()):
        ranges = Ranges(function, target)
        if (counted := fit_counters(function, ranges)) is not function:
            remove_dead_code(counted)
            ranges = Ranges(counted, target)
        try:
            function = split_into_words(counted, ranges)
        except Unsplittable:
            return function
        remove_dead_code(function)
    # After splitting, which makes products and sums, and before the constants that it gathers are counted.
    if optimise:
        fuse(function, target.operations)
    use_custom_units(function, target.custom_units, quotas)
    if target.routes_pointers and target.address_terms > 1:
        split_wide_addresses(function, min(target.address_terms, FAN_IN if optimise else OPERAND_PORTS))
    if target.is_upstream:
        function = lower_to_upstream(function, target.word_bits)
    route_spare_constants(function, target)
    return function


def _has_foreign_pointers(function: Function, target: Target) -> bool:
    """Whether it has pointers that a word cannot hold, or makes them from integers of several words."""
    if not target.routes_pointers:
        data = (value for op in function.ops() for value in (*op.results, *op.operands[: base_position(op)]))
        return any(value.type == PTR for value in data)
    return target.word_bits < PTR.bits and any(
        op.name == "cast" and op.result.type == PTR for op in function.ops()
    )


def _is_legal(op: Op, target: Target) -> bool:
    """And it is no extension, which may turn out to be redundant."""
    if op.name in ("sext", "zext") or op.attrs.get("cast_type") == "trunc":
        return False
    if op.name in OPTIONAL and op.name not in target.operations:
        return False
    if (
        target.address_terms == 1
        or target.address_multipliers < target.address_terms
        or not target.routes_pointers
    ):
        strides = routed_strides(op)
        if len(strides) > 1 or any(map(needs_multiplier, strides)):
            return False
    return all(target.is_native(value.type) for value in (*op.results, *op.operands))
