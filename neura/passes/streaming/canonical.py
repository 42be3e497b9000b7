"""The form of a nest that tiling needs: loops count from zero, and invariants stand outside."""

from neura.ir import I32, Const, Function, Operand, Type, Value
from neura.passes.optimise.if_conversion import if_convert
from neura.passes.optimise.induction_variables import count_loops
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import Counter, Item, Loop, Step, append, bodies, loops, merge, walk
from neura.passes.optimise.simplify import simplify
from neura.passes.optimise.speculate import extents_of


def canonical_nest(function: Function) -> list[Item]:
    """Raises `Unstructured`."""
    body = if_convert(function)
    simplify(body)
    count_loops(body, extents_of(function))
    simplify(body)
    sums = Sums(body)
    for loop in loops(body):
        if (counter := loop.counter) and not (span := sums.of(counter.end) - sums.of(counter.start)).terms:
            trips = -(-span.offset // counter.step)
            if 0 < trips < 1 << 31 and (counter.start, counter.step) != (Const(counter.start.type, 0), 1):
                count_from_zero(loop, Value(I32), Const(I32, trips), Linear())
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
    loop.counter = Counter(position, Const(I32, 0), trips, 1)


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
