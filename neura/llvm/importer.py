"""An optimised LLVM function as a control-flow graph of machine operations."""

import re
from dataclasses import dataclass, field

import numpy as np

from neura.errors import CompileError, Trap
from neura.ir import Address, Argument, Function, Jump, Op, Operand, Param
from neura.llvm import bulk
from neura.llvm.builder import Builder
from neura.llvm.instructions import Instructions
from neura.llvm.module import Module
from neura.llvm.pointers import sources
from neura.llvm.syntax import NAME, Unsupported, scalars

_ASSIGNMENT = re.compile(rf"(?:(%{NAME}) = )?(.*)")


@dataclass
class _Block:
    phis: list[tuple[str, str]] = field(default_factory=list)
    """The name and the text of each."""
    instructions: list[tuple[str, str]] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)


def import_function(module: Module, symbol: str, params: list[Param], returns: np.dtype | None) -> Function:
    function = Function(module.source_name(symbol), list(params), returns, {})
    _Importer(module, symbol, function).run()
    _drop_unused_values(function)
    named = {operand for op in function.ops() for operand in _all_operands(op)}
    function.globals = {name: data for name, data in function.globals.items() if Address(name) in named}
    return function


class _Importer:
    def __init__(self, module: Module, symbol: str, function: Function) -> None:
        self._module, self._symbol, self._function = module, symbol, function
        self._build = Builder()
        self._instructions = Instructions(module, self._build)
        self._operands = self._instructions.operands
        self._labels: dict[str, int] = {}
        parameters = module.signature(symbol).parameters
        for index, (parameter, param) in enumerate(zip(parameters, function.params, strict=True)):
            self._operands.values[parameter.name] = [Argument(param.type, index)]
        # An entry block without a label takes the first number that the parameters leave.
        entry = f"%{sum(parameter.name[1:].isdigit() for parameter in parameters)}"
        self._blocks = _live_blocks(_split(module.functions[symbol].body, entry))

    def run(self) -> None:
        self._check_defined()
        self._labels[next(iter(self._blocks))] = 0
        for name, block in self._blocks.items():
            self._build.enter(self._labels[name])
            for result, text in block.instructions:
                try:
                    self._instruction(name, result, text)
                except Unsupported as reason:
                    callee = "".join(re.findall(r"@([\w.]+)\(", text)[:1])
                    raise CompileError(f"{self._place(text, callee)}: {reason}") from None
        function = self._function
        function.blocks, function.globals = self._build.blocks, self._operands.globals
        function.entry.ops[:0] = self._operands.prologue.ops
        bulk.expand(self._build, function, self._instructions.bulk_calls)

    def _place(self, text: str, callee: str = "") -> str:
        header = self._module.functions[self._symbol].header
        return self._module.place(
            text if callee or self._module.debug.own_place(text).line else header, callee
        )

    def _check_defined(self) -> None:
        if not self._blocks:
            raise Trap(
                f"{self._place('')}: every path through '{self._function.name}' has undefined behaviour, "
                "such as dividing by zero or following a null pointer"
            )

    def _instruction(self, block: str, result: str, text: str) -> None:
        build, tokens = self._build, self._module.tokens(text)
        build.line = self._module.debug.own_place(text).line or build.line
        if tokens.accept("ret"):
            build.effect("return", *self._operands.typed(tokens) if tokens.peek() != "void" else ())
        elif tokens.accept("br"):
            targets = self._blocks[block].successors
            condition = self._operands.typed(tokens) if len(targets) == 2 else []
            jumps = [self._jump(block, target) for target in targets]
            build.effect("cond_br" if condition else "br", *condition, jumps=jumps)
        elif tokens.accept("alloca"):
            self._operands.values[result] = [self._operands.local_array(result, tokens)]
        elif tokens.accept("switch"):
            self._switch(block, self._operands.typed(tokens)[0], text)
        else:
            self._operands.values[result] = self._instructions.evaluate(tokens)

    def _switch(self, block: str, value: Operand, text: str) -> None:
        """One test for each target, in a chain that ends at the default."""
        build, cases = (
            self._build,
            re.findall(rf"i\d+ (-?\d+|true|false), label (%{NAME})", text.partition("[")[2]),
        )
        default, *others = self._blocks[block].successors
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
        for name, text in self._blocks[target].phis:
            tokens = self._module.tokens(text)
            tokens.flags()
            type = tokens.type()
            incoming = re.search(rf".*\[ (.*?), {re.escape(source)} \]", text)
            assert incoming is not None
            passed[name] = self._operands.read(self._module.tokens(incoming[1]), type)
            types += [scalar for _, scalar in scalars(type)]
        if target not in self._labels:
            self._labels[target] = self._build.new_block(types)
            params = iter(self._build.blocks[self._labels[target]].params)
            self._operands.values.update(
                {name: [next(params) for _ in value] for name, value in passed.items()}
            )
        return Jump(self._labels[target], [operand for value in passed.values() for operand in value])


def _split(body: str, entry: str) -> dict[str, _Block]:
    blocks: dict[str, _Block] = {}
    body = re.sub(r"(?m)^    #dbg_.*\n", "", body)
    for line in re.sub(r"\n(?=    |  \])", " ", body).splitlines():  # a switch spans lines
        if label := re.match(rf"({NAME}):", line):
            entry = f"%{label[1]}"
        elif line:
            block = blocks.setdefault(entry, _Block())
            result, text = _ASSIGNMENT.findall(line.strip())[0]
            (block.phis if text.startswith("phi ") else block.instructions).append((result, text))
            block.successors = list(dict.fromkeys(re.findall(rf"label (%{NAME})", text)))
    return blocks


def _live_blocks(blocks: dict[str, _Block]) -> dict[str, _Block]:
    """Those that do not lead only to `unreachable`, each after all that dominate it."""
    doomed = {name for name, block in blocks.items() if block.instructions[-1][1].startswith("unreachable")}
    while more := {
        name
        for name, block in blocks.items()
        if name not in doomed and block.successors and doomed.issuperset(block.successors)
    }:
        doomed |= more
    order = [name for name in list(blocks)[:1] if name not in doomed]
    seen = set(order)
    for name in order:
        block = blocks[name]
        block.successors = [successor for successor in block.successors if successor not in doomed]
        order += [successor for successor in block.successors if successor not in seen]
        seen.update(block.successors)
    return {name: blocks[name] for name in order}


def _all_operands(op: Op) -> list[Operand]:
    return [*op.operands, *(argument for jump in op.jumps for argument in jump.args)]


def _drop_unused_values(function: Function) -> None:
    """Dropped hints and assertions, and the unused halves of expansions, leave some."""
    made_from = sources(function)
    pending = [operand for op in function.ops() if not op.results for operand in op.operands]
    used = set()
    while pending:
        if (value := pending.pop()) not in used:
            used.add(value)
            pending += made_from.get(value, ())
    for op in function.ops():
        for jump in op.jumps:
            pairs = zip(function.blocks[jump.label].params, jump.args, strict=True)
            jump.args = [argument for param, argument in pairs if param in used]
    for block in function.blocks.values():
        block.params = [param for param in block.params if param in used]
        block.ops = [op for op in block.ops if not op.results or op.result in used]
