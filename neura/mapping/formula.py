"""Modulo mapping at one II, within one schedule length, as a formula in conjunctive normal form.

Every legal mapping satisfies it, so its refutation is a proof. It counts a tile's registers and ports
without numbering them, so a solution is a placement that the router has yet to confirm.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np
from pysat.card import CardEnc, EncType

from arch_space.spec import REGISTERS, UNIT, End, Link, register_files
from neura.mapping.core.conflicts import ALWAYS
from neura.mapping.graph import Edge
from neura.mapping.problem import Problem

TRUE, FALSE = 1, -1
_EVERY_SLOT = -1
_Present = Callable[[int, int, End], int]
"""The variable that says that a value is on a tile in a cycle, and can go on from there to that end."""


class Formula:
    def __init__(self, problem: Problem, ii: int, length: int) -> None:
        self.clauses: list[list[int]] = [[TRUE]]
        self._problem, self._ii, self._fresh = problem, ii, count(TRUE + 1)
        self._users: defaultdict[tuple[str, int, int], list[int]] = defaultdict(list)
        spans = zip(problem.precedence.earliest(ii), problem.precedence.remaining(ii), strict=True)
        self._times = [range(earliest, length - remaining + 1) for earliest, remaining in spans]
        self._counters: defaultdict[int, list[int]] = defaultdict(list)
        self._from = [{time: next(self._fresh) for time in times[1:]} for times in self._times]
        self.places = [self._place(op) for op in range(len(self._times))]
        """For each operation, the variable of each tile and start."""
        self._schedule()
        values = defaultdict(list)
        for edge in problem.graph.edges:
            values[edge.source, edge.result].append(edge)
        for edges in values.values():
            self._carry(edges)
        for key in [key for key in self._users if key[0] in ("unit", "link")]:
            self._at_most(self._users.pop(key), 1)
        if problem.array.counters is not None:
            for users in self._counters.values():
                self._at_most(users, problem.array.counters)

    def forbid_collisions(self) -> None:
        """Keeps accesses that collide in most waves out of one cycle. A refutation then proves nothing."""
        assert self._problem.banks
        accesses, table = self._problem.banks.accesses.tolist(), self._problem.collisions
        for one, other, lag in np.argwhere(np.triu(table.T > ALWAYS // 2, 1).T).tolist():
            first, second = accesses[one], accesses[other]
            for time in self._times[first]:
                starts = (first, time), (second, time + (lag - table.shape[2] // 2) * self._ii)
                self.clauses.append(
                    [x for op, t in starts for x in (-self._not_before(op, t), self._not_before(op, t + 1))]
                )

    def limit_registers(self) -> None:
        """Adds the limits on registers and their ports, which are many clauses and seldom matter."""
        while self._users:
            (kind, tile, _), users = self._users.popitem()
            registers = self._problem.array.tiles[tile].registers
            if kind != "register":
                self._at_most(users, register_files(registers))
            elif registers < register_files(registers) * self._ii:
                self._at_most(users, registers)

    def _not_before(self, op: int, time: int) -> int:
        return TRUE if time <= self._times[op].start else self._from[op].get(time, FALSE)

    def _place(self, op: int) -> dict[tuple[int, int], int]:
        """Every operation starts once, on one tile."""
        on_tile = {tile: next(self._fresh) for tile in sorted(self._problem.hosts[op])}
        self.clauses.append(list(on_tile.values()))
        self._at_most(list(on_tile.values()), 1)
        for tile, there in on_tile.items():
            if self._problem.spatial_only:
                self._users["unit", tile, _EVERY_SLOT].append(there)
            if self._problem.graph.ops[op].name == "loop_control":
                self._counters[tile].append(there)
        places = {}
        for time in self._times[op]:
            reached, passed = self._not_before(op, time), self._not_before(op, time + 1)
            self.clauses.append([-passed, reached])
            for tile, there in on_tile.items():
                place = places[tile, time] = next(self._fresh)
                self.clauses += [[-place, reached], [-place, -passed], [-place, there]]
                self.clauses.append([place, -reached, passed, -there])
                for cycle in range(time, time + self._problem.busy[op]):
                    self._users["unit", tile, cycle % self._ii].append(place)
        return places

    def _schedule(self) -> None:
        for source, target, delay, distance in self._problem.precedence.arcs:
            for time in self._times[source]:
                later = self._not_before(target, time + delay - distance * self._ii)
                self.clauses.append([-self._not_before(source, time), later])
        self.clauses.append([-self._not_before(op, 1) for op in range(len(self._times))])

    def _carry(self, edges: list[Edge]) -> None:
        """A value is on a tile in a cycle only if it was made there, or came by a link or a register."""
        array, source = self._problem.array, edges[0].source
        last_cycle = self._problem.precedence.latencies[source] - 1
        end = max(self._times[edge.target].stop + edge.distance * self._ii for edge in edges)
        cycles = range(self._times[source].start + last_cycle, end)
        variables: defaultdict[tuple[int, int, frozenset[End]], int] = defaultdict(lambda: next(self._fresh))

        def present(tile: int, time: int, goal: End) -> int:
            barred = frozenset(origin for origin, to in array.tiles[tile].missing_crosspoints if to == goal)
            return variables[tile, time, barred] if time in cycles else FALSE

        causes: dict[tuple[int, int], dict[End, int]] = {
            (tile, time): {UNIT: self.places[source].get((tile, time - last_cycle), FALSE)}
            for tile in range(len(array.tiles))
            for time in cycles
        }
        for time in cycles:
            for link, sent in self._send(time, cycles, present):
                causes[link.target, time + link.latency][array.tiles[link.source].position] = sent
        for tile in range(len(array.tiles)):
            for time, read in self._hold(tile, cycles[:-1], present):
                causes[tile, time + 1][REGISTERS] = read
        for edge in edges:
            for (tile, time), place in self.places[edge.target].items():
                self.clauses.append([-place, present(tile, time + edge.distance * self._ii, UNIT)])
        for (tile, time, barred), there in variables.items():
            self.clauses.append(
                [-there, *(way for end, way in causes[tile, time].items() if end not in barred)]
            )

    def _send(self, time: int, cycles: range, present: _Present) -> list[tuple[Link, int]]:
        """One cycle's links. Each takes the value from its tile, or from a chain of fewer than `hops`."""
        array = self._problem.array
        sends = [
            (link, self._use("link", index, time))
            for index, link in enumerate(array.links)
            if time + link.latency in cycles
        ]
        arriving: defaultdict[int, list[int]] = defaultdict(list)
        for layer in reversed(range(array.hops)):
            shorter, arriving = arriving, defaultdict(list)
            for link, sent in sends:
                if layer and link.latency > 1:
                    continue
                in_chain = next(self._fresh) if layer else sent
                there = present(link.source, time, array.tiles[link.target].position)
                self.clauses.append([-in_chain, there, *shorter[link.source]])
                if layer:
                    self.clauses.append([-in_chain, sent])
                    arriving[link.target].append(in_chain)
        return sends

    def _hold(self, tile: int, cycles: range, present: _Present) -> Iterable[tuple[int, int]]:
        """Yields each cycle's read. It needs a write at most an II old, and a register ever since."""
        writes, kept_before = [], FALSE
        for time in cycles if self._problem.array.tiles[tile].registers else ():
            write, kept, read = (self._use(kind, tile, time) for kind in ("write", "register", "read"))
            writes.append(write)
            self.clauses += [[-write, present(tile, time, REGISTERS)], [-kept, write, kept_before]]
            self.clauses += [[-read, kept], [-read, *writes[-self._ii :]]]
            kept_before = kept
            yield time, read

    def _use(self, kind: str, resource: int, time: int) -> int:
        variable = next(self._fresh)
        self._users[kind, resource, time % self._ii].append(variable)
        return variable

    def _at_most(self, literals: list[int], bound: int) -> None:
        if len(literals) > bound:
            top = next(self._fresh)
            counter = CardEnc.atmost(literals, bound, top_id=top, encoding=EncType.seqcounter)
            self.clauses += counter.clauses
            self._fresh = count(max(top, counter.nv) + 1)
