"""An optimised LLVM function as a control-flow graph of machine operations."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from neura.errors import CompileError, Trap, Unsupported
from neura.ir import Address, Argument, Function, Jump, Operand, Param
from neura.llvm import bulk
from neura.llvm.builder import Builder
from neura.llvm.instruction import LlvmInstruction
from neura.llvm.module import LlvmModule
from neura.llvm.selection import Selector
from neura.llvm.syntax import NAME, scalars
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import uses


def import_function(
    module: LlvmModule, symbol: str, params: list[Param], returns: np.dtype | None
) -> Function:
    function = Function(module.source_name(symbol), list(params), returns, {})
    _Importer(module, symbol, function).run()
    remove_dead_code(function)
    named = {operand for op in function.ops() for operand in uses(op)}
    function.globals = {name: data for name, data in function.globals.items() if Address(name) in named}
    return function


class _Importer:
    def __init__(self, module: LlvmModule, symbol: str, function: Function) -> None:
        self._module, self._symbol, self._function = module, symbol, function
        self._build = Builder()
        self._selector = Selector(module, self._build)
        self._operands = self._selector.operands
        self._labels: dict[str, int] = {}
        parameters, self._blocks = module.functions[symbol].parameters, module.functions[symbol].blocks
        for index, (parameter, param) in enumerate(zip(parameters, function.params, strict=True)):
            self._operands.values[parameter.name] = [Argument(param.type, index)]
        self._successors = _live_successors(self._blocks)

    def run(self) -> None:
        self._check_defined()
        self._labels[next(iter(self._blocks))] = 0
        for name in self._successors:
            self._build.enter(self._labels[name])
            for instruction in self._blocks[name]:
                try:
                    self._instruction(name, instruction)
                except Unsupported as reason:
                    raise CompileError(f"{self._place(instruction)}: {reason}") from None
        function = self._function
        function.blocks, function.globals = self._build.blocks, self._operands.globals
        function.entry.ops[:0] = self._operands.prologue.ops
        bulk.expand(self._build, function, self._selector.bulk_calls)

    def _place(self, instruction: LlvmInstruction) -> str:
        located = instruction.callee or self._module.debug.own_place(instruction).line
        return self._module.place(
            instruction if located else self._module.functions[self._symbol], instruction.callee
        )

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
        build.line = self._module.debug.own_place(instruction).line or build.line
        if tokens.accept("ret"):
            build.effect("return", *self._operands.typed(tokens) if tokens.peek() != "void" else ())
        elif tokens.accept("br"):
            targets = self._successors[block]
            condition = self._operands.typed(tokens) if len(targets) == 2 else []
            jumps = [self._jump(block, target) for target in targets]
            build.effect("cond_br" if condition else "br", *condition, jumps=jumps)
        elif tokens.accept("alloca"):
            self._operands.values[result] = [self._operands.local_array(result, tokens)]
        elif tokens.accept("switch"):
            self._switch(block, self._operands.typed(tokens)[0], instruction.operands)
        else:
            self._operands.values[result] = self._selector.evaluate(tokens)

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
