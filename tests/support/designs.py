"""A formula in place of the flow, so that samplers can be tested against a known answer in a moment."""

import math
from random import Random

from arch_space.activity import Activity
from dse.experiment.definition import load_experiment
from dse.experiment.metrics import METRICS
from dse.experiment.rows import design_row, evaluation_row
from neura.errors import Unmappable
from neura.flow.evaluation import Bound, Evaluation


def experiment_in(folder, text):
    (folder / "e.yaml").write_text(text)
    return load_experiment(folder / "e.yaml")


def designs(space):
    return [space.design(space.point_at(index)) for index in range(space.size)]


def activity(cycles):
    return Activity(cycles, {("mul", 32): 100}, 100, 10, (), 0, 0)


def measured(cycles, utilization=0.5):
    shares = {name: utilization for name in METRICS if name.endswith("utilization")}
    return Evaluation("ok", cycles=cycles, ii_per_iteration=cycles / 100, activity=activity(cycles), **shares)


def bound(design, kernel):
    tiles = design.array.tiles
    if not (multipliers := sum("mul" in tile.units for tile in tiles)):
        raise Unmappable("no tile has `mul`")
    cycles = max(200, 3000 // len(tiles), 600 // multipliers)
    return Bound(cycles, cycles / 100, activity(cycles))


def evaluate(design, kernel):
    """Few links and few registers slow a design, with some noise. One register is too few."""
    try:
        least = bound(design, kernel).cycles
    except Unmappable as cause:
        return Evaluation("unmappable", str(cause))
    array = design.array
    if (registers := array.tiles[0].registers) < 2:
        return Evaluation("not_found")
    noise = Random(hash((array.rows, array.columns, array.links, registers))).random()
    slowdown = 1 + 0.3 * len(array.tiles) / (1 + len(array.links)) + 0.5 / registers + 0.03 * noise
    cycles = math.ceil(least * slowdown)
    return measured(cycles, 200 / cycles / len(array.tiles))


def row_of(experiment, design):
    rows = [
        evaluation_row(experiment, design, k.name, 0, evaluate(design, k.name)) for k in experiment.kernels
    ]
    return design_row(experiment, design, rows)
