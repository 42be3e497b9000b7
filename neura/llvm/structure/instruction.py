"""One LLVM instruction, parsed far enough to be inspected, changed and printed again."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from neura.llvm.structure.syntax import NAME, STARTS_A_VALUE, split, symbol

FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
_FLAGS = "|".join((*FAST_MATH, "nuw", "nsw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds"))
_LINE = re.compile(rf"\s*(?:(%{NAME}) = )?(?:\w*tail )?(\w+)((?: (?:{_FLAGS})\b)*) ?(.*)")
_ATTACHMENT = re.compile(r",? !([\w.]+) (!\d+)")
_CALLEE = re.compile(rf"(@{NAME})\(")
_LOCAL = re.compile(rf"%{NAME}")
_TARGET = re.compile(rf"label (%{NAME})")


class TypedValue(NamedTuple):
    type: str
    value: str

    @staticmethod
    def parse(text: str) -> "TypedValue":
        """Drops the attributes between the two, as in `ptr noundef align 4 %x`."""
        type, *words = split(text, " ")
        while not STARTS_A_VALUE.fullmatch(words[0]):
            del words[: 1 + (words[0] == "align")]
        return TypedValue(type, " ".join(words))

    def __str__(self) -> str:
        return f"{self.type} {self.value}"


def detach_metadata(text: str) -> tuple[str, dict[str, str]]:
    """The text without attachments such as `!dbg !7`, and those by kind."""
    if "!" not in text:
        return text, {}
    return _ATTACHMENT.sub("", text), dict(_ATTACHMENT.findall(text))


@dataclass(frozen=True, slots=True, eq=False)
class LlvmInstruction:
    result: str
    """With its `%`; empty if there is none."""
    opcode: str
    operands: str
    """As LLVM prints them."""
    flags: tuple[str, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def parse(line: str) -> "LlvmInstruction":
        line, metadata = detach_metadata(line)
        result, opcode, flags, operands = _LINE.findall(line)[0]
        return LlvmInstruction(result, opcode, operands, tuple(flags.split()), metadata)

    def beside(self, *lines: str) -> list["LlvmInstruction"]:
        """New instructions at this one's place in the source."""
        location = f", !dbg {self.metadata['dbg']}" if "dbg" in self.metadata else ""
        return [LlvmInstruction.parse(line + location) for line in lines]

    def fresh(self, purpose: str) -> str:
        """The name of a new value that belongs to this result."""
        return f'%"{purpose}.{symbol(self.result)}"'

    @property
    def operation(self) -> str:
        return " ".join((self.opcode, *self.flags, self.operands))

    @property
    def fields(self) -> list[str]:
        """What stands between the operands' commas."""
        return split(self.operands, ",")

    @property
    def names(self) -> list[str]:
        """The values, labels and types that it uses."""
        return _LOCAL.findall(self.operands)

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(_TARGET.findall(self.operands))) if "label" in self.operands else []

    @property
    def incoming(self) -> dict[str, str]:
        """A `phi`'s value for each block."""
        pairs = (split(split(field, " ")[-1][1:-1], ",") for field in self.fields)
        return {label: value for value, label in pairs}

    @property
    def callee(self) -> str:
        """Empty unless this is a direct call."""
        found = _CALLEE.search(self.operands) if self.opcode in ("call", "invoke") else None
        return symbol(found[1]) if found else ""

    @property
    def arguments(self) -> list[TypedValue]:
        """Of a direct call."""
        bracketed = split(self.operands[next(_CALLEE.finditer(self.operands)).end() - 1 :], " ")[0]
        return [TypedValue.parse(argument) for argument in split(bracketed[1:-1], ",")]

    def __str__(self) -> str:
        attachments = "".join(f", !{kind} {node}" for kind, node in self.metadata.items())
        return f"  {self.result}{' = ' if self.result else ''}{self.operation}{attachments}"
