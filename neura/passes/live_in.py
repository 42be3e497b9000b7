"""`--canonicalize-live-in`: a block uses only its own parameters and results, and the kernel's arguments."""

from neura.ir import Function, Value
from neura.passes.rewrite import jumps_from, remove_unreachable, substitute, uses


def live_ins(function: Function) -> dict[int, dict[Value, None]]:
    """For each block, in a repeatable order, the values of other blocks that it or a later block uses."""
    live: dict[int, dict[Value, None]] = {}
    defined: dict[int, set[Value]] = {}
    for label, block in function.blocks.items():
        live[label], defined[label] = {}, {*block.params, *function.entry.params}
        for op in block.ops:
            live[label] |= {x: None for x in uses(op) if isinstance(x, Value) and x not in defined[label]}
            defined[label].update(op.results)
    changed = True
    while changed:
        changed = False
        for label, block in reversed(function.blocks.items()):
            later = [value for jump in jumps_from(block) for value in live[jump.label]]
            if new := {
                value: None for value in later if value not in defined[label] and value not in live[label]
            }:
                live[label] |= new
                changed = True
    return live


def canonicalize_live_ins(function: Function) -> None:
    remove_unreachable(function)
    live = live_ins(function)
    for label, block in function.blocks.items():
        for jump in jumps_from(block):
            jump.args += live[jump.label]
        own = {value: Value(value.type) for value in live[label]}
        block.params += own.values()
        for op in block.ops:
            substitute(op, own)
