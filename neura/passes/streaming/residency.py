"""Chooses the buffers that stay in the scratchpad, and streams the others."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import takewhile
from math import inf
from typing import NamedTuple

import numpy as np

from arch_space.command_format import WINDOW_BYTES
from neura.errors import Unmappable
from neura.ir import PTR, Address, Argument, Function, Global
from neura.ir.sequence import DRAM_MARGIN
from neura.passes.optimise import nest
from neura.passes.optimise.nest import Item, Loop
from neura.passes.optimise.simplify import simplify
from neura.passes.optimise.to_cfg import to_cfg
from neura.passes.streaming.canonical import canonical_nest, peel_remainder
from neura.passes.streaming.double_buffering import StreamedNest
from neura.passes.streaming.footprints import ALIGNMENT, Buffer
from neura.passes.streaming.nests import NestPlanner, Streaming
from neura.passes.streaming.prefetching import is_unconditional, only_loads, prefetch
from neura.passes.streaming.tiling import MemorySystem, Tiling

_RESIDENT_SHARES = (0.9, 0.7, 0.45, 0.2, 0.05, 0)
"""Of the scratchpad. What stays there needs no transfers, but leaves less room for the tiles of the rest."""
_PREFETCH_SHARE = 0.3
"""Of a nest's own room. A part that leaves less is not overlapped with its first transfers."""


class Streamed(NamedTuple):
    function: Function
    remote: frozenset[int | str]
    staging: tuple[Collection[str], ...]
    """For each nest, the globals that hold its tiles and windows."""
    lost_cycles: float
    """A guess at what streaming costs."""


def stream(
    function: Function, counts: Mapping[int, int], sizes: Mapping[int | str, int], memory: MemorySystem
) -> Streamed:
    """`sizes` has every buffer's bytes. Raises `Unmappable` or `Unstructured`."""
    body = canonical_nest(function)
    buffers = {_buffer(key): size for key, size in sizes.items()}
    planner = NestPlanner(body, counts, memory, may_peel=True)
    remote, plan = _Residency(function, planner, buffers).best()
    if uneven := [tiling for tiling in plan.tilings if tiling.peeled is not None]:
        for tiling in uneven:
            peel_remainder(body, tiling.band[: (tiling.peeled or 0) + 1], tiling.sizes[tiling.peeled or 0])
        planner = NestPlanner(body, counts, memory, may_peel=False)
        remote, plan = _Residency(function, planner, buffers).best()
    return _rewritten(function, body, planner, plan, remote)


def _buffer(key: int | str) -> Buffer:
    return Address(key) if isinstance(key, str) else Argument(PTR, key)


