"""A module's functions and variables, found in its text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from neura.llvm.debug import DebugInfo
from neura.llvm.syntax import NAME, LlvmType, Tokens, demangled, symbol
from userfiles.text import suffix_of

LINKAGE = r"(?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common|hidden) )*"
_DEFINITION = re.compile(rf"^(define [^@\n]*(@{NAME})\(.*) \{{\n((?:.*\n)*?)\}}$", re.MULTILINE)
_VARIABLE = re.compile(rf"^(@{NAME}) = ([^\"\n]*?)\b(global|constant) (.*)$", re.MULTILINE)
_REFERENCE = re.compile(rf'(@{NAME})|"[^"]*"')


@dataclass(frozen=True)
class Definition:
    header: str
    body: str

    @property
    def text(self) -> str:
        return f"{self.header} {{\n{self.body}}}"


@dataclass(frozen=True)
class Variable:
    constant: bool
    defined: bool
    text: str
    """Its type, its initialiser and whatever follows."""


class Parameter(NamedTuple):
    type: LlvmType
    attributes: list[str]
    name: str


class Signature(NamedTuple):
    flags: list[str]
    """Linkage, calling convention and the result's attributes."""
    returns: LlvmType
    parameters: list[Parameter]
    variadic: bool


def references(text: str) -> list[str]:
    return [symbol(token) for token in _REFERENCE.findall(text) if token]


class Module:
    """`text` is as LLVM prints it, and `path` is the user's file that it came from."""

    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        self.functions = {
            symbol(name): Definition(head, body) for head, name, body in _DEFINITION.findall(text)
        }
        self.variables = {
            symbol(name): Variable(kind == "constant", "extern" not in words.replace("externally", ""), rest)
            for name, words, kind, rest in _VARIABLE.findall(text)
        }
        self._structs = dict(re.findall(rf"^(%{NAME}) = type (.*)$", text, re.MULTILINE))

    @cached_property
    def debug(self) -> DebugInfo:
        return DebugInfo(self.text, self.path)

    def tokens(self, text: str) -> Tokens:
        return Tokens(text, self._structs)

    def source_name(self, function: str) -> str:
        """Without mangling, namespace or template arguments."""
        declared = self.debug.name(self.debug.attached(self.functions[function].header))
        return declared.partition("<")[0] or demangled(function).rpartition("::")[2]

    def is_library(self, function: str) -> bool:
        """Whether it comes from a standard header, or from the compiler itself."""
        node = self.debug.attached(self.functions[function].header)
        file = self.debug.name(self.debug.child(node, "file"), "filename")
        generated = "Artificial" in node.get("flags", "") or function.startswith(("__cxx_", "_GLOBAL__"))
        return generated or "/ziglang/lib/" in file

    def place(self, text: str, name: str = "") -> str:
        """`file:line` of an instruction or a header; failing that, of the first use of `name`."""
        place = self.debug.own_place(text)
        if not place.line and name and suffix_of(self.path) == ".ll":
            lines = enumerate(self.path.read_bytes().splitlines(), 1)
            use = re.compile(rb'(?!\s*(declare|define|;)).*@"?%b"?[(,\s]' % re.escape(name.encode()))
            place = place._replace(line=next((number for number, line in lines if use.match(line)), 0))
        return str(place)

    def subject(self, function: str) -> str:
        """How a message about a whole function starts."""
        return f"{self.place(self.functions[function].header)}: '{self.source_name(function)}'"

    def signature(self, name: str) -> Signature:
        tokens = self.tokens(self.functions[name].header)
        flags, returns, _, _ = tokens.flags(), tokens.type(), tokens.take(), tokens.take()
        parameters = []
        while tokens.peek() not in (")", "..."):
            type, attributes = tokens.type(), []
            while not tokens.peek().startswith("%"):
                attributes.append(tokens.skip())
            parameters.append(Parameter(type, attributes, tokens.take()))
            tokens.accept(",")
        return Signature(flags, returns, parameters, variadic=tokens.peek() == "...")

    def uses(self, name: str) -> list[str]:
        """The functions and variables that a function's body, or a variable's initialiser, names."""
        if name in self.functions:
            return references(self.functions[name].body)
        return references(self.variables[name].text) if name in self.variables else []

    def reachable(self, names: Iterable[str]) -> list[str]:
        """`names`, and all that they use, directly or not."""
        found = list(names)
        seen = set(found)
        for name in found:
            fresh = [used for used in dict.fromkeys(self.uses(name)) if used not in seen]
            found += fresh
            seen.update(fresh)
        return found

    def rewritten(self, functions: dict[str, Definition]) -> str:
        """The text with only these functions defined, and without the lists that keep others alive."""

        def replace(match: re.Match[str]) -> str:
            name = symbol(match[2])
            return functions[name].text if name in functions else f"declare void {match[2]}()"

        return re.sub(r"(?m)^@llvm\..*", "", _DEFINITION.sub(replace, self.text))
