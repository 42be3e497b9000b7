"""The loop-nest transformations, in order."""

from neura.ir import Function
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


def rewrites(function: Function, inputs: State) -> list[Function]:
    """Functions that equal `function` on every input, and that may be faster on inputs like these."""
    try:
        body = if_convert(function)
    except Unstructured:
        return []
    simplify(body)
    if all(loop.is_innermost for loop in nest.loops(body)):
        return []
    from neura.passes.nests.reordering import reorder_nests  # isl takes a while to import

    sizes, extents = sizes_of(body, inputs), extents_of(function)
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
    reordered = reorder_nests(body, skewing=False)
    simplify(body)
    forms = [body] if sizes or staged or reordered else []
    # Rows that are short enough to unroll whole make a wavefront by themselves, so both forms are tried.
    if reorder_nests(skewed := nest.copy(body), skewing=True):
        simplify(skewed)
        forms.append(skewed)
    functions = [to_cfg(function, form, max(function.blocks) + 1) for form in forms]
    return [versioned(function, special, sizes) if sizes else special for special in functions]