class _Residency:
    """Time is counted in parts: each outermost loop, and each run of steps between them."""

    def __init__(self, function: Function, planner: NestPlanner, sizes: dict[Buffer, int]) -> None:
        self.function, self.planner, self.sizes = function, planner, sizes
        self.parts: list[list[Item]] = []
        for item in planner.body:
            if self.parts and not isinstance(item, Loop) and not isinstance(self.parts[-1][0], Loop):
                self.parts[-1].append(item)
            else:
                self.parts.append([item])
        self.touched = [planner.accessed(part) for part in self.parts]
        self._work = [planner.work(part) for part in self.parts]
        self.pinned = planner.pinned()
        self.lives = {buffer: self._life(buffer) for buffer in sizes}
        self._plans: dict[tuple[int, frozenset[Buffer], int], Streaming] = {}

    def best(self) -> tuple[frozenset[Buffer], Streaming]:
        choices = (self._remote(int(share * self.planner.memory.capacity)) for share in _RESIDENT_SHARES)
        plans = {remote: self._plan(remote) for remote in dict.fromkeys(choices)}
        remote = min(plans, key=lambda remote: plans[remote].lost_cycles)
        if plans[remote].lost_cycles == inf:
            raise Unmappable(self._obstacle())
        return remote, plans[remote]

    def _life(self, buffer: Buffer) -> range:
        declared = self.function.globals[buffer.name] if isinstance(buffer, Address) else None
        uses = [time for time, touched in enumerate(self.touched) if buffer in touched]
        if not declared or declared.observable or self.pinned or not uses:
            return range(len(self.parts))
        return range(0 if declared.is_initialised else uses[0], uses[-1] + 1)

    def _resident_bytes(self, remote: Collection[Buffer]) -> list[int]:
        held = [0] * len(self.parts)
        for buffer in (buffer for buffer in self.sizes if buffer not in remote):
            for time in self.lives[buffer]:
                held[time] += self.sizes[buffer] + -self.sizes[buffer] % ALIGNMENT
        return held

    def _remote(self, limit: int) -> frozenset[Buffer]:
        """Evicts first what holds most space for longest, for each part that uses it, and is used late."""

        def idle_space(buffer: Buffer) -> tuple[float, list[int]]:
            uses = [time for time, touched in enumerate(self.touched) if buffer in touched]
            return self.sizes[buffer] * len(self.lives[buffer]) / len(uses) if uses else inf, uses

        remote: set[Buffer] = set()
        held = self._resident_bytes(remote)
        for buffer in sorted(self.sizes, key=idle_space, reverse=True):
            if buffer not in self.pinned and any(held[time] > limit for time in self.lives[buffer]):
                remote.add(buffer)
                for time in self.lives[buffer]:
                    held[time] -= self.sizes[buffer] + -self.sizes[buffer] % ALIGNMENT
        return frozenset(remote)

    def _plan(self, remote: frozenset[Buffer]) -> Streaming:
        free = [self.planner.memory.capacity - held for held in self._resident_bytes(remote)]
        lost, tilings, quiet = 0.0, list[Tiling](), 0
        for time, (first, *_) in enumerate(self.parts):
            found = self._plan_part(time, remote, free[time])
            if found.lost_cycles == inf:
                return found
            if not found.tilings:
                continue
            early = self._plan_early(range(quiet, time), remote, free)
            if early and early.lost_cycles < found.lost_cycles:
                found = Streaming(early.lost_cycles, (early,))
            lost += found.lost_cycles * (not isinstance(first, Loop) or self.planner.counts[first.header] > 0)
            tilings += found.tilings
            # The DMA engine is idle from here on, and already during a nest that loads all it needs at once.
            quiet = time + 1
            if (tiling := tilings[-1]).items[0] is first and is_unconditional(first) and only_loads(tiling):
                quiet = time
                free[time] -= sum(
                    one.footprint.local_bytes(tiling.sizes) + WINDOW_BYTES for one in tiling.moved
                )
        return Streaming(lost, tuple(tilings))

    def _plan_early(self, quiet: range, remote: Collection[Buffer], free: list[int]) -> Tiling | None:
        """For the part after those that are `quiet`, with its first tiles fetched during the last of them."""
        loop, room = self.parts[quiet.stop][0], free[quiet.stop]
        times = list(takewhile(lambda time: free[time] >= _PREFETCH_SHARE * room, reversed(quiet)))
        if not times or not isinstance(loop, Loop) or not is_unconditional(loop):
            return None
        room, head_start = min(room, *(free[time] for time in times)), sum(self._work[time] for time in times)
        tiling = self.planner.plan_ahead(loop, self._used(quiet.stop, remote), room, head_start)
        return tiling and tiling._replace(prefetch_from=self.parts[times[-1]][0])

    def _used(self, time: int, remote: Collection[Buffer]) -> dict[Buffer, int]:
        return {buffer: self.sizes[buffer] for buffer in self.touched[time] if buffer in remote}

    def _plan_part(self, time: int, remote: Collection[Buffer], room: int) -> Streaming:
        own = self._used(time, remote)
        if (key := (time, frozenset(own), room)) not in self._plans:
            self._plans[key] = self.planner.plan(self.parts[time], own, room) if room >= 0 else Streaming(inf)
        return self._plans[key]

    def _obstacle(self) -> str:
        """Why nothing fits: the largest buffer of the first part that does not."""
        remote = self._remote(0)
        for time, held in enumerate(self._resident_bytes(remote)):
            room = self.planner.memory.capacity - held
            if self._plan_part(time, remote, room).lost_cycles == inf:
                alone = (b for b in self.touched[time] if self._plan_part(time, [b], room).lost_cycles == inf)
                stuck = [*(self.pinned if room < 0 else alone)] or [*self.pinned, *self.touched[time]]
                if stuck:
                    buffer = max(stuck, key=self.sizes.__getitem__)
                    name = (
                        buffer.name
                        if isinstance(buffer, Address)
                        else self.function.params[buffer.index].name
                    )
                    return f"'{name}' ({self.sizes[buffer]:,} bytes) can neither fit nor be tiled"
        return "no tile fits"


def _rewritten(
    function: Function, body: list[Item], planner: NestPlanner, plan: Streaming, remote: Collection[Buffer]
) -> Streamed:
    nests = {
        tiling.items[0]: StreamedNest(tiling, planner.sums, f"neura.nest{n}")
        for n, tiling in enumerate(plan.tilings)
    }
    written: dict[Item, list[Item]] = {}
    for items in nest.bodies(body):
        for first in [item for item in items if item in nests]:
            start = items.index(first)
            stop = start + len(nests[first].tiling.items)
            items[start:stop] = written[first] = nests[first].items()
    for tiling in plan.tilings:
        if earlier := tiling.prefetch_from:
            prefetch(body, written[tiling.items[0]], written.get(earlier, [earlier]))
    simplify(body)
    buffers = function.globals | {
        name: one for streamed in nests.values() for name, one in streamed.globals.items()
    }
    keys = {buffer.name if isinstance(buffer, Address) else buffer.index for buffer in remote}
    if margin := max((one.footprint.margin(t.sizes) for t in plan.tilings for one in t.moved), default=0):
        buffers[DRAM_MARGIN] = Global(bytes(margin), np.dtype(np.uint8), observable=False)
        keys.add(DRAM_MARGIN)
    return Streamed(
        to_cfg(replace(function, globals=buffers), body),
        frozenset(keys),
        tuple(tuple(streamed.globals) for streamed in nests.values()),
        plan.lost_cycles,
    )
