"""Signed overflow, which C leaves undefined and the machine wraps."""

import re
from dataclasses import replace

from neura.frontend.llvm.module import Definition
from neura.frontend.llvm.syntax import NAME

FLAG = "@neura.overflowed"
_PROMISE = re.compile(
    rf"(?m)^(  %{NAME} = (add|sub|mul)(?: nuw)?) nsw( (i\d+) ([^,\s]+), ([^,\s]+)(?:, !.*)?)$"
)


def wrapping(text: str) -> str:
    """The module without its promises that signed arithmetic does not overflow."""
    return _PROMISE.sub(r"\1\3", text)


def watched(function: Definition) -> Definition:
    """The function, setting FLAG whenever it breaks such a promise."""

    def watch(match: re.Match[str]) -> str:
        _, operation, _, type, left, right = match.groups()
        own, pair = f"%neura.watch{match.start()}", f"{{ {type}, i1 }}"
        return (
            f"{own} = call {pair} @llvm.s{operation}.with.overflow({type} {left}, {type} {right})\n"
            f"{own}.now = extractvalue {pair} {own}, 1\n"
            f"{own}.before = load i1, ptr {FLAG}\n"
            f"{own}.ever = or i1 {own}.before, {own}.now\n"
            f"store i1 {own}.ever, ptr {FLAG}\n{match[0]}"
        )

    return replace(function, body=_PROMISE.sub(watch, function.body))
