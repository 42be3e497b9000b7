"""Runs a module as native code in a process of its own, so that a crash does no harm."""

import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neura import libm
from neura.llvm.rewrites import iterations
from neura.llvm.structure.module import LlvmModule

TIME_LIMIT_SECONDS = 120
_SPARE_STACK_BYTES = 256 << 20
_SCRIPT = Path(__file__).with_name("process.py")
_CAUSES = {
    signal.SIGALRM: "has not ended after {seconds} s",
    signal.SIGFPE: "divides by zero",
    signal.SIGABRT: "aborts",
    signal.SIGSEGV: "touches memory outside its arrays",
    signal.SIGBUS: "touches memory outside its arrays",
}


class NativeFailure(Exception):
    """What the native code did instead of finishing, as a phrase such as `divides by zero`."""


class TooLong(NativeFailure):
    """A loop went past the limit on iterations."""


class NativeBuffer(NamedTuple):
    contents: np.ndarray
    symbol: str = ""
    """The variable, declared in the module, that it stands for."""
    address: int = 0
    """Where it must be; 0 for anywhere."""


class NativeAnswer(NamedTuple):
    content: Any
    """The buffers' contents, or None if the program reported instead: see `process`."""
    report: Any
    complaint: str
    """The last line of its standard error, ready to end a sentence."""


def run_isolated(
    module: LlvmModule,
    start: str,
    max_iterations: int,
    buffers: Sequence[NativeBuffer] = (),
    folder: Path | None = None,
    local_bytes: int = 0,
) -> NativeAnswer:
    """`start` defines `neura.start`, which is given a table of the buffers."""
    text = iterations.limited(module, max_iterations)
    text = text.replace('"Debug Info Version", i32 3', '"Debug Info Version", i32 0')  # LLVM then drops it
    request = {
        "text": f"{text}\n{start}",
        "buffers": [
            (pickle.PickleBuffer(bytes_of(data).data), symbol, address) for data, symbol, address in buffers
        ],
        "library": str(libm.object_file()),
        "maths": {name: libm.PREFIX + name for name in libm.FUNCTIONS},
    }
    answer, status, errors = _exchange(
        (TIME_LIMIT_SECONDS, _SPARE_STACK_BYTES + local_bytes, request), folder
    )
    complaint = "".join(f": {line.strip()[:200]}" for line in errors.strip().splitlines()[-1:])
    if status < 0:
        cause = _CAUSES.get(signal.Signals(-status), f"is killed by signal {-status}")
        raise NativeFailure(cause.format(seconds=TIME_LIMIT_SECONDS) + complaint)
    if answer is None:
        if "Traceback" in errors:
            raise RuntimeError(errors)
        raise NativeFailure(f"exits with status {status}{complaint}")
    kind, content = answer
    if kind == "too long":
        loop = f"the loop at line {content}" if content else "a loop"
        raise TooLong(f"goes past the limit of {max_iterations:,} iterations in {loop}")
    if kind == "failed":
        raise NativeFailure(content)
    return (
        NativeAnswer(content, None, complaint) if kind == "done" else NativeAnswer(None, content, complaint)
    )


def bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _exchange(request: object, folder: Path | None) -> tuple[Any, int, str]:
    """Pickles stream through the pipes, so that large arrays are not copied on the way."""
    command, answer = [sys.executable, "-P", str(_SCRIPT)], None
    with tempfile.TemporaryFile() as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, stderr=errors, cwd=folder, **pipes) as process:  # type: ignore[call-overload]
            try:
                with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                    pickle.dump(request, process.stdin, protocol=5)
                    process.stdin.close()
                    answer = pickle.load(process.stdout)
                process.wait()
            finally:
                process.kill()
        errors.seek(max(0, errors.tell() - 4096))
        return answer, process.returncode, errors.read().decode(errors="replace")
