"""A function as a tree of loops whose bodies are straight lines of guarded steps.

There are no branches in this form, so a loop unrolls by copying a list. A value that is used after
its loop means the one from the final iteration.
"""

from collections import Counter as Tally
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from neura.ir import Const, Operand, Type, Value
from neura.ir.opcodes import DIVISIONS, LOADS, STORES

Resolve = Callable[[Operand], Operand]


class Poison(Const):
    """What a step that did not run gives. Nothing depends on it, so a merge may take any other arm."""


class Test(NamedTuple):
    value: Operand
    wanted: bool = True


class AnyOf(NamedTuple):
    options: tuple["Guard", ...]


Guard = tuple[Test | AnyOf, ...]
"""Holds when all its parts do. A part's values need only be defined when the parts before it hold."""


def negate(guard: Guard) -> Guard:
    options = tuple(
        (Test(part.value, not part.wanted),)
        if isinstance(part, Test)
        else tuple(piece for option in part.options for piece in negate(option))
        for part in guard
    )
    return options[0] if len(options) == 1 else (AnyOf(options),)


def tested(guard: Guard) -> Iterator[Operand]:
    for part in guard:
        if isinstance(part, Test):
            yield part.value
        else:
            for option in part.options:
                yield from tested(option)


def resolve_guard(guard: Guard, resolve: Resolve) -> Guard:
    return tuple(
        Test(resolve(part.value), part.wanted)
        if isinstance(part, Test)
        else AnyOf(tuple(resolve_guard(option, resolve) for option in part.options))
        for part in guard
    )


@dataclass(eq=False)
class SourceAccess:
    """A load or store before unrolling."""

    headers: tuple[int, ...]
    """Of the loops round it, outermost first."""
    collides: Callable[["SourceAccess", int], bool]
    """Whether another can touch its bytes later, in an iteration that first differs at that depth."""


class Origin(NamedTuple):
    source: SourceAccess
    copies: tuple[int, ...]
    """For each loop round the source, which of a wave's iterations this access belongs to."""

    def in_copy(self, header: int, copy: int) -> "Origin":
        pairs = zip(self.source.headers, self.copies, strict=True)
        return Origin(self.source, tuple(copy if each == header else old for each, old in pairs))


@dataclass(eq=False, slots=True)
class Step:
    """A machine operation, or one of these:

    - `merge`: the first operand whose entry in `arms` holds, or else the last operand.
    - `delay`: its operand as it was `distance` iterations ago.
    - `smin`, `smax`, `umin`, `umax`, until `tree_height` has made trees of them.
    """

    name: str
    operands: list[Operand]
    result: Value | None = None
    attrs: dict[str, Any] = field(default_factory=dict)
    guard: Guard = ()
    """Within one iteration of the enclosing loop. Steps that cannot trap or store run unguarded."""
    arms: tuple[Guard, ...] = ()
    line: int = 0
    safe: bool = False
    """A load that stays inside its buffer whatever its operands hold."""
    wanted: Guard = ()
    """When the value of a load that runs without that guard is needed."""
    origins: tuple[Origin, ...] = ()
    """The accesses that this one stands for; none if they are not known."""

    @property
    def value(self) -> Value:
        assert self.result is not None
        return self.result

    @property
    def touches_memory(self) -> bool:
        return self.name in LOADS or self.name in STORES

    @property
    def needs_guard(self) -> bool:
        if self.name in DIVISIONS:
            return not (isinstance(self.operands[1], Const) and self.operands[1].word)
        return self.touches_memory and not self.safe

    def uses(self) -> Iterator[Operand]:
        yield from self.operands
        for guard in (self.guard, *self.arms):
            yield from tested(guard)

    def resolved(self, resolve: Resolve) -> "Step":
        return Step(
            self.name,
            [resolve(operand) for operand in self.operands],
            self.result,
            self.attrs,
            self.guard and resolve_guard(self.guard, resolve),
            self.arms and tuple(resolve_guard(arm, resolve) for arm in self.arms),
            self.line,
            self.safe,
            self.wanted and resolve_guard(self.wanted, resolve),
            self.origins,
        )

    def restrict(self, guard: Guard) -> None:
        """Puts the step under a further guard, outside its own."""
        if self.needs_guard or self.name == "merge":
            self.guard = guard + self.guard
        elif self.safe:
            self.wanted = guard + self.wanted

    def stand_for(self, other: "Step") -> None:
        """Takes over the dependences of an access that it replaces."""
        self.origins = other.origins and self.origins and tuple(dict.fromkeys(self.origins + other.origins))
        self.wanted = tuple(part for part in self.wanted if part in other.guard + other.wanted)


def append(
    body: list["Item"], name: str, type: Type, *operands: Operand, line: int = 0, **attrs: Any
) -> Value:
    """Adds an unguarded step to `body` and gives its result."""
    step = Step(name, list(operands), Value(type), attrs, line=line)
    body.append(step)
    return step.value


def merge(result: Value, arms: list[tuple[Guard, Operand]], default: Operand, guard: Guard = ()) -> Step:
    operands = [operand for _, operand in arms] + [default]
    return Step("merge", operands, result, guard=guard, arms=tuple(arm for arm, _ in arms))


@dataclass
class Carried:
    """A loop-carried value: `init` in the first iteration, and afterwards the previous one's `next`."""

    value: Value
    init: Operand
    next: Operand
    reduction: str = ""
    """The associative step, if `next` is just that step on `value` and something else."""
    reach: int = 0
    """How many enclosing loops it runs on through without going back to `init`."""


