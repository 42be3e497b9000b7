"""The loops of a control-flow graph, and the promises that a source makes about them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from neura.ir import Function
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.source_map import SourceLocation
from neura.passes.rewrite import jumps_from, reverse_postorder

LoopStart = tuple[SourceLocation, int]
"""With the column, since two loops may start on one line."""
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"')
# Clauses such as `safelen` and `private` leave dependences between iterations, so they do not match.
_PROMISE = re.compile(
    r"\s*#pragma\s+((GCC\s+|_CRI\s+)?ivdep|omp\s+simd([\s,]+(simdlen|aligned|linear|reduction)\s*\([^)]*\))*)\s*"
)


def natural_loops(function: Function) -> dict[int, set[int]]:
    """The blocks of each loop, by header. A cycle with several entries also gets blocks that lead to it."""
    rank = {label: at for at, label in enumerate(reverse_postorder(function))}
    predecessors: dict[int, list[int]] = defaultdict(list)
    for label in rank:
        for jump in jumps_from(function.blocks[label]):
            predecessors[jump.label].append(label)
    loops = {}
    for header in rank:
        if pending := [label for label in predecessors[header] if rank[label] >= rank[header]]:
            members = loops[header] = {header}
            while pending:
                if (label := pending.pop()) not in members:
                    members.add(label)
                    pending += predecessors[label]
    return loops


def blocks_after(function: Function, start: int, avoided: Collection[int] = ()) -> set[int]:
    """Those that can run after `start` without passing one that is `avoided`."""
    found: set[int] = set()
    pending = [start]
    while pending:
        fresh = {jump.label for jump in jumps_from(function.blocks[pending.pop()])}.difference(found, avoided)
        found |= fresh
        pending += fresh
    return found


def promised_loops(module: LlvmModule, preprocessed: Iterable[str]) -> frozenset[LoopStart]:
    """Those under `#pragma ivdep` or `#pragma omp simd`, both of which clang passes over."""
    lines = {
        module.debug.sources.locate("", *line) for text in preprocessed for line in _lines_promised(text)
    }
    functions = module.functions.values() if lines else ()
    starts = {loop_start(module, block[-1]) for function in functions for block in function.blocks.values()}
    outermost = dict(sorted((start for start in starts if start[0] in lines), reverse=True))
    return frozenset(outermost.items())


def _lines_promised(preprocessed: str) -> Iterable[tuple[str, int]]:
    file, number, promised = "", 0, False
    for line in preprocessed.split("\n") if "#pragma" in preprocessed else ():
        if marker := _LINE_MARKER.match(line):
            file, number = marker[2], int(marker[1]) - 1
            continue
        number += 1
        if line.lstrip().startswith("#"):
            promised |= bool(_PROMISE.fullmatch(line))
        elif promised and line.strip():
            promised = False
            yield file, number


def loop_start(module: LlvmModule, latch: LlvmInstruction) -> LoopStart:
    nodes = module.debug.children(dict(latch.metadata), "llvm.loop")
    start = next((node for node in nodes if "line" in node), {})
    return module.debug.place(start), int(start.get("column", 0))


def is_parallel(module: LlvmModule, latch: LlvmInstruction, promised: Collection[LoopStart]) -> bool:
    """Whether the source says that this branch's loop carries no dependence through memory."""
    if "llvm.loop" not in latch.metadata:
        return False
    properties = module.debug.listed_texts(latch.metadata["llvm.loop"])
    return loop_start(module, latch) in promised or any("parallel_accesses" in text for text in properties)
