"""What only the debug information knows: source lines, names, and the C types behind LLVM's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from neura.ir.records import BYTE, Member, integer_dtype, record_dtype
from neura.llvm.syntax import unescape

Node = dict[str, str]
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_ALIASES = tuple(f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "restrict_type"))


class Located(Protocol):
    """An instruction, a function or a variable."""

    @property
    def metadata(self) -> Mapping[str, str]: ...


class SourceLocation(NamedTuple):
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)


class DebugInfo:
    """A node is the dictionary of its fields, and is empty where the module has no such information."""

    def __init__(self, lines: list[str], path: Path) -> None:
        self._path = path
        self._texts = dict(line.split(" = ", 1) for line in lines if line.startswith("!"))
        self._nodes: dict[str, Node] = {}
        self._files: dict[tuple[str, str], Path] = {}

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

    def attached(self, item: Located) -> Node:
        return self.node(item.metadata.get("dbg", ""))

    @staticmethod
    def name(node: Node, field: str = "name") -> str:
        return unescape(node.get(field, "").strip('"')).decode(errors="replace")

    def place(self, node: Node) -> SourceLocation:
        file = self.child(node if "file" in node else self.child(node, "scope"), "file")
        key = file.get("directory", ""), file.get("filename", "")
        if key not in self._files:
            self._files[key] = self._path_of(file)
        return SourceLocation(self._files[key], int(node.get("line", 0)))

    def _path_of(self, file: Node) -> Path:
        name = self.name(file, "filename")
        absolute = os.path.abspath(self._path)
        own = absolute in (os.path.abspath(name), os.path.abspath(Path(self.name(file, "directory"), name)))
        return self._path if own or not name else Path(name)

    def own_place(self, instruction: Located) -> SourceLocation:
        """Where an instruction comes from; for one inlined from another file, the call in the kernel's."""
        chain = [self.attached(instruction)]
        while "inlinedAt" in chain[-1]:
            chain.append(self.child(chain[-1], "inlinedAt"))
        places = [self.place(node) for node in chain]
        return next(place for place in places if place.file == places[-1].file)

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

    def _members(self, struct: Node) -> list[Member]:
        found: list[Member] = []
        for member in self.children(struct, "elements"):
            flags, type = member.get("flags", ""), self.child(member, "baseType")
            if member.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance") and "Static" not in flags:
                start = int(member.get("offset", 0))
                if "BitField" in flags:
                    end = (start + int(member["size"]) + 7) // 8
                    shared = {known.offset for known in found}
                    found += [Member(at, BYTE, 1) for at in range(start // 8, end) if at not in shared]
                else:
                    found.append(Member(start // 8, self.dtype(type), self.size(type)))
        return found
