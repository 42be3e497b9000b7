"""Exact dependence tests on the loops as written, by integer programming with isl, as in Pugh's Omega test.

They are too slow for each pair of accesses in an unrolled body. So a copy keeps its `Origin`, and is
independent of another if the two accesses of the source are, in the iterations that the copies stand for.
"""

from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import combinations_with_replacement

from neura.ir.opcodes import STORES
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.nest import Item, Loop, Origin, Path, SourceAccess, Step, common_loops, walk
from neura.passes.optimise.presburger import Constraints, Variable, overlap

_MAX_TESTS = 600
"""Each takes about a millisecond. Past this, what is not yet known is taken to be dependent."""
_MANY_VARIABLES = 20
"""A test of more counts as several, since its time grows with their square."""


class ExactDependences:
    """Answers for `body`, which must not change afterwards."""

    def __init__(self, body: list[Item]) -> None:
        self.quick = Dependences(body)
        self.sums = self.quick.sums
        self.paths = {step: access.path for step, access in self.quick.accesses.items()}
        self._position = {item: position for position, (item, _) in enumerate(walk(body))}
        self._answers: dict[tuple[Step, Step, int, frozenset[int], int | None], bool] = {}
        self._tests = 0
        self._sources = {
            SourceAccess(tuple(loop.header for loop in path), cache(partial(self._collides_with, step))): step
            for step, path in self.paths.items()
        }

    def mark_origins(self, copy: list[Item]) -> None:
        """Gives each access in a fresh copy of the body its origin."""
        accesses = (item for item, _ in walk(copy) if isinstance(item, Step) and item.touches_memory)
        for access, source in zip(accesses, self._sources, strict=True):
            access.origins = (Origin(source, (0,) * len(source.headers)),)

    def collide(self, first: Step, second: Step, depth: int) -> bool:
        """Whether they can touch one byte, in iterations that first differ in their loop at `depth`.

        A depth past their common loops means the same iteration of them all.
        """
        return self._test(first, second, depth) or self._test(second, first, depth)

    def conflicts(self, loop: Loop) -> Iterator[tuple[Step, Step]]:
        """The pairs of accesses in `loop`, in program order, that share a buffer which one of them writes."""
        inside = [step for step, path in self.paths.items() if loop in path]
        for first, second in combinations_with_replacement(inside, 2):
            if (first.name in STORES or second.name in STORES) and self.quick.share_buffer(first, second):
                yield first, second

    def can_jam(self, path: Path, jammed: Collection[int]) -> bool:
        """Whether iterations of the last loop of `path` may run in step, when the `jammed` headers' do too.

        They may unless a dependence from one to a later one points backwards in the loops inside.
        """
        depth = len(path) - 1
        free = frozenset(level for level, loop in enumerate(path[:-1]) if loop.header in jammed)
        return not any(
            self._test(source, sink, depth, free, inner)
            for pair in self.conflicts(path[-1])
            for source, sink in dict.fromkeys([pair, pair[::-1]])
            for inner in self._backward_levels(source, sink, depth)
        )

    def _backward_levels(self, source: Step, sink: Step, depth: int) -> range:
        """Where `sink` can get ahead of `source`: in a common inner loop, or by standing before it."""
        here, there = self.paths[source], self.paths[sink]
        common = len(common_loops(here, there))
        between = (
            isinstance(item, Loop) and self._position[sink] < self._position[item] < self._position[source]
            for item in here[common - 1].body
        )
        apart = here != there or any(between)
        return range(depth + 1, common + (apart and self._position[sink] < self._position[source]))

    def _collides_with(self, first: Step, other: SourceAccess, depth: int) -> bool:
        return self._test(first, self._sources[other], depth)

    def _test(
        self,
        source: Step,
        sink: Step,
        depth: int,
        free: frozenset[int] = frozenset(),
        back: int | None = None,
    ) -> bool:
        """Whether `sink` can touch a byte of `source`'s in a later iteration of their loop at `depth`.

        The loops outside it are in the same iteration, those at the `free` depths aside. With `back`, the
        loops inside it are too, down to that depth, at which the sink's index comes before the source's.
        """
        common = common_loops(self.paths[source], self.paths[sink])
        backward = self._position[sink] <= self._position[source]
        if backward and depth == len(common):
            source, sink = sink, source
        key = source, sink, depth, free, back
        if key not in self._answers:
            if not self.quick.share_buffer(source, sink):
                return False
            if depth < len(common) and common[depth].promise is not None and backward and not free:
                return False
            if self._tests >= _MAX_TESTS:
                return True
            self._answers[key] = self._solve(*key)
        return self._answers[key]

    def _solve(self, source: Step, sink: Step, depth: int, free: frozenset[int], back: int | None) -> bool:
        import islpy  # only for nests that the quick tests leave in doubt

        common = common_loops(self.paths[source], self.paths[sink])
        same = common[: min([depth, *free])]
        numbers: dict[Variable, int] = {}

        def name(side: str, variable: Variable) -> str:
            home = (variable,) if isinstance(variable, Loop) else self.sums.paths.get(variable, ())
            return f"{'s' if set(home) <= set(same) else side}{numbers.setdefault(variable, len(numbers))}"

        early, late = (Constraints(self.sums, partial(name, side)) for side in "ab")
        order = [overlap(early, source, self.paths[source], late, sink, self.paths[sink])]
        for level, loop in enumerate(common[: depth + 1 if back is None else back + 1]):
            if level == depth:
                order += [f"{early.progress(loop)} < {late.progress(loop)}", *self._moved(loop, early, late)]
            elif level >= len(same) and level not in free:
                order.append(f"{early.progress(loop)} {'>' if level == back else '='} {late.progress(loop)}")
        variables = dict.fromkeys([*early.variables.values(), *late.variables.values()])
        self._tests += 1 + len(variables) ** 2 // _MANY_VARIABLES**2
        formula = " and ".join([*early.parts, *late.parts, *order])
        return not islpy.Set(f"{{ [{', '.join(variables)}] : {formula} }}").is_empty()

    def _moved(self, loop: Loop, early: Constraints, late: Constraints) -> Iterator[str]:
        """An induction variable whose step is known only at run time has moved by at least that step."""
        for carried in loop.carried:
            if carried.value.type.kind != "float" and (step := self.sums.invariant_step(carried, loop)):
                by = early.text(step)
                gain = f"{late.variable(carried.value)} - {early.variable(carried.value)}"
                yield f"({gain} >= {by} >= 0 or {gain} <= {by} < 0)"
