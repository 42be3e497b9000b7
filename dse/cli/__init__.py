"""The `dse` command. Each subcommand imports what it needs when it runs, so that `--help` answers at once."""

import sys

from dashboards.errors import NoDesign
from dse.cli import first_steps, hardware, queries, refine, sweeps
from neura.cli.shell import new_app, run_app
from neura.errors import Mismatch

app = new_app(
    "Sweep arrays over kernels, and choose among them.\n\n"
    "Example: dse init filter.c && dse run filter.yaml && dse report results/filter"
)
for command in (
    *(first_steps.init, sweeps.run, sweeps.status),
    *(queries.pareto, queries.best, queries.compare, queries.show, queries.report, queries.view),
    *(refine.refine, sweeps.export, hardware.verify, hardware.synthesize, hardware.calibrate),
    *(sweeps.compact, first_steps.kernels, first_steps.experiments, first_steps.schema),
):
    app.command()(command)


def main() -> None:
    try:
        run_app(app)
    except (NoDesign, Mismatch) as error:
        from dashboards.terminal import print_text

        print_text(f"error: {error}", stderr=True)
        sys.exit(1)
