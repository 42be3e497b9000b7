"""Finds basic and derived induction variables, and counts loops of known trips on `loop_control`."""

from typing import NamedTuple

from neura.ir import I1, I64, PTR, Const, Operand, Value
from neura.ir.comparisons import SWAPPED
from neura.ir.opcodes import LOADS
from neura.passes.optimise.guards import as_signed, comparison_of, slack_of, split_guard
from neura.passes.optimise.linear import Linear, Sums, full_range, is_mask
from neura.passes.optimise.nest import (
    Carried,
    Counter,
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


def count_loops(body: list[Item], extents: Extents | None) -> None:
    """Without `extents`, for code that becomes blocks again: no counter then runs ahead of an early exit."""
    for loop, path in list(walk(body)):
        if isinstance(loop, Loop) and not loop.counter:
            _prove_no_overflow(loop, body)
            _count(loop, path[-1].body if path else body, not path, Sums(body), extents)


def _prove_no_overflow(loop: Loop, body: list[Item]) -> None:
    """A narrow index cannot overflow if, supposing that it does not, it stops within its range."""
    for carried in (
        each for each in loop.carried if isinstance(each.init, Const) and each.value.type.bits < 64
    ):
        step = next((step for step in steps(loop.body) if step.result is carried.next), None)
        if step and step.name == "add" and not step.attrs.get("nsw") and isinstance(step.operands[1], Const):
            attrs, step.attrs = step.attrs, {"nsw": True}
            sums = Sums(body)
            counts = (_match(loop, part, sums) for part in loop.proceed if isinstance(part, Test))
            ends = (count.end + count.step for count in counts if count and count.carried is carried)
            if not any(not end.terms and sums.fits(end, carried.value.type) for end in ends):
                step.attrs = attrs


def _count(loop: Loop, around: list[Item], outermost: bool, sums: Sums, extents: Extents | None) -> None:
    parts = split_guard(loop.proceed, sums)
    found = [
        (part, count) for part in parts if isinstance(part, Test) and (count := _match(loop, part, sums))
    ]
    if not found:
        return
    test, count = found[-1]
    others = tuple(part for part in parts if part != test)
    if others and extents is not None and not (outermost and _runs_ahead_safely(loop, count, sums, extents)):
        return
    guard = split_guard(loop.guard, sums)
    span = (count.end - count.start) * (1 if count.step > 0 else -1)
    slacks = [slack_of(part, span, count.certain, sums) if isinstance(part, Test) else None for part in guard]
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
    if (count.certain or proven or sums.range(span)[0] > 0) and value is loop.counter.index:
        _count_from_zero(loop, count, around, sums)


def _count_from_zero(loop: Loop, count: _Count, around: list[Item], sums: Sums) -> None:
    """Loop normalisation, where both bounds move with an outer index: the outer loop can then be jammed."""
    assert loop.counter
    index, span = loop.counter.index, count.end - count.start
    moving = any(term in sums.counters and term not in span.terms for term in count.start.terms)
    if moving and sums.fits(span, index.type):
        before: list[Item] = []
        counter = Counter(Value(index.type), Const(index.type, 0), span.build(before), count.step)
        loop.body.insert(0, Step("add", [count.carried.init, counter.index], index, {"nsw": True}))
        around[around.index(loop) : around.index(loop)] = before
        loop.counter = counter


def _match(loop: Loop, test: Test, sums: Sums) -> _Count | None:
    if not (found := comparison_of(test, sums)):
        return None
    predicate, left, right = found
    for relation, moving, fixed in ((predicate, left, right), (SWAPPED[predicate], right, left)):
        bound = as_signed(sums.of(fixed), loop.guard, sums)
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
        sums.stride(carried),
        sums.of(carried.init) if carried.value.type.kind != "float" else Linear(),
    )
    start = as_signed(start, loop.guard, sums)
    wide, window = _before_narrowing(moving, sums)
    lead = sums.of(wide) - sums.of(carried.value)
    if not step or lead.terms or relation == "eq":
        return None
    end = bound + (step - lead.offset)
    if window:
        tested = (*sums.range(start + lead.offset), *sums.range(bound))
        unchanged = min(tested) >= max(0, -step) and max(tested) + abs(step) <= window
        # Equal low bits mean equal numbers if the index starts within a truncation's range.
        if not unchanged and (relation != "ne" or moving.type == wide.type):
            return None
    if carried.value.type.kind == "ptr":
        start, end = Linear(), end - start
        if end.base:
            return None
    elif not _cannot_wrap(loop, start, end, step, relation, moving, bool(window), sums):
        return None
    if relation == "ne":
        span = end - start
        whole = not span.terms and (span.offset % step or span.offset // step <= 0)
        return None if whole else _Count(carried, start, end, step, certain=True)
    if (relation[1] == "l") != (step > 0):
        return None
    return _Count(carried, start, end + (relation[2] == "e") * (1 if step > 0 else -1), step, certain=False)


def _before_narrowing(value: Operand, sums: Sums) -> tuple[Operand, int]:
    """The operand of a truncation or a mask, and the greatest number that this leaves as it is; or else 0."""
    step = sums.steps.get(value)
    if step and step.attrs.get("cast_type") == "trunc":
        return step.operands[0], full_range(value.type)[1]
    if step and step.name == "and" and is_mask(mask := sums.of(step.operands[1])):
        return step.operands[0], mask.offset
    return value, 0


def _cannot_wrap(
    loop: Loop,
    start: Linear,
    end: Linear,
    step: int,
    relation: str,
    moving: Operand,
    narrowed: bool,
    sums: Sums,
) -> bool:
    """Whether comparing as signed numbers of any size ends the loop where the source does."""
    (first, last), (low, high) = sums.range(start), sums.range(end)
    ahead = (end - start) * (1 if step > 0 else -1)
    slacks = (
        slack_of(part, ahead, False, sums) for part in split_guard(loop.guard, sums) if isinstance(part, Test)
    )
    guarded = any(slack is not None and slack >= 0 for slack in slacks)
    forward = guarded or sums.range(ahead)[0] > 0
    if narrowed and relation == "ne":
        return abs(step) == 1 and forward and sums.fits(start, moving.type)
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
    """Induction variable substitution: the loop's other 64-bit ones are computed from the index."""
    head: list[Item] = []
    for carried in list(loop.carried):
        stride = sums.stride(carried)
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
