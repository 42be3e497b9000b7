"""YAML as plain lists, dictionaries and text, with the line of every key and within fixed limits.

Scalars stay text, and the field that receives one decides what it means. So `1e3` can be a whole
number, `010` is ten, and `no` or `1.10` can be names.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from userfiles.errors import InputError, nearest_file

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 16
MAX_VALUES = 200_000
"""Counted with every alias written out."""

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
        reader = _Reader(path, yaml.parse(text, Loader=yaml.CSafeLoader))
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


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path = path
        self.events = events
        self.lines: dict[Keys, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def document(self) -> Any:
        content = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                found = self._value(next(self.events), ())
                if content is not None and found is not None:
                    raise self._error(event, "a second YAML document starts here; a file holds one")
                content = content if found is None else found
        if content is None:
            raise InputError(f"{self.path}: the file is empty")
        return content

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self.path}:{_line(event)}: {cause}")

    def _spend(self, event: Any, values: int) -> None:
        self.count += values
        if self.count > MAX_VALUES:
            raise self._error(event, f"more than the limit of {MAX_VALUES:,} values, aliases written out")

    def _value(self, event: Any, keys: Keys) -> Any:
        if len(keys) > MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        self.lines.setdefault(keys, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self.count
        self._spend(event, 1)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            blank = event.implicit[0] and event.value in ("", "~", "null", "Null", "NULL")
            value = None if blank else event.value.strip()
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*keys, index)) for index, item in enumerate(self._children())]
        else:
            value = self._mapping(keys)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self._error(event, f"no anchor '&{event.anchor}' ends before this alias")
        value, size = self.anchors[event.anchor]
        self._spend(event, size)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be a name")
            key = event.value.strip()
            if key in mapping:
                first = self.lines[*keys, key]
                raise self._error(event, f"key '{key}' is repeated; it is on line {first} too")
            self.lines[*keys, key] = _line(event)
            mapping[key] = self._value(next(self.events), (*keys, key))
            if key == "<<":
                mapping[key] = self._merged(event, mapping[key])
        return mapping.pop("<<", {}) | mapping

    def _merged(self, event: Any, value: Any) -> dict[str, Any]:
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, dict) for part in parts):
            raise self._error(event, "'<<' merges only mappings")
        return {key: item for part in reversed(parts) for key, item in part.items()}
