"""A function that an LLVM module defines."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from neura.llvm.structure.instruction import LlvmInstruction, detach_metadata
from neura.llvm.structure.syntax import NAME, references, split

Rewrite = Callable[[LlvmInstruction], Iterable[LlvmInstruction]]
_HEADER = re.compile(rf"define (.*?) (@{NAME})(\(.*) \{{")
_LABEL = re.compile(rf"({NAME}):")


class FormalParameter(NamedTuple):
    type: str
    attributes: tuple[str, ...]
    name: str


@dataclass(frozen=True, eq=False)
class LlvmFunction:
    name: str
    """With its `@`."""
    flags: tuple[str, ...]
    """Linkage, calling convention and the result's attributes."""
    returns: str
    parameters: tuple[FormalParameter, ...]
    variadic: bool
    attributes: tuple[str, ...]
    """The words after the parameters."""
    metadata: Mapping[str, str]
    blocks: Mapping[str, Sequence[LlvmInstruction]]
    """By label, with its `%`; the entry first."""

    @staticmethod
    def parse(header: str, body: str) -> "LlvmFunction":
        header, metadata = detach_metadata(header)
        before, name, after = _HEADER.findall(header)[0]
        (*flags, returns), (bracketed, *attributes) = split(before, " "), split(after, " ")
        declared = [split(parameter, " ") for parameter in split(bracketed[1:-1], ",")]
        parameters = tuple(FormalParameter(w[0], tuple(w[1:-1]), w[-1]) for w in declared if w != ["..."])
        # An entry block without a label takes the first number that the parameters leave.
        label = f"%{sum(parameter.name[1:].isdigit() for parameter in parameters)}"
        blocks: dict[str, list[LlvmInstruction]] = {}
        # Debug records go, and the lines of a `switch` or an `invoke` are joined.
        for line in re.sub(r"\n    #dbg_.*|\n(?=    |  \])", "", body).splitlines():
            if found := _LABEL.match(line):
                label = f"%{found[1]}"
            elif line:
                blocks.setdefault(label, []).append(LlvmInstruction.parse(line))
        words = tuple(word for word in attributes if not word.startswith("comdat"))
        return LlvmFunction(
            name, tuple(flags), returns, parameters, ["..."] in declared, words, metadata, blocks
        )

    def instructions(self) -> Iterator[LlvmInstruction]:
        return (instruction for block in self.blocks.values() for instruction in block)

    @cached_property
    def uses(self) -> list[str]:
        """The functions and variables that it names, as often as it does."""
        return [name for instruction in self.instructions() for name in references(instruction.operands)]

    def rewritten(self, rewrite: Rewrite) -> "LlvmFunction":
        blocks = {
            label: [new for old in block for new in rewrite(old)] for label, block in self.blocks.items()
        }
        return replace(self, blocks=blocks)

    def __str__(self) -> str:
        parameters = [" ".join((type, *attributes, name)) for type, attributes, name in self.parameters]
        signature = f"{self.name}({', '.join(parameters + ['...'] * self.variadic)})"
        attachments = (f"!{kind} {node}" for kind, node in self.metadata.items())
        lines = [
            " ".join(("define", *self.flags, self.returns, signature, *self.attributes, *attachments, "{"))
        ]
        for label, block in self.blocks.items():
            lines += [f"{label[1:]}:", *map(str, block)]
        return "\n".join([*lines, "}"])
