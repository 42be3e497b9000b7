"""Gives a module one meaning, whichever processor and compiler flags it was written for."""

import re

from neura.llvm.syntax import NAME
from neura.llvm.unset import zeroed_scalars

_TUNING = r' (?:noinline|optnone|optsize|minsize|"(?:target-\w+|tune-cpu|[\w-]+-fp-math)"="[^"]*")'
_FAST_MATH = (
    rf"(?m)^(  (?:%{NAME} = )?(?:\w*tail )?\w+)(?: (?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc)\b)+"
)
_CALL = rf"(?m)^  (%{NAME}) = .*@llvm\.{{}}\.\w+\(([^,]+?)(?: noundef)? (\S+), {{}}\)(.*)"


def portable(text: str) -> str:
    text = re.sub(r"(?m)^attributes #.*", _untuned, text)
    text = re.sub(r"(?m)^\$.*\n|,? comdat(?:\([^)]*\))?(?=,| |$)", "", text)
    # Nothing else is linked in, so `inline` functions and the like must be kept.
    text = re.sub(rf"(?m)^(define |@{NAME} = )available_externally ", r"\1linkonce_odr ", text)
    text = zeroed_scalars(text)
    text = re.sub(_FAST_MATH, r"\1", text)
    text = re.sub(_CALL.format("fmuladd", r"[^,]*?(\S+), [^,]*?(\S+)"), _unfused, text)
    text = re.sub(_CALL.format("pow", r"\w+ 2\.0+e\+00"), _squared, text)
    # `minnum` may give either zero; the machine puts -0.0 below 0.0.
    return text if "imumnum." in text else re.sub(r"@llvm\.(min|max)num\.", r"@llvm.\1imumnum.", text)


def _untuned(group: re.Match[str]) -> str:
    return re.sub(_TUNING, "", group[0]).replace("{ }", "{ nounwind }")


def _location(rest: str) -> str:
    return "".join(re.findall(r", !dbg !\d+", rest))


def _unfused(call: re.Match[str]) -> str:
    result, type, first, second, addend, rest = call.groups()
    product = f"%product.{call.start()}"
    return (
        f"  {product} = fmul {type} {first}, {second}{_location(rest)}\n"
        f"  {result} = fadd {type} {product}, {addend}{_location(rest)}"
    )


def _squared(call: re.Match[str]) -> str:
    """As gcc has it, and it needs no `fmath` unit."""
    result, type, base, rest = call.groups()
    return f"  {result} = fmul {type} {base}, {base}{_location(rest)}"
