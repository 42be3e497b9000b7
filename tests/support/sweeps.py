"""Results folders with made-up figures, in the format that a sweep writes."""

import math
import random
import time
from dataclasses import asdict, replace
from functools import partial
from itertools import product

import pyarrow as pa
import yaml

from arch_space.activity import Activity
from dse.experiment.definition import load_experiment
from dse.experiment.rows import design_row, evaluation_row
from dse.storage.folder import Folder
from dse.storage.schema import SCHEMAS
from dse.storage.store import METADATA, PROGRESS, Metadata, Progress, json_bytes
from neura.flow.evaluation import Bound, Evaluation

SPACE = {
    "size": ["2x2", "3x3", "4x4", "6x6"],
    "topology": ["mesh", "king_mesh", "torus"],
    "registers": [8, 32],
    "mapper": ["anneal", "heuristic"],
}
KERNELS = ["fir", "gemm", "histogram", "sobel"]
AWKWARD_NAMES = ["</script><b>x", "=1+1", '[bold]a,"b"', "@{{7*7}} %{x} $y$"]
OPERATIONS = (14, 38, 9, 90)
ITERATIONS = 1000
_ROUTING = {"mesh": 1.3, "torus": 1.15}


def modelled(design, position, seed):
    """The last of `OPERATIONS` does not fit 2x2, and `heuristic` gives up on it on a 3x3 mesh."""
    values = design.parameters
    registers = design.array.tiles[0].registers
    tiles, ops = values["rows"] * values["columns"], OPERATIONS[position % 4] + position // 4
    rec_mii, res_mii = (1, 2, 3, 1)[position % 4], math.ceil(ops / tiles)
    if res_mii > 20:
        return Evaluation("unmappable", f"needs II {res_mii}, the array has 20 configuration words")
    slow = values["mapper"] == "heuristic"
    if slow and ops >= 90 and (tiles, values["topology"]) == (9, "mesh"):
        return Evaluation("not_found", "no mapping up to II 20", rec_mii=rec_mii, res_mii=res_mii)
    effort = _ROUTING.get(values["topology"], 1) * (1.25 if slow else 1) * (1.2 if registers < 16 else 1)
    ii = max(rec_mii, res_mii, round(ops / tiles * effort))
    cycles = ii * ITERATIONS + 20 + random.Random(f"{design.id}{position}{seed}").randrange(20)
    limit = "routing" if ii > max(rec_mii, res_mii) else "recurrence" if ii == rec_mii > 1 else "unit"
    return Evaluation(
        status="ok",
        verified=True,
        ii=ii,
        ii_per_iteration=float(ii),
        rec_mii=rec_mii,
        res_mii=res_mii,
        ops=ops,
        unroll_factor=1,
        cycles=cycles,
        fu_utilization=ops / tiles / ii,
        link_utilization=0.4 * ops / tiles / ii,
        register_utilization=ops / tiles / ii / registers,
        useful_utilization=0.7 * ops * ITERATIONS / tiles / cycles,
        limit=limit,
        limit_detail={"routing": "the links are full", "recurrence": "phi, add", "unit": f"{ops} operations"}[
            limit
        ],
        map_seconds=ops * (0.004 if slow else 0.001) * (1 + seed / 10),
        activity=_activity(design, cycles, ops * ITERATIONS),
    )


def _activity(design, cycles, events):
    links = len(design.array.links)
    operations = {("add", 32): events // 2, ("mul", 32): events // 4}
    return Activity(
        cycles, operations, events // 8, events // 16, (events // (links or 1),) * links, events, events
    )


def _bound(evaluate, names, design, kernel):
    rec_mii = evaluate(design, names.index(kernel), 0).rec_mii
    return Bound(rec_mii * ITERATIONS, float(rec_mii), _activity(design, rec_mii * ITERATIONS, 0))


def write_sweep(folder, evaluate=modelled, keep=None, state="finished", files=1, amend=None, **fields):
    """`fields` are the experiment's. `keep` takes the list of all designs, and returns those to store.

    `amend` takes an evaluation's row, and returns the columns to change.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "experiment.yaml"
    content = {
        "name": "made up",
        "kernels": KERNELS,
        "space": SPACE,
        "objectives": ["cycles", "area"],
    } | fields
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    experiment = load_experiment(path)
    space, names = experiment.space, [kernel.name for kernel in experiment.kernels]
    designs = [space.design(space.point_at(index)) for index in range(space.size)]
    tables = {name: [] for name in SCHEMAS}
    for design in keep(designs) if keep else designs:
        rows = []
        for (position, name), seed in product(enumerate(names), range(experiment.seeds)):
            evaluation = evaluate(design, position, seed)
            rows.append(evaluation_row(experiment, design, name, seed, evaluation))
            run = {"design_id": design.id, "kernel": name, "seed": seed, "time_us": 1.0, "energy_nj": 1.0}
            tables["phases"] += [
                run | asdict(row) | {"phase": at} for at, row in enumerate(evaluation.phases)
            ]
            rows[-1] |= amend(rows[-1]) if amend else {}
        tables["evaluations"] += rows
        tables["designs"].append(design_row(experiment, design, rows, partial(_bound, evaluate, names)))
    out = Folder.at(folder)
    for name, rows in tables.items():
        table, size = pa.Table.from_pylist(rows, SCHEMAS[name]), max(1, -(-len(rows) // files))
        for part in range(files):
            out.write_rows(f"{name}/part-{part:08}.parquet", table.slice(part * size, size))
    hashes = {"compiler": "1.0", "technology:asap7": ""} | {f"kernel:{name}": name for name in names}
    out.write(METADATA, json_bytes(Metadata(experiment.to_json(), {}, hashes)))
    now = time.time()
    out.write(PROGRESS, json_bytes(Progress(state, "elsewhere", 0, "", now, now + 3600, space.size)))
    return folder


def named_kernels(names):
    return [{"path": "fir", "name": name} for name in names]


def with_cycles(cycles_of):
    """An `evaluate` whose cycles are `cycles_of(parameters, kernel's position, seed)`; None fails."""

    def evaluate(design, position, seed):
        cycles = cycles_of(design.parameters, position, seed)
        if cycles is None:
            return Evaluation("unmappable", "no tile has `mul`")
        return replace(modelled(design, 0, seed), cycles=cycles)

    return evaluate
