"""Helpers for passes: uses, substitution, copying and block order."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from neura.ir import Block, Function, Jump, Op, Operand, Ordering, Value


def uses(op: Op) -> Iterator[Operand]:
    yield from op.operands
    for jump in op.jumps:
        yield from jump.args


def substitute(op: Op, replacements: Mapping[Value, Operand]) -> None:
    for operands in (op.operands, *(jump.args for jump in op.jumps)):
        operands[:] = [replacements.get(x, x) if isinstance(x, Value) else x for x in operands]


def jumps_from(block: Block) -> list[Jump]:
    return block.ops[-1].jumps if block.ops else []


def producers_of(function: Function) -> dict[Operand, Op]:
    return {result: op for op in function.ops() for result in op.results}


def copy_function(function: Function) -> Function:
    """It shares the values, which nothing changes, and no operation or block."""
    copies = {
        op: Op(
            op.name,
            [*op.operands],
            [*op.results],
            {**op.attrs},
            [Jump(j.label, [*j.args]) for j in op.jumps],
            op.line,
        )
        for op in function.ops()
    }
    blocks = {
        label: Block([*block.params], [copies[op] for op in block.ops])
        for label, block in function.blocks.items()
    }
    copy = replace(function, blocks=blocks, globals={**function.globals}, attrs={**function.attrs})
    if function.orderings is not None:
        copy.orderings = [Ordering(copies[a], copies[b], distance) for a, b, distance in function.orderings]
    return copy


def reverse_postorder(function: Function) -> list[int]:
    """The labels of the blocks that can run. Only a jump that closes a cycle goes against this order."""
    entry = next(iter(function.blocks))
    finished, seen = [], {entry}
    path = [(entry, reversed(jumps_from(function.entry)))]
    while path:
        label, rest = path[-1]
        if (jump := next((jump for jump in rest if jump.label not in seen), None)) is None:
            finished.append(label)
            path.pop()
        else:
            seen.add(jump.label)
            path.append((jump.label, reversed(jumps_from(function.blocks[jump.label]))))
    return finished[::-1]


def remove_unreachable(function: Function) -> None:
    reached = set(reverse_postorder(function))
    function.blocks = {label: block for label, block in function.blocks.items() if label in reached}
