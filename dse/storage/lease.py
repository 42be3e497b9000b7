"""One writer to a results folder at a time."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from threading import Event, Lock, Thread
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from dse.storage.folder import Folder
from dse.storage.store import PROGRESS, Progress, Store, json_bytes
from userfiles.errors import InputError

LOCK = ".lock"
HEARTBEAT_SECONDS = 3
PROGRESS_BYTES = 640
SETTLE_SECONDS = 1
"""In an object store the last write wins: of drivers that start together, the others then find its token."""


class Lease:
    """The right to write, and the progress file that shows who has it."""

    def __init__(self, folder: Folder, planned_designs: int) -> None:
        self._store = Store(folder)
        self._writing = Lock()
        now = time.time()
        self.progress = Progress(
            "running", socket.gethostname(), os.getpid(), uuid4().hex, now, now, planned_designs
        )

    def note(self, **changes: Any) -> None:
        """Changes what the next heartbeat says."""
        self.progress = replace(self.progress, **changes)

    def check(self) -> None:
        """A driver that slept for long may find that another has taken its place in an object store."""
        if not self._store.folder.local:
            with self._writing:
                holder = self._store.progress()
            if holder and holder.token != self.progress.token:
                raise _taken(self._store)

    def publish(self) -> None:
        with self._writing:
            # Always one size: a reader of an object store asks for the size first, and the bytes later.
            content = json_bytes(replace(self.progress, updated=time.time())).ljust(PROGRESS_BYTES)
            self._store.folder.write(PROGRESS, content)

    def renew(self) -> None:
        with suppress(InputError):  # the next write of rows meets the same fault, and reports it
            self.check()
            self.publish()


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Refuses a second writer. On a disk the kernel holds the lock, and frees it however its holder ends."""
    store = Store(folder)
    with ExitStack() as stack:
        if folder.local:
            with folder.reporting("write"):
                folder.local.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(folder.local / LOCK, blocking=False))
                except Timeout:
                    raise _taken(store) from None
        elif (holder := store.progress()) and holder.running:
            raise _taken(store)
        yield


@contextmanager
def leased(folder: Folder, planned_designs: int) -> Iterator[Lease]:
    with locked(folder):
        lease = Lease(folder, planned_designs)
        lease.publish()
        if not folder.local:
            time.sleep(SETTLE_SECONDS)
            lease.check()
        over = Event()

        def beat() -> None:
            while not over.wait(HEARTBEAT_SECONDS):
                lease.renew()

        heart = Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield lease
        finally:
            over.set()
            heart.join()
            if lease.progress.state == "running":
                lease.note(state="interrupted")
            lease.renew()


def _taken(store: Store) -> InputError:
    holder = store.progress()
    who = (
        f"process {holder.pid} on {holder.host}"
        if holder and holder.state == "running"
        else "another process"
    )
    return InputError(
        f"{store.folder.name}: {who} is writing these results; wait for it, or use another folder"
    )
