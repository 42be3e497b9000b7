"""The commands that read a sweep's results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from userfiles.errors import InputError

if TYPE_CHECKING:
    from dashboards.answers import Answers
    from dse.results import Results

Folders = Annotated[
    list[str], typer.Argument(metavar="DIR...", help="Results of `dse run`: folders or URLs.")
]
OneFolder = Annotated[str, typer.Argument(metavar="DIR", help="Results of `dse run`: a folder or a URL.")]
_DESIGN = "A design's id, the start of it, or `best`."
OneDesign = Annotated[str, typer.Argument(metavar="DESIGN_ID", help=_DESIGN)]
Most = Annotated[
    list[str] | None, typer.Option("--max", metavar="NAME=VALUE", help="An upper bound; may repeat.")
]
Least = Annotated[
    list[str] | None, typer.Option("--min", metavar="NAME=VALUE", help="A lower bound; may repeat.")
]
Where = Annotated[
    list[str] | None, typer.Option("--where", metavar="NAME=VALUE", help="A parameter's value; may repeat.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Page = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write the page.")]


def pareto(
    folders: Folders,
    objective: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="In place of the experiment's objectives; may repeat."),
    ] = None,
    most: Most = None,
    least: Least = None,
    where: Where = None,
    unfolded: Annotated[bool, typer.Option("--all", help="List designs that are alike one by one.")] = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the designs that no other beats in every objective.

    Example: dse pareto results/quickstart --where topology=mesh
    """
    from dse.results.query import read_objectives

    objectives = read_objectives(objective or ())
    _answers(folders, as_json, as_csv, _constraints(most, least, where)).front(
        objectives, folded=not unfolded
    )


def best(
    folders: Folders,
    objective: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to optimise; by default, the product of all objectives."),
    ] = None,
    most: Most = None,
    least: Least = None,
    where: Where = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the best design within constraints.

    Example: dse best results/quickstart --objective cycles --max area_mm2=2
    """
    from dse.results.query import read_objective

    chosen = read_objective(objective) if objective else None
    _answers(folders, as_json, as_csv, _constraints(most, least, where)).best(chosen)


def compare(
    folder: OneFolder,
    first: Annotated[str, typer.Argument(metavar="A", help=_DESIGN)],
    second: Annotated[str, typer.Argument(metavar="B", help=_DESIGN)],
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Compare two designs, kernel by kernel.

    Example: dse compare results/quickstart best 3fa9
    """
    _answers([folder], as_json, as_csv, {}).comparison(first, second)


def show(
    folder: OneFolder,
    design: OneDesign,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show one design: its parameters, its area and energy by part, and each kernel.

    Example: dse show results/quickstart best
    """
    _answers([folder], as_json, as_csv, {}).design(design)


def report(folders: Folders, output: Page = None) -> None:
    """Write the report, one HTML file that works offline, as DIR/report.html.

    Example: dse report results/quickstart
    """
    from dse.results import load

    typer.echo(load(*folders).report(output))


def view(
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="Results of `dse run`, or of `neura run --out`.")
    ],
    design: Annotated[str | None, typer.Argument(metavar="[DESIGN_ID]", help=_DESIGN)] = None,
    kernel: Annotated[str | None, typer.Argument(metavar="[KERNEL]", help="A kernel of the sweep.")] = None,
    seed: Annotated[int | None, typer.Option(help="The mapper's seed; by default, the median one.")] = None,
    phase: Annotated[int | None, typer.Option(help="The phase to open at; by default the longest.")] = None,
    output: Page = None,
) -> None:
    """Write a page that shows one mapping: the array slot by slot, the graph and the source.

    Example: dse view results/quickstart best fir
    """
    from dse.results import load
    from dse.results.pages import write_page

    if design and kernel:
        typer.echo(load(folder).view(design, kernel, seed, output, phase))
    elif design:
        kernels = ", ".join(load(folder).kernels(design)["kernel"])
        raise InputError(f"give a kernel after the design: {kernels}")
    elif seed is not None:
        raise InputError("--seed is for a design of a sweep")
    else:
        from dashboards.viewer.page import viewer_html
        from dashboards.viewer.run_folder import read_run
        from dse.storage.folder import Folder

        run = Folder.at(folder)
        typer.echo(write_page(viewer_html(read_run(Path(run.name)), phase), output, run, "mapping.html"))


def print_front(results: "Results") -> None:
    """For the end of a sweep: a long front is thinned, and an empty one explained."""
    from dashboards.answers import Answers

    Answers(results.sweep).overview()


def _answers(folders: list[str], as_json: bool, as_csv: bool, constraints: dict[str, Any]) -> "Answers":
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    from dashboards.analysis.kernels import COLUMNS
    from dashboards.answers import Answers
    from dse.results.query import read_constraints
    from dse.results.reading import as_sweep, read_tables
    from dse.storage.store import Store

    extra = read_constraints(constraints)
    stores = [Store.open(folder) for folder in folders]
    # Reading is most of a query's time, so it takes only the columns that it needs.
    designs, evaluations = read_tables(stores, "designs"), read_tables(stores, "evaluations", COLUMNS)
    sweep = as_sweep(stores, designs, evaluations, read_tables(stores, "phases"))
    return Answers(sweep, "json" if as_json else "csv" if as_csv else "table", extra)


def _constraints(most: list[str] | None, least: list[str] | None, where: list[str] | None) -> dict[str, Any]:
    constraints: dict[str, Any] = {}
    for flag, texts in [("max", most), ("min", least), ("where", where)]:
        for text in texts or ():
            name, _, value = (part.strip() for part in text.partition("="))
            if not name.replace("-", "_").isidentifier() or not value:
                raise InputError(f"--{flag}: expected NAME=VALUE, not {text!r}")
            name = name.replace("-", "_")
            if name in constraints and (flag == "where" or flag in constraints[name]):
                raise InputError(f"--{flag}: {name} is already constrained")
            constraints[name] = value if flag == "where" else constraints.get(name, {}) | {flag: value}
    return constraints
