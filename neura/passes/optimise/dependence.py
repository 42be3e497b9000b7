"""Memory dependences and their least distances in waves, by the GCD test and Banerjee's bounds.

Where those leave a doubt, the exact tests on the accesses' origins have the last word.
"""

from functools import cache
from math import gcd
from typing import NamedTuple

from neura.ir import I64, Address, Argument, Operand, Value
from neura.ir.opcodes import STORES
from neura.passes.optimise.linear import Linear, Range, Sums, access_type
from neura.passes.optimise.nest import Item, Loop, Origin, Path, Step, common_loops, loops, walk

_HORIZON = 32
"""WaveSet to search. No schedule is long enough for a greater distance to be worth knowing."""
_MANY = 1 << 62


class Dependence(NamedTuple):
    first: Step
    second: Step
    distance: int
    depth: int
    """They can collide within one iteration of this many of their common loops."""


class _Access(NamedTuple):
    path: Path
    address: Linear
    """With each loop's iterations counted 0, 1, 2."""
    size: int
    buffers: frozenset[Operand] | None
    """None when it could be any."""
    group: int
    """Shared by accesses in one loop whose addresses differ by a constant."""


class _Level(NamedTuple):
    """The first address less the second is their offsets' difference, plus a multiple of `unit` within
    `spread`, less `stride` for each iteration between them."""

    spread: Range
    unit: int
    stride: int


class _Suspicion(NamedTuple):
    """What the quick tests cannot rule out."""

    in_one_iteration: bool
    common_loops: int
    distances: dict[int, int]
    """In waves, by the depth of each loop that may carry a dependence."""


