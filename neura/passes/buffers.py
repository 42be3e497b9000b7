"""Flow-insensitive points-to analysis: which buffers a pointer may point into."""

from collections import defaultdict
from collections.abc import Callable

from neura.ir import Address, Argument, Function, Op, Operand, Type, Value
from neura.ir.opcodes import LOADS, STORES

Buffers = set[Argument | Address | None]
"""None stands for any buffer: the pointer was loaded, or made from an integer."""


def address_of(access: Op) -> Operand:
    return access.operands[access.name in STORES]


def accessed_type(access: Op) -> Type:
    return access.result.type if access.name in LOADS else access.operands[0].type


def private_buffers(kernel: Function) -> Buffers:
    """Escape analysis: the local arrays whose address is never stored or cast, so no unknown pointer has it.

    It must be a whole kernel, since another phase may store one.
    """
    escaping = (op.operands[0] for op in kernel.ops() if op.name in STORES or op.name == "cast")
    local: Buffers = {Address(name) for name, buffer in kernel.globals.items() if not buffer.observable}
    return local.difference(*map(buffers_of(kernel), escaping))


def buffers_of(function: Function) -> Callable[[Operand], Buffers]:
    found: dict[Operand, Buffers] = defaultdict(set)
    flows: list[tuple[Operand, Operand]] = []
    for index, param in enumerate(function.entry.params):
        found[param] = {Argument(param.type, index)}
    for op in function.ops():
        if op.name == "ctrl_mov":
            flows.append((op.operands[0], op.operands[1]))
        elif op.results and op.result.type.kind == "ptr" and op.name != "reserve":
            sources = [operand for operand in op.operands if operand.type.kind == "ptr"]
            flows += ((source, op.result) for source in sources if op.name not in LOADS)
            found[op.result] = {None} if op.name in LOADS or not sources else set()
        for jump in op.jumps:
            flows += zip(jump.args, function.blocks[jump.label].params, strict=True)

    def buffers(pointer: Operand) -> Buffers:
        if pointer.type.kind != "ptr":
            return {None}
        if isinstance(pointer, Argument | Address):
            return {pointer}
        return found[pointer] if isinstance(pointer, Value) else set()

    flows = [(source, target) for source, target in flows if target.type.kind == "ptr"]
    while not all(buffers(source) <= found[target] for source, target in flows):
        for source, target in flows:
            found[target] |= buffers(source)
    return buffers
