"""Gives a loop of two iterations its induction variable back.

LLVM reduces such a loop to a flag that is true the first time round, and its index to a choice between two
constants. No analysis of ours would then see that the loop is counted, or that its addresses are affine.
"""

from collections import defaultdict

from neura.ir import I1, I64, Block, Const, Function, Jump, Op, Operand, Value
from neura.passes.rewrite import substitute


def count_two_trip_loops(function: Function) -> None:
    arriving: dict[int, list[tuple[Block, Jump]]] = defaultdict(list)
    for block in function.blocks.values():
        for jump in block.ops[-1].jumps:
            arriving[jump.label].append((block, jump))
    derived: dict[Value, Operand] = {}
    for label, ways in arriving.items():
        for (_, entry), (latch, back) in (ways, ways[::-1]) if len(ways) == 2 else ():
            if _comes_round_once(function.blocks[label], entry, latch.ops[-1], back):
                derived |= _count(function.blocks[label], entry, latch, back)
    for op in function.ops():
        substitute(op, derived)


def _comes_round_once(header: Block, entry: Jump, branch: Op, back: Jump) -> bool:
    if branch.name != "cond_br" or branch.operands[0] not in header.params:
        return False
    at, again = header.params.index(branch.operands[0]), back is branch.jumps[0]
    return (entry.args[at], back.args[at]) == (Const.of(I1, again), Const.of(I1, not again))


def _count(header: Block, entry: Jump, latch: Block, back: Jump) -> dict[Value, Operand]:
    """Returns what stands for each integer parameter that is a constant in both iterations."""
    branch, index, following, test = latch.ops[-1], Value(I64), Value(I64), Value(I1)
    head: list[Op] = []
    derived: dict[Value, Operand] = {}

    def compute(name: str, like: Value, *operands: Operand, **attrs: object) -> Value:
        head.append(Op(name, list(operands), [Value(like.type)], attrs, line=branch.line))
        return head[-1].result

    for param, first, second in zip(header.params, entry.args, back.args, strict=True):
        if (
            param.type.kind == "int"
            and param.type != I1
            and isinstance(first, Const)
            and isinstance(second, Const)
        ):
            value = index if param.type == I64 else compute("cast", param, index, cast_type="trunc")
            stride = Const.of(param.type, second.word - first.word)
            exact = {"nsw": True} if first.word + stride.word == second.word else {}
            value = value if stride.word == 1 else compute("mul", param, value, stride, **exact)
            derived[param] = compute("add", param, value, first, **exact) if first.word else value
    predicate = "ne" if back is branch.jumps[0] else "eq"
    latch.ops[-1:-1] = [
        Op("add", [index, Const(I64, 1)], [following], {"nsw": True}, line=branch.line),
        Op("icmp", [following, Const(I64, 2)], [test], {"cmpType": predicate}, line=branch.line),
    ]
    branch.operands[0] = test
    header.ops[:0] = head
    header.params.append(index)
    entry.args.append(Const(I64, 0))
    back.args.append(following)
    return derived
