"""Run-time overlap checks: a loop whose accesses lie at distances that data decides gets a parallel copy.

Rows chosen by a pivot and arrays behind stored pointers are such accesses. One test before the loop finds
whether any two iterations can touch the same bytes; if so, the loop runs as it was written.
"""

from collections.abc import Collection, Sequence
from functools import reduce

from neura.ir import I1, I64, Const, Operand
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.linear import Linear, Sums, access_type
from neura.passes.optimise.nest import (
    Counter,
    Item,
    Loop,
    Step,
    Test,
    append,
    clone,
    count_uses,
    live_outs,
    merge,
    walk,
)

_MAX_TESTS = 8
"""Before one loop."""

_Shape = frozenset[tuple[Operand, int]]
_Bounds = dict[_Shape, Linear]
"""Holds if each sum is at least zero. Of sums that differ by a constant, only the least is kept."""
_Apart = tuple[_Bounds, _Bounds]
"""Two accesses never meet if either holds: one stays above the other, or below it."""


def check_overlaps(body: list[Item], cold: Collection[int]) -> bool:
    """Whether any loop got a checked copy. Those with the `cold` headers are not worth one."""
    exact, uses, changed = ExactDependences(body), count_uses(body), False
    hot = [(item, path) for item, path in walk(body) if isinstance(item, Loop) and item.header not in cold]
    for loop, path, tests in [(loop, path, _tests(loop, len(path), exact)) for loop, path in hot]:
        if not 0 < len(tests) <= _MAX_TESTS:
            continue
        items: list[Item] = []
        either = [append(items, "or", I1, *(_holds(bounds, items) for bounds in test)) for test in tests]
        apart = _all(either, items)
        parallel: dict[Operand, Operand] = {}
        serial: dict[Operand, Operand] = {}
        for names, wanted in ((parallel, True), (serial, False)):
            (copy,) = clone([loop], names)
            assert isinstance(copy, Loop)
            copy.guard, copy.promise = (*copy.guard, Test(apart, wanted)), loop.line if wanted else None
            items.append(copy)
        for value in live_outs(loop, uses):
            items.append(merge(value, [((Test(apart),), parallel[value])], serial[value], loop.guard))
        holder = path[-1].body if path else body
        holder[holder.index(loop) : holder.index(loop) + 1] = items
        changed = True
    return changed


def _tests(loop: Loop, depth: int, exact: ExactDependences) -> list[_Apart]:
    """None at all unless they settle every dependence that the loop may carry."""
    if not (loop.is_innermost and loop.counter) or loop.proceed or loop.promise is not None:
        return []
    sums, index = exact.sums, loop.counter.index

    def is_testable(pair: tuple[Step, Step]) -> bool:
        """Where only indices set the distance, the exact test knows all that there is to know."""
        here, there = map(sums.address, pair)
        if any(term is not index and sums.varies_in(term, loop) for term in (*here.terms, *there.terms)):
            return False
        return here.base == there.base and not (here - there).terms.keys() <= sums.counters.keys()

    pairs = list(exact.conflicts(loop))
    doubtful = [pair for pair in pairs if exact.collide(*pair, depth)] if any(map(is_testable, pairs)) else []
    if not all(map(is_testable, doubtful)):
        return []
    tests: dict[tuple[frozenset[_Shape], ...], _Apart] = {}
    for first, second in doubtful:
        for earlier, later in ((first, second), (second, first)):
            test = _apart(earlier, later, loop.counter, sums)
            known = tests.setdefault(tuple(map(frozenset, test)), test)
            for bounds, more in zip(known, test, strict=True):
                for total in list(more.values()):
                    _require(bounds, total)
    return list(tests.values())


def _apart(earlier: Step, later: Step, counter: Counter, sums: Sums) -> _Apart:
    """Pairs of an iteration and a later one form a triangle, and a linear gap is extreme at its corners."""

    def at(access: Step, index: Linear) -> Linear:
        address = sums.address(access)
        return address.without(counter.index) + index * address.terms.get(counter.index, 0)

    start, step = sums.of(counter.start), counter.step
    last = sums.of(counter.end) + (-1 if step > 0 else 1)
    corners = (start, start + step), (start, last), (last + -step, last)
    test: _Apart = {}, {}
    for one, other in corners:
        gap = at(earlier, one) - at(later, other)
        _require(test[0], gap + -access_type(later).size)
        _require(test[1], gap * -1 + -access_type(earlier).size)
    return test


def _require(bounds: _Bounds, total: Linear) -> None:
    if total.offset <= bounds.get(total.shape, total).offset:
        bounds[total.shape] = total


def _holds(bounds: _Bounds, body: list[Item]) -> Operand:
    conditions: list[Operand] = []
    for total in bounds.values():
        terms = Linear(total.terms).build(body)
        wide = terms if terms.type == I64 else append(body, "sext", I64, terms)
        conditions.append(append(body, "icmp", I1, wide, Const.of(I64, -total.offset), cmpType="sge"))
    return _all(conditions, body)


def _all(conditions: Sequence[Operand], body: list[Item]) -> Operand:
    return reduce(lambda one, other: append(body, "and", I1, one, other), conditions)
