"""Constant folding, common subexpression elimination by value numbering, and dead code elimination."""

from collections import ChainMap
from collections.abc import Hashable, MutableMapping

from neura.execution.semantics import fold
from neura.ir import Const, Op, Operand, Value
from neura.ir.opcodes import LOADS, STORES, UNITS
from neura.passes.optimise.nest import (
    AnyOf,
    Guard,
    Item,
    Loop,
    Poison,
    Step,
    Test,
    loops,
    negate,
    steps,
    walk,
)

COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "fadd", "fmul", "smin", "smax", "umin", "umax"})
NEVER: Guard = (AnyOf(()),)


def identity(name: str, like: Operand) -> Const | None:
    """The constant that leaves the other operand of `name` as it is."""
    top = 1 << (like.type.bits - 1)
    numbers = {
        "mul": 1,
        "and": -1,
        "fadd": -0.0,
        "fsub": 0.0,
        "fmul": 1.0,
        "smin": top - 1,
        "smax": -top,
        "umin": -1,
    }
    zero = name in ("add", "sub", "or", "xor", "shl", "lshr", "ashr", "umax")
    return Const.of(like.type, numbers.get(name, 0)) if zero or name in numbers else None


def simplify(body: list[Item]) -> None:
    body[:] = _Simplifier().body(body, {})
    _remove_dead(body)


class _Simplifier:
    def __init__(self) -> None:
        self.replaced: dict[Operand, Operand] = {}

    def resolve(self, operand: Operand) -> Operand:
        return self.replaced.get(operand, operand)

    def body(self, body: list[Item], known: MutableMapping[Hashable, Operand]) -> list[Item]:
        kept: list[Item] = []
        for item in body:
            simpler = self._loop(item, known) if isinstance(item, Loop) else self._step(item, known)
            if simpler:
                kept.append(simpler)
        return kept

    def _loop(self, loop: Loop, known: MutableMapping[Hashable, Operand]) -> Loop | None:
        entered = loop.resolved(self.resolve)
        if fold_guard(entered.guard + entered.nonempty) == NEVER or (
            entered.counter and entered.counter.trips == 0
        ):
            for item, _ in walk([loop]):
                self._undefine(*(item.defines() if isinstance(item, Loop) else [item.result]))
            return None
        loop.body = self.body(loop.body, ChainMap({}, known))
        loop = loop.resolved(self.resolve)
        loop.guard, loop.nonempty, loop.proceed = map(fold_guard, (loop.guard, loop.nonempty, loop.proceed))
        return loop

    def _undefine(self, *values: Value | None) -> None:
        self.replaced.update({value: Const(value.type, 0) for value in values if value})

    def _step(self, step: Step, known: MutableMapping[Hashable, Operand]) -> Step | None:
        step = step.resolved(self.resolve)
        step.guard = fold_guard(step.guard) if step.needs_guard or step.name in ("merge", "delay") else ()
        if step.guard == NEVER:
            self._undefine(step.result)
            return None
        if step.result is None or step.name in LOADS:
            return step
        same = _fold_merge(step) if step.name == "merge" else _evaluate(step)
        if same is None:
            operands = frozenset(step.operands) if step.name in COMMUTATIVE else tuple(step.operands)
            key = (step.name, step.value.type, operands, repr(step.attrs), step.guard, step.arms)
            same = known.setdefault(key, step.value)
        if same is step.result:
            return step
        self.replaced[step.value] = same
        return None


def fold_guard(guard: Guard) -> Guard:
    """Drops the parts of `guard` whose outcome is plain."""
    parts: list[Test | AnyOf] = []
    for part in guard:
        pieces: Guard = (part,)
        if isinstance(part, AnyOf):
            options = tuple(dict.fromkeys(o for o in map(fold_guard, part.options) if o != NEVER))
            pieces = () if () in options else options[0] if len(options) == 1 else (AnyOf(options),)
        elif isinstance(part.value, Const):
            pieces = () if bool(part.value.word) == part.wanted else NEVER
        if pieces == NEVER or any(isinstance(p, Test) and negate((p,))[0] in parts for p in pieces):
            return NEVER
        parts += [piece for piece in pieces if piece not in parts]
    return tuple(parts)


def _fold_merge(step: Step) -> Operand | None:
    choices = zip((*map(fold_guard, step.arms), ()), step.operands, strict=True)
    defined = [choice for choice in choices if not isinstance(choice[1], Poison)]
    arms, default = [], defined[-1][1] if defined else step.operands[-1]
    for arm, operand in defined:
        if not arm:
            default = operand
            break
        if arm != NEVER:
            arms.append((arm, operand))
    while arms and arms[-1][1] == default:
        arms.pop()
    step.arms, step.operands = tuple(arm for arm, _ in arms), [*(operand for _, operand in arms), default]
    return None if arms else default


def _evaluate(step: Step) -> Operand | None:
    """An operand that the step equals, if there is one."""
    operands = step.operands
    if step.name in UNITS and all(isinstance(operand, Const) for operand in operands):
        return fold(Op(step.name, operands, [step.value], step.attrs))
    if step.name == "sel" and isinstance(operands[0], Const):
        return operands[1 if operands[0].word else 2]
    if step.name in COMMUTATIVE and isinstance(operands[0], Const):
        operands.reverse()
    if len(operands) == 2 and isinstance(operands[1], Const):
        if operands[1] == identity(step.name, operands[1]):
            return operands[0]
        if step.name in ("mul", "and") and operands[1].word == 0:
            return operands[1]
    return None


def _remove_dead(body: list[Item]) -> None:
    """Loops stay, as only running one shows that it ends; a counted loop with nothing in it goes."""
    needs: dict[Operand, list[Operand]] = {
        step.result: list(step.uses()) for step in steps(body) if step.result
    }
    wanted = [
        use for step in steps(body) if step.name in STORES or step.name == "return" for use in step.uses()
    ]
    for loop in loops(body):
        wanted += loop.control_uses()
        needs.update({carried.value: [carried.init, carried.next] for carried in loop.carried})
    live: set[Operand] = set()
    while wanted:
        value = wanted.pop()
        if value not in live:
            live.add(value)
            wanted += needs.get(value, ())

    def prune(items: list[Item]) -> list[Item]:
        kept: list[Item] = []
        for item in items:
            if isinstance(item, Loop):
                item.body = prune(item.body)
                item.carried = [carried for carried in item.carried if carried.value in live]
                if item.body or not item.counter or live.intersection(item.defines()):
                    kept.append(item)
            elif item.result is None or item.result in live:
                kept.append(item)
        return kept

    body[:] = prune(body)
