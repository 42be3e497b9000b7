"""`--transform-ctrl-to-data-flow`: if-conversion to one block, whose values are valid when theirs run.

Control is one path, so a wave runs each block at most once, and nothing runs after a return. Each block
has a token, a `true` that is valid when it runs; the tokens that nothing needs are removed at the end.
"""

from collections import defaultdict
from collections.abc import Callable

from neura.errors import CompileError
from neura.ir import I1, Block, Const, Function, Op, Operand, Type, Value
from neura.ir.opcodes import DIVISIONS, LOADS, MAX_ROUTED_OPERANDS, PHIS, STORES, WIRING
from neura.passes.arguments import promote_arguments
from neura.passes.dead_code import remove_dead_code
from neura.passes.legalise.capacities import split_wide_addresses
from neura.passes.rewrite import substitute
from neura.passes.waves import WavePlan, plan_waves

_TRUE = Const(I1, 1)
_GUARDED = LOADS | STORES | DIVISIONS | {"memset"}
_DATAFLOW_ONLY = (WIRING - {"data_mov"}) | PHIS | {"loop_control", "grant_once", "grant_predicate"}


def flatten(function: Function, short_recurrences: bool = False) -> Callable[[Op, Op], bool]:
    """Live-ins must be explicit. The result tells if an operation and a later one can share a wave."""
    for op in function.ops():
        if op.name in _DATAFLOW_ONLY:
            raise CompileError(
                f"{function.name}: cannot flatten blocks that hold neura.{op.name} (line {op.line})"
            )
    promote_arguments(function)
    waves = plan_waves(function, short_recurrences)
    homes = {op: label for label in waves.order for op in function.blocks[label].ops}
    ops = _Flattener(function, waves).run()
    function.blocks = {waves.order[0]: Block(function.entry.params, ops)}
    function.predicated = function.dataflow = True
    split_wide_addresses(function, MAX_ROUTED_OPERANDS)
    remove_dead_code(function, keep=LOADS)
    return lambda first, second: homes[second] in waves.reached[homes[first]]


class _Flattener:
    def __init__(self, function: Function, waves: WavePlan) -> None:
        self.function, self.waves = function, waves
        self.ops: list[Op] = []
        self.line = 0
        self.incoming: dict[int, list[list[Value]]] = defaultdict(list)
        """For each jump to a block: the token, then a value for each parameter."""
        self.reserves: dict[tuple[int, int], list[Op]] = {}
        self.tokens: dict[int, Value] = {}
        self.tied: dict[Operand, Value] = {}
        """The token that each value is valid with. Other operands are valid in every wave."""
        self.granted_from: dict[Operand, Operand] = {}
        self.grants: dict[tuple[Operand, Value], Value] = {}

    def emit(self, name: str, operands: list[Operand], type: Type) -> Value:
        self.ops.append(Op(name, operands, [Value(type)], line=self.line))
        return self.ops[-1].result

    def grant(self, operand: Operand, condition: Value) -> Value:
        if (operand, condition) not in self.grants:
            self.grants[operand, condition] = granted = self.emit(
                "grant_predicate", [operand, condition], operand.type
            )
            self.granted_from[granted] = operand
        return self.grants[operand, condition]

    def run(self) -> list[Op]:
        for source in self.waves.order:
            for way, jump in enumerate(self.function.blocks[source].ops[-1].jumps):
                if (source, jump.label) in self.waves.delayed:
                    types = [I1, *(param.type for param in self.function.blocks[jump.label].params)]
                    self.reserves[source, way] = [Op("reserve", [], [Value(type)]) for type in types]
        for label in self.waves.order:
            block = self.function.blocks[label]
            self.line = block.ops[0].line
            values = self.enter(label, block)
            for op in block.ops:
                self.line = op.line
                substitute(op, values)
                self.place(op, label)
        # A jump forwards that waits a wave comes before its `reserve`, so all the moves go last.
        return sorted(self.ops, key=lambda op: op.name == "ctrl_mov")

    def enter(self, label: int, block: Block) -> dict[Value, Operand]:
        """Makes the block's token, and gives the value of each parameter."""
        if block is self.function.entry:
            self.tokens[label] = self.emit("grant_once", [_TRUE], I1)
            self.tied[self.tokens[label]] = self.tokens[label]
            return {}
        late = [
            ops
            for (source, way), ops in self.reserves.items()
            if self.function.blocks[source].ops[-1].jumps[way].label == label
        ]
        self.ops += (op for ops in late for op in ops)
        choices = list(zip(*self.incoming[label], *([op.result for op in ops] for ops in late), strict=True))
        twin = self.tokens.get(self.waves.twins.get(label, -1))
        token = self.tokens[label] = twin or self.merge(list(choices[0]), len(late))
        values = [
            (twin and self.unchanged(ways, twin)) or self.merge(list(ways), len(late)) for ways in choices[1:]
        ]
        self.tied |= dict.fromkeys([token, *values], token)
        return dict(zip(block.params, values, strict=True))

    def unchanged(self, ways: tuple[Value, ...], token: Value) -> Value | None:
        """A value that every way only hands on, from a block with that token, needs no `phi`."""
        origins: set[Operand] = set()
        value: Operand
        for value in ways:
            while self.tied.get(value) is not token and value in self.granted_from:
                value = self.granted_from[value]
            origins.add(value)
        origin = origins.pop()
        return (
            origin if not origins and isinstance(origin, Value) and self.tied.get(origin) is token else None
        )

    def merge(self, ways: list[Value], late: int) -> Value:
        name = "phi_start" if (len(ways), late) == (2, 1) else "phi"
        while len(ways) > 1:
            group, rest = ways[:MAX_ROUTED_OPERANDS], ways[MAX_ROUTED_OPERANDS:]
            ways = [*rest, self.emit(name, [*group], group[0].type)]
        return ways[0]

    def tie(self, operand: Operand, label: int) -> Value:
        """The operand, valid only when that block runs."""
        if isinstance(operand, Value) and operand in self.tied:
            return operand
        token = self.tokens[label]
        if label == self.waves.order[0] and (operand, token) not in self.grants:
            self.grants[operand, token] = self.emit("grant_once", [operand], operand.type)
        value = self.grant(operand, token)
        self.tied[value] = token
        return value

    def place(self, op: Op, label: int) -> None:
        if op.jumps:
            self.branch(op, label)
            return
        if op.name == "return":
            op.name, op.attrs = "return_value" if op.operands else "return_void", {}
            op.operands = [self.tie(op.operands[0], label) if op.operands else self.tokens[label]]
        elif op.name in _GUARDED and not any(operand in self.tied for operand in op.operands):
            op.operands[0] = self.tie(op.operands[0], label)
        if any(operand in self.tied for operand in op.operands):
            self.tied |= dict.fromkeys(op.results, self.tokens[label])
        self.ops.append(op)

    def branch(self, op: Op, label: int) -> None:
        condition = self.tie(op.operands[0], label) if op.operands else None
        for way, jump in enumerate(op.jumps):
            if condition is None:
                values = [self.tokens[label], *(self.tie(arg, label) for arg in jump.args)]
            else:
                taken = self.emit("not", [condition], condition.type) if way else condition
                values = [self.grant(arg, taken) for arg in (_TRUE, *jump.args)]
            if (label, way) in self.reserves:
                pairs = zip(values, self.reserves[label, way], strict=True)
                self.ops += (Op("ctrl_mov", [value, reserve.result]) for value, reserve in pairs)
            else:
                self.incoming[jump.label].append(values)
