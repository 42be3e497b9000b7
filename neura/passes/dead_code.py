"""Dead code elimination by mark and sweep from the stores, returns and branches."""

from collections import defaultdict
from collections.abc import Collection

from neura.ir import Function, Op, Operand, Ordering
from neura.ir.opcodes import RETURNS, STORES
from neura.passes.rewrite import jumps_from

_EFFECTS = STORES | RETURNS | {"memset", "br", "cond_br", "yield"}


def remove_dead_code(function: Function, keep: Collection[str] = ()) -> None:
    """Block parameters go too. Operations that `keep` names stay, used or not."""
    live, used = _mark(function, _EFFECTS | set(keep))
    for block in function.blocks.values():
        block.ops = [op for op in block.ops if op in live]
        for jump in jumps_from(block):
            params = function.blocks[jump.label].params
            jump.args = [arg for arg, param in zip(jump.args, params, strict=True) if param in used]
    for block in list(function.blocks.values())[1:]:
        block.params = [param for param in block.params if param in used]
    if function.orderings is not None:
        function.orderings = _surviving(function.orderings, live)


def _mark(function: Function, roots: Collection[str]) -> tuple[set[Op], set[Operand]]:
    sources: dict[Operand, list[Op]] = defaultdict(list)
    arguments: dict[Operand, list[Operand]] = defaultdict(list)
    for op in function.ops():
        for written in op.operands[1:] if op.name == "ctrl_mov" else op.results:
            sources[written].append(op)
        for jump in op.jumps:
            for param, arg in zip(function.blocks[jump.label].params, jump.args, strict=True):
                arguments[param].append(arg)
    live = {op for op in function.ops() if op.name in roots}
    used: set[Operand] = set()
    pending = [operand for op in live for operand in op.operands]
    while pending:
        if (value := pending.pop()) in used:
            continue
        used.add(value)
        pending += arguments[value]
        for op in {*sources[value]} - live:
            live.add(op)
            pending += op.operands
    return live, used


def _surviving(orderings: list[Ordering], live: set[Op]) -> list[Ordering]:
    """An order that held only through a removed access is kept directly."""
    for dead in dict.fromkeys(op for ordering in orderings for op in ordering[:2] if op not in live):
        before = [
            ordering for ordering in orderings if ordering.second is dead and ordering.first is not dead
        ]
        after = [ordering for ordering in orderings if ordering.first is dead and ordering.second is not dead]
        bridges = [
            Ordering(a.first, b.second, a.distance + b.distance)
            for a in before
            for b in after
            if a.first is not b.second and {a.first.name, b.second.name} & _EFFECTS
        ]
        orderings = list(dict.fromkeys(o for o in (*orderings, *bridges) if dead not in o[:2]))
    return orderings
