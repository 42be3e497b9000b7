"""Conservative orderings: accesses that may share a buffer keep program order, in and between waves."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import combinations

from neura.ir import Const, Function, Op, Operand, Ordering
from neura.ir.opcodes import LOADS, STORES
from neura.passes.buffers import accessed_type, address_of, buffers_of, private_buffers
from neura.passes.rewrite import producers_of

_Sum = Counter[Operand | None]
"""A multiple of each operand; the key None counts bytes."""
_MAX_DEPTH = 8


def order_memory(
    function: Function, together: Callable[[Op, Op], bool] = lambda a, b: True, is_whole_kernel: bool = False
) -> None:
    """`together(earlier, later)` may rule out that two accesses are valid in one wave."""
    accesses = [op for op in function.ops() if op.name in LOADS | STORES | {"memset"}]
    pointed, producers = buffers_of(function), producers_of(function)
    buffers = [pointed(address_of(op)) for op in accesses]
    private = private_buffers(function) if is_whole_kernel else set()
    is_private = [bool(each) and each <= private for each in buffers]
    addresses = [_address(op, producers) for op in accesses]
    conflicts: list[set[int]] = [set() for _ in accesses]
    in_wave: list[list[int]] = [[] for _ in accesses]
    for (a, first), (b, second) in combinations(enumerate(accesses), 2):
        is_unknown = None in buffers[a] | buffers[b] and not (is_private[a] or is_private[b])
        shared = is_unknown or buffers[a] & buffers[b]
        if shared and not (first.name in LOADS and second.name in LOADS):
            conflicts[a].add(b)
            conflicts[b].add(a)
            if together(first, second) and not _disjoint(first, addresses[a], second, addresses[b]):
                in_wave[a].append(b)
    function.orderings = [
        Ordering(accesses[a], accesses[b], waves) for a, b, waves in _essential(conflicts, in_wave)
    ]


def _essential(conflicts: list[set[int]], in_wave: list[list[int]]) -> list[tuple[int, int, int]]:
    """The transitive reduction: without the orderings that follow from the others."""
    edges = []
    later: list[set[int]] = [set() for _ in conflicts]
    for a in reversed(range(len(conflicts))):
        for b in in_wave[a]:
            if b not in later[a]:
                edges.append((a, b, 0))
                later[a] |= {b, *later[b]}
    for a, others in enumerate(conflicts):
        implied = later[a].union(*(conflicts[b] for b in later[a]), *(later[b] for b in others))
        edges += ((a, b, 1) for b in others - implied)
    return sorted(edges)


def _disjoint(first: Op, here: _Sum | None, second: Op, there: _Sum | None) -> bool:
    if here is None or there is None or any(here[key] != there[key] for key in {*here, *there} - {None}):
        return False
    sizes = [accessed_type(op).size * max(accessed_type(op).lanes, 1) for op in (first, second)]
    return not -sizes[1] < there[None] - here[None] < sizes[0]


def _address(access: Op, producers: Mapping[Operand, Op]) -> _Sum | None:
    total: _Sum = Counter()

    def add_indexed(op: Op, operands: list[Operand], times: int, depth: int) -> None:
        total[None] += times * op.attrs.get("offset", 0)
        for operand, stride in zip(operands, (1, *op.attrs.get("strides", ())), strict=True):
            add(operand, times * stride, depth + 1)

    def add(operand: Operand, times: int, depth: int) -> None:
        op = producers.get(operand) if depth < _MAX_DEPTH else None
        if isinstance(operand, Const):
            total[None] += times * operand.word
        elif op and op.name in ("grant_predicate", "grant_once", "data_mov", "constant") and op.operands:
            add(op.operands[0], times, depth + 1)
        elif op and op.name == "gep" and "strides" in op.attrs:
            add_indexed(op, op.operands, times, depth)
        elif op and op.name == "add" and op.result.type.bits == 64:
            for term in op.operands:
                add(term, times, depth + 1)
        else:
            total[operand] += times

    operands = access.operands[access.name in STORES :]
    if access.name == "memset" or len(operands) != 1 + len(access.attrs.get("strides", ())):
        return None
    add_indexed(access, operands, 1, 0)
    return total
