"""When each local buffer holds something: live ranges, over the commands of a sequence."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import networkx as nx

from neura.codegen.layout import Key
from neura.ir import RESULT, Address, Function, Interface
from neura.ir.opcodes import LOADS, STORES
from neura.ir.sequence import END, Command, RunPhase, Transfer, successors
from neura.passes.buffers import address_of, buffers_of
from neura.passes.rewrite import uses


def lifetimes_of(
    interface: Interface,
    phases: Sequence[Function],
    sequence: Sequence[Command],
    staging: Sequence[Collection[str]],
) -> dict[Key, int]:
    """As sets of bits. Each set of `staging` buffers serves consecutive commands, and no others."""
    if any(map(_loses_pointers, phases)):
        return {}
    touched = _touching_commands(phases, sequence)
    later, earlier = _closures(sequence)
    lifetimes: dict[Key, int] = {}
    for name, positions in touched.items():
        buffer = interface.globals[name]
        if buffer.observable or name == RESULT:
            continue
        since = until = 0
        for at in positions:
            since, until = since | later[at], until | earlier[at]
        lifetimes[name] = until if buffer.is_initialised else since & until
    for names in staging:
        if positions := [at for name in names for at in touched.get(name, ())]:
            lifetimes |= dict.fromkeys(names, (2 << max(positions)) - (1 << min(positions)))
    return lifetimes


def _loses_pointers(function: Function) -> bool:
    buffers = buffers_of(function)
    return any(None in buffers(address_of(op)) for op in function.ops() if op.name in LOADS | STORES)


def _touching_commands(phases: Sequence[Function], sequence: Sequence[Command]) -> Mapping[str, list[int]]:
    touched: dict[str, list[int]] = defaultdict(list)
    for at, command in enumerate(sequence):
        named: Collection[object] = ()
        if isinstance(command, RunPhase):
            named = {operand for op in phases[command.phase].ops() for operand in uses(op)}
        elif isinstance(command, Transfer):
            named = command.remote, command.local, command.windows
        for address in named:
            if isinstance(address, Address):
                touched[address.name].append(at)
    return touched


def _closures(sequence: Sequence[Command]) -> tuple[list[int], list[int]]:
    """For each command, those that can run from it on, and those that can run up to it."""
    graph = nx.DiGraph({at: [to for to in successors(one) if to != END] for at, one in enumerate(sequence)})
    later, earlier = (
        [sum(1 << other for other in {at, *related(graph, at)}) for at in range(len(sequence))]
        for related in (nx.descendants, nx.ancestors)
    )
    return later, earlier
