"""Store-to-load forwarding, redundant load elimination and dead store elimination."""

from collections.abc import Hashable
from itertools import islice

from neura.ir import PTR, Const, Operand, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.linear import Linear, access_type
from neura.passes.optimise.nest import Carried, Guard, Item, Loop, Step, append, bodies, merge, steps

_MAX_DISTANCE = 4


def _implies(guard: Guard, other: Guard) -> bool:
    return all(part in guard for part in other)


def forward_within_iterations(body: list[Item]) -> None:
    dependences = Dependences(body)
    for items in bodies(body):
        _forward_stores(items, dependences)
        _remove_dead_stores(items, dependences)


def _location(access: Step, dependences: Dependences) -> Hashable:
    place = dependences.sums.place(access)
    return place.shape, place.offset, access_type(access)


def _forward_stores(items: list[Item], dependences: Dependences) -> None:
    history: dict[Hashable, list[tuple[Step, int]]] = {}
    """The accesses to each location, each with the number of stores and loops up to it."""
    changes: list[Item] = []
    for position, item in enumerate(items):
        if isinstance(item, Loop) or item.name in STORES:
            changes.append(item)
        if isinstance(item, Step) and item.touches_memory:
            earlier = history.setdefault(_location(item, dependences), [])
            if item.name in LOADS and (value := _known_value(item, earlier, changes, dependences)):
                items[position] = value
            else:
                earlier.append((item, len(changes)))


def _known_value(
    load: Step, earlier: list[tuple[Step, int]], changes: list[Item], dependences: Dependences
) -> Step | None:
    """What `load` would read: the latest access that surely ran, or a guarded store after that one."""
    needed = load.guard + load.wanted
    sure = next((entry for entry in reversed(earlier) if _implies(needed, entry[0].guard)), None)
    if not sure:
        return None
    source, since = sure[0], changes[sure[1] :]
    stores = [step for step, _ in earlier if step in since]
    if len(stores) > 1:
        return None
    # Across a loop, loading again is cheaper than holding a value, unless that leaves a store dead.
    if not stores and any(isinstance(change, Loop) for change in since):
        return None
    others = (step for step in steps(since) if step.name in STORES and step not in stores)
    if any(dependences.collide_in_one_iteration(other, load) for other in others):
        return None
    if source.name in LOADS:
        source.stand_for(load)
    arms = [(store.guard, store.operands[0]) for store in stores]
    return merge(load.value, arms, source.result or source.operands[0], load.guard if arms else ())


def _remove_dead_stores(items: list[Item], dependences: Dependences) -> None:
    unread: dict[Hashable, dict[Step, int]] = {}
    """The stores to each location, each with the number of loads before it."""
    loads: list[Step] = []
    dead: set[Item] = set()
    for item in items:
        if isinstance(item, Step) and item.name in STORES:
            stores = unread.setdefault(_location(item, dependences), {})
            for earlier in [earlier for earlier in stores if _implies(earlier.guard, item.guard)]:
                since = loads[stores.pop(earlier) :]
                if not any(dependences.collide_in_one_iteration(earlier, load) for load in since):
                    dead.add(earlier)
            stores[item] = len(loads)
        else:
            loads += (step for step in steps([item]) if step.name in LOADS)
    items[:] = [item for item in items if item not in dead]


def forward_across_iterations(body: list[Item]) -> bool:
    """Carries a stored value to the later iteration that loads it, which takes memory out of a recurrence."""
    dependences = Dependences(body)
    changed = False
    for items in bodies(body):
        for loop in [item for item in items if isinstance(item, Loop) and item.is_innermost]:
            if not loop.counter or loop.proceed:
                continue
            accesses = [step for step in steps(loop.body) if step.touches_memory]
            for load in [step for step in accesses if step.name in LOADS and not step.guard]:
                reaching = (s for s in accesses if s.name in STORES and _reaches(s, load, loop, dependences))
                stores = list(islice(reaching, 2))
                if len(stores) == 1 and (distance := _distance(stores[0], load, loop, dependences)):
                    first = _first_loads(load, loop, distance, dependences)
                    items[items.index(loop) : items.index(loop)] = first
                    _carry(stores[0].operands[0], load, loop, [s for s in steps(first) if s.name in LOADS])
                    changed = True
    return changed


def _reaches(store: Step, load: Step, loop: Loop, dependences: Dependences) -> bool:
    found = dependences.between(store, load, in_order=loop.body.index(store) < loop.body.index(load))
    return found is not None and found.depth >= len(dependences.accesses[load].path) - 1


def _distance(store: Step, load: Step, loop: Loop, dependences: Dependences) -> int:
    """The dependence distance, if `load` reads exactly the bytes that `store` wrote; otherwise 0."""
    assert loop.counter
    sums = dependences.sums
    written, read = sums.place(store), sums.place(load)
    stride = read.terms.get(loop.counter.index, 0) * loop.counter.step
    steady = not any(sums.varies_in(term, loop) for term in read.without(loop.counter.index).terms)
    if store.guard or not steady or written.shape != read.shape or access_type(store) != access_type(load):
        return 0
    if abs(stride) < access_type(load).size:
        return 0
    distance, rest = divmod(written.offset - read.offset, stride)
    # The first loads move ahead of the loop, so it must be sure to make them.
    return distance if not rest and 0 < distance <= min(_MAX_DISTANCE, loop.counter.trips or 1) else 0


def _first_loads(load: Step, loop: Loop, count: int, dependences: Dependences) -> list[Item]:
    assert loop.counter
    address, index = dependences.sums.place(load), loop.counter.index
    made: list[Item] = []
    for iteration in range(count):
        at = dependences.sums.of(loop.counter.start) + iteration * loop.counter.step
        first: Linear = address.without(index) + at * address.terms[index]
        base = first.base or Const(PTR, 0)
        indices = first.without(base).terms
        pointer = append(
            made, "gep", PTR, base, *indices, strides=tuple(indices.values()), offset=first.offset
        )
        made.append(
            Step("load", [pointer], Value(load.value.type), guard=loop.guard + loop.nonempty, line=load.line)
        )
    return made


def _carry(stored: Operand, load: Step, loop: Loop, first: list[Step]) -> None:
    for initial in reversed(first):
        loop.carried.append(Carried(Value(load.value.type), initial.value, stored))
        stored = loop.carried[-1].value
    loop.body[loop.body.index(load)] = merge(load.value, [], stored)
