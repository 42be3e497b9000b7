"""Scalar evolution and value ranges: integers and addresses as linear sums of other values."""

from dataclasses import dataclass, field

from neura.ir import I64, Const, Operand, Type, Value
from neura.ir.opcodes import STORES
from neura.passes.optimise.nest import Carried, Counter, Item, Lane, Loop, Path, Step, append, walk

Range = tuple[int, int]
"""The least and the greatest value."""


@dataclass(frozen=True)
class Linear:
    """`offset` plus each term, sign-extended, times its factor. An address has one pointer among them."""

    terms: dict[Operand, int] = field(default_factory=dict)
    offset: int = 0

    def __add__(self, other: "Linear | int") -> "Linear":
        if isinstance(other, int):
            return Linear(self.terms, self.offset + other)
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
        return Linear({term: factor for term, factor in terms.items() if factor}, self.offset + other.offset)

    def __mul__(self, by: int) -> "Linear":
        return Linear({term: factor * by for term, factor in self.terms.items() if by}, self.offset * by)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other * -1

    @property
    def shape(self) -> frozenset[tuple[Operand, int]]:
        """Equal for sums that differ by a constant."""
        return frozenset(self.terms.items())

    @property
    def base(self) -> Operand | None:
        return next((term for term in self.terms if term.type.kind == "ptr"), None)

    def without(self, term: Operand) -> "Linear":
        return Linear({other: factor for other, factor in self.terms.items() if other != term}, self.offset)

    def build(self, body: list[Item]) -> Operand:
        """Adds steps that compute an integer sum. The result may be narrower than 64 bits."""
        if not self.offset and list(self.terms.values()) == [1]:
            return next(iter(self.terms))
        total: Operand = Const.of(I64, self.offset)
        for term, factor in self.terms.items():
            wide = term if term.type.bits == 64 else append(body, "sext", I64, term)
            if factor == -1:
                total = append(body, "sub", I64, total, wide)
            else:
                total = append(body, "add", I64, total, append(body, "mul", I64, wide, Const.of(I64, factor)))
        return total


def full_range(type: Type) -> Range:
    return (0, 1) if type.bits == 1 else (-(1 << (type.bits - 1)), (1 << (type.bits - 1)) - 1)


def is_mask(total: Linear) -> bool:
    return not total.terms and total.offset > 0 and not total.offset & (total.offset + 1)


def access_type(step: Step) -> Type:
    return step.operands[0].type if step.name in STORES else step.value.type


