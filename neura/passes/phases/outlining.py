"""Makes a function of each region of a cut, and the sequence that runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neura.ir import I1, PTR, Address, Block, Const, Function, Jump, Op, Operand, Value
from neura.ir.opcodes import LOADS, STORES
from neura.ir.sequence import COMMAND, END, Command, RunPhase
from neura.passes.buffers import accessed_type
from neura.passes.dead_code import remove_dead_code
from neura.passes.phases.cutting import Region
from neura.passes.phases.live_values import LiveValues
from neura.passes.rewrite import copy_function, jumps_from, uses


class PhaseCode(NamedTuple):
    function: Function
    """A control-flow graph with the kernel's parameters, and the globals that it names."""
    block_counts: dict[int, int]
    """Over all its runs."""
    region: Region


class Outlined(NamedTuple):
    phases: tuple[PhaseCode, ...]
    sequence: tuple[Command, ...]
    """It has no `Configure` yet."""


def outline(function: Function, counts: Mapping[int, int], regions: Sequence[Region]) -> Outlined:
    """`regions` starts with that of the entry."""
    return _Outliner(copy_function(function), counts, regions).build()


class _Outliner:
    def __init__(self, function: Function, counts: Mapping[int, int], regions: Sequence[Region]) -> None:
        self.function, self.counts = function, counts
        self.regions = {region[0]: region for region in regions}
        self.values = LiveValues(function)
        self.exits = {entry: self._exits(region) for entry, region in self.regions.items()}
        self.defined = {entry: self._defined(region) for entry, region in self.regions.items()}
        self.order = {value: n for n, value in enumerate(self._defined(tuple(function.blocks), True))}
        self.live = self._liveness()

    def build(self) -> Outlined:
        made = {entry: self._function(region) for entry, region in self.regions.items()}
        busy = [entry for entry in made if self._is_needed(entry, made[entry][0])] or [next(iter(made))]
        position = {entry: n for n, entry in enumerate(busy)}

        def command_at(label: int) -> int:
            while label != END and label not in position:
                label = self.exits[label][0]
            return position.get(label, END)

        phases: list[PhaseCode] = []
        sequence: list[Command] = []
        buffers = self.function.globals | self.values.buffer()
        for entry in position:
            (function, counts), following = made[entry], [command_at(label) for label in self.exits[entry]]
            if (first := self.function.blocks[entry].ops[0]).name == COMMAND:
                sequence.append(first.attrs[COMMAND]._replace(next=following[0]))
                continue
            named = {x.name for op in function.ops() for x in uses(op) if isinstance(x, Address)}
            # A pointer in memory may lead to any buffer, and on a narrow array it holds that one's position.
            moves_pointers = any(
                op.name in LOADS | STORES and accessed_type(op) == PTR for op in function.ops()
            )
            function.globals = {
                name: buffer for name, buffer in buffers.items() if moves_pointers or name in named
            }
            sequence.append(RunPhase(len(phases), *following))
            phases.append(PhaseCode(function, counts, self.regions[entry]))
        return Outlined(tuple(phases), tuple(sequence))

    def _is_needed(self, entry: int, function: Function) -> bool:
        """Not if all that it computes is rematerialised later, or it only leads on."""
        acts = self.function.blocks[entry].ops[0].name == COMMAND or function.returns is not None
        order = [*self.regions, END]
        closes_loop = order.index(self.exits[entry][0]) <= order.index(entry)
        return acts or closes_loop or any(op.name in STORES for op in function.ops())

    def _ops(self, region: Region) -> list[Op]:
        return [op for label in region for op in self.function.blocks[label].ops]

    def _exits(self, region: Region) -> list[int]:
        """In the order of the jumps, so that a branch's condition can be the phase's result."""
        inner = set(region[1:])
        targets = ([j.label for j in jumps_from(self.function.blocks[label])] or [END] for label in region)
        return list(dict.fromkeys(label for labels in targets for label in labels if label not in inner))

    def _defined(self, region: Region, with_entry: bool = False) -> dict[Value, None]:
        params = (p for label in region[not with_entry :] for p in self.function.blocks[label].params)
        return dict.fromkeys([*params, *(result for op in self._ops(region) for result in op.results)])

    def _liveness(self) -> dict[int, set[Value]]:
        """By region, the values that must be in memory as it starts."""
        live: dict[int, set[Value]] = {END: set()}
        for entry, region in self.regions.items():
            used = {x for op in self._ops(region) for x in uses(op) if isinstance(x, Value)}
            live[entry] = set[Value]().union(*map(self.values.spilled, used - self.defined[entry].keys()))
        is_settled = False
        while not is_settled:
            is_settled = True
            for entry in reversed(self.regions):
                for target in self.exits[entry]:
                    params = self.function.blocks[target].params if target != END else []
                    passing = live[target] - self.defined[entry].keys() - set(params)
                    is_settled &= passing <= live[entry]
                    live[entry] |= passing
        return live

    def _spills(self, entry: int, jump: Jump) -> dict[Value, Operand]:
        """What a jump out of a region must leave in memory, and its value."""
        given = dict(zip(self.function.blocks[jump.label].params, jump.args, strict=True))
        live = sorted(self.live[jump.label], key=self.order.__getitem__)
        return {
            value: given.get(value, value) for value in live if value in given or value in self.defined[entry]
        }

    def _function(self, region: Region) -> tuple[Function, dict[int, int]]:
        """Its first block restores values, and its last one returns."""
        entry, exits = region[0], self.exits[region[0]]
        labels = {label: n for n, label in enumerate(region, 1)}
        blocks = {0: Block()} | {
            n: Block([*self.function.blocks[label].params]) for label, n in labels.items()
        }
        blocks[1].params = []
        returns = np.dtype(bool) if len(exits) == 2 else self.function.returns if exits == [END] else None
        last, runs = -1, self.counts[entry]
        counts = {0: runs} | {n: self.counts[label] for label, n in labels.items()}
        spilled: set[Value] = set()

        def leave(
            target: int, spills: dict[Value, Operand], ops: list[Op], result: Sequence[Operand]
        ) -> None:
            spilled.update(spills)
            for value, given in spills.items():
                self.values.spill(value, given, ops, line)
            result = result or [Const.of(I1, target == exits[0])] * (len(exits) == 2)
            ops.append(Op("br", jumps=[Jump(last, [*result])], line=line))

        for label, n in labels.items():
            *ops, end = self.function.blocks[label].ops
            blocks[n].ops, line = ops, end.line or max((op.line for op in ops), default=0)
            leaving = [jump for jump in end.jumps if jump.label in exits]
            if not end.jumps:
                leave(END, {}, ops, end.operands)
            elif leaving == end.jumps and (spills := self._common_spills(entry, leaving)) is not None:
                targets = [jump.label for jump in leaving]
                leave(targets[0], spills, ops, end.operands if len(set(targets)) == 2 else [])
            else:
                ops.append(replace(end, jumps=[Jump(labels.get(j.label, 0), j.args) for j in end.jumps]))
                for old, new in zip(end.jumps, ops[-1].jumps, strict=True):
                    if old.label in exits:
                        new.label, new.args = len(blocks), []
                        blocks[new.label], counts[new.label] = Block(), runs
                        leave(old.label, self._spills(entry, old), blocks[new.label].ops, [])
        results = [jump.args for block in blocks.values() for jump in jumps_from(block) if jump.label == last]
        returned = [Value(operand.type) for operand in results[0]] if results else []
        blocks[len(blocks)], counts[len(blocks)] = (
            Block(returned, [Op("return", [*returned], line=line)]),
            runs,
        )
        for jump in (jump for block in blocks.values() for jump in jumps_from(block) if jump.label == last):
            jump.label = len(blocks) - 1
        function = replace(self.function, returns=returns, blocks=blocks)
        self._restore(function, spilled)
        remove_dead_code(function)
        return function, counts

    def _common_spills(self, entry: int, jumps: list[Jump]) -> dict[Value, Operand] | None:
        """For a block whose jumps all leave: the spills that serve them all, if it needs no branch then."""
        targets = [jump.label for jump in jumps]
        if len(set(targets)) == 2 and targets != self.exits[entry]:
            return None
        each = [self._spills(entry, jump) for jump in jumps]
        common = each[0] | each[-1]
        agree = (
            own.get(value) == given
            for jump, own in zip(jumps, each, strict=True)
            for value, given in common.items()
            if value in self.live[jump.label]
        )
        return common if all(agree) else None

    def _restore(self, function: Function, spilled: set[Value]) -> None:
        restored = {p for block in function.blocks.values() for p in block.params}
        restored |= {result for op in function.ops() for result in op.results}
        ops: list[Op] = []
        for op in list(function.ops()):
            for operand in uses(op):
                if isinstance(operand, Value):
                    self.values.restore(operand, ops, restored, spilled, op.line)
        function.entry.ops = [*ops, Op("br", jumps=[Jump(1)])]
