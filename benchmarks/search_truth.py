"""The spaces that the samplers are judged on, each evaluated in full once and then kept in a cache."""

import hashlib
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from arch_space.spec import Array
from dse.experiment.definition import Experiment, load_experiment
from dse.experiment.design import Design
from dse.experiment.rows import design_row, evaluation_row
from dse.runtime.inputs import SweepInputs
from neura import flow
from neura.errors import Unmappable
from neura.flow.evaluation import Bound, Evaluation
from neura.frontend.load import load_kernel
from neura.ir.opcodes import UNITS
from neura.options import CompileOptions
from userfiles.folders import cache_folder

CACHE = cache_folder() / "search"
_OBJECTIVES = "objectives: [time_us, area_mm2, energy_nj]"
# None of these was used to choose a constant of `auto`. They do not unroll, so that all can be evaluated.
SPACES = {
    "shape and links": f"""
        kernels: [relu, histogram]
        space:
          rows: {{low: 1, high: 5}}
          columns: {{low: 2, high: 5}}
          topology: [ring, mesh, torus, two_hop_mesh, king_mesh]
          registers: [2, 4, 8, 16, 32]
          config_words: [8, 16, 32]
          unroll: 1
        {_OBJECTIVES}
    """,
    "banks and counters": f"""
        kernels: [jacobi2d, prefix_sum]
        space:
          size: [2x2, 2x3, 3x3, 3x4, 4x4]
          topology: [mesh, king_mesh]
          registers: [2, 4, 8]
          banks: [1, 2, 4, 8]
          load_latency: [1, 2]
          counters: [1, 2]
          hops: [1, 2, 3]
          unroll: 1
        {_OBJECTIVES}
    """,
    "units and widths": f"""
        kernels: [biquad, gemv]
        space:
          size: [2x2, 2x3, 3x3, 4x4]
          topology: [mesh, king_mesh]
          registers: [4, 8, 16]
          multipliers: [one_tile, one_column, checkerboard, all]
          floating_point: [one_tile, one_column, checkerboard, all]
          word_bits: [32, 64]
          latencies: [unit, realistic]
          unroll: 1
        {_OBJECTIVES}
    """,
}


def experiment_of(text: str) -> Experiment:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "benchmark.yaml")).write_text(text)
        return SweepInputs(load_experiment(path)).experiment


def _priced(experiment: Experiment, design: Design, evaluations: dict[str, Evaluation]) -> dict[str, Any]:
    rows = [evaluation_row(experiment, design, kernel, 0, one) for kernel, one in evaluations.items()]
    return design_row(experiment, design, rows)


class Evaluator:
    """The real flow, in this process."""

    def __init__(self, experiment: Experiment, share: bool = True) -> None:
        self.experiment = experiment
        self._share = share
        self._kernels = {entry.name: load_kernel(entry.source) for entry in experiment.kernels}
        self._compiled = cache(self._compile)
        self._done: dict[tuple[Any, ...], Evaluation] = {}

    def _compile(self, kernel: str, options: CompileOptions, target: flow.Target) -> flow.Compiled:
        return flow.compile_kernel(self._kernels[kernel], options, target)

    def compile_for(self, design: Design) -> None:
        for kernel in self._kernels:
            self._compiled(kernel, design.compile_options, flow.Target.of(design.array))

    def bound(self, design: Design, kernel: str) -> Bound:
        array = design.array
        return flow.bound(self._compiled(kernel, design.compile_options, flow.Target.of(array)), array)

    def row(self, design: Design) -> dict[str, Any]:
        return _priced(self.experiment, design, {name: self.evaluate(design, name) for name in self._kernels})

    def evaluate(self, design: Design, kernel: str) -> Evaluation:
        """With `share`, arrays that differ only in units that the kernel never uses are evaluated once."""
        compiled = self._compiled(kernel, design.compile_options, flow.Target.of(design.array))
        used = {unit for variant in compiled.variants for op in variant.graph.ops for unit in UNITS[op.name]}
        array: Array = design.array
        array = replace(array, tiles=tuple(replace(tile, units=tile.units & used) for tile in array.tiles))
        if (key := (id(compiled), array, design.map_options)) not in self._done or not self._share:
            self._done[key] = flow.evaluate(compiled, array, design.map_options).evaluation
        return self._done[key]


@dataclass(frozen=True)
class Truth:
    experiment: Experiment
    rows: dict[str, dict[str, Any]]
    bounds: dict[tuple[str, str], Bound | None]
    """Kept with the rows, since both come from one version of the compiler."""

    def bound(self, design: Design, kernel: str) -> Bound:
        if (found := self.bounds[design.id, kernel]) is None:
            raise Unmappable
        return found


def truth_of(text: str, refresh: bool = False) -> Truth:
    experiment = experiment_of(text)
    path = CACHE / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.pickle"
    if refresh or not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(_sweep(experiment)))
    evaluations, bounds = pickle.loads(path.read_bytes())
    rows = {design.id: _priced(experiment, design, evaluations[design.id]) for design in _designs(experiment)}
    return Truth(experiment, rows, bounds)


def _designs(experiment: Experiment) -> Iterator[Design]:
    space = experiment.space
    return (space.design(space.point_at(index)) for index in range(space.size))


def _sweep(experiment: Experiment) -> tuple[dict[str, Any], dict[tuple[str, str], Bound | None]]:
    """Nothing here is priced, so a new cost table needs no new sweep."""
    evaluator, kernels = Evaluator(experiment), [kernel.name for kernel in experiment.kernels]
    bounds: dict[tuple[str, str], Bound | None] = {}
    evaluations = {}
    for index, design in enumerate(_designs(experiment)):
        if index % 200 == 0:
            print(f"evaluating design {index} of {experiment.space.size}, for {CACHE}", file=sys.stderr)
        evaluations[design.id] = {kernel: evaluator.evaluate(design, kernel) for kernel in kernels}
        for kernel in kernels:
            bounds[design.id, kernel] = None
            with suppress(Unmappable):
                bounds[design.id, kernel] = evaluator.bound(design, kernel)
    return evaluations, bounds
