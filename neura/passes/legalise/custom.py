"""Instruction selection for custom units: a unit takes the place of each expression that equals its body."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from arch_space.custom_units import CUSTOM_UNITS, MAX_TABLE, Body, BodyStep, CustomUnit, Term
from neura.ir import Address, Const, Function, Global, Op, Operand, Type
from neura.ir.comparisons import SWAPPED
from neura.ir.custom import constant_of, spelling, type_of
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import producers_of

_Bindings = Mapping[Term, Operand]

_COMMUTATIVE = frozenset(
    {"add", "mul", "and", "or", "xor", "fadd", "fmul", "mul_high", "umul_high"}
    | {"mul_add", "fmul_fadd", "fadd_fadd"}
)
"""In their first two operands."""
_READ_AT_ITS_WIDTH = ("zext", "sext", "lshr", "cast")


def use_custom_units(function: Function, units: Sequence[CustomUnit], quotas: Mapping[str, int] = {}) -> None:
    """Users come before their operands, and larger bodies before smaller ones (maximal munch).

    `quotas` has, by operation, the most uses of a unit.
    """
    if not units:
        return
    matcher, uses = _ExpressionMatcher(function), Counter(op.name for op in function.entry.ops)
    by_size = sorted(zip(CUSTOM_UNITS, units, strict=False), key=lambda pair: -len(pair[1].body.steps))
    for op in reversed(function.entry.ops):
        for name, (_, body) in by_size if len(op.results) == 1 else ():
            if uses[name] == quotas.get(name):
                continue
            if found := next(matcher.step(body, body.steps[-1], op, {}), None):
                uses[name] += 1
                op.name, op.operands, op.attrs = (
                    name,
                    [found[term] for term in body.inputs],
                    {"body": str(body)},
                )
                break
    if function.orderings:  # a table's load may have been ordered after a store through an unknown pointer
        function.orderings = [
            one for one in function.orderings if "body" not in one.first.attrs | one.second.attrs
        ]
    remove_dead_code(function)


@lru_cache(maxsize=64)
def table_words(data: bytes, type: Type) -> tuple[int, ...]:
    """Padded to a power of two."""
    words = [
        Const.of(Type("int", type.bits), word).word for word in np.frombuffer(data, f"<i{type.size}").tolist()
    ]
    return (*words, *[0] * ((1 << (len(words) - 1).bit_length()) - len(words)))


def table_index(index: Operand, entries: int, producers: Mapping[Operand, Op]) -> Operand:
    """Without the extensions and masks that leave its low bits as they are."""
    while op := producers.get(index):
        extends = op.name in ("sext", "zext") and entries <= 1 << op.operands[0].type.bits
        mask = op.operands[1] if op.name == "and" else None
        if not extends and not (isinstance(mask, Const) and ~mask.word % entries == 0):
            break
        index = op.operands[0]
    return index


def as_table(op: Op, globals: Mapping[str, Global], producers: Mapping[Operand, Op]) -> Op | None:
    """A load from a small constant table as a step of a body."""
    if (
        op.name != "load_indexed"
        or not isinstance(op.operands[0], Address)
        or op.attrs.keys() - {"strides", "offset"}
    ):
        return None
    table, size = globals[op.operands[0].name], op.result.type.size
    is_plain = (tuple(op.attrs["strides"]), op.attrs.get("offset", 0), len(table.data) % size) == (
        (size,),
        0,
        0,
    )
    if not is_plain or len(table.data) > MAX_TABLE * size or table.observable or not any(table.data):
        return None
    words = table_words(table.data, op.result.type)
    return Op("table", [table_index(op.operands[1], len(words), producers)], op.results, {"table": words})


class _ExpressionMatcher:
    """Backtracks over the orders of commutative operands. Each method gives every way to go on."""

    def __init__(self, function: Function) -> None:
        self._globals, self._producers = function.globals, producers_of(function)

    def step(self, body: Body, step: BodyStep, op: Op, bound: _Bindings) -> Iterator[_Bindings]:
        if op.result.type == type_of(step.result):
            for operands in self._arrangements(step, op):
                yield from self._terms(body, step.operands, operands, bound)

    def _arrangements(self, step: BodyStep, op: Op) -> Iterator[Sequence[Operand]]:
        if step.table:
            if (lookup := as_table(op, self._globals, self._producers)) and lookup.attrs[
                "table"
            ] == step.table:
                yield lookup.operands
        elif op.name in _READ_AT_ITS_WIDTH and op.operands[0].type != type_of(step.operands[0]):
            return
        elif spelling(op) == step.operation:
            yield op.operands
            if op.name in _COMMUTATIVE:
                yield [op.operands[1], op.operands[0], *op.operands[2:]]
        if op.name == "icmp" and step.operation == f"icmp.{SWAPPED[op.attrs['cmpType']]}":
            yield op.operands[::-1]

    def _terms(
        self, body: Body, terms: Sequence[Term], operands: Sequence[Operand], bound: _Bindings
    ) -> Iterator[_Bindings]:
        if not terms or not operands:
            yield from [bound] * (len(terms) == len(operands))
            return
        for further in self._term(body, terms[0], operands[0], bound):
            yield from self._terms(body, terms[1:], operands[1:], further)

    def _term(self, body: Body, term: Term, operand: Operand, bound: _Bindings) -> Iterator[_Bindings]:
        type = type_of(term)
        # Integers are held sign-extended, so a narrower one serves as it is.
        fits = operand.type == type or (
            operand.type.kind == type.kind == "int" and operand.type.bits < type.bits
        )
        if term.is_literal:
            is_equal = isinstance(operand, Const) and (operand.type.kind, operand.word) == (
                type.kind,
                constant_of(term).word,
            )
            yield from [bound] * is_equal
        elif term in bound:
            yield from [bound] * (bound[term] == operand)
        elif term in body.inputs:
            yield from [{**bound, term: operand}] * fits
        elif (op := self._producers.get(operand)) and op.result is operand:
            yield from self.step(body, body.steps[int(term.text[1:])], op, {**bound, term: operand})
