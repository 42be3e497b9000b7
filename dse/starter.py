"""A first experiment for a user's kernel."""

import json
import os
from dataclasses import replace
from pathlib import Path
from string import Template

from dse.bundled import refuse_to_overwrite
from neura import kernels
from neura.frontend.load import load_kernel
from neura.options import KernelSource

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
    # defines: {N: 64}
    # includes: [include]
    # weight: 2

# A list is a choice, {low: 2, high: 8, step: 2} is a range, and one value is fixed.
space:
  size: [2x2, 3x3, 4x4, 6x6]            # rows x columns
  topology: [mesh, king_mesh, torus]
  registers: [8, 32]                    # in each tile
  config_words: 32                      # the highest II that the array can hold
  # memory_tiles: [left, left_top, all]
  # multipliers: [all, checkerboard]
  # latencies: realistic

objectives: [cycles, area_mm2]          # or energy_nj, edp, ii_per_iteration, a utilization
# constraints: {area_mm2: {max: 2.0}}

# `auto` skips the designs that cannot reach the Pareto front; `grid` evaluates all.
search: {sampler: auto, trials: 24, seed: 0}
""")


def write_starter(output: Path, kernel: Path, function: str | None, inputs: Path | None) -> None:
    """Runs the kernel first, so that the experiment is known to run as it is."""
    refuse_to_overwrite(output)
    is_bundled = not kernel.suffix and str(kernel) == kernel.name
    source = kernels.bundled(kernel.name) if is_bundled else KernelSource(kernel)
    loaded = load_kernel(replace(source, function=function, inputs=inputs or source.inputs))

    def relative(path: Path) -> str:
        return _quoted(os.path.relpath(path.resolve(), output.parent.resolve()))

    text = _TEMPLATE.substitute(
        name=_quoted(kernel.stem),
        path=kernel.name if is_bundled else relative(kernel),
        function=f"function: {_quoted(function)}" if function else f"# function: {loaded.function.name}",
        inputs=f"inputs: {relative(inputs)}"
        if inputs
        else '# inputs: inputs.json   # {"args": [3, [1, 2, 3]]}',
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
