"""The loop-nest transformations, in order."""

from collections.abc import Mapping

from neura.ir import Function
from neura.passes.nests.overlap_checks import check_overlaps
from neura.passes.nests.stage_unrolling import unroll_stages
from neura.passes.nests.versioning import sizes_of, versioned
from neura.passes.optimise import nest
from neura.passes.optimise.if_conversion import Unstructured, if_convert
from neura.passes.optimise.induction_variables import count_loops
from neura.passes.optimise.optimiser import remove_accesses
from neura.passes.optimise.simplify import simplify
from neura.passes.optimise.speculate import extents_of
from neura.passes.optimise.to_cfg import to_cfg
from neura.state import State

_COLD_SHARE, _COLD_ITERATIONS = 0.02, 16
"""A loop with less of the blocks that run, or fewer, gains nothing from a second copy."""


def rewrites(function: Function, inputs: State, block_counts: Mapping[int, int]) -> list[Function]:
    """Functions that equal `function` on every input, and that may be faster on inputs like these."""
    try:
        body = if_convert(function)
    except Unstructured:
        return []
    simplify(body)
    is_nested = not all(loop.is_innermost for loop in nest.loops(body))
    sizes, extents = sizes_of(body, inputs) if is_nested else {}, extents_of(function)
    body = nest.copy(body, lambda operand: sizes.get(operand, operand))
    simplify(body)
    count_loops(body, extents)
    simplify(body)
    if staged := unroll_stages(body):
        simplify(body)
        count_loops(body, extents)
    remove_accesses(body, extents)
    for step in nest.steps(body):
        step.safe = False  # in new loops it may need their guards
    least = max(_COLD_ITERATIONS, _COLD_SHARE * sum(block_counts.values()))
    cold = {label for label in function.blocks if block_counts.get(label, 0) < least}
    forms = _reordered(body, is_changed=bool(sizes) or staged) if is_nested else []
    if check_overlaps(checked := nest.copy(body), cold):
        simplify(checked)
        forms.append(checked)
    functions = [to_cfg(function, form, max(function.blocks) + 1) for form in forms]
    return [versioned(function, special, sizes) if sizes else special for special in functions]


def _reordered(body: list[nest.Item], is_changed: bool) -> list[list[nest.Item]]:
    """Reorders `body`. Gives it if it differs from the source, and a skewed copy if there is one."""
    from neura.passes.nests.reordering import reorder_nests  # isl takes a while to import

    is_changed |= reorder_nests(body, skewing=False)
    simplify(body)
    forms = [body] if is_changed else []
    # Rows that are short enough to unroll whole make a wavefront by themselves, so both forms are tried.
    if reorder_nests(skewed := nest.copy(body), skewing=True):
        simplify(skewed)
        forms.append(skewed)
    return forms
