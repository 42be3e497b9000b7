"""Counts each loop's iterations in native code, so that a run that is too long stops in seconds."""

from dataclasses import replace

from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.module import LlvmModule

_COUNT = """
declare void @neura.too_long(i64)
define internal void @neura.count(ptr %left, i64 %line) {
  %before = load i64, ptr %left
  %after = sub i64 %before, 1
  store i64 %after, ptr %left
  %over = icmp eq i64 %before, 0
  br i1 %over, label %stop, label %go
stop:
  call void @neura.too_long(i64 %line)
  unreachable
go:
  ret void
}"""


def limited(module: LlvmModule, limit: int) -> str:
    """The module's text, in which a loop that goes past `limit` calls `neura.too_long`."""
    counters: list[str] = []

    def counting(function: LlvmFunction) -> LlvmFunction:
        blocks = {}
        for label, (*body, branch) in function.blocks.items():
            blocks[label] = body
            # Every loop has a branch to a block that is not listed after it.
            if any(target in blocks for target in branch.targets):
                counter, line = f"@neura.left{len(counters)}", module.debug.own_place(branch).line
                counters.append(f"{counter} = internal global i64 {limit}")
                body += branch.beside(f"call void @neura.count(ptr {counter}, i64 {line})")
            body.append(branch)
        return replace(function, blocks=blocks)

    functions = {name: counting(function) for name, function in module.functions.items()}
    return "\n".join([str(replace(module, functions=functions)), *counters, _COUNT])
