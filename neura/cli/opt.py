"""`neura opt`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

CONTEXT_SETTINGS = {"ignore_unknown_options": True}
"""The passes arrive among the arguments, since their order matters and one may come twice."""


def opt(
    arguments: Annotated[
        list[str], typer.Argument(metavar="FILE [--PASS]...", help="MLIR, or - for standard input.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
    ] = None,
    architecture_spec: Annotated[
        Path | None, typer.Option(help="The array to fuse and map for; else the 4x4 mesh.")
    ] = None,
    latency_spec: Annotated[
        Path | None, typer.Option(help="YAML with the cycles of operations, such as `mul: 2`.")
    ] = None,
) -> None:
    """Run passes on an MLIR file, with the flags of mlir-neura-opt.

    \b
    Passes run in the order given. The usual order is:
      --assign-accelerator --lower-affine --convert-scf-to-cf
      --lower-{arith,memref,builtin,llvm,affine}-to-neura
      --canonicalize-return --canonicalize-cast --promote-input-arg-to-const
      --fold-constant --canonicalize-live-in --leverage-predicated-value
      --transform-ctrl-to-data-flow --fuse-pattern --fuse-loop-control
      --insert-data-mov --map-to-accelerator[="mapping-strategy=heuristic"]
      --generate-code
    --neura-conversion runs them from end to end; --view-op-graph draws a step.
    Also: --pass-pipeline, --verify-each, --mlir-print-ir-after-failure,
      --init-exec-latency, --init-pattern, --iter-merge-pattern, --hardware-merge.

    Example: neura opt loop.mlir --assign-accelerator --lower-llvm-to-neura
    """
    from arch_space.build import build_array
    from neura.driver.flags import plan, run_passes
    from neura.errors import NotFound, Unmappable
    from neura.flow.architectures import load_architecture
    from neura.mlir.module import read_module
    from userfiles.errors import InputError

    flags = [argument for argument in arguments if argument.startswith("-") and argument != "-"]
    files = [argument for argument in arguments if argument not in flags]
    passes = plan(flags)
    if len(files) != 1:
        raise InputError(f"neura opt takes one file, not {len(files)}")
    array = load_architecture(architecture_spec) if architecture_spec else build_array()
    if latency_spec:
        from neura.driver.latencies import with_latencies

        array = with_latencies(array, latency_spec)
    try:
        text = run_passes(read_module(Path("/dev/stdin" if files == ["-"] else files[0])), passes, array)
    except (Unmappable, NotFound) as failure:
        print(f"error: {files[0]}: {failure}", file=sys.stderr)
        raise typer.Exit(1) from None
    if output is None or str(output) == "-":
        sys.stdout.write(text)
    else:
        output.write_text(text, encoding="utf-8")
