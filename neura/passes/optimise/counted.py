"""Finds the loops whose trips are known on entry, and puts their indices on counters."""

from typing import NamedTuple

from neura.ir import I1, I64, PTR, Const, Operand, Value
from neura.ir.opcodes import LOADS
from neura.passes.optimise.comparisons import INVERSE, SWAPPED
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import (
    Carried,
    Counter,
    Guard,
    Item,
    Loop,
    Step,
    Test,
    append,
    merge,
    steps,
    walk,
)
from neura.passes.optimise.speculate import Extents, stays_inside


class _Count(NamedTuple):
    carried: Carried
    start: Linear
    end: Linear
    step: int
    """For a pointer, the bounds are offsets from where it starts."""
    certain: bool
    """The first index is short of `end`. Otherwise the loop may owe its one trip to testing last."""


def count_loops(body: list[Item], extents: Extents) -> None:
    for loop, path in list(walk(body)):
        if isinstance(loop, Loop):
            _count(loop, path[-1].body if path else body, not path, Sums(body), extents)


def stride_of(carried: Carried, sums: Sums) -> int:
    """What a carried value gains in each iteration; 0 if that is not a constant."""
    if carried.value.type.kind == "float":
        return 0
    gain = sums.of(carried.next) - sums.of(carried.value)
    return 0 if gain.terms else gain.offset


def _count(loop: Loop, around: list[Item], outermost: bool, sums: Sums, extents: Extents) -> None:
    parts = _split(loop.proceed, sums)
    found = [
        (part, count) for part in parts if isinstance(part, Test) and (count := _match(loop, part, sums))
    ]
    if not found:
        return
    test, count = found[-1]
    others = tuple(part for part in parts if part != test)
    if others and not (outermost and _runs_ahead_safely(loop, count, sums, extents)):
        return
    guard = _split(loop.guard, sums)
    span = (count.end - count.start) * (1 if count.step > 0 else -1)
    slacks = [_slack(part, span, count.certain, sums) if isinstance(part, Test) else None for part in guard]
    proven = any(slack is not None and slack >= 0 for slack in slacks)
    if not others and slacks and slacks[-1] == 0:
        loop.guard, loop.nonempty = guard[:-1], guard[-1:]

    before: list[Item] = []
    start, end = count.start.build(before), count.end.build(before)
    if not (count.certain or proven or sums.range(span)[0] > 0):
        end = _at_least_one_trip(count, before)
    around[around.index(loop) : around.index(loop)] = before
    value = count.carried.value
    loop.counter = Counter(Value(I64) if value.type.kind == "ptr" else value, start, end, count.step)
    loop.proceed = others
    loop.carried = [c for c in loop.carried if c.value is not loop.counter.index]
    _derive_from_index(loop, loop.counter, count.start, sums)


def _split(guard: Guard, sums: Sums) -> Guard:
    """The same guard, with tests of `and`, `or` and `not` taken apart."""
    parts: Guard = ()
    for part in guard:
        step = sums.steps.get(part.value) if isinstance(part, Test) else None
        if not step or not isinstance(part, Test):
            parts += (part,)
        elif step.name == "not" and step.operands[0].type == I1:
            parts += _split((Test(step.operands[0], not part.wanted),), sums)
        elif step.name == ("and" if part.wanted else "or"):
            parts += _split(tuple(Test(operand, part.wanted) for operand in step.operands), sums)
        elif step.name == "sel" and step.operands[1 + part.wanted] == Const(I1, not part.wanted):
            both = step.operands[0], step.operands[2 - part.wanted]
            parts += _split(tuple(Test(operand, part.wanted) for operand in both), sums)
        else:
            parts += (part,)
    return parts


def _comparison(test: Test, sums: Sums) -> tuple[str, Operand, Operand] | None:
    step = sums.steps.get(test.value)
    if not step or step.name != "icmp" or step.operands[0].type.bits == 1:
        return None
    predicate = step.attrs["cmpType"]
    return predicate if test.wanted else INVERSE[predicate], step.operands[0], step.operands[1]


def _margin(test: Test, sums: Sums) -> Linear | None:
    """A sum that is positive exactly when `test` holds."""
    if not (found := _comparison(test, sums)) or found[1].type.kind != "int":
        return None
    predicate, left, right = found[0], sums.of(found[1]), sums.of(found[2])
    if predicate == "ne":
        return next((gap for gap in (left - right, right - left) if sums.range(gap)[0] >= 0), None)
    if predicate == "eq" or (predicate[0] == "u" and min(sums.range(left)[0], sums.range(right)[0]) < 0):
        return None
    return (right - left if predicate[1] == "l" else left - right) + (predicate[2] == "e")


def _slack(test: Test, span: Linear, certain: bool, sums: Sums) -> int | None:
    """0 if `test` holds exactly when `span` is positive, and more if it only implies that."""
    margin, found = _margin(test, sums), _comparison(test, sums)
    if not margin and found and found[0] == "ne" and len(span.terms) == 1 and sums.of(found[2]) == Linear():
        # An unsigned count is tested for zero. A 64-bit one with its top bit set would never run out.
        (term,) = span.terms
        widened = sums.steps.get(term)
        narrow = widened and widened.name == "zext" and widened.operands[0] == found[1]
        if narrow or (certain and term == found[1] and term.type.bits == 64):
            margin = Linear({term: 1})
    if not margin or not margin.terms:
        return None
    term, factor = next(iter(margin.terms.items()))
    scale = span.terms.get(term, 0) // factor
    rest = span - margin * scale
    if scale <= 0 or rest.terms:
        return None
    return 0 if -scale < rest.offset <= 0 else rest.offset


