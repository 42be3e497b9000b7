"""An optimised LLVM function as a control-flow graph of machine operations."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError, Trap, Unsupported
from neura.ir import Address, Argument, Function, Jump, Operand, Param
from neura.llvm.expansions.builder import Builder
from neura.llvm.importing.selection import Selector
from neura.llvm.loops import LoopStart, is_parallel, loop_start, natural_loops
from neura.llvm.memory import bulk
from neura.llvm.memory.address_space import AddressSpace
from neura.llvm.memory.allocation import pool_if_needed
from neura.llvm.memory.fills import needed_fills
from neura.llvm.memory.pointers import Pointers
from neura.llvm.rewrites.unset import is_implicit_fill
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.source_map import SourceLocation
from neura.llvm.structure.syntax import NAME, scalars
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import uses
from neura.passes.two_trip_loops import count_two_trip_loops


class Imported(NamedTuple):
    function: Function
    pointees: set[Address]
    """The variables that initialisers point into."""


@dataclass(frozen=True)
class ImportSettings:
    symbol: str
    params: Sequence[Param]
    returns: np.dtype | None
    file: Path
    """Operations get lines of this file only."""
    promised: Collection[LoopStart]
    space: AddressSpace
    splits_unaligned: bool = True


def import_function(module: LlvmModule, settings: ImportSettings) -> Imported:
    function = Function(module.source_name(settings.symbol), list(settings.params), settings.returns, {})
    pointees = _Importer(module, settings, function).run()
    count_two_trip_loops(function)
    remove_dead_code(function)
    named = pointees | {operand for op in function.ops() for operand in uses(op)}
    function.globals = {name: data for name, data in function.globals.items() if Address(name) in named}
    return Imported(function, pointees)


class _Importer:
    def __init__(self, module: LlvmModule, settings: ImportSettings, function: Function) -> None:
        self._module, self._settings, self._function = module, settings, function
        self._symbol = symbol = settings.symbol
        self._build = Builder(settings.splits_unaligned)
        self._selector = Selector(module, self._build, settings.space)
        self._operands = self._selector.operands
        self._implicit_fills: list[bulk.BulkCall] = []
        self._labels: dict[str, int] = {}
        parameters, self._blocks = module.functions[symbol].parameters, module.functions[symbol].blocks
        for index, (parameter, param) in enumerate(zip(parameters, function.params, strict=True)):
            self._operands.values[parameter.name] = [Argument(param.type, index)]
        self._successors = _live_successors(self._blocks)

    def run(self) -> set[Address]:
        self._check_defined()
        self._labels[next(iter(self._blocks))] = 0
        for name in self._successors:
            self._build.enter(self._labels[name])
            # What has no line takes that of the instruction before it or, at a block's start, after it.
            lines = (
                self._line(self._module.debug.places(one))
                for one in self._blocks[name]
                if one.opcode != "phi"
            )
            self._build.line = next(filter(None, lines), self._build.line)
            for instruction in self._blocks[name]:
                try:
                    self._instruction(name, instruction)
                except Unsupported as reason:
                    raise CompileError(f"{self._place(name, instruction)}: {reason}") from None
        function = self._function
        function.blocks, function.globals = self._build.blocks, self._operands.globals
        function.entry.ops[:0] = self._operands.prologue.ops
        self._expand_memory_calls()
        return self._operands.pointees

    def _expand_memory_calls(self) -> None:
        function, build, fills = self._function, self._build, self._implicit_fills
        for allocation in self._selector.allocations:
            buffer = allocation.op.operands[0]
            assert isinstance(buffer, Address)
            dtype, unnamed = Pointers(function).dtype_by_use(buffer), function.globals[buffer.name]
            if dtype is not None and len(unnamed.data) % dtype.itemsize == 0:
                function.globals[buffer.name] = replace(unnamed, dtype=dtype)
            fills += [] if pool_if_needed(build, function, allocation) else [allocation]
        bulk.expand(build, function, self._selector.bulk_calls)
        if fills:
            _withdraw_promises(function, fills)
            bulk.expand(build, function, needed_fills(function, fills))

    def _line(self, places: Sequence[SourceLocation]) -> int:
        return next((place.line for place in places if place.file == self._settings.file), 0)

    def _place(self, block: str, culprit: LlvmInstruction) -> str:
        """LLVM gives some instructions no line. Then a user's will do, or else a neighbour's."""
        function, neighbours = self._module.functions[self._symbol], self._blocks[block]
        users = (one for one in function.instructions() if culprit.result in one.names)
        position = neighbours.index(culprit)
        nearest: tuple[LlvmInstruction | LlvmFunction, ...] = (
            culprit,
            *users,
            *neighbours[position:],
            *reversed(neighbours[:position]),
            function,
        )
        located = next((one for one in nearest if self._module.debug.own_place(one).line), culprit)
        return self._module.place(located, culprit.callee or culprit.opcode)

    def _check_defined(self) -> None:
        if not self._successors:
            place = self._module.place(self._module.functions[self._symbol])
            raise Trap(
                f"{place}: every path through '{self._function.name}' has undefined behaviour, "
                "such as dividing by zero or following a null pointer"
            )

    def _instruction(self, block: str, instruction: LlvmInstruction) -> None:
        build, tokens, result = self._build, self._module.tokens(instruction.operation), instruction.result
        if instruction.opcode == "phi":
            return
        build.line = self._line(self._module.debug.places(instruction)) or build.line
        if tokens.accept("ret"):
            build.effect("return", *self._operands.typed(tokens) if tokens.peek() != "void" else ())
        elif tokens.accept("br"):
            targets = self._successors[block]
            condition = self._operands.typed(tokens) if len(targets) == 2 else []
            jumps = [self._jump(block, target) for target in targets]
            build.effect("cond_br" if condition else "br", *condition, jumps=jumps)
            if is_parallel(self._module, instruction, self._settings.promised):
                build.block.ops[-1].attrs["parallel"] = self._line(loop_start(self._module, instruction)[:1])
        elif tokens.accept("alloca"):
            self._operands.values[result] = [self._operands.local_array(result, tokens)]
        elif tokens.accept("switch"):
            self._switch(block, self._operands.typed(tokens)[0], instruction.operands)
        else:
            self._operands.values[result] = self._selector.evaluate(tokens)
            if is_implicit_fill(instruction):
                self._implicit_fills.append(self._selector.bulk_calls.pop())

    def _switch(self, block: str, value: Operand, text: str) -> None:
        """One test for each target, in a chain that ends at the default."""
        build, cases = (
            self._build,
            re.findall(rf"i\d+ (-?\d+|true|false), label (%{NAME})", text.partition("[")[2]),
        )
        default, *others = self._successors[block]
        for target in others:
            numbers = sorted(
                int({"true": 1, "false": 0}.get(case, case)) for case, to in cases if to == target
            )
            if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
                test = build.compare("ule", build.binary("sub", value, numbers[0]), len(numbers) - 1)
            else:
                test = build.compare("eq", value, numbers[0])
                for number in numbers[1:]:
                    test = build.binary("or", test, build.compare("eq", value, number))
            rest = self._jump(block, default) if target == others[-1] else Jump(build.new_block())
            build.effect("cond_br", test, jumps=[self._jump(block, target), rest])
            build.enter(rest.label)
        if not others:
            build.effect("br", jumps=[self._jump(block, default)])

    def _jump(self, source: str, target: str) -> Jump:
        passed: dict[str, list[Operand]] = {}
        types = []
        for phi in takewhile(lambda instruction: instruction.opcode == "phi", self._blocks[target]):
            type = self._module.tokens(phi.operands).type()
            passed[phi.result] = self._operands.read(self._module.tokens(phi.incoming[source]), type)
            types += [scalar for _, scalar in scalars(type)]
        if target not in self._labels:
            self._labels[target] = self._build.new_block(types)
            params = iter(self._build.blocks[self._labels[target]].params)
            self._operands.values.update(
                {name: [next(params) for _ in value] for name, value in passed.items()}
            )
        return Jump(self._labels[target], [operand for value in passed.values() for operand in value])


def _withdraw_promises(function: Function, fills: Sequence[bulk.BulkCall]) -> None:
    """An array that a loop declares is each iteration's own in the source, but one buffer here."""
    declarations = {fill.op for fill in fills}
    for header, members in natural_loops(function).items():
        blocks = [function.blocks[label] for label in members]
        if any(op in declarations for block in blocks for op in block.ops):
            for branch in (block.ops[-1] for block in blocks):
                if any(jump.label == header for jump in branch.jumps):
                    branch.attrs.pop("parallel", None)


def _live_successors(blocks: Mapping[str, Sequence[LlvmInstruction]]) -> dict[str, list[str]]:
    """Of the blocks that do not lead only to `unreachable`, each after all that dominate it."""
    targets = {name: block[-1].targets for name, block in blocks.items()}
    doomed = {name for name, block in blocks.items() if block[-1].opcode == "unreachable"}
    while more := {name for name in targets.keys() - doomed if targets[name] and doomed >= {*targets[name]}}:
        doomed |= more
    order = [name for name in list(blocks)[:1] if name not in doomed]
    seen = doomed | set(order)
    for name in order:
        order += [target for target in targets[name] if target not in seen]
        seen.update(targets[name])
    return {name: [target for target in targets[name] if target not in doomed] for name in order}