@dataclass
class Counter:
    """`index` goes from `start` by `step` while it is short of `end`."""

    index: Value
    start: Operand
    end: Operand
    step: int

    @property
    def trips(self) -> int | None:
        if isinstance(self.start, Const) and isinstance(self.end, Const):
            return max(0, -((self.start.word - self.end.word) // self.step))
        return None


class Lane(NamedTuple):
    """A second counter, `ahead` of its loop's own, for unrolled copies that the last wave may not need."""

    counter: Counter
    ahead: int
    running: Value


@dataclass(eq=False)
class Loop:
    """Runs `body`, and again while `proceed` holds and `counter`, if there is one, has another index."""

    header: int
    body: list["Item"]
    carried: list[Carried]
    proceed: Guard
    guard: Guard = ()
    counter: Counter | None = None
    nonempty: Guard = ()
    """True exactly when the counter has any trips. The counter finds that out for itself."""
    lanes: list[Lane] = field(default_factory=list)
    pause: int = 0
    """Idle waves that end each iteration."""
    line: int = 0
    promise: int | None = None
    """The line on which the source promises that its iterations may run in step, as a vector's lanes do."""

    @property
    def is_innermost(self) -> bool:
        return not any(isinstance(item, Loop) for item in self.body)

    @property
    def counters(self) -> list[Counter]:
        return [self.counter, *(lane.counter for lane in self.lanes)] if self.counter else []

    def defines(self) -> Iterator[Value]:
        yield from (carried.value for carried in self.carried)
        yield from (counter.index for counter in self.counters)
        yield from (lane.running for lane in self.lanes)

    def control_uses(self) -> Iterator[Operand]:
        yield from tested(self.guard + self.nonempty + self.proceed)
        for counter in self.counters:
            yield from (counter.start, counter.end)

    def uses(self) -> Iterator[Operand]:
        yield from self.control_uses()
        for carried in self.carried:
            yield from (carried.init, carried.next)

    def resolved(self, resolve: Resolve) -> "Loop":
        """A copy that shares this loop's body."""

        def bounds(counter: Counter) -> Counter:
            return replace(counter, start=resolve(counter.start), end=resolve(counter.end))

        return replace(
            self,
            carried=[replace(c, init=resolve(c.init), next=resolve(c.next)) for c in self.carried],
            proceed=resolve_guard(self.proceed, resolve),
            guard=resolve_guard(self.guard, resolve),
            nonempty=resolve_guard(self.nonempty, resolve),
            counter=self.counter and bounds(self.counter),
            lanes=[lane._replace(counter=bounds(lane.counter)) for lane in self.lanes],
        )


Item = Step | Loop
Path = tuple[Loop, ...]
"""The loops round an item, outermost first."""


def walk(body: list[Item], path: Path = ()) -> Iterator[tuple[Item, Path]]:
    """Every item in program order, a loop before what it holds."""
    for item in body:
        yield item, path
        if isinstance(item, Loop):
            yield from walk(item.body, (*path, item))


def common_loops(first: Path, second: Path) -> Path:
    return tuple(one for one, other in zip(first, second, strict=False) if one is other)


def live_outs(loop: Loop, uses: Tally[Operand]) -> list[Value]:
    """The values that are defined in the loop and used after it, given the whole function's `uses`."""
    inside = count_uses([loop])
    results = [step.result for step in steps(loop.body) if step.result]
    defined = (*results, *(value for each in loops([loop]) for value in each.defines()))
    return [value for value in defined if uses[value] > inside[value]]


def loops(body: list[Item]) -> list[Loop]:
    return [item for item, _ in walk(body) if isinstance(item, Loop)]


def steps(body: list[Item]) -> list[Step]:
    return [item for item, _ in walk(body) if isinstance(item, Step)]


def bodies(body: list[Item]) -> list[list[Item]]:
    """`body` and every body inside it, inner ones first."""
    return [*(loop.body for loop in reversed(loops(body))), body]


def count_uses(body: list[Item]) -> Tally[Operand]:
    return Tally(operand for item, _ in walk(body) for operand in item.uses())


def copy(body: list[Item], resolve: Resolve = lambda operand: operand) -> list[Item]:
    """Items that define the same values, and that a pass may change without touching `body`."""
    items = [item.resolved(resolve) for item in body]
    for item in items:
        if isinstance(item, Loop):
            item.body = copy(item.body, resolve)
    return items


def clone(body: list[Item], names: dict[Operand, Operand], guard: Guard = ()) -> list[Item]:
    """A copy under `guard` that defines new values. `names` gives what to replace, and gains those values."""

    def fresh(value: Value) -> Value:
        names[value] = renamed = Value(value.type)
        return renamed

    items: list[Item] = []
    for item in body:
        if isinstance(item, Loop):
            counter = item.counter and replace(item.counter, index=fresh(item.counter.index))
            carried = [replace(each, value=fresh(each.value)) for each in item.carried]
            item = replace(item, body=clone(item.body, names), counter=counter, carried=carried)
        items.append(copied := item.resolved(lambda operand: names.get(operand, operand)))
        if isinstance(copied, Loop):
            copied.guard = guard + copied.guard
        else:
            copied.restrict(guard)
            copied.result = copied.result and fresh(copied.result)
    return items
