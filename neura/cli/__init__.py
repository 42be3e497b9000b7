"""The `neura` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import logging

from neura.cli.interpret import interpret
from neura.cli.map import map_graph
from neura.cli.opt import CONTEXT_SETTINGS, opt
from neura.cli.rtl import rtl
from neura.cli.run import run
from neura.cli.shell import new_app, run_app


def main() -> None:
    app = new_app("Compiles, maps and simulates one kernel on one array.")
    app.command()(run)
    app.command("map")(map_graph)
    app.command(context_settings=CONTEXT_SETTINGS)(opt)
    app.command()(interpret)
    app.command()(rtl)
    notices = logging.getLogger("neura")
    notices.setLevel(logging.INFO)
    notices.handlers = [logging.StreamHandler()]
    run_app(app)
