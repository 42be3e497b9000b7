"""The form of a nest that tiling needs: loops count from zero, and invariants stand outside."""

from collections.abc import Sequence

from neura.ir import I32, I64, Const, Function, Operand, Type, Value
from neura.passes.optimise.if_conversion import if_convert
from neura.passes.optimise.induction_variables import count_loops
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import Counter, Item, Loop, Step, append, bodies, clone, loops, merge, walk
from neura.passes.optimise.simplify import simplify


def canonical_nest(function: Function) -> list[Item]:
    """Raises `Unstructured`."""
    body = if_convert(function)
    simplify(body)
    count_loops(body, None)
    simplify(body)
    sums = Sums(body)
    for items in bodies(body):
        items[:] = [new for item in items for new in (*_normalise(item, sums), item)]
    for items in bodies(body):
        items[:] = [moved for item in items for moved in (*_invariants(item), item)]
    simplify(body)
    return body


def count_from_zero(loop: Loop, position: Value, trips: Operand, skipped: Linear) -> None:
    """Makes a loop do `trips` of its iterations, after the first `skipped`."""
    (old,) = loop.counters
    head: list[Item] = []
    index = Linear({old.start: 1}) + (skipped + Linear({position: 1})) * old.step
    head.append(merge(old.index, [], build_sum(index, old.index.type, head, loop.line)))
    loop.body[:0] = head
    loop.counter = Counter(position, Const(position.type, 0), trips, 1)


def peel_remainder(body: list[Item], band: Sequence[Loop], size: int) -> None:
    """Index-set splitting: a copy of the nest does the last loop's iterations past a multiple of `size`."""
    rest = loops(clone([band[0]], {}))[0]
    main, tail = band[-1].counters[0], loops([rest])[len(band) - 1].counters[0]
    main.end = tail.start = Const(I32, (main.trips or 0) // size * size)
    around = next(items for items in bodies(body) if band[0] in items)
    around.insert(around.index(band[0]) + 1, rest)


def build_sum(total: Linear, type: Type, body: list[Item], line: int) -> Operand:
    """Adds steps that compute a sum which is known to fit `type`."""
    known = {term: term.word * factor for term, factor in total.terms.items() if isinstance(term, Const)}
    result: Operand = Const.of(type, total.offset + sum(known.values()))
    for term, factor in ((term, factor) for term, factor in total.terms.items() if term not in known):
        if term.type.bits < type.bits:
            term = append(body, "sext", type, term, line=line)
        elif term.type.bits > type.bits:
            term = append(body, "cast", type, term, line=line, cast_type="trunc")
        scaled = append(body, "mul", type, term, Const.of(type, factor), line=line, nsw=True)
        result = append(body, "add", type, scaled, result, line=line, nsw=True)
    return result


def defined_in(items: list[Item]) -> set[Operand]:
    defined = (item.defines() if isinstance(item, Loop) else [item.result] for item, _ in walk(items))
    return {value for values in defined for value in values if value}


def _normalise(item: Item, sums: Sums) -> list[Item]:
    """Makes a loop count by one, and from zero if its trips are fixed. Gives what must come before it."""
    before: list[Item] = []
    if not isinstance(item, Loop) or not (counter := item.counter):
        return before
    stride = abs(counter.step)
    span = (sums.of(counter.end) - sums.of(counter.start)) * (counter.step // stride) + (stride - 1)
    if not span.terms and 0 < span.offset // stride < 1 << 31:
        count_from_zero(item, Value(I32), Const(I32, span.offset // stride), Linear())
    elif span.terms and stride > 1:
        total = build_sum(span, I64, before, item.line)
        count_from_zero(
            item, Value(I64), append(before, "div", I64, total, Const(I64, stride), line=item.line), Linear()
        )
    return before


def _invariants(item: Item) -> list[Item]:
    """Loop-invariant code motion: takes from a loop the steps that can neither trap nor change."""
    if not isinstance(item, Loop):
        return []
    varying, moved = defined_in([item]), list[Item]()
    for step in item.body:
        is_pure = isinstance(step, Step) and step.result and not (step.needs_guard or step.guard)
        if isinstance(step, Step) and is_pure and varying.isdisjoint(step.uses()):
            varying.remove(step.value)
            moved.append(step)
    item.body = [inner for inner in item.body if inner not in moved]
    return moved
