"""What the `neura` and `dse` commands have in common."""

import atexit
import gc
import io
import os
import re
import sys
from typing import Annotated

import typer

from neura.garbage import seldom_collected
from userfiles.errors import InputError


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("neura-dse"))
        raise typer.Exit


def new_app(help: str) -> typer.Typer:
    """A command group with `--version`. Its help is plain text, which needs no slow imports."""
    app = typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def options(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        pass

    return app


def _with_home(argument: str) -> str:
    """A shell leaves `~` alone in quotes, after `--out=` and after `-I`."""
    return re.sub(r"^(--[\w-]+=|-[Io])?(~.*)", lambda at: (at[1] or "") + os.path.expanduser(at[2]), argument)


@seldom_collected()  # most of a short command's objects come from imports
def run_app(app: typer.Typer) -> None:
    """Runs a command line. Bad input, and a file that cannot be read or written, end it with status 2."""
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ² and ×
    try:
        app([_with_home(argument) for argument in sys.argv[1:]])
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
