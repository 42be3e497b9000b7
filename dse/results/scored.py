"""What a stored row scored, rebuilt from its results folder without mapping or running anything."""

import math
from typing import Any

from dse.experiment.rows import Row
from dse.storage.kernel_data import stored_kernel_data
from dse.storage.mappings import StoredMapping, read_mapping
from dse.storage.store import Store
from neura.rtl.check import RtlCheck
from neura.state import State
from userfiles.errors import InputError, unknown


def stored_rows(store: Store, design_id: str) -> list[dict[str, Any]]:
    return store.table("evaluations", design_id=[design_id]).to_pylist()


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


def why_no_mapping(row: Row) -> str:
    """Empty for a row that has one."""
    if row["mapping"]:
        return ""
    if row["status"] == "ok":
        return "the version that ran this sweep stored no mappings; `dse run` maps again"
    return f"{row['status']}: {row['message']}"


def stored_mapping(store: Store, row: Row) -> StoredMapping:
    texts, array = stored_texts(store, row), store.experiment.space.from_row(row).array
    return read_mapping(row["mapping"].split(), texts, array, row["mapper"])


def stored_texts(store: Store, row: Row) -> dict[str, str]:
    subject = f"{store.folder.name}: {row['kernel']} on design {row['design_id']}"
    if cause := why_no_mapping(row):
        raise InputError(f"{subject} has no mapping: {cause}")
    ids = row["mapping"].split()
    texts = dict(zip(*store.table("mappings", text_id=ids).to_pydict().values(), strict=True))
    if texts.keys() != set(ids):
        raise InputError(f"{subject}: its mapping is missing; `dse run` makes it again")
    return texts


def stored_data(store: Store, row: Row) -> tuple[State, State] | None:
    """The kernel's inputs and native results, if the sweep kept them."""
    return stored_kernel_data(store.folder, store.metadata.hashes[f"kernel:{row['kernel']}"])


def rtl_check(row: Row, stored: StoredMapping, data: tuple[State, State]) -> RtlCheck:
    inputs, native = data
    simulated = native
    if stored.tolerance:  # the array's own bits may then differ from the native ones
        from neura.execution.simulator import simulate

        simulated = simulate(stored.executable, inputs, None, row["waves"]).state
    return RtlCheck.of(stored.executable, inputs, native, simulated, row["cycles"])
