"""`neura run`: the whole flow for one kernel."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from neura.cli import options as flag
from neura.options import MAX_UNROLL, CompileOptions, KernelSource, MapOptions
from userfiles.errors import InputError


def run(
    kernel: Annotated[
        list[Path],
        typer.Argument(help="C or C++ files; an LLVM IR, MLIR or model file; or a bundled kernel."),
    ],
    arch: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An architecture file. [default: a 4x4 mesh with what the kernel needs]"
        ),
    ] = None,
    inputs: flag.Inputs = None,
    function: Annotated[str | None, typer.Option(help="Which function is the kernel.")] = None,
    define: flag.Define = None,
    include: flag.Include = None,
    arg: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="An argument for the program's main.")
    ] = None,
    input_seed: Annotated[int, typer.Option(min=0, help="The seed for generated inputs.")] = 0,
    opt: Annotated[
        Literal["baseline", "full"], typer.Option(help="Plain flattening, or the optimiser.")
    ] = "full",
    unroll: Annotated[
        str, typer.Option(metavar="N|auto", help="Iterations of an inner loop in a wave.")
    ] = "auto",
    reassociate: Annotated[bool, typer.Option("--reassociate", help="Reorder floating-point sums.")] = False,
    mapper: flag.Mapper = MapOptions.mapper,
    seed: flag.Seed = MapOptions.seed,
    effort: flag.Effort = MapOptions.effort,
    backtrack_config: flag.Backtrack = MapOptions.backtrack_config,
    mapping_mode: flag.Mode = MapOptions.mapping_mode,
    sort_strategy: flag.Sort = MapOptions.sort_strategy,
    technology: flag.Technology = None,
    rtl: Annotated[
        bool, typer.Option("--rtl", help="Also run the bitstream on the generated Verilog.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the mapping and instructions.")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Compile, map and simulate a kernel, and check it against its native run.

    Example: neura run fir --unroll 4 --out fir-4x4
    """
    from arch_space.cost import Hardware
    from arch_space.technology import default_table, load_table
    from neura.mapping.strategy import check_options

    # `main` runs in the kernel's folder, but these words were typed in this one.
    arguments = tuple(os.path.abspath(word) if os.path.isfile(word) else word for word in arg or ())
    settings = function, inputs, tuple(define or ()), tuple(include or ()), input_seed
    source = flag.or_bundled(KernelSource(kernel[0], *settings, tuple(kernel[1:]), arguments))
    compile_options = CompileOptions(opt, _factor(unroll), reassociate)
    map_options = MapOptions(mapper, seed, effort, backtrack_config, mapping_mode, sort_strategy)
    check_options(map_options)
    array = flag.array_from(arch) if arch else None
    table = load_table(technology) if technology else default_table()
    if rtl and array:
        from neura.rtl.design import check_buildable

        check_buildable(array)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    from neura import flow
    from neura.cli.summary import json_report, stored_summary, summary

    outcome = flow.run(source, array, compile_options, map_options)
    hardware = Hardware(outcome.array, table)
    if rtl:
        from neura.flow.on_rtl import with_rtl_run

        outcome = with_rtl_run(outcome)
    if out and outcome.program:
        flow.write_outputs(outcome, out, stored_summary(outcome, hardware))
    print(json.dumps(json_report(outcome, hardware)) if as_json else summary(outcome, hardware))
    if out and outcome.program and not as_json:
        print(f"  written  to {out}")
    raise typer.Exit(outcome.evaluation.status != "ok")


def _factor(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not (text.isdecimal() and 1 <= int(text) <= MAX_UNROLL):
        raise InputError(f"--unroll: '{text}' is neither auto nor a whole number from 1 to {MAX_UNROLL}")
    return int(text)
