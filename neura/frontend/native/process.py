"""Runs LLVM IR as native code, in a process of its own: a request on standard input, an answer on its output.

It is run as a script and imports neither NumPy nor this package, so that it starts quickly.
"""

import ctypes
import mmap
import os
import pickle
import signal
import sys
import threading
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NoReturn

import llvmlite.binding as llvm

_WORD = ctypes.c_size_t
_SLACK = 32
"""Bytes after each buffer, for loads whose result the kernel does not use."""


class Process:
    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what `main` prints
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._libc = ctypes.CDLL(None)
        self._libc.calloc.restype = self._libc.mmap.restype = _WORD
        self._callbacks: list[Any] = []
        self._skipped: dict[str, None] = {}
        self._objects: dict[int, int] = {}
        """The size of each block of memory that the program has, by address, the newest last."""

    def answer(self, kind: str, content: object) -> NoReturn:
        pickle.dump((kind, content), self._answers, protocol=5)
        self._answers.flush()
        os._exit(0)

    def run(
        self, text: str, buffers: list[tuple[bytes, str, int]], library: str, maths: dict[str, str]
    ) -> NoReturn:
        """Calls `neura.start` with a table of the buffers, and answers with what they then hold.

        `maths` gives the symbol, in the object file `library`, of each function of `math.h`.
        """
        symbols, memory = [symbol for _, symbol, _ in buffers], []
        while buffers:  # one at a time, so that there is only one copy of the rest
            data, _, address = buffers.pop(0)
            memory.append(self._mapped(data, address))
        table = (_WORD * len(memory))(*map(ctypes.addressof, memory))
        engine = self._compile(text, library, maths, dict(zip(symbols, table, strict=True)))
        os.ftruncate(2, os.lseek(2, 0, os.SEEK_SET))  # LLVM's warnings are not the program's
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("neura.start"))(table)
        self.answer("done", [pickle.PickleBuffer(block) for block in memory])

    def _mapped(self, data: bytes, wanted: int) -> ctypes.Array[ctypes.c_char]:
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        address = self._libc.mmap(_WORD(wanted), _WORD(len(data) + _SLACK), access, flags, -1, _WORD(0))
        if address == _WORD(-1).value or wanted not in (0, address):
            self.answer("failed", "cannot get the memory for its arrays")
        block = (ctypes.c_char * len(data)).from_address(address)
        memoryview(block).cast("B")[:] = data
        return block

    def _compile(
        self, text: str, library: str, maths: dict[str, str], variables: dict[str, int]
    ) -> llvm.ExecutionEngine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0)
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        stand_ins = self._stand_ins()
        for value in (*module.functions, *module.global_variables):
            name = value.name
            if name in variables:
                continue
            if value.is_declaration and name in stand_ins:
                self._provide(name, stand_ins[name])
            elif value.is_declaration and not name.startswith("llvm.") and not hasattr(self._libc, name):
                self._provide(name, self._skipper(name))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(library)
        engine.finalize_object()
        for name, symbol in maths.items():
            llvm.add_symbol(name, engine.get_function_address(symbol))
        for name, address in variables.items():
            llvm.add_symbol(name, address)
        engine.add_module(module)
        engine.finalize_object()
        return engine

    def _provide(self, name: str, function: Callable[..., int | None]) -> None:
        count = function.__code__.co_argcount - hasattr(function, "__self__")
        callback = ctypes.CFUNCTYPE(_WORD, *[_WORD] * count)(lambda *words: function(*words) or 0)
        self._callbacks.append(callback)
        llvm.add_symbol(name, ctypes.cast(callback, ctypes.c_void_p).value)

    def _skipper(self, name: str) -> Callable[[], None]:
        """Published benchmarks call functions for input and output that they do not come with."""
        return lambda: self._skipped.setdefault(name)

    def _stand_ins(self) -> dict[str, Callable[..., int | None]]:
        """They tell us where each array ends, and make a run repeatable."""
        ignored = ("time", "__cxa_atexit", "atexit", "polybench_timer_start", "polybench_flush_cache")
        return {
            **dict.fromkeys(ignored, lambda: 0),
            **dict.fromkeys(("malloc", "_Znwm", "_Znam"), self._allocate),
            **dict.fromkeys(("free", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"), self._free),
            **dict.fromkeys(("aligned_alloc", "memalign"), lambda _alignment, size: self._allocate(size)),
            "calloc": lambda count, size: self._allocate(count * size),
            "polybench_alloc_data": lambda count, size: self._allocate(count * (size & 0xFFFFFFFF)),
            "realloc": self._reallocate,
            "posix_memalign": self._allocate_into,
            "__assert_fail": self._assertion_failed,
            "neura.global": self._record,
            "neura.local": lambda address, size: self._record(ctypes.memset(address, 0, size), size),
            "neura.too_long": lambda line: self.answer("too long", line),
            "neura.arrived": self._arrived,
        }

    def _record(self, address: int, size: int) -> int:
        self._objects.pop(address, None)
        self._objects[address] = size
        return address

    def _allocate(self, size: int) -> int:
        return self._record(self._libc.calloc(_WORD(1), _WORD(size)), size)

    def _allocate_into(self, result: int, _alignment: int, size: int) -> None:
        _WORD.from_address(result).value = self._allocate(size)

    def _reallocate(self, old: int, size: int) -> int:
        new = self._allocate(size)
        ctypes.memmove(new, old, min(size, self._objects.get(old, 0)))
        self._free(old)
        return new

    def _free(self, address: int) -> None:
        if self._objects.pop(address, None) is not None:
            self._libc.free(_WORD(address))

    def _assertion_failed(self, text: int, _file: int, line: int) -> None:
        condition = ctypes.string_at(text).decode(errors="replace")
        self.answer("failed", f"fails the assertion '{condition}' at line {line & 0xFFFFFFFF}")

    def _arrived(self, table: int, count: int) -> None:
        """Reports each address in the table with its block, and the bytes of all the blocks that matter.

        The table holds pairs: an address, and whether to follow the pointers in its block.
        """
        found, followed, words = [], [], (_WORD * (2 * count)).from_address(table)
        for address, follow in zip(words[::2], words[1::2], strict=True):
            blocks = reversed(self._objects.items())
            found.append((address, next((at for at, size in blocks if at and 0 <= address - at < size), 0)))
            followed += [found[-1][1]] * follow
        starts = {start for _, start in found} | self._reachable(followed)
        contents = {start: ctypes.string_at(start, self._objects[start]) for start in starts - {0}}
        self.answer("report", (found, contents, list(self._skipped)))

    def _reachable(self, pending: list[int]) -> set[int]:
        starts, seen = sorted(self._objects), set(pending)
        for block in filter(None, pending):
            for word in (_WORD * (self._objects[block] // 8)).from_address(block):
                start = starts[bisect_right(starts, word) - 1]
                if 0 <= word - start <= self._objects[start] and start not in seen:
                    seen.add(start)
                    pending.append(start)
        return seen


def main() -> None:
    seconds, stack_bytes, request = pickle.load(sys.stdin.buffer)
    signal.alarm(seconds)  # ends this process even if its parent has gone
    threading.stack_size(stack_bytes)
    threading.Thread(target=Process().run, kwargs=request).start()


if __name__ == "__main__":
    main()
