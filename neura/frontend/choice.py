"""Which of a file's functions is the kernel."""

from collections.abc import Collection, Mapping
from pathlib import Path

from neura.errors import CompileError
from userfiles.errors import unknown


def choose_function(path: Path, wanted: str | None, calls: Mapping[str, Collection[str]]) -> str:
    """`calls` holds each function that the file defines, and the functions that it calls."""
    if not calls:
        raise CompileError(f"{path}: defines no function")
    if wanted is not None:
        if wanted not in calls:
            raise CompileError(f"{path}: {unknown('function', wanted, calls)}")
        return wanted
    if "kernel" in calls:
        return "kernel"
    functions = [name for name in calls if name != "main"] or ["main"]
    candidates = [name for name in functions if "kernel" in name.lower()] or functions
    helpers = {callee for name in candidates for callee in calls[name] if callee != name}
    outermost = [name for name in candidates if name not in helpers]
    if len(outermost) != 1:
        raise CompileError(
            f"{path}: the kernel could be any of {', '.join(sorted(candidates))}; "
            "choose one with --function, or `function` in an experiment"
        )
    return outermost[0]
