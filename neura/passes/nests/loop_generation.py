"""Turns a schedule back into a nest, by way of isl's AST generator."""

from collections.abc import Iterator
from itertools import count

import islpy as isl

from neura.ir import I1, I64, Const, Operand, Value
from neura.passes.nests.loop_scheduling import Band, Schedule, row_text
from neura.passes.nests.scop import Scop, Statement, dimensions
from neura.passes.optimise.linear import Linear
from neura.passes.optimise.nest import AnyOf, Counter, Guard, Item, Loop, Test, append, clone, negate

_Operator = isl.ast_expr_op_type
_COMPARISONS = {
    _Operator.eq: "eq",
    _Operator.le: "sle",
    _Operator.lt: "slt",
    _Operator.ge: "sge",
    _Operator.gt: "sgt",
}


class NotAffine(Exception):
    """The loops would need a division for a bound, which costs more than the new order gains."""


def generate_loops(scop: Scop, schedule: Schedule) -> list[Item]:
    times = dict(_times(schedule, {}))
    length = max(map(len, times.values()))
    whole = isl.UnionMap("{ }")
    for number, (statement, time) in enumerate(times.items()):
        padded = ", ".join([*time, *["0"] * (length - len(time))])
        relation = isl.Map(f"{{ [{dimensions(statement, 'a')}] -> [{padded}] }}").intersect_domain(
            statement.domain
        )
        whole = whole.add_map(relation.set_tuple_name(isl.dim_type.in_, f"S{number}"))
    tree = isl.AstBuild.from_context(scop.context()).node_from_schedule_map(whole)
    body: list[Item] = []
    _Generator(scop, list(times)).node(tree, body, ())
    return body


def _times(body: Schedule, outer: dict[Statement, list[str]]) -> Iterator[tuple[Statement, list[str]]]:
    """For each statement, its position in each body and its index in each loop, from the outside in."""
    for position, node in enumerate(body):
        if isinstance(node, Band):
            rows = {s: [*outer.get(s, []), str(position), row_text(row, "a")] for s, row in node.rows.items()}
            yield from _times(node.body, rows)
        else:
            yield node, [*outer.get(node, []), str(position)]


class _Generator:
    def __init__(self, scop: Scop, statements: list[Statement]) -> None:
        self.statements = {f"S{number}": statement for number, statement in enumerate(statements)}
        self.values = {name: value for value, name in scop.parameters.items() if not isinstance(value, Loop)}
        self.headers = count(-1, -1)
        self.line = 0

    def node(self, node: isl.AstNode, body: list[Item], guard: Guard) -> None:
        match node.get_type():
            case isl.ast_node_type.block:
                children = node.block_get_children()
                for position in range(children.n_ast_node()):
                    self.node(children.get_at(position), body, guard)
            case isl.ast_node_type.if_:
                condition = self._condition(node.if_get_cond(), body)
                self.node(node.if_get_then_node(), body, guard + condition)
                if node.if_has_else_node():
                    self.node(node.if_get_else_node(), body, guard + negate(condition))
            case isl.ast_node_type.for_:
                self._loop(node, body, guard)
            case _:
                self._statement(node.user_get_expr(), body, guard)

    def _loop(self, node: isl.AstNode, body: list[Item], guard: Guard) -> None:
        test = node.for_get_cond()
        if test.get_op_type() not in (_Operator.le, _Operator.lt):
            raise NotAffine
        start = self._wide(self._sum(node.for_get_init(), body), body)
        end = self._wide(self._sum(test.get_op_arg(1), body) + (test.get_op_type() == _Operator.le), body)
        nonempty = (Test(append(body, "icmp", I1, start, end, cmpType="slt")),)
        counter = Counter(Value(I64), start, end, node.for_get_inc().get_val().to_python())
        self.values[node.for_get_iterator().get_id().name] = counter.index
        loop = Loop(next(self.headers), [], [], (), guard, counter, nonempty)
        self.node(node.for_get_body(), loop.body, ())
        loop.line = self.line
        body.append(loop)

    def _statement(self, call: isl.AstExpr, body: list[Item], guard: Guard) -> None:
        name, *arguments = _arguments(call)
        statement = self.statements[name.get_id().name]
        names: dict[Operand, Operand] = {}
        for loop, argument in zip(statement.loops, arguments, strict=True):
            assert loop.counter
            index, type = self._wide(self._sum(argument, body), body), loop.counter.index.type
            names[loop.counter.index] = (
                index if type == I64 else append(body, "cast", type, index, cast_type="trunc")
            )
            self.line = loop.line
        body += clone(statement.items, names, guard)

    def _condition(self, expression: isl.AstExpr, body: list[Item]) -> Guard:
        if expression.get_type() != isl.ast_expr_type.op:
            raise NotAffine
        operator, (left, right) = expression.get_op_type(), _arguments(expression)
        if operator in (_Operator.and_, _Operator.and_then):
            return self._condition(left, body) + self._condition(right, body)
        if operator in (_Operator.or_, _Operator.or_else):
            return (AnyOf((self._condition(left, body), self._condition(right, body))),)
        sides = [self._wide(self._sum(side, body), body) for side in (left, right)]
        return (Test(append(body, "icmp", I1, *sides, cmpType=_COMPARISONS[operator])),)

    def _sum(self, expression: isl.AstExpr, body: list[Item]) -> Linear:
        if expression.get_type() == isl.ast_expr_type.int:
            return Linear({}, expression.get_val().to_python())
        if expression.get_type() == isl.ast_expr_type.id:
            return Linear({self.values[expression.get_id().name]: 1})
        operator = expression.get_op_type()
        first, *rest = (self._sum(argument, body) for argument in _arguments(expression))
        match operator:
            case _Operator.add:
                return first + rest[0]
            case _Operator.sub:
                return first - rest[0]
            case _Operator.minus:
                return first * -1
            case _Operator.mul:
                return first * rest[0].offset if first.terms else rest[0] * first.offset
            case _Operator.fdiv_q | _Operator.pdiv_q | _Operator.div if rest[0].offset.bit_count() == 1:
                shift = Const(I64, rest[0].offset.bit_length() - 1)
                return Linear({append(body, "ashr", I64, self._wide(first, body), shift): 1})
            case _Operator.min | _Operator.max:
                return self._extreme(first, rest, operator == _Operator.min, body)
        raise NotAffine

    def _extreme(self, first: Linear, rest: list[Linear], least: bool, body: list[Item]) -> Linear:
        chosen = self._wide(first, body)
        for other in [self._wide(total, body) for total in rest]:
            keep = append(body, "icmp", I1, chosen, other, cmpType="slt" if least else "sgt")
            chosen = append(body, "sel", I64, keep, chosen, other)
        return Linear({chosen: 1})

    def _wide(self, total: Linear, body: list[Item]) -> Operand:
        number = total.build(body)
        return number if number.type == I64 else append(body, "sext", I64, number)


def _arguments(expression: isl.AstExpr) -> list[isl.AstExpr]:
    return [expression.get_op_arg(position) for position in range(expression.get_op_n_arg())]
