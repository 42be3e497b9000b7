"""Ctrl-C and its kin, held back until the driver is at a point where it can stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__("what has finished is stored; the same call resumes")
        self.number = number


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Gives a function that raises `Interrupted` once a signal has come. A second Ctrl-C raises at once."""
    received: list[int] = []

    def handle(number: int, _frame: object) -> None:
        if received and number == signal.SIGINT:
            raise Interrupted(number)
        received.append(number)

    def check() -> None:
        if received:
            raise Interrupted(received[0])

    on_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as SIGHUP is under nohup, stays so.
    handled = [number for number in _SIGNALS if on_main_thread and signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in handled}
    try:
        yield check
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