def _signed(total: Linear, guard: Guard, sums: Sums) -> Linear:
    """Reads a zero-extended term as the narrow value itself where the guard says that is positive."""
    margins = [_margin(part, sums) for part in _split(guard, sums) if isinstance(part, Test)]
    for term, factor in total.terms.items():
        step = sums.steps.get(term)
        if step and step.name == "zext" and step.operands[0].type != I1:
            narrow = sums.of(step.operands[0])
            if any(m and m.shape == narrow.shape and m.offset <= narrow.offset + 1 for m in margins):
                total = total.without(term) + narrow * factor
    return total


def _match(loop: Loop, test: Test, sums: Sums) -> _Count | None:
    if not (found := _comparison(test, sums)):
        return None
    predicate, left, right = found
    for relation, moving, fixed in ((predicate, left, right), (SWAPPED[predicate], right, left)):
        bound = _signed(sums.of(fixed), loop.guard, sums)
        if any(sums.varies_in(term, loop) for term in bound.terms):
            continue
        for carried in loop.carried:
            if count := _count_of(loop, carried, relation, moving, bound, sums):
                return count
    return None


def _count_of(
    loop: Loop, carried: Carried, relation: str, moving: Operand, bound: Linear, sums: Sums
) -> _Count | None:
    """The count of a loop that goes on while `moving`, which follows `carried`, has `relation` to `bound`."""
    step, start = (
        stride_of(carried, sums),
        sums.of(carried.init) if carried.value.type.kind != "float" else Linear(),
    )
    start = _signed(start, loop.guard, sums)
    narrowed = sums.steps.get(moving)
    truncated = narrowed is not None and narrowed.attrs.get("cast_type") == "trunc"
    lead = sums.of(narrowed.operands[0] if narrowed and truncated else moving) - sums.of(carried.value)
    if not step or lead.terms or relation == "eq":
        return None
    end = bound + (step - lead.offset)
    if carried.value.type.kind == "ptr":
        start, end = Linear(), end - start
        if end.base:
            return None
    elif not _cannot_wrap(loop, start, end, step, relation, moving, truncated, sums):
        return None
    if relation == "ne":
        span = end - start
        whole = not span.terms and (span.offset % step or span.offset // step <= 0)
        return None if whole else _Count(carried, start, end, step, certain=True)
    if (relation[1] == "l") != (step > 0):
        return None
    return _Count(carried, start, end + (relation[2] == "e") * (1 if step > 0 else -1), step, certain=False)


def _cannot_wrap(
    loop: Loop,
    start: Linear,
    end: Linear,
    step: int,
    relation: str,
    moving: Operand,
    truncated: bool,
    sums: Sums,
) -> bool:
    """Whether comparing as signed numbers of any size ends the loop where the source does."""
    (first, last), (low, high) = sums.range(start), sums.range(end)
    ahead = (end - start) * (1 if step > 0 else -1)
    slacks = (_slack(part, ahead, False, sums) for part in _split(loop.guard, sums) if isinstance(part, Test))
    guarded = any(slack is not None and slack >= 0 for slack in slacks)
    forward = guarded or sums.range(ahead)[0] > 0
    if truncated:
        return relation == "ne" and abs(step) == 1 and forward and sums.fits(start, moving.type)
    if relation[0] == "u":
        rising = step > 0 and first >= 0 and (forward or low >= step)
        return rising or (step < 0 and first + step >= 0 and low >= -step)
    # A narrow index has a stride only if it cannot overflow. A wide one could, from a huge start.
    return moving.type.bits < 64 or forward or max(-first, last) < 1 << 62 or max(-low, high) < 1 << 62


def _at_least_one_trip(count: _Count, body: list[Item]) -> Operand:
    least = (count.start + count.step).build(body)
    ends = [o if o.type == I64 else append(body, "sext", I64, o) for o in (count.end.build(body), least)]
    further = append(body, "icmp", I1, *ends, cmpType="sgt" if count.step > 0 else "slt")
    body.append(chosen := merge(Value(I64), [((Test(further),), ends[0])], ends[1]))
    return chosen.value


def _runs_ahead_safely(loop: Loop, count: _Count, sums: Sums, extents: Extents) -> bool:
    """A counter cannot be stopped, so a loop that may leave early gains from one only if nothing can trap."""
    if (
        not loop.is_innermost
        or count.start.terms
        or count.end.terms
        or count.carried.value.type.kind == "ptr"
    ):
        return False
    value = count.carried.value
    trial = Counter(value, Const(I64, count.start.offset), Const(I64, count.end.offset), count.step)
    ranged = Sums([Loop(loop.header, loop.body, [], (), counter=trial)])
    risky = [step for step in steps(loop.body) if step.needs_guard and step.result]
    return bool(trial.trips) and all(s.name in LOADS and stays_inside(s, ranged, extents) for s in risky)


def _derive_from_index(loop: Loop, counter: Counter, start: Linear, sums: Sums) -> None:
    """Computes from the index each wide value that moves in step with it, so that it needs no recurrence."""
    head: list[Item] = []
    for carried in list(loop.carried):
        stride = stride_of(carried, sums)
        if not stride or stride % counter.step or carried.value.type.bits != 64:
            continue
        moved = (Linear({counter.index: 1}) - start) * (stride // counter.step)
        if carried.value.type.kind == "ptr":
            derived: Operand = append(
                head, "gep", PTR, carried.init, moved.build(head), strides=(1,), offset=0
            )
        else:
            derived = (moved + sums.of(carried.init)).build(head)
        head.append(
            merge(carried.value, [], derived) if derived.type.bits == 64 else _widen(derived, carried.value)
        )
        loop.carried.remove(carried)
    loop.body[:0] = head


def _widen(narrow: Operand, result: Value) -> Step:
    return Step("sext", [narrow], result)
