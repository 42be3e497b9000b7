"""Bills for the steps of a custom unit. Synthesis trims each step's block to its one operation, and then
drops the gates that constants decide."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import frexp, log2

from arch_space.cost import bills
from arch_space.cost.bills import Bill, Terms
from arch_space.custom_datapath import parity_masks, stages
from arch_space.custom_units import Body, BodyStep, Term
from arch_space.datapath import UnitBlock

_WIRES = Bill("step", {})
_ROUNDING_SHARE = 0.3
"""Of a floating-point multiplier: all but its array of adders. An estimate."""
_UNSHARED_PARITIES = 0.6
"""Of the exclusive ors of a table's columns, those that no other column has. An estimate."""

Masks = list[int]
"""For each operand, the bits that may be set."""


@lru_cache(maxsize=256)
def step_bills(body: Body) -> tuple[Bill, ...]:
    return tuple(_bills(body))


def _bills(body: Body) -> Iterator[Bill]:
    known: dict[Term, int] = {}
    for step, block, _ in stages(body, 1):
        masks = [known.get(term, _mask(term)) for term in step.operands]
        known[step.result] = _result_mask(step, masks) & _mask(step.result)
        if step.is_wiring:
            yield _WIRES
        elif trimmed := _TRIMMED.get(step.block):
            yield Bill("step", *trimmed(step, masks))
        else:
            yield _whole_block(step, block)


def _mask(term: Term) -> int:
    return (int(term.text) if term.is_literal and term.type[0] == "i" else -1) % 2**term.bits


def _result_mask(step: BodyStep, masks: Masks) -> int:
    first, last = masks[0], masks[-1]
    if step.operation in ("shl", "lshr") and step.operands[1].is_literal:
        return first << min(last, 64) if step.operation == "shl" else first >> last
    widened = 2 ** (max(first, last).bit_length() + 1) - 1
    rules = {"zext": first, "cast.trunc": first, "and": first & last, "or": first | last, "xor": first | last}
    rules |= {"add": widened, "sel": masks[len(masks) // 2] | last}
    return (rules | {"mul": 2 ** (first * last).bit_length() - 1}).get(step.operation, -1)


def _has_literal(step: BodyStep) -> bool:
    return any(term.is_literal for term in step.operands)


def _adder(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    """Above the narrower operand it only passes a carry on."""
    bits = max(max(masks).bit_length(), 2)
    kind = "increment" if _has_literal(step) else "add"
    both = 0 if _has_literal(step) else min(masks).bit_length()
    size = {"add_bit": both * log2(max(both, 1)), "increment_bit": (bits - both) * log2(bits)}
    return size, {kind: 1, f"{kind}_level": log2(bits)}


def _comparator(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    predicate, bits = step.operation.partition(".")[2], max(max(masks).bit_length(), 2)
    if predicate in ("slt", "sge") and step.operands[1].text == "0":  # the sign bit
        return {}, {}
    kind = "test" if _has_literal(step) else "equal" if predicate in ("eq", "ne") else "compare"
    return {f"{kind}_bit": bits}, {f"{kind}_level": log2(bits)}


def _gates(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    """An exclusive or takes twice the area of the others."""
    bits = (masks[0] & masks[-1]).bit_count() * (not _has_literal(step))
    return {"logic_bit": bits if step.operation == "xor" else bits / 2}, {"gate": 1}


def _multiplexer(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    return {"select_bit": (masks[1] | masks[2]).bit_count() / (1 + _has_literal(step))}, {"select": 1}


def _shifter(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    levels = min(log2(step.result.bits), masks[1].bit_count())
    return {"shift_bit": step.result.bits * levels}, {"shift_level": levels}


def _multiplier(step: BodyStep, masks: Masks) -> tuple[Terms, Terms]:
    """It has a row of adders for each bit of one factor that may be set, up to the result's width."""
    bits, (few, many) = step.result.bits, sorted(masks[:2], key=int.bit_count)
    rows = [(many << at & 2**bits - 1).bit_count() for at in range(bits) if few >> at & 1]
    rows += [mask.bit_count() for mask in masks[2:]]
    bits = min(bits, max((few * many + sum(masks[2:])).bit_length(), 2))
    kind = "constant_product_bit" if _has_literal(step) else "product_bit"
    size = {kind: sum(rows) - max(rows, default=0), "add_bit": bits * log2(bits) * (len(rows) > 1)}
    return size, {"sum_level": log2(bits) * (len(rows) > 1), "row_level": log2(len(rows) or 1)}


def _converter(step: BodyStep, _: Masks) -> tuple[Terms, Terms]:
    kind, bits = (
        ("to_float", step.operands[0].bits)
        if step.result.type[0] == "f"
        else ("to_integer", step.result.bits)
    )
    return {f"{kind}_bit": bits * log2(bits)}, {f"{kind}_level": log2(bits)}


def _table(step: BodyStep, _: Masks) -> tuple[Terms, Terms]:
    """Columns that are alike share their logic. It is priced as if they had no other pattern."""
    if masks := parity_masks(step):
        inputs = [max(mask.bit_count(), 1) for mask in set(masks)]
        return {"logic_bit": _UNSHARED_PARITIES * (sum(inputs) - len(inputs))}, {"gate": log2(max(inputs))}
    columns = {tuple(entry >> at & 1 for entry in step.table) for at in range(step.result.bits)}
    varying = sum(0 < sum(column) < len(column) for column in columns)
    return {"table_bit": varying * max(len(step.table) - 4, 1)}, {"table_level": log2(len(step.table))}


def _whole_block(step: BodyStep, block: UnitBlock) -> Bill:
    """A floating-point product with a constant needs a row of adders only for each one in that constant."""
    bill, constants = bills.block(block), [term for term in step.operands[:2] if term.is_literal]
    if not (constants and step.operation.startswith("fmul") and constants[0].text[-1].isdigit()):
        return bill
    digits, product = 24 if block.float_bits == 32 else 53, f"multiply_{block.float_bits}"
    ones = round(frexp(float(constants[0].text))[0] * 2**digits).bit_count()
    size = {**bill.size, product: _ROUNDING_SHARE + (1 - _ROUNDING_SHARE) * ones / digits}
    return replace(bill, size=size, work=size)


_TRIMMED: dict[tuple[str, str], Callable[[BodyStep, Masks], tuple[Terms, Terms]]] = {
    ("alu", "add"): _adder,
    ("alu", "cmp"): _comparator,
    ("alu", "logic"): _gates,
    ("alu", "sel"): _multiplexer,
    ("alu", "shift"): _shifter,
    ("multiplier", "add"): _multiplier,
    ("float_converter", "type_conv"): _converter,
    ("table", ""): _table,
}
