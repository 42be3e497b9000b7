"""Fetches a nest's first tiles while earlier code runs, such as a layer's weights during the one before."""

from itertools import takewhile

from arch_space.command_format import DMA_QUEUE
from neura.ir.sequence import COMMAND, END, Await, Transfer
from neura.passes.optimise.nest import Item, Loop, Step, loops
from neura.passes.streaming.canonical import defined_in
from neura.passes.streaming.tiling import Tiling


def is_unconditional(item: Item) -> bool:
    return isinstance(item, Loop) and not any(loop.guard or loop.nonempty for loop in loops([item]))


def only_loads(tiling: Tiling) -> bool:
    """Whether all its transfers end before it computes."""
    return not tiling.order and not any(one.footprint.is_written for one in tiling.moved)


def prefetch(body: list[Item], streamed: list[Item], earlier: list[Item]) -> None:
    """Moves the transfers that a nest starts with, and what sets their windows, up to `earlier`.

    If that is a streamed nest itself, they follow its wait for its own data. Nothing else lies between that
    transfers, so DRAM holds the same as it would later.
    """
    head = list(takewhile(lambda item: isinstance(item, Step) and not _is(item, Await), streamed))
    transfers, used = sum(_is(item, Transfer) for item in head), {use for item in head for use in item.uses()}
    if not transfers:
        return
    wait = next((item for item in earlier if _is(item, Await)), None)
    start = old = body.index(head[0])
    limit = body.index(wait) + 1 if wait else body.index(earlier[0])
    while start > limit and used.isdisjoint(defined_in([body[start - 1]])):
        start -= 1
    passed = body[start:old]
    for step in (item for item in passed if isinstance(item, Step) and _is(item, Await)):
        step.attrs = {COMMAND: Await(min(transfers, DMA_QUEUE), END)}
    body[start : old + len(head)] = head + passed


def _is(item: Item, command: type) -> bool:
    return isinstance(item, Step) and isinstance(item.attrs.get(COMMAND), command)
