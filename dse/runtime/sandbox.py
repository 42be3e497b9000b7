"""Calling a function in a helper process, under limits of time and memory.

Native code that hangs or crashes takes only the helper with it. The Ray worker lives to say what happened,
so a design's fault is never confused with a lost node.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Literal, NamedTuple

import psutil

POLL_SECONDS = 0.05
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_PR_SET_PDEATHSIG = 1


class Allowance(NamedTuple):
    seconds: float
    memory_bytes: float
    """Beyond what the helper holds when the call starts."""


UNLIMITED = Allowance(float("inf"), float("inf"))


class Failure(NamedTuple):
    """`lost` is no verdict on the call: something else ended it, and it may be tried again."""

    status: Literal["timeout", "crashed", "lost"]
    message: str


class Sandbox:
    def __init__(self) -> None:
        self._channel, theirs = Pipe()
        with theirs:
            self._helper = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # so that what it starts can be ended with it
            )
        self._gauge = psutil.Process(self._helper.pid)

    @property
    def alive(self) -> bool:
        return not self._channel.closed and self._helper.poll() is None

    def call(self, allowance: Allowance, function: Callable[..., Any], *arguments: Any) -> Any:
        """What the function returns, or a `Failure`, after which this sandbox is closed."""
        try:
            ceiling = self._gauge.memory_info().rss + allowance.memory_bytes
            self._channel.send((function, arguments))
            result = self._watch(allowance, ceiling) or self._channel.recv()
        except (EOFError, OSError, psutil.Error):
            result = _death(self._helper.wait())
        if isinstance(result, Failure):
            self.close()
        return result

    def close(self) -> None:
        if not self._channel.closed:
            self._channel.close()
            with suppress(ProcessLookupError):
                os.killpg(self._helper.pid, signal.SIGKILL)
            self._helper.wait()

    def _watch(self, allowance: Allowance, ceiling: float) -> Failure | None:
        spent, last = 0.0, time.monotonic()
        while not self._channel.poll(POLL_SECONDS):
            now = time.monotonic()
            spent, last = spent + min(now - last, 1), now  # a longer gap is a suspended machine, not work
            if self._gauge.memory_info().rss > ceiling:
                return Failure(
                    "crashed", f"needed more than {allowance.memory_bytes / 2**20:.0f} MiB of memory"
                )
            if spent > allowance.seconds:
                return Failure("timeout", f"took more than {allowance.seconds:g} s")
        return None


def _death(code: int) -> Failure:
    if code >= 0:
        return Failure("crashed", f"the process exited with status {code}")
    status: Literal["lost", "crashed"] = "lost" if -code in _SENT_FROM_OUTSIDE else "crashed"
    return Failure(status, f"the process ended with signal {-code} ({signal.strsignal(-code)})")


def serve(descriptor: int) -> None:
    """The helper's main loop."""
    if sys.platform == "linux":  # end with the worker, even in the middle of native code
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    channel = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError):
        while True:
            channel.send(_attempt(*channel.recv()))


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}:{place.lineno}"
        return Failure("crashed", f"{type(error).__name__} at {where}: {error}")
