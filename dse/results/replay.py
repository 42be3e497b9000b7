"""Computing a stored row again from its results folder alone, to get the mapping behind it."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

import pyarrow.compute as pc

from dse.experiment.space import Design
from dse.runtime import jobs
from dse.runtime.inputs import stored_input
from dse.storage.store import Store
from dse.version import compiler_version
from neura import flow
from neura.errors import Mismatch
from neura.flow.evaluation import Evaluation
from neura.frontend.load import Kernel
from userfiles.errors import InputError, unknown

_COMPARED = [
    each.name for each in fields(Evaluation) if each.name not in ("activity", "phases", "map_seconds")
]


class Replay(NamedTuple):
    design: Design
    kernel: Kernel
    outcome: flow.Outcome


def stored_rows(store: Store, design_id: str) -> list[dict[str, Any]]:
    return store.table("evaluations").filter(pc.field("design_id") == design_id).to_pylist()


def choose_row(rows: list[dict[str, Any]], kernel: str, seed: int | None) -> dict[str, Any]:
    """Of one design's rows. Without a seed, the one with the median cycles, as the objectives use."""
    ours = [row for row in rows if row["kernel"] == kernel]
    if not ours:
        raise InputError(unknown("kernel", kernel, {row["kernel"] for row in rows}))
    if seed is None:
        return sorted(ours, key=lambda row: (row["cycles"] or math.inf, row["seed"]))[(len(ours) - 1) // 2]
    by_seed = {row["seed"]: row for row in ours}
    if seed not in by_seed:
        raise InputError(
            f"{kernel} has no row for seed {seed}; choose from {', '.join(map(str, sorted(by_seed)))}"
        )
    return by_seed[seed]


def replay(store: Store, design_id: str, kernel: str, seed: int | None = None) -> Replay:
    """Raises InputError if the row has no mapping, and Mismatch if the result is not the stored one."""
    return replay_row(store, choose_row(stored_rows(store, design_id), kernel, seed))


def replay_row(store: Store, row: dict[str, Any]) -> Replay:
    subject = f"{store.folder.name}: {row['kernel']} on design {row['design_id']}"
    if row["ii"] is None:
        raise InputError(f"{subject} has no mapping: {row['status']}: {row['message']}")
    design = store.experiment.space.from_row(row)
    kernel, plugin = (stored_input(store, f"{kind}:{row[kind]}") for kind in ("kernel", "mapper"))
    compiled = flow.compile_kernel(kernel, design.compile_options, flow.Target.of(design.array))
    outcome = jobs.outcome(design, row["seed"], plugin, compiled)
    for name in _COMPARED:
        if (value := getattr(outcome.evaluation, name)) != row[name]:
            raise _differs(store, f"{subject} now has {name} {value}, and the sweep stored {row[name]}")
    return Replay(design, kernel, outcome)


def _differs(store: Store, message: str) -> Exception:
    if (stored := store.metadata.hashes["compiler"]) == compiler_version():
        return Mismatch(message)
    return InputError(f"{message}: it ran version {stored}, and this is {compiler_version()}; run it again")
