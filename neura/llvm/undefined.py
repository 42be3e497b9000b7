"""Arithmetic that C leaves undefined for some operands: noticing it in a run, and giving it a meaning."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from neura.llvm.module import Definition
from neura.llvm.syntax import NAME

FLAG = "@neura.undefined"
_VALUE = r"[^,\s]+"


class _Rule(NamedTuple):
    """Templates of the pattern's groups; `own` is a fresh name."""

    pattern: str
    test: str
    """Instructions that make `own` true if the result is undefined."""
    defined: str
    """The same operation, with a result for all operands."""


def _conversion(sign: str, type: str, below: str, above: str) -> _Rule:
    return _Rule(
        rf"fpto{sign}i (?P<real>float|double) (?P<x>{_VALUE}) to {type}\b",
        f"{{own}}.low = fcmp ule {{real}} {{x}}, {below}\n{{own}}.high = fcmp oge {{real}} {{x}}, {above}\n"
        "{own} = or i1 {own}.low, {own}.high",
        f"{{own}} = fptosi {{real}} {{x}} to i64{{place}}\n  {{result}} = trunc i64 {{own}} to {type}",
    )


_RULES = (
    _Rule(
        rf"(?P<op>add|sub|mul)(?: nuw)? nsw (?P<type>i\d+) (?P<a>{_VALUE}), (?P<b>{_VALUE})",
        "{own}.pair = call {{ {type}, i1 }} @llvm.s{op}.with.overflow({type} {a}, {type} {b})\n"
        "{own} = extractvalue {{ {type}, i1 }} {own}.pair, 1",
        "{result} = {op} {type} {a}, {b}",
    ),
    _Rule(
        rf"(?P<op>shl|lshr|ashr) i(?P<bits>32|64) (?P<a>{_VALUE}), (?P<b>%{NAME})",
        "{own} = icmp uge i{bits} {b}, {bits}",
        "{own} = urem i{bits} {b}, {bits}{place}\n  {result} = {op} i{bits} {a}, {own}",
    ),
    _Rule(
        rf"(?P<call>call .*@llvm\.ct[lt]z\.\w+)\((?P<x>i\d+ {_VALUE}), i1 true\)",
        "{own} = icmp eq {x}, 0",
        "{result} = {call}({x}, i1 false)",
    ),
    *(
        _conversion("s", f"i{bits}", f"{-(2 ** (bits - 1)) - 1}.0", f"{2 ** (bits - 1)}.0")
        for bits in (8, 16)
    ),
    _conversion("s", "i32", f"{-(2**31) - 256}.0", f"{2**31}.0"),  # the next `float` below the range
    *(_conversion("u", f"i{bits}", "-1.0", f"{2**bits}.0") for bits in (8, 16, 32)),
)
_RAISE_FLAG = (
    f"\n{{own}}.before = load i1, ptr {FLAG}\n{{own}}.ever = or i1 {{own}}.before, {{own}}\n"
    f"store i1 {{own}}.ever, ptr {FLAG}\n{{instruction}}"
)


def defined(text: str) -> str:
    """The module, in which signed integers wrap, shift counts wrap, and conversions go through 64 bits."""
    return _rewritten(text, "defined", lambda rule: f"  {rule.defined}{{place}}")


def watched(function: Definition) -> Definition:
    """The function, setting FLAG whenever one of its results is undefined."""
    return replace(function, body=_rewritten(function.body, "watch", lambda rule: rule.test + _RAISE_FLAG))


def _rewritten(text: str, purpose: str, template: Callable[[_Rule], str]) -> str:
    for index, rule in enumerate(_RULES):
        line = rf"(?m)^(?P<instruction>  (?P<result>%{NAME}) = {rule.pattern}(?P<place>(?:, !.*)?))$"
        text = re.sub(line, partial(_filled, template(rule), f"%neura.{purpose}{index}"), text)
    return text


def _filled(template: str, prefix: str, match: re.Match[str]) -> str:
    return template.format(own=f"{prefix}.{match.start()}", **match.groupdict())
