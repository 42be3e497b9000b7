"""Shares the configuration memory among phases, as overlays share a small program memory.

Each phase has a fixed home. The phases that run first fill the memory before the start. A loop of the
sequencer whose phases fit together is loaded once, on the way in. In one that does not fit, the parts that
are entered most often are pinned, and the others take turns in the words that are left.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from neura.ir.sequence import END, Command, Configure, RunPhase, successors, with_successors
from neura.passes.phases.loop_forest import Cycle, Node, forest_of, labels_of


class Overlays:
    """For a sequence that has no `Configure`, and runs each phase in one place."""

    def __init__(self, sequence: Sequence[Command], transitions: Mapping[tuple[int, int], int]) -> None:
        self.sequence, self.transitions = sequence, transitions
        edges = {at: [to for to in successors(command) if to != END] for at, command in enumerate(sequence)}
        self.forest = forest_of(edges)
        self.entries: dict[Node, int] = {}
        self._arrivals: dict[int, list[tuple[int, int]]] = {at: [] for at in edges}
        for (source, target), count in {(END, 0): 1, **transitions}.items():
            self._arrivals.get(target, []).append((source, count))
        self._count_entries(self.forest)

    def _count_entries(self, nodes: tuple[Node, ...]) -> None:
        for node in nodes:
            inside = set(node.labels) if isinstance(node, Cycle) else set()
            ways = (way for at in labels_of(node) for way in self._arrivals[at])
            self.entries[node] = sum(count for source, count in ways if source not in inside)
            if isinstance(node, Cycle):
                self._count_entries(node.body)

    def loops(self) -> list[list[int]]:
        """The phases of each outermost loop of the sequencer."""
        commands = (
            [self.sequence[at] for at in node.labels] for node in self.forest if isinstance(node, Cycle)
        )
        return [[one.phase for one in loop if isinstance(one, RunPhase)] for loop in commands]

    def reloaded_words(self, iis: Sequence[int], words: int) -> int:
        """Those that a run loads after the first filling."""
        if sum(iis) <= words:
            return 0
        plan = _Plan(self, iis, words)
        return sum(
            count * sum(plan.sizes[at] for at in plan.missing(source, target))
            for (source, target), count in self.transitions.items()
        )

    def configured(self, iis: Sequence[int], words: int) -> tuple[tuple[int, ...], tuple[Command, ...]]:
        """Each phase's home, and the sequence with its `Configure` commands."""
        plan = _Plan(self, iis, words)
        phases = {at: one.phase for at, one in enumerate(self.sequence) if isinstance(one, RunPhase)}
        filling = [Configure(phases[at], n) for n, at in enumerate(plan.missing(END, 0), 1)]
        loads: dict[Configure, int] = {}

        def way(source: int, target: int) -> int:
            following = target + len(filling) * (target != END)
            for at in reversed([*plan.missing(source, target)]):
                end = len(filling) + len(self.sequence) + len(loads)
                following = loads.setdefault(Configure(phases[at], following), end)
            return following

        commands = [
            with_successors(command, [way(at, target) for target in successors(command)])
            for at, command in enumerate(self.sequence)
        ]
        homes = {phase: plan.homes[at] for at, phase in phases.items()}
        return tuple(homes[phase] for phase in range(len(iis))), (*filling, *commands, *loads)


class _Plan:
    """Homes, and what must be loaded when each command starts. Commands are known by their positions."""

    def __init__(self, overlays: Overlays, iis: Sequence[int], words: int) -> None:
        self.entries, self.words = overlays.entries, words
        self.sizes = [iis[one.phase] if isinstance(one, RunPhase) else 0 for one in overlays.sequence]
        self.homes = [0] * len(self.sizes)
        self.resident = {END: 0}
        """As sets of bits."""
        if sum(iis) <= words:
            self._place(range(len(self.sizes)), 0, 0)
            return
        first: list[Node] = []
        used, later, is_filling = 0, 0, True
        for node in overlays.forest:
            if is_filling and self.entries[node] and used + self._size(node) <= words:
                self._place(labels_of(node), used, 0)
                first.append(node)
                used += self._size(node)
            elif is_filling and self.entries[node]:
                is_filling, later = False, self._wrap_round(node, used)
            else:
                self._share(node, 0, 0)
        for node in reversed(first):
            later |= _bits(labels_of(node))
            self.resident |= dict.fromkeys(labels_of(node), later)

    def missing(self, source: int, target: int) -> Iterator[int]:
        bits = self.resident[target] & ~self.resident[source]
        while bits:
            at = (bits & -bits).bit_length() - 1
            bits ^= 1 << at
            if self.sizes[at]:
                yield at

    def _size(self, node: Node) -> int:
        return sum(self.sizes[at] for at in labels_of(node))

    def _place(self, commands: Sequence[int], first: int, pinned: int) -> None:
        starts = accumulate((self.sizes[at] for at in commands), initial=first)
        resident = pinned | _bits(commands)
        for at, home in zip(commands, starts, strict=False):
            self.homes[at], self.resident[at] = home, resident

    def _wrap_round(self, node: Node, used: int) -> int:
        """For the first part that overflows the first filling. Gives what of it is in that filling."""
        if self._size(node) > self.words:
            self._share(node, 0, 0)
            return 0
        early, room = [], self.words - used
        for at in sorted(labels_of(node), key=self.sizes.__getitem__, reverse=True):
            if self.sizes[at] <= room:
                early.append(at)
                room -= self.sizes[at]
        self._place([at for at in labels_of(node) if at not in early], 0, _bits(early))
        self._place(early, used + room, _bits(labels_of(node)))
        return _bits(early)

    def _share(self, node: Node, first: int, pinned: int) -> None:
        """Lays a part out in the words from `first` on."""
        room = self.words - first
        if not isinstance(node, Cycle) or self._size(node) <= room:
            self._place(labels_of(node), first, pinned)
            return
        # An inner loop that does not fit is the hottest part, and takes all the room that there is.
        needs = {part: min(room, self._size(part)) for part in node.body if self.entries[part]}
        kept: list[int] = []
        for part in sorted(needs, key=lambda part: (self.entries[part], needs[part]), reverse=True):
            others = max((need for other, need in needs.items() if other != part), default=0)
            if self._size(part) + others <= room:
                kept += labels_of(part)
                room -= self._size(part)
                del needs[part]
        self._place(kept, first, pinned)
        for part in needs:
            self._share(part, self.words - room, pinned | _bits(kept))
        # What never ran on these inputs has no claim: if it does run, what it displaces is loaded again.
        for part in (part for part in node.body if not self.entries[part]):
            self._share(part, 0, 0)


def _bits(positions: Sequence[int]) -> int:
    return sum(1 << at for at in positions)
