"""Reads and writes the syntax of Liberty files: nested groups of attributes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np

_COMMENT = re.compile(r'("[^"]*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_STATEMENT = re.compile(
    r"""[\s;]* (?:
        (?P<name>[\w.]+) \s* (?:
            : \s* (?P<value> "[^"]*" | [^;\n}]* )
          | \( (?P<arguments> (?:[^")]+|"[^"]*")*+ ) \) \s* (?P<opens>\{)? )
      | (?P<closes>\}) | (?P<other>\S+) )""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Group:
    kind: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """Its heading and its attributes, as the file has them."""

    def each(self, kind: str) -> list["Group"]:
        return [group for group in self.groups if group.kind == kind]

    def numbers(self, attribute: str) -> np.ndarray:
        return np.array(re.findall(r"[-+.\deE]+", self.attributes.get(attribute, "")), float)

    def lines(self, keeps: Callable[["Group"], bool]) -> Iterator[str]:
        yield from self.written
        for group in filter(keeps, self.groups):
            yield from group.lines(keeps)
        yield "}"


def parse_liberty(text: str) -> Group:
    """Raises ValueError unless the text is one whole library."""
    text = re.sub(r"\\[ \t]*\n", " ", _COMMENT.sub(r"\1", text))
    stack = [Group("", "")]
    for found in _STATEMENT.finditer(text):
        name, value, arguments, opens, closes, other = found.groups()
        if other or (closes and len(stack) == 1):
            raise ValueError(f"unexpected '{(other or closes)[:40]}'")
        if closes:
            stack.pop()
        elif opens:
            stack[-1].groups.append(Group(name, arguments.strip('" '), written=[found[0].lstrip("\n; ")]))
            stack.append(stack[-1].groups[-1])
        else:
            stack[-1].attributes[name] = (arguments if value is None else value).strip().strip('"')
            stack[-1].written.append(found[0].lstrip("\n; ") + ";")
    if len(stack) > 1 or [group.kind for group in stack[0].groups] != ["library"]:
        raise ValueError("it ends too early" if len(stack) > 1 else "expected one group 'library'")
    return stack[0].groups[0]


def truth_table(function: str, inputs: tuple[str, ...]) -> np.ndarray:
    """The value of a Boolean expression for each value of the inputs, of which the first is the low bit."""
    rows = np.array(list(product((False, True), repeat=len(inputs))), bool)[:, ::-1]
    values = dict(zip(inputs, rows.T, strict=True)) | {bit: np.full(len(rows), bit == "1") for bit in "01"}
    tokens = [*reversed(re.findall(r"\w+|\S", function))]

    def takes(*signs: str) -> bool:
        return bool(tokens and tokens[-1] in signs and tokens.pop())

    def either() -> np.ndarray:
        value = both()
        return value | either() if takes("+", "|") else value

    def both() -> np.ndarray:  # a blank also means AND
        value = differing()
        return value & both() if takes("*", "&") or (tokens and tokens[-1] not in "+|)") else value

    def differing() -> np.ndarray:
        value = negated()
        return value ^ differing() if takes("^") else value

    def negated() -> np.ndarray:
        if takes("!"):
            return ~negated()
        if takes("("):
            value, _ = either(), takes(")")
        else:
            value = values[tokens.pop()]
        return ~value if takes("'") else value

    return either()
