"""What is known of one execution of a step, as affine constraints for isl, the integer set library.

A value that is no affine function of others becomes a variable that only its range constrains, so the
constraints admit every execution that can happen, and perhaps more.
"""

from collections.abc import Callable

from neura.ir import Operand
from neura.passes.optimise.guards import comparison_of, margin_of, split_guard
from neura.passes.optimise.linear import Linear, Sums, access_type, is_mask
from neura.passes.optimise.nest import AnyOf, Guard, Loop, Path, Step, Test

Variable = Operand | Loop
"""A loop stands for the number of its iteration, from 0."""

_HUGE = 1 << 40
"""Bounds past this say nothing useful, and slow isl down."""
_MAX_PARTS, _MAX_CASES = 12, 8
"""Of the guards. isl multiplies out their alternatives, and is slow on many variables."""


class Constraints:
    def __init__(self, sums: Sums, name: Callable[[Variable], str]) -> None:
        self.sums, self._name = sums, name
        self.variables: dict[Variable, str] = {}
        self.parts: list[str] = []
        self.exact = True
        """No guard or loop has been approximated."""
        self._cases = 1

    def variable(self, variable: Variable) -> str:
        if variable not in self.variables:
            self.variables[variable] = self._name(variable)
            if not isinstance(variable, Loop):
                self._define(variable)
        return self.variables[variable]

    def text(self, total: Linear) -> str:
        terms = [f"{factor}*{self.variable(term)}" for term, factor in total.terms.items()]
        return f"({' + '.join([*terms, str(total.offset)])})"

    def progress(self, loop: Loop) -> str:
        """A number that grows from each iteration to the next."""
        counter = loop.counter
        return self.text(Linear({counter.index: counter.step})) if counter else self.variable(loop)

    def enter(self, path: Path) -> None:
        """Adds that an iteration of each loop is under way."""
        for loop in (loop for loop in path if loop not in self.variables):
            self.require(loop.guard)
            tick = self.variable(loop)
            self.parts.append(f"{tick} >= 0")
            self.exact &= not loop.proceed
            if counter := loop.counter:
                index, start, end = (
                    self.text(self.sums.of(operand))
                    for operand in (counter.index, counter.start, counter.end)
                )
                self.parts.append(f"{index} = {start} + {counter.step}*{tick}")
                self.parts.append(f"{index} {'<' if counter.step > 0 else '>'} {end}")
            for carried in loop.carried:
                if carried.value.type.kind != "float" and (stride := self.sums.stride(carried)):
                    start = self.text(self.sums.of(carried.init))
                    self.parts.append(f"{self.variable(carried.value)} = {start} + {stride}*{tick}")

    def require(self, guard: Guard) -> None:
        self.parts.append(self._formula(guard))

    def address(self, step: Step, path: Path) -> str:
        """Also adds that the access runs."""
        self.enter(path)
        self.require(step.guard)
        return self.text(self.sums.address(step))

    def _formula(self, guard: Guard) -> str:
        parts = [*split_guard(guard, self.sums)]
        self.exact &= len(parts) <= _MAX_PARTS
        return " and ".join(map(self._part, parts[:_MAX_PARTS])) or "true"

    def _part(self, part: Test | AnyOf) -> str:
        if isinstance(part, AnyOf):
            if self._admits(len(part.options)):
                return f"({' or '.join(f'({self._formula(option)})' for option in part.options) or 'false'})"
        elif margin := margin_of(part, self.sums):
            return f"{self.text(margin)} > 0"
        elif (
            (found := comparison_of(part, self.sums))
            and found[1].type.kind == "int"
            and (found[0] == "eq" or (found[0] == "ne" and self._admits(2)))
        ):
            gap = self.text(self.sums.of(found[1]) - self.sums.of(found[2]))
            return f"{gap} = 0" if found[0] == "eq" else f"({gap} < 0 or {gap} > 0)"
        self.exact = False
        return "true"

    def _admits(self, alternatives: int) -> bool:
        self._cases *= alternatives
        return self._cases <= _MAX_CASES

    def _define(self, value: Operand) -> None:
        name, (low, high) = self.variables[value], self.sums.range(Linear({value: 1}))
        self.parts += [f"{name} >= {low}"] * (low > -_HUGE) + [f"{name} <= {high}"] * (high < _HUGE)
        step = self.sums.steps.get(value)
        if step and step.name == "and" and value.type.bits > 1:
            number, mask = map(self.sums.of, step.operands)
            if is_mask(mask) and mask.offset < _HUGE:
                self.parts.append(f"{name} = {self.text(number)} mod {mask.offset + 1}")


def overlap(here: Constraints, first: Step, path: Path, there: Constraints, second: Step, other: Path) -> str:
    """That two accesses, in those loops, have a byte in common."""
    gap = f"{here.address(first, path)} - {there.address(second, other)}"
    return f"{-access_type(first).size} < {gap} < {access_type(second).size}"