class Sums:
    """What is known about the integers of a nest, as it stood when this was made."""

    def __init__(self, body: list[Item]) -> None:
        self.steps: dict[Operand, Step] = {}
        self.paths: dict[Operand, Path] = {}
        self.counters: dict[Operand, Counter] = {}
        self.lanes: dict[Operand, tuple[Value, Lane]] = {}
        self._sums: dict[Operand, Linear] = {}
        self._places: dict[Step, Linear] = {}
        self._ranges: dict[Operand, Range] = {}
        for item, path in walk(body):
            if isinstance(item, Loop):
                self.paths.update(dict.fromkeys(item.defines(), (*path, item)))
                self.counters.update({counter.index: counter for counter in item.counters})
                self.lanes.update({lane.counter.index: (item.counters[0].index, lane) for lane in item.lanes})
            elif item.result:
                self.steps[item.result], self.paths[item.result] = item, path
                if item.result.type.kind != "float":
                    self.of(item.result)  # in program order, so that long chains need no deep recursion

    def varies_in(self, operand: Operand, loop: Loop) -> bool:
        return loop in self.paths.get(operand, ())

    def of(self, operand: Operand) -> Linear:
        if isinstance(operand, Const) and operand.type.kind == "int":
            return Linear({}, operand.word)
        if operand not in self._sums:
            step = self.steps.get(operand)
            self._sums[operand] = (step and self._derive(step)) or Linear({operand: 1})
        return self._sums[operand]

    def address(self, step: Step) -> Linear:
        """Of a `gep`, a load or a store."""
        base, *indices = step.operands[1:] if step.name in STORES else step.operands
        total = self.of(base) + step.attrs.get("offset", 0)
        for index, stride in zip(indices, step.attrs.get("strides", ()), strict=True):
            total += self.of(index) * stride
        return total

    def stride(self, carried: Carried) -> int:
        """What a carried value gains in each iteration; 0 if that is not a constant."""
        gain = self.of(carried.next) - self.of(carried.value)
        return 0 if gain.terms else gain.offset

    def invariant_step(self, carried: Carried, loop: Loop) -> Linear | None:
        """What a carried value gains in each iteration, if that is the same in all."""
        gain = self.of(carried.next) - self.of(carried.value)
        return None if any(self.varies_in(term, loop) for term in gain.terms) else gain

    def place(self, step: Step) -> Linear:
        """An access's address with each lane counted from its loop's own index, so that lanes compare."""
        if step not in self._places:
            total = self.address(step)
            for term in total.terms.keys() & self.lanes.keys():
                index, lane = self.lanes[term]
                total = total.without(term) + Linear({index: 1}, lane.ahead) * total.terms[term]
            self._places[step] = total
        return self._places[step]

    def range(self, total: Linear) -> Range:
        """Holds in every wave in which the terms are valid, whether or not their loops are running."""
        low = high = total.offset
        for term, factor in total.terms.items():
            if term not in self._ranges:
                self._ranges[term] = self._term_range(term)
            ends = [end * factor for end in self._ranges[term]]
            low, high = low + min(ends), high + max(ends)
        return low, high

    def fits(self, total: Linear, type: Type) -> bool:
        (low, high), (least, most) = self.range(total), full_range(type)
        return least <= low and high <= most

    def _derive(self, step: Step) -> Linear | None:
        if step.name == "gep":
            return self.address(step)
        if step.name == "merge" and not step.arms:
            return self.of(step.operands[0])
        if step.value.type.kind != "int" or any(
            o.type.kind != "int" or o.type.bits == 1 for o in step.operands
        ):
            return None
        total = self._arithmetic(step)
        # 64-bit sums wrap as addresses do, unless a huge factor shows that wrapping is the point.
        exact = step.value.type.bits == 64 or step.attrs.get("nsw")
        modest = total and all(abs(n) < 1 << 40 for n in (total.offset, *total.terms.values()))
        return total if total and modest and (exact or self.fits(total, step.value.type)) else None

    def _arithmetic(self, step: Step) -> Linear | None:
        if step.name not in ("add", "sub", "mul", "shl", "xor", "and", "sext", "zext", "cast"):
            return None
        left, right = self.of(step.operands[0]), self.of(step.operands[-1])
        match step.name:
            case "add":
                return left + right
            case "sub":
                return left - right
            case "mul" if not (left.terms and right.terms):
                return left * right.offset if left.terms else right * left.offset
            case "shl" if not right.terms and 0 <= right.offset < 32:
                return left * (1 << right.offset)
            case "xor" if right == Linear({}, -1):
                return right - left
            case "xor" if is_mask(right) and self._within(left, right.offset):
                return right - left
            case "and" if is_mask(right):
                # LLVM writes a narrow `x - 1` as `(x + mask) & mask`.
                wrapped = (left, left + -(right.offset + 1))
                return next((total for total in wrapped if self._within(total, right.offset)), None)
            case "sext" | "cast":
                return left
            case "zext" if self.range(left)[0] >= 0:
                return left
        return None

    def _within(self, total: Linear, most: int) -> bool:
        low, high = self.range(total)
        return low >= 0 and high <= most

    def _term_range(self, term: Operand) -> Range:
        least, most = full_range(term.type)
        if counter := self.counters.get(term):
            if counter.trips and isinstance(counter.start, Const):
                final = counter.start.word + (counter.trips - 1) * counter.step
                return min(counter.start.word, final), max(counter.start.word, final)
            start, end = self._operand_range(counter.start), self._operand_range(counter.end)
            low, high = (start[0], end[1] - 1) if counter.step > 0 else (end[0] + 1, start[1])
            return max(least, low), min(most, max(low, high))
        step = self.steps.get(term)
        if step and "range" in step.attrs:
            return step.attrs["range"]
        if step and step.name == "zext":
            return 0, (1 << step.operands[0].type.bits) - 1
        if step and isinstance(constant := step.operands[-1], Const) and constant.word > 0:
            match step.name:
                case "and":
                    return 0, constant.word
                case "urem":
                    return 0, constant.word - 1
                case "lshr" if constant.word < term.type.bits:
                    return 0, most >> (constant.word - 1)
        return least, most

    def _operand_range(self, operand: Operand) -> Range:
        total = self.of(operand)
        return self.range(total) if self.fits(total, operand.type) else full_range(operand.type)
