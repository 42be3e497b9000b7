"""Recognises integer minima and maxima in compare-and-select pairs, so that they can be reassociated."""

from neura.ir import I1, Operand
from neura.ir.comparisons import SWAPPED
from neura.passes.optimise.nest import (
    Item,
    Step,
    append,
    bodies,
    steps,
)

MIN_MAX = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}


def find_min_max(body: list[Item]) -> None:
    made: dict[Operand | None, Step] = {step.result: step for step in steps(body)}
    for step in steps(body):
        test = made.get(step.operands[0]) if step.name == "sel" else None
        if test and test.name == "icmp" and step.value.type.kind == "int" and step.value.type != I1:
            predicate, choices = test.attrs["cmpType"], step.operands[1:]
            if predicate not in ("eq", "ne") and choices in (test.operands, test.operands[::-1]):
                predicate = predicate if choices == test.operands else SWAPPED[predicate]
                step.name, step.operands = predicate[0] + ("min" if predicate[1] == "l" else "max"), choices


def expand_min_max(body: list[Item]) -> None:
    for items in bodies(body):
        expanded: list[Item] = []
        for item in items:
            if isinstance(item, Step) and item.name in MIN_MAX:
                first = append(
                    expanded, "icmp", I1, *item.operands, line=item.line, cmpType=MIN_MAX[item.name]
                )
                item.name, item.operands = "sel", [first, *item.operands]
            expanded.append(item)
        items[:] = expanded
