"""`neura run`: the whole flow for one kernel."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from neura.cli import options as flag
from neura.options import MAX_UNROLL, CompileOptions, KernelSource, MapOptions
from userfiles.errors import InputError

if TYPE_CHECKING:
    from neura.flow import Outcome


def run(
    kernel: Annotated[
        str, typer.Argument(help="A C, C++, LLVM IR or MLIR file, or a bundled kernel's name.")
    ],
    arch: flag.Arch = None,
    inputs: flag.Inputs = None,
    function: Annotated[str | None, typer.Option(help="Which function is the kernel.")] = None,
    define: flag.Define = None,
    include: flag.Include = None,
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
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the mapping and instructions.")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Compile, map and simulate a kernel, and check it against its native run.

    Example: neura run fir --unroll 4 --out fir-4x4
    """
    from neura.mapping.strategy import check_options

    source = flag.or_bundled(
        KernelSource(Path(kernel), function, inputs, tuple(define or ()), tuple(include or ()), input_seed)
    )
    compile_options = CompileOptions(opt, _factor(unroll), reassociate)
    map_options = MapOptions(mapper, seed, effort, backtrack_config, mapping_mode, sort_strategy)
    check_options(map_options)
    array = flag.array_from(arch)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    from neura import flow

    outcome = flow.run(source, array, compile_options, map_options)
    if out and outcome.program:
        flow.write_outputs(outcome, out)
    print(json.dumps(_report(outcome)) if as_json else _summary(outcome, out))
    raise typer.Exit(outcome.evaluation.status != "ok")


def _factor(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not (text.isdecimal() and 1 <= int(text) <= MAX_UNROLL):
        raise InputError(f"--unroll: '{text}' is neither auto nor a whole number from 1 to {MAX_UNROLL}")
    return int(text)


def _report(outcome: "Outcome") -> dict[str, Any]:
    from neura.frontend.inputs import state_json

    row = outcome.evaluation
    figures = {
        name: value for name, value in asdict(replace(row, activity=None)).items() if name != "activity"
    }
    results = state_json(outcome.state) if outcome.state else {"return": None, "args": None}
    return figures | {"inputs_from": outcome.kernel.inputs_origin} | results


def _summary(outcome: "Outcome", out: Path | None) -> str:
    row, kernel, array = outcome.evaluation, outcome.kernel, outcome.array
    verdict = "verified against the native run" if row.verified else f"{row.status}: {row.message}"
    lines = [
        f"{kernel.name} on {array.rows}x{array.columns}: {verdict}",
        f"  inputs   from {kernel.inputs_origin}",
    ]
    pairs = zip(kernel.function.params, kernel.inputs.args, strict=True)
    if sizes := [f"{param.name}={int(value)}" for param, value in pairs if param.type.kind == "int"]:
        lines.append(f"           with {', '.join(sizes)}")
    if row.cycles:
        lines.append(f"  cycles   {row.cycles:,} in {row.waves:,} wave{'s' * (row.waves != 1)}")
    if outcome.graph and outcome.mapped:
        lines += [
            f"  II       {row.ii} (RecMII {row.rec_mii}, ResMII {row.res_mii}), "
            f"{row.ii_per_iteration:.3g} an iteration",
            f"  graph    {row.ops} operations, unrolled by {row.unroll_factor}, "
            f"mapped in {row.map_seconds:.2f} s",
            f"  in use   {row.fu_utilization:.0%} of tile slots, {row.link_utilization:.0%} of link slots",
            f"  limit    {str(row.limit).replace('_', ' ')}: {row.limit_detail}",
        ]
        source = kernel.source_text.splitlines()
        involved = outcome.phases[outcome.hottest].limiting_lines()
        lines += [
            f"  {number:6} | {source[number - 1].strip()}" for number in involved if number <= len(source)
        ]
    if out and outcome.program:
        lines.append(f"  written  to {out}")
    return "\n".join(lines)
