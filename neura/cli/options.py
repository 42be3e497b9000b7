"""The flags that several of `neura`'s commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from neura.options import KernelSource

if TYPE_CHECKING:
    from arch_space.spec import Array

Inputs = Annotated[Path | None, typer.Option(metavar="FILE", help="Arguments, as JSON or .npz.")]
Define = Annotated[list[str] | None, typer.Option("-D", "--define", help="A macro, as NAME=VALUE.")]
Include = Annotated[list[Path] | None, typer.Option("-I", "--include", help="A folder of headers.")]
Arch = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An architecture file. [default: a 4x4 mesh]")
]
Mapper = Annotated[str, typer.Option(help="anneal, heuristic, exact, or your own as FILE.py:Class.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The mapper's seed.")]
Effort = Annotated[float, typer.Option(help="Scales the work that the mapper spends on each II.")]
Backtrack = Annotated[
    str, typer.Option(help="For heuristic: simple, greedy, exhaustive or customized=LOCATIONS,DEPTH.")
]
Mode = Annotated[
    Literal["spatial-temporal", "spatial-only"], typer.Option(help="Whether tiles are shared in time.")
]
Sort = Annotated[
    Literal["topological", "critical-path"], typer.Option(help="For heuristic: the order of placing.")
]
Technology = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="The process that time, area and power are for.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def or_bundled(given: KernelSource) -> KernelSource:
    """A bare name that is no file is a bundled kernel's."""
    from neura.kernels import bundled

    if given.path.suffix or given.path.is_file() or len(given.path.parts) > 1:
        return given
    own = bundled(given.path.name)
    return replace(given, path=own.path, inputs=given.inputs or own.inputs)


def array_from(path: Path | None) -> "Array":
    from arch_space.build import build_array
    from neura.flow.architectures import load_architecture

    return load_architecture(path) if path else build_array()
