"""A user's C function as the body of a custom unit."""

from pathlib import Path

from arch_space.custom_units import INPUT_NAMES, Body, parse_body
from neura.errors import CompileError
from neura.frontend.translate import translate
from neura.ir import I1, Address, Argument, Const, Function, Op, Operand, Value
from neura.ir.custom import body_of, can_join
from neura.ir.opcodes import LOADS
from neura.options import KernelSource
from neura.passes.legalise.custom import table_index, table_words
from neura.passes.optimise.if_conversion import Unstructured, if_convert
from neura.passes.optimise.nest import Guard, Loop, Step, Test
from neura.passes.optimise.simplify import simplify


def compile_unit(path: Path, name: str) -> Body:
    """Raises `CompileError` for a loop, a store, or a load from anything but a constant table."""
    function = translate(KernelSource(path, name)).function
    if function.returns is None or not 0 < len(function.params) <= len(INPUT_NAMES):
        raise CompileError(
            f"{path}: a unit takes 1 to {len(INPUT_NAMES)} numbers and returns one; '{name}' does not"
        )
    try:
        items = if_convert(function)
    except Unstructured:
        raise CompileError(f"{path}: '{name}' has a loop, which a unit cannot hold") from None
    simplify(items)
    expression = _Expression(function, path)
    for item in items:
        if isinstance(item, Loop):
            raise CompileError(f"{path}:{item.line}: '{name}' has a loop, which a unit cannot hold")
        expression.add(item)
    try:
        return parse_body(str(expression.body()))
    except ValueError as cause:
        raise CompileError(f"{path}: '{name}': {cause}") from None


class _Expression:
    """No step can trap, so all are computed, and branches become selections."""

    def __init__(self, function: Function, path: Path) -> None:
        self._function, self._path = function, path
        self._made: dict[Operand, Op] = {}
        self._result: Operand | None = None

    def _emit(
        self, name: str, operands: list[Operand], result: Value | None = None, **attrs: object
    ) -> Value:
        op = Op(name, operands, [result or Value(I1)], attrs)
        self._made[op.result] = op
        return op.result

    def add(self, step: Step) -> None:
        if step.name == "return":
            self._result = step.operands[0]
        elif step.name == "merge":
            chosen = step.operands[-1]
            for number, (arm, then) in reversed(list(enumerate(zip(step.arms, step.operands, strict=False)))):
                is_negated = len(arm) == 1 and isinstance(arm[0], Test) and not arm[0].wanted
                operands = [arm[0].value, chosen, then] if is_negated else [self._holds(arm), then, chosen]  # type: ignore[union-attr]
                chosen = self._emit("sel", operands, Value(step.value.type) if number else step.value)
        elif step.name in LOADS:
            self._look_up(step)
        elif step.name == "gep" or (
            step.result and can_join(Op(step.name, step.operands, [step.result], step.attrs))
        ):
            self._emit(step.name, step.operands, step.value, **step.attrs)
        else:
            raise CompileError(f"{self._path}:{step.line}: a unit cannot hold `{step.name}`")

    def _holds(self, guard: Guard) -> Operand:
        parts: list[Operand] = []
        for part in guard:
            if isinstance(part, Test):
                parts.append(part.value if part.wanted else self._emit("not", [part.value]))
            else:
                parts.append(self._joined("or", [self._holds(option) for option in part.options]))
        return self._joined("and", parts or [Const(I1, 1)])

    def _joined(self, name: str, parts: list[Operand]) -> Operand:
        return self._emit(name, [self._joined(name, parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]

    def _look_up(self, load: Step) -> None:
        address, type = self._made.get(load.operands[0]), load.value.type
        base = address.operands[0] if address else None
        table = self._function.globals[base.name] if isinstance(base, Address) else None
        if (
            not address
            or not table
            or table.observable
            or (tuple(address.attrs["strides"]), address.attrs.get("offset", 0)) != ((type.size,), 0)
        ):
            raise CompileError(
                f"{self._path}:{load.line}: a unit reads no memory but a `const` table with one index"
            )
        words = table_words(table.data, type)
        self._emit(
            "table", [table_index(address.operands[1], len(words), self._made)], load.value, table=words
        )

    def body(self) -> Body:
        needed = {self._result}
        for op in reversed(self._made.values()):
            needed.update(op.operands if op.result in needed else ())
        inputs = [Argument(param.type, index) for index, param in enumerate(self._function.params)]
        return body_of(
            [op for op in self._made.values() if op.result in needed], [x for x in inputs if x in needed]
        )
