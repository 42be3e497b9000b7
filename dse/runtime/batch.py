"""Running a fixed set of long jobs on Ray, with a progress bar."""

import pickle
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from typing import Any, TypeVar

from dse.runtime.address import ray_address
from dse.runtime.interrupts import deferred_interrupts
from dse.runtime.progress_bar import progress_bar
from dse.runtime.sandbox import Allowance
from dse.runtime.worker import SandboxJob
from userfiles.errors import InputError

Ticket = TypeVar("Ticket")
ALLOWANCE = Allowance(2 * 3600, 16 * 2**30)
_TURN_SECONDS = 0.2


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers: expected 1 or more, not {workers}")


def run_batch(
    calls: Mapping[Ticket, Callable[..., Any]],
    what: str,
    *shared: Any,
    workers: int | None,
    address: str | None,
) -> Generator[tuple[Ticket, Any], None, None]:
    """Each call's result, or its `Failure`, as it finishes. Every call gets the `shared` arguments."""
    check_workers(workers)
    if not calls:
        return
    from dse.runtime.cluster import connect  # Ray is slow to import

    with ExitStack() as stack:
        show = stack.enter_context(progress_bar(len(calls)))
        check_interrupts = stack.enter_context(deferred_interrupts())
        show("starting the workers", 0)
        cluster = connect(stack, ray_address(address), workers)
        keys = tuple(map(cluster.share, shared))
        for ticket, call in calls.items():
            cluster.submit(ticket, SandboxJob(ALLOWANCE, pickle.dumps(call), keys, mapper=None), alone=True)
        while left := len(cluster):
            show(f"{len(calls) - left} of {len(calls)} {what}, on {cluster.cores} cores", len(calls) - left)
            yield from cluster.collect(_TURN_SECONDS)
            check_interrupts()
