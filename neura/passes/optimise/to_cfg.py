"""The inverse of if-conversion: turns a nest back into a control-flow graph."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from neura.ir import I1, I64, Block, Const, Function, Jump, Op, Operand, Type, Value
from neura.passes.optimise.nest import Counter, Guard, Item, Loop, Poison, Step, Test, count_uses
from neura.passes.rewrite import remove_unreachable


def to_cfg(function: Function, body: list[Item], first_label: int = 0) -> Function:
    """`function` with new blocks and values."""
    builder = _CfgBuilder(body, first_label)
    builder.body(body)
    rebuilt = replace(function, blocks=builder.blocks)
    remove_unreachable(rebuilt)  # known sizes may leave a block that nothing reaches
    return rebuilt


class _CfgBuilder:
    def __init__(self, body: list[Item], first_label: int) -> None:
        self.uses = count_uses(body)
        self.next_label = first_label
        self.blocks: dict[int, Block] = {}
        self.names: dict[Operand, Operand] = {}
        self.line = 0
        self._start(self._label())

    def body(self, body: list[Item]) -> None:
        for guard, run in groupby(body, key=lambda item: item.guard):
            items = list(run)
            self._when(guard, items, self._item)

    def _label(self) -> int:
        self.next_label += 1
        return self.next_label - 1

    def _start(self, label: int, *types: Type) -> list[Value]:
        self.block = self.blocks[label] = Block([Value(type) for type in types])
        return self.block.params

    def _name(self, operand: Operand) -> Operand:
        return self.names[operand] if isinstance(operand, Value) else operand

    def _emit(self, name: str, type: Type, *operands: Operand, **attrs: object) -> Value:
        self.block.ops.append(Op(name, list(operands), [Value(type)], attrs, line=self.line))
        return self.block.ops[-1].result

    def _jump(self, label: int, *args: Operand) -> None:
        self.block.ops.append(Op("br", jumps=[Jump(label, list(args))], line=self.line))

    def _test(self, condition: Operand, true: Jump, false: Jump) -> None:
        self.block.ops.append(Op("cond_br", [condition], jumps=[true, false], line=self.line))

    def _require(self, guard: Guard, otherwise: int) -> None:
        """Goes on in a block that runs if `guard` holds, and jumps to `otherwise` if it does not."""
        for part in guard:
            holds = self._label()
            if isinstance(part, Test):
                targets = (holds, otherwise) if part.wanted else (otherwise, holds)
                self._test(self._name(part.value), *map(Jump, targets))
            else:
                for option in part.options:
                    self._require(option, following := self._label())
                    self._jump(holds)
                    self._start(following)
                self._jump(otherwise)
            self._start(holds)

    def _when(self, guard: Guard, items: list[Item], emit: Callable[[Item], None]) -> None:
        """Emits `items` under `guard`. Where they are skipped, their values are poison."""
        known, skipped = len(self.names), self._label()
        self._require(guard, skipped)
        for item in items:
            emit(item)
        if guard:
            inside, join = count_uses(items), self._label()
            leaving = [value for value in list(self.names)[known:] if self.uses[value] > inside[value]]
            self._jump(join, *map(self._name, leaving))
            self._start(skipped)
            self._jump(join, *(Poison(value.type, 0) for value in leaving))
            self.names.update(zip(leaving, self._start(join, *(v.type for v in leaving)), strict=True))

    def _item(self, item: Item) -> None:
        self.line = item.line or self.line
        if isinstance(item, Loop):
            self._when(item.nonempty, [item], self._loop)
        elif item.name == "merge":
            self._merge(item)
        else:
            operands = list(map(self._name, item.operands))
            results = [Value(item.result.type)] if item.result else []
            self.block.ops.append(Op(item.name, operands, results, dict(item.attrs), line=item.line))
            if item.result:
                self.names[item.result] = results[0]

    def _merge(self, step: Step) -> None:
        join = self._label()
        for arm, operand in zip(step.arms, step.operands, strict=False):
            self._require(arm, following := self._label())
            self._jump(join, self._name(operand))
            self._start(following)
        self._jump(join, self._name(step.operands[-1]))
        (self.names[step.value],) = self._start(join, step.value.type)

    def _loop(self, loop: Item) -> None:
        assert isinstance(loop, Loop)
        header, after, counter = self._label(), self._label(), loop.counter
        values = [carried.value for carried in loop.carried]
        first = [self._name(carried.init) for carried in loop.carried]
        if counter:
            values.append(counter.index)
            first.append(self._as(counter.index.type, self._name(counter.start)))
            last = self._short_of_end(counter, counter.step)
        self._jump(header, *first)
        self.names.update(zip(values, self._start(header, *(value.type for value in values)), strict=True))
        for lane in loop.lanes:
            assert counter
            limit = self._short_of_end(counter, lane.ahead)
            relation = "slt" if counter.step > 0 else "sgt"
            self.names[lane.running], self.names[lane.counter.index] = self._count(
                counter, lane.ahead, relation, limit
            )
        self.body(loop.body)
        self.line = loop.line or self.line
        self._require(loop.proceed, after)
        following = [self._name(carried.next) for carried in loop.carried]
        if counter:
            relation = "ne" if abs(counter.step) == 1 else "slt" if counter.step > 0 else "sgt"
            more, index = self._count(counter, counter.step, relation, last)
            self._test(more, Jump(header, [*following, index]), Jump(after))
        else:
            self._jump(header, *following)
        if loop.promise is not None:
            self.block.ops[-1].attrs["parallel"] = loop.promise
        self._start(after)

    def _short_of_end(self, counter: Counter, distance: int) -> Operand:
        if isinstance(end := self._as(I64, self._name(counter.end)), Const):
            return Const.of(I64, end.word - distance)
        return self._emit("add", I64, end, Const(I64, -distance))

    def _count(self, counter: Counter, step: int, relation: str, last: Operand) -> tuple[Value, Value]:
        """Whether there is an index `step` on, and that index. It is tested first, lest it overflow."""
        index = self._name(counter.index)
        more = self._emit("icmp", I1, self._as(I64, index), last, cmpType=relation)
        return more, self._emit("add", index.type, index, Const.of(index.type, step), nsw=True)

    def _as(self, type: Type, number: Operand) -> Operand:
        if isinstance(number, Const):
            return Const.of(type, number.word)
        if number.type.bits < type.bits:
            return self._emit("sext", type, number)
        return number if number.type == type else self._emit("cast", type, number, cast_type="trunc")
