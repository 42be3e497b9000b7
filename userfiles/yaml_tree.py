"""YAML as plain lists, dictionaries and text, with the line of every key and within fixed limits.

Scalars stay text, and the field that receives one decides what it means. So `1e3` can be a whole
number, `010` is ten, and `no` or `1.10` can be names.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import BaseResolver

from userfiles.errors import InputError, nearest_file

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 16
MAX_VALUES = 200_000
"""Counted with every alias written out."""

_NULL = "tag:yaml.org,2002:null"
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space on this line or the one before",
    "```": "remove the Markdown fence",
}

Keys = tuple[str | int, ...]


def read_tree(path: Path) -> tuple[Any, dict[Keys, int]]:
    """The file's content, and the line on which each key or item stands."""
    text = _read_text(path)
    try:
        reader = _TreeLoader(path, text)
        return reader.document(), reader.lines
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(path, text, error)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(f"{path}:{line}: not valid YAML: {error.reason}") from None


def _read_text(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        hint = nearest_file(path) if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"{path}: {str(error.strerror).lower()}{hint}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _syntax_message(path: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    start = error.context_mark.line + 1 if error.context_mark else line
    context = f" ({error.context} from line {start})" if start != line else ""
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    hints = [f"; {hint}" for mark, hint in _HINTS.items() if mark in near]
    return f"{path}:{line}: not valid YAML: {error.problem}{context}{''.join(hints[:1])}"


class _TreeLoader(Composer, CParser, SafeConstructor, BaseResolver):
    """The Python composer over the C parser: the C composer has no place to check a limit."""

    def __init__(self, path: Path, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        BaseResolver.__init__(self)
        self.path, self.values, self.depth = path, 0, 0
        self.lines: dict[Keys, int] = {}
        self.sizes: dict[str, int] = {}

    def document(self) -> Any:
        nodes: Iterator[Any] = (self.get_node() for _ in iter(self.check_node, False))
        written = [node for node in nodes if node.tag != _NULL]
        if not written:
            raise InputError(f"{self.path}: the file is empty")
        if written[1:]:
            raise self._error(written[1], "a second YAML document starts here; a file holds one")
        return self._plain(written[0], ())

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        before = self.values
        if is_alias := isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.sizes:
                raise self._error(event, f"no anchor '&{event.anchor}' ends before this alias")
        elif self.anchors.pop(event.anchor, None):  # YAML lets an anchor's name be used again
            self.sizes.pop(event.anchor, None)
        self.values += self.sizes[event.anchor] if is_alias else index is not None  # a key has no index
        self._check_limits(event, self.depth)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if event.anchor:
            self.sizes[event.anchor] = max(self.values - before, 1)
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), dict[str, int]()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a name")
            if (name := key.value.strip()) in seen:
                raise self._error(key, f"key '{name}' is repeated; it is on line {seen[name]} too")
            seen[name] = key.start_mark.line + 1
        self.flatten_mapping(node)
        return node

    def _plain(self, node: Any, keys: Keys) -> Any:
        self._check_limits(node, len(keys))
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == _NULL else node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*keys, index)) for index, item in enumerate(node.value)]
        pairs = {key.value.strip(): (key, value) for key, value in node.value}
        self.lines |= {(*keys, name): key.start_mark.line + 1 for name, (key, _) in pairs.items()}
        return {name: self._plain(value, (*keys, name)) for name, (_, value) in pairs.items()}

    def _check_limits(self, place: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(place, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if self.values > MAX_VALUES:
            raise self._error(place, f"more than the limit of {MAX_VALUES:,} values, aliases written out")

    def _error(self, place: Any, cause: str) -> InputError:
        return InputError(f"{self.path}:{place.start_mark.line + 1}: {cause}")


_TreeLoader.add_implicit_resolver(_NULL, re.compile("(~|null|Null|NULL|)$"), ["~", "n", "N", ""])
_TreeLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
