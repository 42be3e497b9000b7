"""What only the debug information knows: source lines, names, and the C types behind LLVM's."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from neura.ir.records import BYTE, Member, integer_dtype, record_dtype
from neura.llvm.structure.source_map import SourceLocation, SourceMap
from neura.llvm.structure.syntax import unescape

Node = dict[str, str]
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_FIELDS = ("DW_TAG_member", "DW_TAG_inheritance")
_DEEPEST_SHAPE = 6
_ALIASES = tuple(f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "restrict_type"))


class Located(Protocol):
    """An instruction, a function or a variable."""

    @property
    def metadata(self) -> Mapping[str, str]: ...


class Shape(NamedTuple):
    """An element of a buffer, with the pointers that it holds."""

    dtype: np.dtype
    size: int
    links: "tuple[tuple[int, Shape | None], ...]" = ()
    """Each pointer's offset and what it points to: None for a type that recurs."""


class DebugInfo:
    """A node is the dictionary of its fields, and is empty where the module has no such information."""

    def __init__(self, lines: list[str], sources: SourceMap) -> None:
        self.sources = sources
        self._texts = dict(line.split(" = ", 1) for line in lines if line.startswith("!"))
        self._nodes: dict[str, Node] = {}
        self._places: dict[tuple[str, str, str], SourceLocation] = {}

    def node(self, reference: str) -> Node:
        if reference not in self._nodes:
            self._nodes[reference] = dict(_FIELD.findall(self._texts.get(reference, "")))
        return self._nodes[reference]

    def child(self, node: Node, field: str) -> Node:
        return self.node(node.get(field, ""))

    def children(self, node: Node, field: str) -> list[Node]:
        return [
            self.node(item) for item in re.findall(r"!\d+|null", self._texts.get(node.get(field, ""), ""))
        ]

    def listed_texts(self, reference: str) -> list[str]:
        return [self._texts.get(item, "") for item in re.findall(r"!\d+", self._texts.get(reference, ""))]

    def attached(self, item: Located) -> Node:
        return self.node(item.metadata.get("dbg", ""))

    @staticmethod
    def name(node: Node, field: str = "name") -> str:
        return unescape(node.get(field, "").strip('"')).decode(errors="replace")

    def place(self, node: Node) -> SourceLocation:
        file = self.child(node if "file" in node else self.child(node, "scope"), "file")
        key = file.get("directory", ""), file.get("filename", ""), node.get("line", "0")
        if key not in self._places:
            self._places[key] = self.sources.locate(
                self.name(file, "directory"), self.name(file, "filename"), int(key[2])
            )
        return self._places[key]

    def places(self, item: Located) -> list[SourceLocation]:
        """Where it comes from, and then each call through which it was inlined; only those with a line."""
        chain = [self.attached(item)]
        while "inlinedAt" in chain[-1]:
            chain.append(self.child(chain[-1], "inlinedAt"))
        return [place for place in map(self.place, chain) if place.line]

    def own_place(self, item: Located) -> SourceLocation:
        """The innermost in the user's own files."""
        return next(
            (at for at in self.places(item) if not at.in_library), SourceLocation(self.sources.path, 0)
        )

    def declared_type(self, variable: Located) -> Node:
        return self.child(self.child(self.attached(variable), "var"), "type")

    def plain(self, type: Node) -> Node:
        """Without typedefs and qualifiers."""
        while type.get("tag") in _ALIASES:
            type = self.child(type, "baseType")
        return type

    def is_pointer(self, type: Node) -> bool:
        return self.plain(type).get("tag") in _POINTERS

    def is_number(self, type: Node) -> bool:
        type = self.plain(type)
        real = "complex" not in type.get("encoding", "complex")
        return (real or type.get("tag") == "DW_TAG_enumeration_type") and self.size(type) <= 8

    def size(self, type: Node) -> int:
        """In bytes; 0 for `void` and for an array of run-time size."""
        return (int(self.plain(type).get("size", 0)) + 7) // 8

    def dtype(self, type: Node) -> np.dtype:
        """Of a number, or of the elements of anything larger."""
        type = self.plain(type)
        size, encoding = self.size(type), type.get("encoding", "")
        if type.get("tag") in ("DW_TAG_array_type", "DW_TAG_enumeration_type") and "baseType" in type:
            return self.dtype(self.child(type, "baseType"))
        if "elements" in type:
            return record_dtype(self._members(type), size)
        if "complex" in encoding:
            size //= 2
        if size not in (1, 2, 4, 8):
            return BYTE
        if "float" in encoding:
            return np.dtype(f"f{size}")
        return integer_dtype(1 if "boolean" in encoding else 8 * size, encoding.startswith("DW_ATE_signed"))

    def shape(self, type: Node, outer: tuple[Node, ...] = ()) -> Shape:
        """Of the type, or of an array's elements."""
        type = self.plain(type)
        if type.get("tag") == "DW_TAG_array_type":
            return self.shape(self.child(type, "baseType"), outer)
        links: list[tuple[int, Shape | None]] = []
        if self.is_pointer(type):
            pointee = self.plain(self.child(type, "baseType"))
            known = pointee not in outer and len(outer) < _DEEPEST_SHAPE
            links.append((0, self.shape(pointee, (*outer, type)) if known else None))
        for member in self.children(type, "elements"):
            if member.get("tag") in _FIELDS and "Static" not in member.get("flags", ""):
                declared, start = self.child(member, "baseType"), int(member.get("offset", 0)) // 8
                inner = self.shape(declared, (*outer, type))
                elements = range(start, start + self.size(declared), inner.size) if inner.links else ()
                links += [
                    (element + offset, pointee) for element in elements for offset, pointee in inner.links
                ]
        return Shape(self.dtype(type), self.size(type), tuple(links))

    def _members(self, struct: Node) -> list[Member]:
        found: list[Member] = []
        for member in self.children(struct, "elements"):
            flags, type = member.get("flags", ""), self.child(member, "baseType")
            if member.get("tag") in _FIELDS and "Static" not in flags:
                start = int(member.get("offset", 0))
                if "BitField" in flags:
                    end = (start + int(member["size"]) + 7) // 8
                    shared = {known.offset for known in found}
                    found += [Member(at, BYTE, 1) for at in range(start // 8, end) if at not in shared]
                else:
                    found.append(Member(start // 8, self.dtype(type), self.size(type)))
        return found
