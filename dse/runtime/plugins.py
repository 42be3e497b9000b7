"""A user's mapper as a value that travels to workers, which have none of the user's files."""

import importlib.util
import os
import sys
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from filelock import FileLock

from dse.version import digest
from neura.mapping.strategy import find_strategy
from neura.options import MapOptions
from userfiles.errors import InputError
from userfiles.folders import scratch

_importable: dict[str, tuple[tuple[str, str], ...]] = {}


@dataclass(frozen=True)
class Plugin:
    mapper: str
    """`file.py:Class` or `module:Class`, within the files below."""
    files: tuple[tuple[str, str], ...]
    """Relative paths and their text."""

    @staticmethod
    def of(mapper: str, folder: Path) -> "Plugin | None":
        """A mapper's file, or its module's whole top-level package. None for a built-in strategy."""
        place, _, class_name = mapper.rpartition(":")
        if not place or (place.startswith("neura.") and not place.endswith(".py")):
            return None
        if place.endswith(".py"):
            path = folder / os.path.expanduser(place)
            return Plugin(f"{path.name}:{class_name}", _texts(path.parent, [path]))
        spec = importlib.util.find_spec(place.partition(".")[0])
        if spec and spec.submodule_search_locations:
            package = Path(next(iter(spec.submodule_search_locations)))
            return Plugin(mapper, _texts(package.parent, sorted(package.rglob("*.py"))))
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            raise InputError(f"mapper '{mapper}': no Python source for module '{place}'")
        return Plugin(mapper, _texts(Path(spec.origin).parent, [Path(spec.origin)]))

    @cached_property
    def digest(self) -> str:
        return digest(self.mapper, self.files)


def _texts(root: Path, paths: list[Path]) -> tuple[tuple[str, str], ...]:
    return tuple((path.relative_to(root).as_posix(), path.read_text(encoding="utf-8-sig")) for path in paths)


def with_plugin(options: MapOptions, plugin: Plugin | None) -> MapOptions:
    """Options that name this machine's copy of the plug-in."""
    if plugin is None:
        return options
    folder = _unpacked(plugin)
    if ".py:" in plugin.mapper:
        return replace(options, mapper=str(folder / plugin.mapper))
    package = plugin.mapper.partition(":")[0].partition(".")[0]
    if _importable.get(package) != plugin.files:  # a process can outlive a sweep, and hold an earlier version
        _importable[package] = plugin.files
        sys.path.insert(0, str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
        find_strategy.cache_clear()
    return options


@cache
def _unpacked(plugin: Plugin) -> Path:
    folder = scratch() / plugin.digest
    with FileLock(folder.with_suffix(".lock")):
        for name, text in plugin.files:
            path = folder / name
            if not path.is_file() or path.read_text(encoding="utf-8") != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
    return folder
