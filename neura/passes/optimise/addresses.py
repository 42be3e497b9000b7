"""Folds address arithmetic into `load_indexed` and `store_indexed`."""

from collections import Counter as Tally

from neura.ir import PTR, Operand, Value
from neura.ir.opcodes import STORES
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import Item, Step, append, bodies
from neura.passes.target import FAN_IN

_SHARED_FROM = 3
"""For this many accesses, routing one pointer to each costs less than routing several indices."""


def fold_addresses(body: list[Item], indexed: bool) -> None:
    """Without `indexed` units, each access gets a plain pointer from a `gep`."""
    sums = Sums(body)
    for items in bodies(body):
        accesses = {
            item: sums.address(item) for item in items if isinstance(item, Step) and item.touches_memory
        }
        alike = Tally(address.shape for address in accesses.values())
        folded: list[Item] = []
        for item in items:
            if isinstance(item, Step) and (address := accesses.get(item)):
                routed = sum(isinstance(term, Value) for term in address.terms)
                crowded = routed + (item.name in STORES) > FAN_IN or len(address.terms) > FAN_IN + 1
                if not indexed:
                    address = _as_pointer(address, folded, item.line)
                elif crowded or (routed > 1 and alike[address.shape] >= _SHARED_FROM):
                    address = _as_pointer(Linear(address.terms), folded, item.line) + address.offset
                _rewrite(item, address, indexed)
            folded.append(item)
        items[:] = folded


def _parts(address: Linear) -> tuple[Operand, list[tuple[Operand, int]]]:
    assert address.base is not None
    return address.base, list(address.without(address.base).terms.items())


def _as_pointer(address: Linear, body: list[Item], line: int) -> Linear:
    (pointer, indices), offset = _parts(address), address.offset
    if indices or offset:
        terms = dict(indices)
        pointer = append(
            body, "gep", PTR, pointer, *terms, line=line, strides=tuple(terms.values()), offset=offset
        )
    return Linear({pointer: 1})


def _rewrite(step: Step, address: Linear, indexed: bool) -> None:
    base, indices = _parts(address)
    stored = step.operands[:1] if step.name in STORES else []
    step.name = ("store" if stored else "load") + ("_indexed" if indexed else "")
    step.operands = [*stored, base, *(index for index, _ in indices)]
    step.attrs = (
        {"strides": tuple(stride for _, stride in indices), "offset": address.offset} if indexed else {}
    )
