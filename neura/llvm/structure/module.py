"""An LLVM module, parsed once from the text that LLVM prints. Rewrites make new modules from its parts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from neura.llvm.structure.debug import DebugInfo
from neura.llvm.structure.function import LlvmFunction, Rewrite
from neura.llvm.structure.instruction import LlvmInstruction, detach_metadata
from neura.llvm.structure.source_map import SourceMap
from neura.llvm.structure.syntax import NAME, Tokens, demangled, references, split, symbol
from userfiles.text import suffix_of

_DEFINITION = re.compile(r"^(define .*)(\n(?:.*\n)*?)\}$", re.MULTILINE)
_VARIABLE = re.compile(rf"(@{NAME}) = ([^\"]*?)\b(global|constant) (.*)")
_COMDAT = re.compile(r", comdat(?:\([^)]*\))?(?=,|$)")


@dataclass(frozen=True)
class LlvmVariable:
    name: str
    """With its `@`."""
    flags: tuple[str, ...]
    constant: bool
    contents: str
    """Its type, its initialiser and whatever follows."""

    @property
    def defined(self) -> bool:
        return {"external", "extern_weak"}.isdisjoint(self.flags)

    @property
    def metadata(self) -> dict[str, str]:
        return detach_metadata(self.contents.rpartition('"')[2])[1]

    def __str__(self) -> str:
        return " ".join(
            (self.name, "=", *self.flags, "constant" if self.constant else "global", self.contents)
        )


@dataclass(frozen=True)
class LlvmModule:
    types: Mapping[str, str]
    variables: Mapping[str, LlvmVariable]
    functions: Mapping[str, LlvmFunction]
    declarations: Mapping[str, str]
    attribute_groups: Mapping[str, tuple[str, ...]]
    others: tuple[str, ...]
    """The lines that nothing here changes: the target, aliases and metadata."""
    debug: DebugInfo

    @staticmethod
    def parse(text: str, sources: SourceMap) -> "LlvmModule":
        """Comdats are dropped, since nothing else is linked in afterwards."""
        defined = [LlvmFunction.parse(header, body) for header, body in _DEFINITION.findall(text)]
        types, variables, declarations, groups, others = {}, {}, {}, {}, []
        for line in _DEFINITION.sub("", text).split("\n"):
            if line.startswith("%"):
                name, _, types[name] = line.partition(" = type ")
            elif line.startswith("declare "):
                declarations[references(line)[0]] = line
            elif line.startswith("attributes "):
                groups[line.split()[1]] = tuple(split(line[line.index("{") + 1 : -1], " "))
            elif found := _VARIABLE.match(line):
                name, flags, kind, contents = found.groups()
                variable = LlvmVariable(
                    name, tuple(flags.split()), kind == "constant", _COMDAT.sub("", contents)
                )
                variables[symbol(name)] = variable
            elif line and not line.startswith((";", "$", "source_filename")):
                others.append(line)
        functions = {symbol(function.name): function for function in defined}
        debug = DebugInfo(others, sources)
        return LlvmModule(types, variables, functions, declarations, groups, tuple(others), debug)

    def reparsed(self, text: str) -> "LlvmModule":
        """What LLVM has made of this module."""
        return LlvmModule.parse(text, self.debug.sources)

    @property
    def path(self) -> Path:
        """The first of the user's files that it came from."""
        return self.debug.sources.path

    def __str__(self) -> str:
        types = (f"{name} = type {body}" for name, body in self.types.items())
        groups = (
            f"attributes {key} = {{ {' '.join(words)} }}" for key, words in self.attribute_groups.items()
        )
        parts = (*self.variables.values(), *self.functions.values(), *self.declarations.values())
        target = [line for line in self.others if line.startswith("target ")]  # it must come first
        rest = (line for line in self.others if not line.startswith("target "))
        return "\n".join([*target, *types, *map(str, parts), *groups, *rest, ""])

    def rewritten(self, rewrite: Rewrite) -> "LlvmModule":
        functions = {name: function.rewritten(rewrite) for name, function in self.functions.items()}
        return replace(self, functions=functions)

    def only(self, names: Iterable[str]) -> "LlvmModule":
        """With only these functions defined, and without the lists that keep others alive."""
        kept = {name: self.functions[name] for name in names if name in self.functions}
        dropped = {name: f"declare void {f.name}()" for name, f in self.functions.items() if name not in kept}
        variables = {name: data for name, data in self.variables.items() if not name.startswith("llvm.")}
        return replace(
            self, functions=kept, declarations={**self.declarations, **dropped}, variables=variables
        )

    def tokens(self, text: str) -> Tokens:
        return Tokens(text, self.types)

    def source_name(self, function: str) -> str:
        """Without mangling, namespace or template arguments."""
        declared = self.debug.name(self.debug.attached(self.functions[function]))
        return declared.partition("<")[0] or demangled(function).rpartition("::")[2]

    def is_library(self, function: str) -> bool:
        """Whether it comes from a standard header, or from the compiler itself."""
        node = self.debug.attached(self.functions[function])
        generated = "Artificial" in node.get("flags", "") or function.startswith(("__cxx_", "_GLOBAL__"))
        return generated or self.debug.place(node).in_library

    def place(self, item: LlvmInstruction | LlvmFunction, name: str = "") -> str:
        """`file:line` of an instruction or a function; failing that, where `name` is first used."""
        place = self.debug.own_place(item)
        if not place.line and name and suffix_of(self.path) == ".ll":
            lines = enumerate(self.path.read_bytes().splitlines(), 1)
            use = re.compile(rb'(?!\s*(declare|define|;)).*[@\s]"?%b"?[(,\s]' % re.escape(name.encode()))
            place = place._replace(line=next((number for number, line in lines if use.match(line)), 0))
        return str(place)

    def subject(self, function: str) -> str:
        """How a message about a whole function starts."""
        return f"{self.place(self.functions[function])}: '{self.source_name(function)}'"

    def uses(self, name: str) -> list[str]:
        """The functions and variables that a function's body, or a variable's initialiser, names."""
        if name in self.functions:
            return self.functions[name].uses
        return references(self.variables[name].contents) if name in self.variables else []

    def reachable(self, names: Iterable[str]) -> list[str]:
        """`names`, and all that they use, directly or not."""
        found = list(names)
        seen = set(found)
        for name in found:
            fresh = [used for used in dict.fromkeys(self.uses(name)) if used not in seen]
            found += fresh
            seen.update(fresh)
        return found
