"""Load speculation: a load that cannot leave its buffer loses its guard, and so needs no predicate."""

from neura.ir import PTR, Address, Argument, Function, Operand
from neura.ir.opcodes import LOADS
from neura.passes.optimise.linear import Sums, access_type
from neura.passes.optimise.nest import Item, Step, steps

Extents = dict[Operand, int]
"""The bytes that each buffer is known to hold."""


def extents_of(function: Function) -> Extents:
    extents: Extents = {Address(name): len(buffer.data) for name, buffer in function.globals.items()}
    return extents | {Argument(PTR, index): param.extent for index, param in enumerate(function.params)}


def stays_inside(load: Step, sums: Sums, extents: Extents) -> bool:
    address = sums.address(load)
    if address.base not in extents or address.base is None:
        return False
    low, high = sums.range(address.without(address.base))
    return low >= 0 and high + access_type(load).size <= extents[address.base]


def speculate_loads(body: list[Item], extents: Extents) -> None:
    sums = Sums(body)
    for step in steps(body):
        if step.name in LOADS and stays_inside(step, sums, extents):
            step.safe, step.guard, step.wanted = True, (), step.guard + step.wanted
