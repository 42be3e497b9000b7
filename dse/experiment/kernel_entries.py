"""The `kernels` section of an experiment file."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dse.experiment.space_file import existing_file
from neura import kernels
from neura.options import KernelSource
from userfiles.documents import (
    Mistake,
    Read,
    Section,
    as_list,
    clip,
    expected,
    number,
    read_name,
    whole,
    within,
)


@dataclass(frozen=True)
class KernelEntry:
    name: str
    weight: float
    source: KernelSource


def _read_texts(written: Any) -> tuple[str, ...]:
    for at, item in enumerate(as_list(written)):
        if not isinstance(item, str):
            with within(at):
                raise expected("text", item)
    return tuple(as_list(written))


def _read_defines(written: Any) -> tuple[str, ...]:
    if isinstance(written, dict):
        for name, value in written.items():
            if isinstance(value, list | dict):
                with within(name):
                    raise expected("a value", value)
        written = [name if value is None else f"{name}={value}" for name, value in written.items()]
    defines = tuple(re.sub(r"\s*=\s*", "=", define, count=1) for define in _read_texts(written))
    for define in defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(=.*)?", define) or not define.isprintable():
            raise expected("NAME or NAME=VALUE", define)
    return defines


class WrittenKernel(Section):
    path: Annotated[tuple[str, ...], Read(_read_texts, type=["array", "string"])] = ()
    """A source file or a model, a list of source files, or a bundled kernel's name."""
    name: str | None = None
    """Its name in the tables. Without `path`, a bundled kernel's."""
    function: str | None = None
    inputs: str | None = None
    """A JSON or .npz file. Without one, inputs are generated."""
    input_seed: Annotated[int | None, whole(0, 2**32 - 1)] = None
    defines: Annotated[tuple[str, ...], Read(_read_defines, type=["object", "array", "string"])] = ()
    includes: Annotated[tuple[str, ...], Read(_read_texts, type=["array", "string"])] = ()
    arguments: Annotated[tuple[str, ...], Read(_read_texts, type=["array", "string"])] = ()
    """For a `main` that takes some."""
    weight: Annotated[float, number(1e-9, 1e12)] = 1.0

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string", "examples": kernels.names(with_models=True)}, handler(schema)]}


def read_kernels(written: list[WrittenKernel], folder: Path) -> tuple[KernelEntry, ...]:
    entries: dict[str, KernelEntry] = {}
    for at, kernel in enumerate(written):
        with within(at):
            source = _source(kernel, folder)
            name = kernel.name if kernel.path and kernel.name else source.path.stem
            if name in entries and kernel.function and not kernel.name:
                name = kernel.function
            if name in entries:
                raise Mistake(
                    f"another kernel is called '{clip(name)}'; give each a 'path' and its own 'name'"
                )
            entries[name] = KernelEntry(name, kernel.weight, source)
    return tuple(entries.values())


def _source(kernel: WrittenKernel, folder: Path) -> KernelSource:
    source = _original(kernel, folder)
    if kernel.inputs:
        with within("inputs"):
            source = replace(source, inputs=existing_file(kernel.inputs, folder))
    elif kernel.defines or kernel.input_seed is not None:
        # A bundled kernel's inputs fit its own problem size only.
        source = replace(source, inputs=None)
    includes = tuple(folder / os.path.expanduser(name) for name in kernel.includes)
    for at, include in enumerate(includes):
        if not os.path.isdir(include):
            raise Mistake(f"no folder '{clip(kernel.includes[at])}'", "includes", at)
    return replace(
        source,
        function=kernel.function or source.function,
        defines=source.defines + kernel.defines,
        includes=source.includes + includes,
        input_seed=kernel.input_seed or 0,
        arguments=source.arguments + tuple(_argument(text, folder) for text in kernel.arguments),
    )


def _argument(text: str, folder: Path) -> str:
    """One that names a file is relative to the experiment, like every other path in it."""
    path = folder / os.path.expanduser(text)
    return str(path) if os.path.isfile(path) else text


def _original(kernel: WrittenKernel, folder: Path) -> KernelSource:
    if not (text := next(iter(kernel.path), kernel.name)):
        raise Mistake("give a 'path', or the 'name' of a bundled kernel")
    with within("path" if kernel.path else "name"):
        if "." in text or "/" in text or kernel.path[1:]:
            first, *others = (existing_file(name, folder) for name in kernel.path or [text])
            return KernelSource(first, others=tuple(others))
        return kernels.bundled(read_name(text, "kernel", kernels.names(with_models=True)))
