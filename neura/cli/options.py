"""The flags that `neura run` and `neura map` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from arch_space.spec import Array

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
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def array_from(path: Path | None) -> "Array":
    from arch_space.build import build_array
    from arch_space.files import load_array

    return load_array(path) if path else build_array()