class Dependences:
    def __init__(self, body: list[Item]) -> None:
        self.sums = Sums(body)
        self.ticks: dict[Loop, Value] = {}
        self.trips: dict[Operand, int] = {}
        self.inductions: dict[Operand, Linear] = {}
        self.sources: dict[Operand, list[Operand]] = {}
        for loop, path in walk(body):
            if isinstance(loop, Loop):
                self._note_loop(loop, path)
        groups: dict[object, int] = {}
        self.accesses: dict[Step, _Access] = {}
        for step, path in walk(body):
            if isinstance(step, Step) and step.touches_memory:
                place = self.sums.place(step)
                address, size = self._in_ticks(place), access_type(step).size
                group = groups.setdefault((path, address.shape), len(groups))
                self.accesses[step] = _Access(path, address, size, self._buffers(place.base), group)
        self._levels: dict[tuple[int, int], list[_Level]] = {}
        self._suspicions: dict[tuple[int, ...], _Suspicion] = {}

    def all(self) -> list[Dependence]:
        position = {step: number for number, step in enumerate(self.accesses)}
        rivals: dict[frozenset[Operand] | None, list[Step]] = {}
        found = []
        for store in (step for step in self.accesses if step.name in STORES):
            if (buffers := self.accesses[store].buffers) not in rivals:
                rivals[buffers] = [other for other in self.accesses if self.share_buffer(store, other)]
            for other in (other for other in rivals[buffers] if other is not store):
                in_order = position[store] < position[other]
                found.append(self._between(store, other, in_order))
                if other.name not in STORES:
                    found.append(self._between(other, store, not in_order))
        return [dependence for dependence in found if dependence]

    def collide_in_one_iteration(self, first: Step, second: Step) -> bool:
        possible = self.share_buffer(first, second) and self._suspicion(first, second).in_one_iteration
        return possible and _origins_collide(first, second, None)

    def between(self, first: Step, second: Step, in_order: bool) -> Dependence | None:
        """How soon `second` can follow `first` to the same bytes. `in_order`: it is listed after `first`."""
        return self._between(first, second, in_order) if self.share_buffer(first, second) else None

    def _between(self, first: Step, second: Step, in_order: bool) -> Dependence | None:
        in_one_iteration, common, carried = self._suspicion(first, second)
        if in_order and in_one_iteration and _origins_collide(first, second, None):
            return Dependence(first, second, 0, common)
        if not carried:
            return None
        path = self.accesses[first].path
        depths = [depth for depth in carried if _origins_collide(first, second, path[depth].header)]
        return (
            Dependence(first, second, min(map(carried.__getitem__, depths)), depths[-1]) if depths else None
        )

    def _suspicion(self, first: Step, second: Step) -> _Suspicion:
        """The same for all pairs of unrolled copies that lie equally far apart."""
        a, b, writes = self.accesses[first], self.accesses[second], first.name in STORES
        key = a.group, b.group, a.address.offset - b.address.offset, a.size, b.size, writes
        if key not in self._suspicions:
            *carrying, innermost = self._levels_of(a, b)
            distances = {}
            for depth, (level, loop) in enumerate(zip(carrying, a.path, strict=False)):
                iterations = _first_collision(level, a, b, range(1, self.trips[self.ticks[loop]]))
                if iterations is not None:
                    # A load may be repeated to the very end of its iteration, pause and all.
                    waves = (iterations - 1) * (1 + loop.pause) + 1 + loop.pause * writes
                    distances[depth] = min(_HORIZON, max(waves, self._waves_in_box(a, b, depth)))
            together = _first_collision(innermost, a, b, range(1)) is not None
            self._suspicions[key] = _Suspicion(together, len(carrying), distances)
        return self._suspicions[key]

    def _note_loop(self, loop: Loop, path: Path) -> None:
        tick = self.ticks[loop] = Value(I64)
        self.sums.paths[tick], self.trips[tick] = (*path, loop), _MANY
        if counter := loop.counter:
            self.inductions[counter.index] = self.sums.of(counter.start) + Linear({tick: counter.step})
            span = (self.sums.of(counter.end) - self.sums.of(counter.start)) * (1 if counter.step > 0 else -1)
            self.trips[tick] = max(1, min(_MANY, -(-self.sums.range(span)[1] // abs(counter.step))))
        for carried in loop.carried:
            self.sources[carried.value] = [carried.init, carried.next]
            if not carried.reach and (stride := self.sums.stride(carried)):
                self.inductions[carried.value] = self.sums.of(carried.init) + Linear({tick: stride})

    def _in_ticks(self, total: Linear) -> Linear:
        while term := next((term for term in total.terms if term in self.inductions), None):
            total = total.without(term) + self.inductions[term] * total.terms[term]
        return total

    def _buffers(self, pointer: Operand | None) -> frozenset[Operand] | None:
        seen: set[Operand | None] = set()
        waiting = [pointer]
        while waiting:
            if (pointer := waiting.pop()) in seen:
                continue
            seen.add(pointer)
            if not isinstance(pointer, Value):
                continue
            step = self.sums.steps.get(pointer)
            if step and step.name not in ("gep", "merge", "sel"):
                return None
            waiting += [o for o in (step.operands if step else self.sources[pointer]) if o.type.kind == "ptr"]
        return frozenset(source for source in seen if isinstance(source, Argument | Address))

    def share_buffer(self, first: Step, second: Step) -> bool:
        a, b = self.accesses[first].buffers, self.accesses[second].buffers
        return a is None or b is None or not a.isdisjoint(b)

    def _levels_of(self, a: _Access, b: _Access) -> list[_Level]:
        """One for each common loop that may carry a dependence, and a last for one iteration of them all."""
        if (a.group, b.group) not in self._levels:
            common = common_loops(a.path, b.path)
            apart = a.path[len(common) : len(common) + 1] + b.path[len(common) : len(common) + 1]
            levels = [self._level(a, b, (loop,), self.ticks[loop]) for loop in common]
            self._levels[a.group, b.group] = [*levels, self._level(a, b, apart, None)]
        return self._levels[a.group, b.group]

    def _level(self, a: _Access, b: _Access, varying: Path, tick: Value | None) -> _Level:
        low = high = unit = 0
        for term in {**a.address.terms, **b.address.terms}:
            here, there = a.address.terms.get(term, 0), b.address.terms.get(term, 0)
            shared = term is tick or not any(self.sums.varies_in(term, loop) for loop in varying)
            ends = (0, self.trips[term] - 1) if term in self.trips else self.sums.range(Linear({term: 1}))
            for factor in [here - there] if shared else [here, -there]:
                low += min(ends[0] * factor, ends[1] * factor)
                high += max(ends[0] * factor, ends[1] * factor)
                unit = gcd(unit, factor)
        return _Level((low, high), unit, b.address.terms.get(tick, 0) if tick else 0)

    def _waves_in_box(self, a: _Access, b: _Access, depth: int) -> int:
        """The exact distance where the loops from `depth` inwards have fixed trips and one wave for each."""
        box = a.path[depth:]
        ticks = [self.ticks[loop] for loop in box]
        fixed = all(
            loop.counter and loop.counter.trips and not (loop.guard or loop.proceed) for loop in box[1:]
        )
        if a.group != b.group or not fixed or any(loop.pause for loop in box) or loops([box[0]]) != list(box):
            return 1
        if any(term not in ticks and self.sums.varies_in(term, box[0]) for term in a.address.terms):
            return 1
        moves = _moves(tuple((self.trips[tick], a.address.terms.get(tick, 0)) for tick in ticks))
        gap = a.address.offset - b.address.offset
        return min(
            (moves.get(gap - overlap, _HORIZON) for overlap in range(1 - a.size, b.size)), default=_HORIZON
        )


def _origins_collide(first: Step, second: Step, header: int | None) -> bool:
    """In different passes through the loop with that header, or with None in one pass through all loops."""
    if not (first.origins and second.origins):
        return True
    for a in first.origins:
        for b in second.origins:
            if a.source.collides(b.source, _carrying_depth(a, b, header)):
                return True
    return False


def _carrying_depth(a: Origin, b: Origin, header: int | None) -> int:
    """The outermost loop of the source in which the two are in different iterations."""
    depth = 0
    for here, there in zip(a.source.headers, b.source.headers, strict=False):
        if here != there or here == header or a.copies[depth] != b.copies[depth]:
            break
        depth += 1
    return depth


def _first_collision(level: _Level, a: _Access, b: _Access, iterations: range) -> int | None:
    """The fewest iterations at which the two can overlap."""
    gap, (low, high) = a.address.offset - b.address.offset, level.spread
    # They overlap when gap + spread - stride * iterations lies strictly between -a.size and b.size.
    least, most = gap + low - b.size + 1, gap + high + a.size - 1
    first, last = iterations.start, iterations.stop - 1
    if level.stride:
        ends = (least, most) if level.stride > 0 else (most, least)
        first, last = max(first, -(-ends[0] // level.stride)), min(last, ends[1] // level.stride)
    elif not least <= 0 <= most:
        return None
    if not level.unit:
        return first if first <= last else None
    period = level.unit // gcd(level.unit, level.stride)
    for count in range(first, min(last + 1, first + period)):
        if (
            count > first + _HORIZON
            or (gap - level.stride * count + a.size - 1) % level.unit < a.size + b.size - 1
        ):
            return count
    return None


@cache
def _moves(box: tuple[tuple[int, int], ...]) -> dict[int, int]:
    """For each loop's (trips, stride), outermost first: the fewest waves in which an address moves so far."""
    moves: dict[int, int] = {}
    for waves in range(1, _HORIZON):
        ways = {(waves, 0)}
        for trips, stride in reversed(box[1:]):
            steps = [(divmod(left, trips), moved) for left, moved in ways]
            ways = {(outer, moved + inner * stride) for (outer, inner), moved in steps}
            ways |= {
                (outer + 1, moved + (inner - trips) * stride) for (outer, inner), moved in steps if inner
            }
        for left, moved in ways:
            moves.setdefault(moved + left * box[0][1], waves)
    return moves
