"""Loop versioning: a copy of the function for the sizes that its inputs have, behind a test of them.

Constant trip counts let loops unroll without remainders, and make `a[i * n + j]` affine. For other sizes the
test leads to the original code, so the result is right for any input.
"""

from collections.abc import Iterable
from dataclasses import replace

from neura.ir import I1, Argument, Block, Const, Function, Jump, Op, Operand, Value
from neura.passes.optimise.guards import split_guard
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import Item, loops, steps, tested
from neura.passes.rewrite import copy_function
from neura.state import State

Sizes = dict[Operand, Const]

_STEPS = frozenset({"add", "sub", "gep", "shl", "lshr", "ashr"})
"""How an index gets its next value."""


def sizes_of(body: list[Item], inputs: State) -> Sizes:
    """The arguments that loop bounds and strides are computed from without any data, and their values."""
    sums = Sums(body)
    inductions: dict[Operand, list[Operand]] = {
        carried.value: [carried.init, carried.next]
        for loop in loops(body)
        for carried in loop.carried
        if (step := sums.steps.get(carried.next))
        and step.name in _STEPS
        and step.operands[0] is carried.value
    }

    def arguments_of(operands: Iterable[Operand]) -> list[Argument]:
        """None at all if data has a part in `operands`."""
        found, waiting = list(operands), list(operands)
        while waiting:
            value = waiting.pop()
            step = sums.steps.get(value)
            if isinstance(value, Value) and value not in inductions and (not step or step.touches_memory):
                return []
            fresh = [use for use in (step.uses() if step else inductions.get(value, ())) if use not in found]
            found += fresh
            waiting += fresh
        return [value for value in found if isinstance(value, Argument) and value.type.kind == "int"]

    exits = [list(tested((part,))) for loop in loops(body) for part in split_guard(loop.proceed, sums)]
    terms = (term for step in steps(body) if step.touches_memory for term in sums.address(step).terms)
    products = [[term] for term in terms if term in sums.steps]
    return {
        argument: Const.of(argument.type, int(inputs.args[argument.index]))
        for operands in exits + products
        for argument in arguments_of(operands)
    }


def versioned(general: Function, special: Function, sizes: Sizes) -> Function:
    """Runs `special` if the arguments have those sizes, and otherwise `general`. Their labels must differ."""
    test = Block()
    for argument, size in sizes.items():
        equal = Op("icmp", [argument, size], [Value(I1)], {"cmpType": "eq"})
        test.ops += (
            [equal, Op("and", [test.ops[-1].result, equal.result], [Value(I1)])] if test.ops else [equal]
        )
    arms = [Jump(next(iter(function.blocks))) for function in (special, general)]
    test.ops.append(Op("cond_br", [test.ops[-1].result], jumps=arms))
    label = max(*general.blocks, *special.blocks) + 1
    return replace(special, blocks={label: test, **special.blocks, **copy_function(general).blocks})
