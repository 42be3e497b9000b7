"""Shares the configuration memory among phases, as overlays share a small program memory.

Each phase has a fixed home, and only the rows that another has overwritten are loaded again. The phases that
run first fill the memory before the start. A loop of the sequencer whose phases fit together is loaded once,
on the way in. In one that does not fit, the parts that are entered most often get words of their own, and the
others take turns in the rest.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_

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
        return sum(count * plan.missing(*way).bit_count() for way, count in self.transitions.items())

    def configured(self, iis: Sequence[int], words: int) -> tuple[tuple[int, ...], tuple[Command, ...]]:
        """Each phase's home, and the sequence with its `Configure` commands."""
        plan = _Plan(self, iis, words)
        filling = [load._replace(next=n) for n, load in enumerate(plan.loads(END, 0), 1)]
        loads: dict[Configure, int] = {}

        def way(source: int, target: int) -> int:
            following = target + len(filling) * (target != END)
            for load in reversed([*plan.loads(source, target)]):
                end = len(filling) + len(self.sequence) + len(loads)
                following = loads.setdefault(load._replace(next=following), end)
            return following

        commands = [
            with_successors(command, [way(at, target) for target in successors(command)])
            for at, command in enumerate(self.sequence)
        ]
        homes = {phase: plan.homes[at] for at, phase in plan.phases.items()}
        return tuple(homes[phase] for phase in range(len(iis))), (*filling, *commands, *loads)


class _Plan:
    """Homes, and the rows that must be in them when each command starts.

    Commands are known by their positions. Sets of rows and sets of words are integers, with a bit for each.
    """

    def __init__(self, overlays: Overlays, iis: Sequence[int], words: int) -> None:
        self.entries, self.words, sequence = overlays.entries, words, overlays.sequence
        self.phases = {at: one.phase for at, one in enumerate(sequence) if isinstance(one, RunPhase)}
        self.sizes = [iis[self.phases[at]] if at in self.phases else 0 for at in range(len(sequence))]
        self.first_rows = list(accumulate(self.sizes, initial=0))
        self.homes = self.first_rows[:-1]
        self.resident = {END: 0} | dict.fromkeys(range(len(sequence)), _ones(sum(iis)))
        if sum(iis) <= words:
            return
        used = 0
        for node in overlays.forest:
            # The first part that overflows reaches to the last word, so that the first filling leaves none.
            size = self._size(node)
            is_filling = self.entries[node] and used < words
            self._place(node, max(0, min(used, words - size)) if is_filling else 0)
            used += size * bool(is_filling)
            self._keep(node, 0)
        self._fill([node for node in overlays.forest if self.entries[node]])

    def missing(self, source: int, target: int) -> int:
        return self.resident[target] & ~self.resident[source]

    def loads(self, source: int, target: int) -> Iterator[Configure]:
        """One for each stretch of a phase's missing rows."""
        missing = self.missing(source, target)
        while missing:
            row = _lowest(missing)
            at = bisect_right(self.first_rows, row) - 1
            slots = min(_lowest(~(missing >> row)), self.first_rows[at + 1] - row)
            missing ^= _ones(slots) << row
            part = () if slots == self.sizes[at] else (row - self.first_rows[at], slots)
            yield Configure(self.phases[at], END, *part)

    def _size(self, node: Node) -> int:
        return sum(self.sizes[at] for at in labels_of(node))

    def _place(self, node: Node, first: int) -> None:
        """Gives a part homes in the words from `first` on."""
        room = self.words - first
        if not isinstance(node, Cycle) or self._size(node) <= room:
            for at in labels_of(node):
                self.homes[at], first = first, first + self.sizes[at]
            return
        # An inner loop that does not fit is the hottest part, and takes all the room that there is.
        needs = {part: min(room, self._size(part)) for part in self._hot_parts(node)}
        for part in sorted(needs, key=lambda part: (self.entries[part], needs[part]), reverse=True):
            others = max((need for other, need in needs.items() if other != part), default=0)
            if self._size(part) + others <= room:
                self._place(part, self.words - room)
                room -= needs.pop(part)
        # The largest of the rest lies at one end and the others at the other, so that they overlap least.
        for number, part in enumerate(sorted(needs, key=needs.__getitem__, reverse=True)):
            self._place(part, self.words - (needs[part] if number else room))
        for part in set(node.body).difference(self._hot_parts(node)):
            self._place(part, 0)

    def _hot_parts(self, loop: Cycle) -> list[Node]:
        """What never ran on these inputs has no claim: if it does run, what it displaces is loaded again."""
        return [part for part in loop.body if self.entries[part] or not self.entries[loop]]

    def _hot_commands(self, node: Node) -> list[int]:
        if isinstance(node, Cycle):
            return [at for part in self._hot_parts(node) for at in self._hot_commands(part)]
        return [node]

    def _keep(self, node: Node, kept: int) -> None:
        """A row stays throughout a loop if nothing else in the loop uses its word."""
        commands, used, shared = self._hot_commands(node), 0, 0
        for words in map(self._words, commands):
            used, shared = used | words, shared | used & words
        kept |= self._rows(commands, ~shared)
        if not isinstance(node, Cycle):
            self.resident[node] = kept
            return
        hot = self._hot_parts(node)
        for part in node.body:
            self._keep(part, kept * (part in hot))

    def _fill(self, parts: list[Node]) -> None:
        """Each word holds from the start the row that it would be given first."""
        early, used = [], 0
        for part in parts:
            commands = self._hot_commands(part)
            early.append(self.resident[labels_of(part)[0]] & self._rows(commands, ~used))
            used |= _union(map(self._words, commands))
        later = 0
        for part, rows in zip(reversed(parts), reversed(early), strict=True):
            for at in self._hot_commands(part):
                self.resident[at] |= later
            later |= rows

    def _words(self, at: int) -> int:
        return _ones(self.sizes[at]) << self.homes[at]

    def _rows(self, commands: list[int], words: int) -> int:
        """Those that lie in these words."""
        return _union((words & self._words(at)) >> self.homes[at] << self.first_rows[at] for at in commands)


def _ones(count: int) -> int:
    return (1 << count) - 1


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)
