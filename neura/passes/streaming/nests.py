"""Decides which loops are tiled as one nest, and which are left round smaller nests that are."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from math import inf
from typing import NamedTuple

from neura.ir import Operand
from neura.ir.opcodes import STORES
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.linear import Sums
from neura.passes.optimise.nest import (
    Item,
    Loop,
    Path,
    Step,
    common_loops,
    count_uses,
    live_outs,
    steps,
    walk,
)
from neura.passes.streaming.accesses import NestAccesses
from neura.passes.streaming.canonical import defined_in
from neura.passes.streaming.footprints import Buffer
from neura.passes.streaming.partial_sums import partial_sum
from neura.passes.streaming.tiling import MemorySystem, Tiler, Tiling

_MAX_BAND = 3
_GOOD_ENOUGH = 0.1
"""A tiling that loses no more than this share of the work is not compared with tiling the loops inside."""
_WORTH_SPLITTING_SUMS = 0.25
_ITERATION_CYCLES = 20
_COLD_TRIPS = 64


class Streaming(NamedTuple):
    lost_cycles: float
    """Infinite if something can neither fit nor be tiled."""
    tilings: tuple[Tiling, ...] = ()


class NestPlanner:
    def __init__(
        self, body: list[Item], counts: Mapping[int, int], memory: MemorySystem, may_peel: bool
    ) -> None:
        self.body, self.counts, self.memory, self.may_peel = body, counts, memory, may_peel
        self.sums, self._uses = Sums(body), count_uses(body)
        self.trips: dict[Loop, float] = {}
        for loop, path in ((loop, path) for loop, path in walk(body) if isinstance(loop, Loop)):
            seen = counts[loop.header] / max(1, counts[path[-1].header] if path else 1)
            self.trips[loop] = (loop.counter and loop.counter.trips) or seen or _COLD_TRIPS
        self._tilers: dict[tuple[Item, Item, frozenset[Buffer]], Tiler] = {}

    def accessed(self, items: list[Item]) -> dict[Buffer, None]:
        """Without the buffers whose addresses are only computed."""
        users = (item for item, _ in walk(items) if isinstance(item, Loop) or item.name != "gep")
        return dict.fromkeys(
            self._bases(use for item in users for use in item.uses() if use.type.kind == "ptr")
        )

    def pinned(self) -> set[Buffer]:
        """The buffers whose addresses may reach code that a change of address would not."""
        pinned: set[Buffer] = set()
        for item in self.body:
            leaks = isinstance(item, Step) or any(v.type.kind == "ptr" for v in live_outs(item, self._uses))
            leaks |= any(
                step.name in ("cast", *STORES) and step.operands[0].type.kind == "ptr"
                for step in steps([item])
            )
            pinned.update(self._irregular([item]) if leaks else ())
        return pinned

    def plan(self, items: list[Item], remote: Mapping[Buffer, int], room: int, path: Path = ()) -> Streaming:
        return self._plan_scopes(self._scopes(items, remote), remote, room, path)

    def plan_ahead(
        self, loop: Loop, remote: dict[Buffer, int], room: int, head_start: float
    ) -> Tiling | None:
        """For an outermost loop that is tiled as one nest, and whose first tiles are fetched early."""
        return self._tiler([loop], remote, ()).best(room, False, head_start)

    def work(self, items: list[Item]) -> float:
        """A guess at their cycles."""
        return NestAccesses(items, (), self.sums, self.trips).operations(()) / self.memory.tiles

    def _tiler(self, scope: list[Item], remote: dict[Buffer, int], path: Path) -> Tiler:
        if (key := (scope[0], scope[-1], frozenset(remote))) not in self._tilers:
            band = self._band(scope[0], path) if isinstance(scope[0], Loop) else ()
            self._tilers[key] = Tiler(self._accesses(scope, band, remote, path), self.memory)
        return self._tilers[key]

    def _reduction_tiler(self, outer: Tiler, remote: dict[Buffer, int], path: Path) -> Tiler | None:
        """With one more loop in the band, if that is a reduction's."""
        band = outer.nest.band
        if not 0 < len(band) < _MAX_BAND or not self._stands_alone(band[0]):
            return None
        if not (partial := partial_sum(band, self.sums, self._dependences)):
            return None
        if (key := (band[0], partial.loop, frozenset(remote))) not in self._tilers:
            accesses = self._accesses(outer.nest.items, (*band, partial.loop), remote, path)
            self._tilers[key] = Tiler(accesses, self.memory, partial)
        return self._tilers[key]

    def _plan_scopes(
        self, scopes: Iterator[list[Item]], remote: Mapping[Buffer, int], room: int, path: Path
    ) -> Streaming:
        lost, tilings = 0.0, list[Tiling]()
        for scope in scopes:
            if own := {buffer: remote[buffer] for buffer in self.accessed(scope) if buffer in remote}:
                found = self._plan_scope(scope, own, room, path)
                lost, tilings = lost + found.lost_cycles, [*tilings, *found.tilings]
        return Streaming(lost, tuple(tilings))

    def _plan_scope(self, scope: list[Item], remote: dict[Buffer, int], room: int, path: Path) -> Streaming:
        loop, irregular = scope[0], remote.keys() & self._irregular(scope)
        tiler = self._tiler(scope, remote, path)
        tiling = tiler.best(room, self.may_peel and isinstance(loop, Loop) and self._stands_alone(loop))
        if not tiling or tiling.lost_cycles > _WORTH_SPLITTING_SUMS * tiler.work():
            deeper = self._reduction_tiler(tiler, remote, path)
            split = deeper.best(room, may_peel=False) if deeper else None
            # Short sums block worse in registers, which the estimate does not see.
            tiling = split if split and (not tiling or split.lost_cycles < tiling.lost_cycles / 2) else tiling
        best = Streaming(tiling.lost_cycles, (tiling,)) if tiling else Streaming(inf)
        if not tiling and len(scope) > 1:  # two of its accesses may meet, so each moves on its own
            return self._plan_scopes(([step] for step in scope), remote, room, path)
        if not isinstance(loop, Loop) or irregular or best.lost_cycles <= _GOOD_ENOUGH * tiler.work():
            return best
        # A transfer for each element is the last resort, and none for addresses that depend on data.
        if loop.is_innermost and (tiling or (self.counts[loop.header] and self._gathers(loop, remote))):
            return best
        inner = self.plan(loop.body, remote, room, (*path, loop))
        lost = self.trips[loop] * (inner.lost_cycles + _ITERATION_CYCLES)
        return Streaming(lost, inner.tilings) if lost < best.lost_cycles else best

    def _accesses(self, scope: list[Item], band: Path, remote: dict[Buffer, int], path: Path) -> NestAccesses:
        accesses, irregular = NestAccesses(scope, band, self.sums, self.trips), set(self._irregular(scope))

        def collide(first: Step, second: Step) -> bool:
            exact = self._dependences
            common = common_loops(exact.paths[first], exact.paths[second])
            return any(exact.collide(first, second, depth) for depth in range(len(path), len(common) + 1))

        for buffer, size in remote.items():
            if buffer in irregular:
                accesses.add_irregular(buffer, size)
            else:
                accesses.add_regular(buffer, size, collide)
        return accesses

    def _gathers(self, loop: Loop, remote: Collection[Buffer]) -> bool:
        """Whether an address in DRAM depends on what the loop loads."""
        loaded: set[Operand] = set()
        for _ in range(2):  # the second time round, through what it carries
            loaded.update(carried.value for carried in loop.carried if carried.next in loaded)
            for step in steps(loop.body):
                if step.result and (step.touches_memory or not loaded.isdisjoint(step.uses())):
                    loaded.add(step.result)
        addresses = (self.sums.address(step) for step in steps(loop.body) if step.touches_memory)
        return any(address.base in remote and not loaded.isdisjoint(address.terms) for address in addresses)

    def _scopes(self, items: list[Item], remote: Mapping[Buffer, int]) -> Iterator[list[Item]]:
        """What touches DRAM: a loop, or a run of unguarded steps whose addresses are known as it starts."""
        for is_loop, run in groupby(items, key=lambda item: isinstance(item, Loop)):
            line = list(run)
            touching = [
                n for n, item in enumerate(line) if not remote.keys().isdisjoint(self.accessed([item]))
            ]
            while touching:
                first = last = touching.pop(0)
                while (
                    not is_loop and touching and self._is_known(line[touching[0]], line[first : touching[0]])
                ):
                    last = touching.pop(0)
                yield line[first : last + 1]

    def _is_known(self, access: Item, since: list[Item]) -> bool:
        if not isinstance(access, Step) or access.guard or since[0].guard:
            return False
        return defined_in(since).isdisjoint(self.sums.address(access).terms)

    def _irregular(self, items: list[Item]) -> Iterator[Buffer]:
        """The buffers whose pointers are merged, carried, compared or stored."""
        for item, _ in walk(items):
            uses = list(item.uses())
            if isinstance(item, Step) and (item.touches_memory or item.name == "gep"):
                del uses[item.name in STORES]
            yield from self._bases(use for use in uses if use.type.kind == "ptr")

    def _bases(self, pointers: Iterator[Operand]) -> Iterator[Buffer]:
        return (base for pointer in pointers if isinstance(base := self.sums.of(pointer).base, Buffer))

    def _stands_alone(self, loop: Loop) -> bool:
        """Only memory passes anything from an iteration to the next, or to the code after it."""
        return not (loop.carried or loop.proceed or live_outs(loop, self._uses))

    def _band(self, loop: Loop, path: Path) -> tuple[Loop, ...]:
        """The perfectly nested loops, from this one in, that are rectangular and fully permutable."""
        varying = defined_in([loop])

        def is_tileable(one: Loop) -> bool:
            """Only the outermost may leave early, and is then the whole band."""
            is_rectangular = one is loop or (not one.proceed and varying.isdisjoint(one.control_uses()))
            return bool(one.counter and abs(one.counter.step) == 1 and is_rectangular)

        band = [loop] if is_tileable(loop) else []
        while band and len(band) < _MAX_BAND and not band[-1].carried and self._stands_alone(loop):
            inner = [item for item in band[-1].body if isinstance(item, Loop) or item.name in STORES]
            if (
                len(inner) != 1
                or not isinstance(only := inner[0], Loop)
                or only.carried
                or not is_tileable(only)
            ):
                break
            if not self._dependences.can_jam((*path, *band), [one.header for one in band]):
                break
            band.append(only)
        return tuple(band)

    @cached_property
    def _dependences(self) -> ExactDependences:
        return ExactDependences(self.body)
