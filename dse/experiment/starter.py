"""A first experiment for a user's kernel."""

import json
import os
import re
from pathlib import Path
from string import Template
from typing import Any

from dse.experiment.kernel_entries import WrittenKernel, read_kernels
from neura.frontend.load import load_kernel
from userfiles.documents import Mistake, within
from userfiles.errors import InputError
from userfiles.outputs import refuse_to_overwrite

_TEMPLATE = Template("""\
# `dse run` sweeps this file. After an edit, it computes only what is new.
# For completion in an editor, run `dse schema > experiment.schema.json` and drop one # below.
## yaml-language-server: $$schema=experiment.schema.json
name: $name

# Paths are relative to this file. `dse kernels` lists the bundled ones, which go by name.
kernels:
  - path: $path
    $function
    $inputs
    $defines
    $includes
    $arguments
    # weight: 2

# A list is a choice, {low: 2, high: 8, step: 2} is a range, and one value is fixed.
space:
  size: [2x2, 3x3, 4x4, 6x6]            # rows x columns
  topology: [mesh, king_mesh, torus]
  registers: [8, 32]                    # in each tile
  # Widths, units, scratchpad, banks and configuration words are `auto`: what the kernels need.
  # memory_tiles: [left, left_top, all]
  # multipliers: [all, checkerboard]
  # memory_bytes: [16KB, 64KB, auto]    # `auto` holds all the data; a smaller one streams from DRAM
  # banks: [2, 4, 8]
  # technology: sky130

objectives: [time_us, area_mm2]         # or power_mw, energy_nj, edp, cycles, a utilization
# rate_hz: 50                           # runs a second: slower designs are infeasible
# constraints: {area_mm2: {max: 0.05}}

# `auto` skips the designs that cannot reach the Pareto front; `grid` evaluates all.
search: {sampler: auto, trials: 24, seed: 0}
""")
_INPUTS_EXAMPLE = 'inputs.json   # {"args": [3, [1, 2, 3]]}'


def write_starter(output: Path, entry: dict[str, Any]) -> None:
    """`entry` has a kernel's keys. The kernel runs first, so the experiment is known to run as it is."""
    refuse_to_overwrite(output)
    try:
        with within():
            written = WrittenKernel.model_validate(entry)
            [kernel] = read_kernels([written], Path())
    except Mistake as mistake:
        raise InputError(str(mistake)) from None
    loaded = load_kernel(kernel.source)

    def relative(path: Path | str) -> str:
        return os.path.relpath(Path(path).resolve(), output.parent.resolve())

    def line(key: str, value: str | list[str] | None, example: str) -> str:
        return f"{key}: {_quoted(value)}" if value else f"# {key}: {example}"

    paths = [relative(path) for path in (kernel.source.path, *kernel.source.others)]
    is_own = kernel.source.path == Path(entry["path"][0])
    arguments = [relative(text) if os.path.isfile(text) else text for text in written.arguments]
    text = _TEMPLATE.substitute(
        name=_quoted(kernel.name),
        path=_quoted(paths if paths[1:] else paths[0]) if is_own else kernel.name,
        function=line("function", written.function, loaded.function.name),
        inputs=line("inputs", written.inputs and relative(written.inputs), _INPUTS_EXAMPLE),
        defines=line("defines", list(written.defines), "{batch: 4}" if loaded.layers else "{N: 64}"),
        includes=line("includes", list(map(relative, written.includes)), "[include]"),
        arguments=line("arguments", arguments, "[input.data]"),
    )
    if loaded.layers:
        text = re.sub(r" *# (function|includes|arguments):.*\n", "", text)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
