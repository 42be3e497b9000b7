"""Runs LLVM IR as native code, in a process of its own: a request on standard input, an answer on its output.

It is run as a script and imports neither NumPy nor this package, so that it starts quickly.
"""

import ctypes
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

import llvmlite.binding as llvm

_WORD = ctypes.c_size_t


class Process:
    def __init__(self, library: str, maths: dict[str, str]) -> None:
        """`maths` gives the symbol in the object file `library` of each function of `math.h`."""
        self._library, self._maths = library, maths
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what `main` prints
        self._libc = ctypes.CDLL(None)
        self._libc.calloc.restype = self._libc.realloc.restype = _WORD
        self._callbacks: list[Any] = []
        self._skipped: dict[str, None] = {}
        self._objects: dict[int, int] = {}
        """The size of each block of memory that the program has, by address, the newest last."""

    def answer(self, kind: str, content: object) -> NoReturn:
        pickle.dump((kind, content), self._answers)
        self._answers.flush()
        os._exit(0)

    def run(self, text: str, buffers: list[bytes]) -> NoReturn:
        """Calls `neura.start` with a table of the buffers, and answers with what they then hold."""
        engine = self._compile(text)
        memory = [ctypes.create_string_buffer(data, len(data) + 32) for data in buffers]
        table = (_WORD * len(memory))(*map(ctypes.addressof, memory))
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("neura.start"))(table)
        self.answer("done", [block.raw[:-32] for block in memory])

    def _compile(self, text: str) -> llvm.ExecutionEngine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0)
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        stand_ins = self._stand_ins()
        for value in (*module.functions, *module.global_variables):
            name = value.name
            if value.is_declaration and name in stand_ins:
                self._provide(name, stand_ins[name])
            elif value.is_declaration and not name.startswith("llvm.") and not hasattr(self._libc, name):
                self._provide(name, self._skipper(name))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(self._library)
        engine.finalize_object()
        for name, symbol in self._maths.items():
            llvm.add_symbol(name, engine.get_function_address(symbol))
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
        """Answers, for each address in the table, with the block that it is in: its start and its bytes."""
        found = []
        for address in (_WORD * count).from_address(table):
            blocks = reversed(self._objects.items())
            start, size = next(((at, size) for at, size in blocks if at and 0 <= address - at < size), (0, 0))
            found.append((address, start, ctypes.string_at(address, start + size - address) if size else b""))
        self.answer("done", (found, list(self._skipped)))


if __name__ == "__main__":
    text, buffers, seconds, stack_bytes, library, maths = pickle.load(sys.stdin.buffer)
    signal.alarm(seconds)  # ends this process even if its parent has gone
    threading.stack_size(stack_bytes)
    threading.Thread(target=Process(library, maths).run, args=(text, buffers)).start()
