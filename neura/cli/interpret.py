"""`neura interpret`."""

from pathlib import Path
from typing import Annotated

import typer

from neura.cli import options as flag


def interpret(
    file: Annotated[
        Path, typer.Argument(help="MLIR, mapped or not; C, C++ or LLVM IR; or a bundled kernel.")
    ],
    dataflow: Annotated[
        bool, typer.Option("--dataflow", help="Run in waves; flatten first if need be.")
    ] = False,
    inputs: flag.Inputs = None,
    function: Annotated[str | None, typer.Option(help="Run only this function.")] = None,
    define: flag.Define = None,
    include: flag.Include = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Trace each operation's value and valid bit.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print return, args and waves as JSON.")] = False,
) -> None:
    """Run each function of a file, and print what it returns.

    Example: neura interpret out/mapped.mlir --dataflow --inputs inputs.json --json
    """
    import json
    import sys

    from neura.driver.interpreter import jobs_in, run_job
    from neura.options import KernelSource
    from userfiles.errors import InputError

    trace = (sys.stderr if as_json else sys.stdout) if verbose else None
    reports, faults = {}, []
    source = KernelSource(file, function, inputs, tuple(define or ()), tuple(include or ()))
    for job in jobs_in(flag.or_bundled(source)):
        try:
            outcome = run_job(job, dataflow, trace)
        except InputError as fault:
            faults.append(f"{file}: {job.name}: {str(fault).removeprefix(job.name).lstrip(': ')}")
            continue
        if as_json:
            reports[job.name] = outcome.json()
        else:
            print(outcome.line())
    if faults:
        raise InputError("\n".join(faults))
    if as_json:
        print(json.dumps(next(iter(reports.values())) if len(reports) == 1 else {"functions": reports}))
