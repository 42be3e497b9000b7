"""Counts each loop's iterations in native code, so that a run that is too long stops in seconds."""

import re
from dataclasses import replace

from neura.llvm.module import Definition, Module
from neura.llvm.syntax import NAME

_LABEL_OR_BRANCH = re.compile(rf"(?m)^(?:(?P<label>{NAME}):|  (?:br|switch) .*(?:\n    i\d+ .*)*)")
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


def limited(module: Module, functions: dict[str, Definition], limit: int) -> str:
    """The module with only these functions. A loop that goes past `limit` calls `neura.too_long`."""
    counters: list[str] = []

    def counting(function: Definition) -> Definition:
        earlier: set[str] = set()

        def count(match: re.Match[str]) -> str:
            if match["label"]:
                earlier.add(match["label"])
            # Every loop has a branch to a block that is listed before it.
            if match["label"] or earlier.isdisjoint(re.findall(rf"label %({NAME})", match[0])):
                return match[0]
            counter, line = f"@neura.left{len(counters)}", module.debug.own_place(match[0]).line
            counters.append(f"{counter} = internal global i64 {limit}")
            return f"  call void @neura.count(ptr {counter}, i64 {line})\n{match[0]}"

        return replace(function, body=_LABEL_OR_BRANCH.sub(count, function.body))

    text = module.rewritten({name: counting(function) for name, function in functions.items()})
    return "\n".join([text, *counters, _COUNT])
