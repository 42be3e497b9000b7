"""Measures how much of a kernel a run exercises: which loops it enters, and which elements it touches."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from neura.frontend.seeded.sizes import Work
from neura.ir import I8, Address, Const, Function, Global
from neura.ir.records import BYTE
from neura.llvm.expansions.builder import Builder
from neura.llvm.loops import natural_loops
from neura.llvm.memory.address_space import Buffer
from neura.llvm.memory.pointers import Pointers
from neura.passes.buffers import address_of
from neura.passes.rewrite import copy_function, jumps_from, reverse_postorder
from neura.state import State


class Coverage:
    def __init__(self, function: Function, arrays: Mapping[Buffer, int]) -> None:
        """`arrays` holds the bytes of each buffer whose elements are to be counted."""
        self.function = copy_function(function)
        """With the same blocks. It marks the elements that it touches."""
        self.dimensions: set[int] = set()
        """Of those arrays, as far as the strides of their accesses tell."""
        self._loops, self._marks = natural_loops(function), list[str]()
        self._lengths = {label: len(block.ops) for label, block in function.blocks.items()}
        self._later = _later_blocks(function) if self._loops else {}
        if arrays:
            self._instrument(arrays)

    def work(self, state: State, block_counts: Mapping[int, int]) -> Work:
        marks = (state.globals[name] for name in self._marks)
        return Work(
            self._idle_loops(block_counts),
            tuple(np.count_nonzero(touched) / touched.size for touched in marks),
            sum(count * self._lengths[label] for label, count in block_counts.items()),
            max((self.depth(header) for header in self._loops if block_counts[header]), default=0),
        )

    def depth(self, header: int) -> int:
        return sum(header in members for members in self._loops.values())

    def line(self, header: int) -> int:
        """Of the loop's branch back."""
        branches = (self.function.blocks[label].ops[-1] for label in sorted(self._loops[header]))
        return next(op.line for op in branches if any(jump.label == header for jump in op.jumps))

    def _idle_loops(self, block_counts: Mapping[int, int]) -> tuple[int, ...]:
        """Without those whose alternative ran, as the other arm of an `if`."""
        ran = [header for header in self._loops if block_counts[header]]
        return tuple(
            header
            for header in self._loops
            if not block_counts[header]
            and all(header in self._later[other] or other in self._later[header] for other in ran)
        )

    def _instrument(self, arrays: Mapping[Buffer, int]) -> None:
        pointers, build = Pointers(self.function), Builder()
        strides: dict[Buffer, set[int]] = {
            one: {size, pointers.dtype(one).itemsize} for one, size in arrays.items()
        }
        marks: dict[frozenset[Buffer], Address] = {}
        for block in self.function.blocks.values():
            ops, block.ops, build.block = block.ops, [], block
            for op in ops:
                block.ops.append(op)
                buffers = pointers.buffers(address_of(op)) if op.name in ("load", "store", "gep") else set()
                if not buffers or not buffers <= arrays.keys():
                    continue
                if op.name == "gep":
                    for buffer in buffers:
                        strides[buffer].update(map(abs, op.attrs["strides"]))
                    continue
                shift = min(pointers.dtype(buffer).itemsize for buffer in buffers).bit_length() - 1
                mark = marks.setdefault(frozenset(buffers), Address(f"neura.touched{len(marks)}"))
                if mark.name not in self.function.globals:
                    elements = (max(map(arrays.__getitem__, buffers)) - 1 >> shift) + 1
                    self.function.globals[mark.name] = Global(bytes(elements), BYTE)
                # The low bits of the interpreter's pointers are the offset in their buffer.
                index = build.binary("lshr", build.resize(build.bits(address_of(op)), 32), shift)
                build.effect("store", Const(I8, 1), build.address(mark, 0, (index, 1)))
        self._marks = [mark.name for mark in marks.values()]
        pairs = (pair for steps in strides.values() for pair in permutations(steps - {0}, 2))
        self.dimensions = {outer // inner for outer, inner in pairs if outer % inner == 0}


def _later_blocks(function: Function) -> dict[int, set[int]]:
    """What can follow each block without going round a loop."""
    later: dict[int, set[int]] = {}
    for label in reversed(reverse_postorder(function)):
        ahead = [jump.label for jump in jumps_from(function.blocks[label]) if jump.label in later]
        later[label] = set(ahead).union(*(later[target] for target in ahead))
    return later
