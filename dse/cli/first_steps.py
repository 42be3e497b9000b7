"""The commands that give a newcomer files to start from."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from dse.experiment import bundled
from neura.cli import options as flag

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="Those to copy; with none, list all.")
]
To = Annotated[Path, typer.Option(metavar="DIR", help="Where the copies go.")]


def init(
    kernel: Annotated[
        list[str],
        typer.Argument(
            metavar="KERNEL...", help="A kernel's source files, a model, or a bundled kernel's name."
        ),
    ],
    function: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the file's functions.")
    ] = None,
    inputs: flag.Inputs = None,
    define: flag.Define = None,
    include: flag.Include = None,
    arg: Annotated[list[str] | None, typer.Option(help="An argument for main; may repeat.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, the kernel's name and .yaml."),
    ] = None,
) -> None:
    """Write a commented experiment for a kernel.

    Example: dse init filter.c --inputs filter.json
    """
    from dse.experiment.starter import write_starter

    output = output or Path(f"{Path(kernel[0]).stem}.yaml")
    files = {"inputs": inputs and str(inputs), "includes": [str(folder) for folder in include or ()]}
    write_starter(output, {"path": kernel, "function": function, "defines": define, "arguments": arg} | files)
    typer.echo(f"Wrote {output}. Next: dse run {shlex.quote(str(output))}")


def kernels(names: Names = None, to: To = Path()) -> None:
    """List the bundled kernels, or copy some.

    Example: dse kernels fir gemm --to kernels
    """
    _list_or_copy("kernel", bundled.kernels(), names, to)


def experiments(names: Names = None, to: To = Path()) -> None:
    """List the bundled experiments, or copy some.

    Example: dse experiments quickstart
    """
    _list_or_copy("experiment", bundled.experiments(), names, to)


def schema() -> None:
    """Print the JSON Schema of experiment files, for editors.

    Example: dse schema > experiment.schema.json
    """
    from dse.experiment.sections import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def _list_or_copy(what: str, items: dict[str, bundled.Item], names: list[str] | None, to: Path) -> None:
    if names:
        for path in bundled.copy(what, items, names, to):
            typer.echo(f"Wrote {path}")
        return
    width = max(map(len, items))
    for name, item in items.items():
        typer.echo(f"{name:{width}}  {item.summary}")
