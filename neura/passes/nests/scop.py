"""The polyhedral model of adjacent loop nests: statements, their iteration domains, and their dependences.

A statement is a stretch of a body that shares no value with the rest, apart from those that it can compute
again. So a reduction stays whole, loop and accumulator, inside the statement that stores it, and no scalar
needs a place in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import islpy as isl

from neura.ir import Operand
from neura.ir.opcodes import LOADS, STORES
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.nest import (
    Item,
    Loop,
    Path,
    Step,
    common_loops,
    count_uses,
    live_outs,
    loops,
    steps,
    walk,
)
from neura.passes.optimise.presburger import Constraints, Variable, overlap


@dataclass(eq=False)
class Statement:
    loops: Path
    """Those whose indices are its dimensions."""
    items: list[Item]
    """With all that it computes again."""
    domain: isl.Set


Relations = dict[tuple[Statement, Statement], isl.Map]
"""From each iteration of a statement to those of another that must come after it."""


class Scop:
    """A static control part: loops in a row whose bounds are affine in their indices and in parameters."""

    def __init__(self, nests: list[Loop], analysis: Dependences, function_body: list[Item]) -> None:
        self.nests, self.analysis, self.sums = nests, analysis, analysis.sums
        self.uses = count_uses(function_body)
        self.parameters: dict[Variable, str] = {}
        self._paths = dict(walk(list(nests)))
        self._inside = set(loops(list(nests)))
        self._recomputed = self._recomputable()
        self.statements = [statement for nest in nests for statement in self._statements([nest], ())]

    def conflicts(self, first: Statement, second: Statement) -> Iterator[tuple[Step, isl.Map]]:
        """For each pair of accesses, the first's and the pairs of iterations that touch the same byte."""
        accesses = ([s for s in steps(each.items) if s.touches_memory] for each in (first, second))
        for a, b in product(*accesses):
            if (a.name in STORES or b.name in STORES) and self.analysis.share_buffer(a, b):
                here, there = self._constraints("a"), self._constraints("b")
                here.enter(first.loops)
                there.enter(second.loops)
                formula = overlap(here, a, self._paths[a], there, b, self._paths[b])
                yield a, isl.Map(self._text(formula, (here, first.loops), (there, second.loops)))

    def dependences(self) -> Relations:
        found: Relations = {}
        for (i, first), (j, second) in product(enumerate(self.statements), repeat=2):
            for _, conflict in self.conflicts(first, second):
                known = found.get((first, second))
                ordered = conflict & _precedes(first, second, i < j)
                if not ordered.is_empty():
                    found[first, second] = ordered if known is None else (known | ordered).coalesce()
        return found

    def context(self) -> isl.Set:
        """What is known of the parameters."""
        known = self._constraints("a")
        for parameter in list(self.parameters):
            known.variable(parameter)
        return isl.Set(self._text("true", (known, ()))).params()

    def _recomputable(self) -> dict[Operand, Step]:
        """The values that depend only on indices, parameters, and buffers that the nests do not write."""
        stores = [step for step in steps(list(self.nests)) if step.name in STORES]
        indices = {loop.counter.index for loop in self._inside if loop.counter}
        found: dict[Operand, Step] = {}
        for step in steps(list(self.nests)):
            written = step.name in LOADS and any(self.analysis.share_buffer(step, store) for store in stores)
            known = (use in found or use in indices or self._is_parameter(use) for use in step.uses())
            # What an earlier loop leaves behind is not a function of the indices round this step.
            around = self._paths[step]
            current = all(
                set(self.sums.paths.get(use, ())) & self._inside <= set(around) for use in step.uses()
            )
            if step.result and not written and current and all(known):
                found[step.result] = step
        return found

    def _is_parameter(self, variable: Variable) -> bool:
        return not isinstance(variable, Loop) and self._inside.isdisjoint(self.sums.paths.get(variable, ()))

    def _statements(self, body: list[Item], path: Path) -> Iterator[Statement]:
        for chunk in self._chunks(body):
            first = chunk[0]
            if len(chunk) == 1 and isinstance(first, Loop) and self._is_affine((*path, first)):
                yield from self._statements(first.body, (*path, first))
            else:
                domain = self._constraints("a")
                domain.enter(path)
                yield Statement(path, self._with_inputs(chunk), isl.Set(self._text("true", (domain, path))))

    def _chunks(self, body: list[Item]) -> list[list[Item]]:
        """Cuts `body` beside its loops, wherever no value has to cross."""
        items = [item for item in body if isinstance(item, Loop) or item.result not in self._recomputed]
        last_use = {use: position for position, item in enumerate(items) for use in count_uses([item])}
        chunks: list[list[Item]] = []
        reach = -1
        for position, item in enumerate(items):
            if position > reach and (not chunks or isinstance(item, Loop) or loops(chunks[-1][-1:])):
                chunks.append([])
            chunks[-1].append(item)
            made = live_outs(item, self.uses) if isinstance(item, Loop) else [item.result]
            reach = max([reach, *(last_use.get(value, -1) for value in made if value)])
        return chunks

    def _is_affine(self, path: Path) -> bool:
        loop = path[-1]
        if not loop.counter or loop.carried or loop.promise is not None or live_outs(loop, self.uses):
            return False
        domain = self._constraints("a")
        domain.enter(path)
        own = {*path, *(each.counter.index for each in path if each.counter)}
        return domain.exact and all(each in own or self._is_parameter(each) for each in domain.variables)

    def _with_inputs(self, chunk: list[Item]) -> list[Item]:
        needed, waiting = set[Step](), list(count_uses(chunk))
        while waiting:
            if (step := self._recomputed.get(waiting.pop())) and step not in needed:
                needed.add(step)
                waiting += step.uses()
        needed -= set(steps(chunk))
        return [*(step for step in self._recomputed.values() if step in needed), *chunk]

    def _constraints(self, side: str) -> Constraints:
        return Constraints(self.sums, partial(self._name, side, {}))

    def _name(self, side: str, numbers: dict[Variable, int], variable: Variable) -> str:
        if self._is_parameter(variable):
            return self.parameters.setdefault(variable, f"p{len(self.parameters)}")
        return f"{side}{numbers.setdefault(variable, len(numbers))}"

    def _text(self, formula: str, *sides: tuple[Constraints, Path]) -> str:
        """A set or a relation of iterations, in which all other variables are existentially quantified."""
        spaces = [
            [each.variable(loop.counter.index) for loop in path if loop.counter] for each, path in sides
        ]
        names = [name for each, _ in sides for name in each.variables.values()]
        parameters = [name for name in self.parameters.values() if name in names]
        hidden = [name for name in names if name not in parameters and all(name not in s for s in spaces)]
        formula = " and ".join([formula, *(part for each, _ in sides for part in each.parts)])
        space = " -> ".join(f"[{', '.join(indices)}]" for indices in spaces)
        quantified = f"exists ({', '.join(hidden)} : {formula})" if hidden else formula
        return f"[{', '.join(parameters)}] -> {{ {space} : {quantified} }}"


def _precedes(first: Statement, second: Statement, listed_first: bool) -> isl.Map:
    """The pairs of iterations in which the source runs `first` before `second`."""
    same, ways = ["true"], []
    for depth, loop in enumerate(common_loops(first.loops, second.loops)):
        assert loop.counter
        ways.append(" and ".join([*same, f"a{depth} {'<' if loop.counter.step > 0 else '>'} b{depth}"]))
        same.append(f"a{depth} = b{depth}")
    ways.append(" and ".join(same) if listed_first else "false")
    return pairs(first, second, " or ".join(f"({way})" for way in ways))


def pairs(first: Statement, second: Statement, formula: str) -> isl.Map:
    """The pairs of iterations that satisfy a formula in `a0`, `a1`, ... and `b0`, `b1`, ..."""
    return isl.Map(f"{{ [{dimensions(first, 'a')}] -> [{dimensions(second, 'b')}] : {formula} }}")


def dimensions(statement: Statement, letter: str) -> str:
    return ", ".join(f"{letter}{depth}" for depth in range(len(statement.loops)))
