"""Which jobs share a task, and which run again when a task is lost."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dse.runtime.sandbox import Failure
from dse.runtime.worker import SandboxJob, Timed

BATCH_SECONDS, LARGEST_BATCH = 0.1, 32
"""Short jobs share a task, since each task costs Ray about a millisecond on either side."""
ATTEMPTS = 3
"""A job that is killed from outside this often, as by a system short of memory, is taken to be the cause."""
NODE_ATTEMPTS = 20
"""Nodes go away for reasons of their own, so this many may do so under one job before it is blamed."""


@dataclass(eq=False)
class QueuedJob:
    ticket: Any
    job: SandboxJob
    alone: bool
    losses: int = 0
    nodes_lost: int = 0


Batch = tuple[QueuedJob, ...]


class JobQueue:
    def __init__(self) -> None:
        self.waiting: deque[QueuedJob] = deque()
        self._seconds: deque[float] = deque([BATCH_SECONDS], maxlen=LARGEST_BATCH)

    @property
    def batch_size(self) -> int:
        """By the time that the latest jobs took."""
        return int(min(max(BATCH_SECONDS * len(self._seconds) / sum(self._seconds), 1), LARGEST_BATCH))

    def take(self, tasks: int) -> Batch:
        """The next task's jobs, leaving enough for so many tasks in all."""
        size, taken = min(self.batch_size, len(self.waiting) // tasks), [self.waiting.popleft()]
        while len(taken) < size and not (taken[0].alone or self.waiting[0].alone):
            taken.append(self.waiting.popleft())
        return tuple(taken)

    def finish(self, batch: Batch, done: Sequence[Timed]) -> Iterator[tuple[Any, Any]]:
        """Tickets and results, given those of the batch's first jobs. Jobs without a verdict wait again."""
        self.waiting.extendleft(reversed(batch[len(done) :]))
        for queued, (result, seconds) in zip(batch, done, strict=False):
            if not (isinstance(result, Failure) and result.status == "lost"):
                if seconds and not queued.alone:
                    self._seconds.append(seconds)
                yield queued.ticket, result
                continue
            queued.alone, queued.losses = True, queued.losses + 1
            if queued.losses == ATTEMPTS:
                yield queued.ticket, Failure("crashed", f"{result.message}, {ATTEMPTS} times")
            else:
                self.waiting.append(queued)

    def lose(self, batch: Batch, cause: str, *, with_node: bool) -> Iterator[tuple[Any, Any]]:
        """Any job of a batch may be the cause, so none is blamed until it has been lost alone."""
        for queued in batch:
            queued.alone, queued.nodes_lost = True, queued.nodes_lost + with_node
        is_blamed = len(batch) == 1 and not (with_node and batch[0].nodes_lost < NODE_ATTEMPTS)
        return self.finish(batch, [Timed(Failure("lost", cause), 0)] * is_blamed)
