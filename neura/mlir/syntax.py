"""How `neura` operations are spelt. It needs no xDSL, so that writing a result stays quick."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from neura.ir.opcodes import LOADS, STORES

ACCESSES = LOADS | STORES | {"memset"}

BASE_SLOTS = {"gep": 0, "load_indexed": 0, "store_indexed": 1}
"""Where the base address stands, in the operations that have indices after it."""

_NAMED_SLOTS = {
    "constant": ("value",),
    "grant_once": ("constant_value",),
    "grant_always": ("constant_value",),
    "loop_control": ("lhs_value", "start", "end", "step"),
    "gep": ("lhs_value",),
    "load_indexed": ("lhs_value",),
}
_PROPERTIES = frozenset(
    "cast_type cmpType constant_value end is_volatile iterationType nan_semantic operandSegmentSizes "  # noqa: SIM905
    "start step value".split()
)


def immediate_key(name: str, slot: int) -> str:
    """The attribute that holds an immediate in that operand's place."""
    named = _NAMED_SLOTS.get(name, ("lhs_value", "rhs_value"))
    return named[slot] if slot < len(named) else f"operand_{slot}_value"


def immediate_slot(name: str, key: str) -> int | None:
    """The operand that an attribute stands for, if it stands for one."""
    if numbered := re.fullmatch(r"operand_(\d+)_value", key):
        return int(numbered[1])
    for named in (_NAMED_SLOTS.get(name, ()), ("lhs_value", "rhs_value")):
        if key in named:
            return named.index(key)
    return None


def quoted(text: str) -> str:
    plain = set(range(32, 127)) - set(b'"\\')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:02X}" for byte in text.encode()) + '"'


def identifier(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w$.]*", name, re.ASCII) else quoted(name)


def dictionary(attrs: Mapping[str, str], before: str = " {", after: str = "}") -> str:
    """Attributes that are text already. An empty text is a unit attribute."""
    entries = (
        f"{identifier(key)} = {attrs[key]}" if attrs[key] else identifier(key) for key in sorted(attrs)
    )
    return before + ", ".join(entries) + after if attrs else ""


@dataclass(frozen=True)
class OperationText:
    """An operation after its `=`. Operands and labels are whatever the caller prints them from."""

    name: str
    operands: Sequence[object]
    types: Sequence[str]
    results: Sequence[str]
    attrs: Mapping[str, str]
    jumps: Sequence[tuple[object, int]] = ()
    """Each label, and how many of the last operands go with it."""

    def pieces(self) -> list[object]:
        custom = self._custom()
        return self._generic() if custom is None else [f"neura.{self.name}", *custom]

    def _custom(self) -> list[object] | None:
        operands, types, attrs = self.operands, self.types, dictionary(self.attrs)
        result = "".join(self.results)
        match self.name, len(operands):
            case "reserve", _:
                return [f"{attrs} : {result}"]
            case ("grant_predicate" | "phi_start", 2) | ("sext" | "zext", 1):
                return [" ", *_commas(operands), f"{attrs} : {', '.join(types)} -> {result}"]
            case "ctrl_mov", 2:
                return [" ", operands[0], " -> ", operands[1], f"{attrs} : {types[0]} {types[1]}"]
            case "return_value" | "return_void" | "yield", _:
                return [*self._typed(0, len(operands)), attrs]
            case "alloca", _:
                return [*self._typed(0, len(operands)), f"{attrs} -> {result}"]
            case "fmin" | "fmax", 2:
                others = dict(self.attrs)
                semantic = others.pop("nan_semantic", f'"{self.name[1:]}num"')
                ending = f" : {types[1]}){dictionary(others)} : {types[0]} -> {result}"
                return [f"<{semantic}>(", *_commas(operands), ending]
            case "load_indexed", _:
                return self._indexed([" "], 0, result)
            case "store_indexed", count if count and 0 not in self._folded():
                return self._indexed([" ", operands[0], " to "], 1, types[0])
            case "br", count:
                return [*self._typed(0, count), " to ", self.jumps[0][0], attrs]
            case "cond_br", count:
                (taken, passed), (other, _) = self.jumps
                first = [*self._typed(0, 1), " then", *self._typed(1, 1 + passed), " to ", taken]
                return [*first, " else", *self._typed(1 + passed, count), " to ", other, attrs]
        return None

    def _folded(self) -> set[int | None]:
        return {immediate_slot(self.name, key) for key in self.attrs}

    def _typed(self, start: int, stop: int) -> list[object]:
        if start == stop:
            return []
        return [" ", *_commas(self.operands[start:stop]), f" : {', '.join(self.types[start:stop])}"]

    def _indexed(self, opening: list[object], base: int, element: str) -> list[object] | None:
        first = base + (base not in self._folded())
        if first == len(self.operands):
            return None
        base_type = "".join(f" {type}" for type in self.types[base:first])
        indices = self._typed(first, len(self.operands))[1:]
        ending = f"]{base_type}{dictionary(self.attrs)} : {element}"
        return [*opening, *self.operands[base:first], "[", *indices, ending]

    def _generic(self) -> list[object]:
        properties = {key: text for key, text in self.attrs.items() if key in _PROPERTIES}
        others = {key: text for key, text in self.attrs.items() if key not in _PROPERTIES}
        if self.name in BASE_SLOTS:
            routed = [int(slot not in self._folded()) for slot in range(BASE_SLOTS[self.name] + 1)]
            sizes = ", ".join(map(str, [*routed, len(self.operands) - sum(routed)]))
            properties["operandSegmentSizes"] = f"array<i32: {sizes}>"
        results = self.results[0] if len(self.results) == 1 else f"({', '.join(self.results)})"
        attrs = dictionary(properties, " <{", "}>") + dictionary(others)
        ending = f"){attrs} : ({', '.join(self.types)}) -> {results}"
        return [f'"neura.{self.name}"(', *_commas(self.operands), ending]


def _commas(items: Iterable[object]) -> list[object]:
    return [piece for item in items for piece in (", ", item)][1:]
