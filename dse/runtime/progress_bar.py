"""A sweep's progress on standard error, shown only to a person."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

Show = Callable[[str, int], None]
"""Takes a description, and the number of finished designs."""


@contextmanager
def progress_bar(planned: int | None) -> Iterator[Show]:
    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        BarColumn(20),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    watched = console.is_terminal or (console.is_jupyter and find_spec("ipywidgets"))  # rich needs that there
    if not watched:
        yield lambda description, finished: None
        return
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=planned)
        yield lambda description, finished: bar.update(task, description=description, completed=finished)
