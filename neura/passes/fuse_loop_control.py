"""`--fuse-loop-control`: an innermost loop's `phi`, `add` and `icmp` become one `loop_control`."""

from collections.abc import Iterator
from typing import NamedTuple

from neura.ir import I1, Const, Function, Op, Operand, Value
from neura.ir.comparisons import INVERSE
from neura.ir.opcodes import LOADS, PHIS
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import producers_of, substitute

_COPIES = ("constant", "grant_once", "grant_always", "grant_predicate", "data_mov")


class _Counted(NamedTuple):
    start: int
    step: int
    waves: int
    test: Op
    test_exits: bool
    """Whether the test is true in the last wave, not in all the others."""


def fuse_loop_control(function: Function) -> None:
    """For a loop with one exit and constant bounds, each of whose iterations takes one wave."""
    for phi in [op for op in function.ops() if op.name in PHIS and len(op.operands) == 2]:
        if loop := _Matcher(function).counted(phi):
            _replace(function, phi, loop)
    remove_dead_code(function, keep=LOADS)


def _replace(function: Function, phi: Op, loop: _Counted) -> None:
    ops, first, type = function.entry.ops, phi.operands[0], phi.result.type
    seed, go, last = producers_of(function)[first], Value(I1), Value(I1)
    if seed.name in ("grant_once", "grant_predicate") and isinstance(seed.operands[0], Const):
        starter = Op(seed.name, [Const(I1, 1), *seed.operands[1:]], [go], line=phi.line)
    else:  # true whenever the first index is valid
        starter = Op("icmp", [first, first], [go], {"cmpType": "eq"}, line=phi.line)
    ops.insert(ops.index(phi), starter)
    bounds = loop.start, loop.start + loop.waves * loop.step, loop.step
    phi.name, phi.operands = "loop_control", [go, *(Const.of(type, number) for number in bounds)]
    phi.results += [Value(I1), last]
    phi.attrs = {"iterationType": "increment" if loop.step > 0 else "decrement", "restart": True}
    loop.test.name, loop.test.operands, loop.test.attrs = "not", [last], {}
    negations = (op.result for op in ops if op.name == "not" and op.operands == loop.test.results)
    equal_to_last = dict.fromkeys(loop.test.results if loop.test_exits else negations, last)
    for op in ops:
        substitute(op, equal_to_last)


class _Matcher:
    def __init__(self, function: Function) -> None:
        self.producers = producers_of(function)
        self.moves = {op.operands[1]: op for op in function.ops() if op.name == "ctrl_mov"}

    def sources(self, operand: Operand, seen: set[Operand]) -> Iterator[Operand]:
        """What an operand may be a copy of."""
        op = self.moves.get(operand) or self.producers.get(operand)
        if op is None or op.name not in (*_COPIES, *PHIS, "ctrl_mov") or not op.operands:
            yield operand
        elif operand not in seen:
            seen.add(operand)
            for source in op.operands if op.name in PHIS else op.operands[:1]:
                yield from self.sources(source, seen)

    def number(self, operand: Operand) -> int | None:
        sources = set(self.sources(operand, set()))
        source = sources.pop() if len(sources) == 1 else None
        return source.word if isinstance(source, Const) and source.type.kind == "int" else None

    def counted(self, phi: Op) -> _Counted | None:
        move = self.moves.get(phi.operands[1])
        if move is None or move.attrs.get("distance", 1) != 1 or phi.operands[0] not in self.producers:
            return None
        outer = self.producers.get(move.operands[0])
        inner = self.producers.get(outer.operands[0]) if outer and outer.operands else None
        if not (outer and inner) or {outer.name, inner.name} != {"add", "grant_predicate"}:
            return None
        add, grant = (outer, inner) if outer.name == "add" else (inner, outer)
        test = self.producers.get(grant.operands[1])
        if exits := bool(test and test.name == "not"):
            test = self.producers.get(test.operands[0]) if test else None
        if inner.operands[0] is not phi.result or test is None or test.name != "icmp":
            return None
        start, step, bound = map(self.number, (phi.operands[0], add.operands[1], test.operands[1]))
        if start is None or not step or bound is None or test.operands[0] not in (phi.result, add.result):
            return None
        predicate = INVERSE[test.attrs["cmpType"]] if exits else test.attrs["cmpType"]
        first = start + step * (test.operands[0] is add.result)
        repeats, limit = _repeats(predicate, first, step, bound), 1 << (phi.result.type.bits - 1)
        if repeats is None or not -limit <= start + (repeats + 1) * step < limit:
            return None
        return _Counted(start, step, repeats + 1, test, exits)


def _repeats(predicate: str, first: int, step: int, bound: int) -> int | None:
    """For how many of first, first + step, ... the predicate holds before it fails."""
    if predicate in ("ult", "ule") and min(first, bound) >= 0:
        predicate = "s" + predicate[1:]
    if predicate == "ne":
        repeats, missed = divmod(bound - first, step)
        return None if missed or repeats < 0 else repeats
    if predicate not in (("slt", "sle") if step > 0 else ("sgt", "sge")):
        return None
    return max(0, -((first - bound - {"sle": 1, "sge": -1}.get(predicate, 0)) // step))
