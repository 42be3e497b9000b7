"""From the file names and lines in debug information to the user's files as they are on disk."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_LINE_DIRECTIVE = re.compile(r'\s*#\s*(?:line\s+)?(\d+)(?:\s+"([^"]*)")?')


class SourceLocation(NamedTuple):
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)

    @property
    def in_library(self) -> bool:
        return "/ziglang/lib/" in str(self.file)


class _Renumbering(NamedTuple):
    name: str
    lines: range
    """What a `#line` directive calls the lines that follow it."""
    first: SourceLocation


class SourceMap:
    def __init__(self, texts: Mapping[Path, str]) -> None:
        """`texts` holds the source files, the main one first."""
        self.path = next(iter(texts))
        self._paths = {os.path.abspath(path): path for path in texts}
        self._renumberings = [one for path, text in texts.items() for one in _renumberings(path, text)]

    def locate(self, directory: str, name: str, line: int) -> SourceLocation:
        spellings = (os.path.abspath(name), os.path.abspath(Path(directory, name)))
        for called, lines, first in reversed(self._renumberings):
            if line in lines and os.path.abspath(called) in spellings:
                return SourceLocation(first.file, first.line + line - lines.start)
        own = (self._paths[spelling] for spelling in spellings if spelling in self._paths)
        return SourceLocation(next(own, Path(name) if name else self.path), line)


def _renumberings(path: Path, text: str) -> list[_Renumbering]:
    lines, name, found = text.split("\n"), str(path), []
    directives = [(at, match) for at, line in enumerate(lines, 1) if (match := _LINE_DIRECTIVE.match(line))]
    ends = [at for at, _ in directives[1:]] + [len(lines) + 1]
    for (at, match), end in zip(directives, ends, strict=False):
        name, start = match[2] or name, int(match[1])
        found.append(_Renumbering(name, range(start, start + end - at - 1), SourceLocation(path, at + 1)))
    return found
