"""Making a folder's tables those of today's experiment, and finding what is left to do.

A row that no longer belongs is moved to `set-aside/`, and is used again if its inputs come back.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dashboards.measures import count
from dse.experiment.parameters import PARAMETERS
from dse.experiment.space import Design
from dse.runtime.inputs import SweepInputs
from dse.storage.folder import Folder
from dse.storage.schema import KEYS, SCHEMAS
from dse.storage.store import METADATA, Store, TableName
from dse.storage.writer import Row, Writer
from dse.version import digest

log = logging.getLogger("dse")
SET_ASIDE = "set-aside"
Judge = Callable[[pa.Table], list[bool]]
"""Says of each row whether it belongs in the table."""


class Stored(NamedTuple):
    finished: list[tuple[Design, Row]]
    """Designs with their rows of the designs table, in the order of that table."""
    unfinished: list[tuple[Design, list[Row]]]
    """Designs without one, with the evaluations that they have."""


def resume(store: Store, inputs: SweepInputs, writer: Writer) -> Stored:
    """Each step leaves tables that are right, so the driver may be killed at any point."""
    folder, experiment = store.folder, inputs.experiment
    held = store.table("evaluations")
    aside = folder.read_rows(parts) if (parts := folder.parts(f"{SET_ASIDE}/evaluations")) else held[:0]
    designs = _designs_in_space(inputs, pa.concat_tables([held, aside]))

    def judge_evaluations(rows: pa.Table) -> list[bool]:
        return [
            row["design_id"] in designs
            and row["seed"] < experiment.seeds
            and row["fingerprint"] == inputs.evaluation_fingerprint(row)
            for row in rows.select([*KEYS["evaluations"], "mapper", "status", "fingerprint"]).to_pylist()
        ]

    kept = _where(held, judge_evaluations(held))
    counts = pc.value_counts(kept["design_id"]).to_pylist()
    complete = {each["values"] for each in counts if each["counts"] == len(inputs.kernels) * experiment.seeds}

    def judge_designs(rows: pa.Table) -> list[bool]:
        return [
            row["design_id"] in complete and row["fingerprint"] == inputs.design_fingerprint(row)
            for row in rows.select(["design_id", "mapper", "fingerprint"]).to_pylist()
        ]

    scored = store.table("designs")
    finished = _where(scored, judge_designs(scored))
    if len(finished) < len(scored):
        _set_aside(folder, "designs", judge_designs)
    if len(kept) < len(held):
        _set_aside(folder, "evaluations", judge_evaluations)
        _explain(folder, inputs, len(held) - len(kept))
    inputs.save(folder)
    if restored := _absent_from(kept, _where(aside, judge_evaluations(aside))):
        writer.write("evaluations", restored)
        log.warning("%s: took %s back from %s/", folder.name, count(len(restored), "evaluation"), SET_ASIDE)
    return _sort_out(designs, finished, pa.concat_tables([kept, restored]))


def _where(rows: pa.Table, flags: list[bool]) -> pa.Table:
    return rows.filter(pa.array(flags, pa.bool_()))


def _designs_in_space(inputs: SweepInputs, evaluations: pa.Table) -> dict[str, Design]:
    space = inputs.experiment.space
    distinct = evaluations.group_by(["design_id", *PARAMETERS], use_threads=False).aggregate([])
    rebuilt = ((row["design_id"], space.from_row(row)) for row in distinct.to_pylist())
    return {stored_id: design for stored_id, design in rebuilt if design.id == stored_id and design in space}


def _set_aside(folder: Folder, table: TableName, judge: Judge) -> None:
    for name in folder.parts(table):
        rows = folder.read_rows([name])
        if not all(belongs := judge(rows)):
            stale = _where(rows, [not flag for flag in belongs])
            # Named by its rows, so that repeating this after an interruption makes no second copy.
            content = digest(stale.select([*KEYS[table], "fingerprint"]).to_pydict())
            folder.write_rows(f"{SET_ASIDE}/{table}/part-{content}.parquet", stale)
            folder.write_rows(name, _where(rows, belongs))


def _explain(folder: Folder, inputs: SweepInputs, moved: int) -> None:
    changed = []
    if earlier := folder.read(METADATA):
        folder.write(f"{SET_ASIDE}/sweep-{digest(earlier)}.json", earlier)
        hashes = Store(folder).metadata.hashes
        changed = [
            key.replace(":", " ", 1) for key, value in hashes.items() if inputs.hashes.get(key) != value
        ]
    cause = ", ".join(changed) or "the space, the seeds or the limits"
    log.warning("%s: %s changed; moved %s to %s/", folder.name, cause, count(moved, "evaluation"), SET_ASIDE)


def _absent_from(table: pa.Table, candidates: pa.Table) -> pa.Table:
    """The candidates, one for each design, kernel and seed that the table lacks."""
    if not candidates:
        return SCHEMAS["evaluations"].empty_table()
    present, wanted = set(_keys(table)), []
    for key in _keys(candidates):
        wanted.append(key not in present)
        present.add(key)
    return _where(candidates, wanted)


def _keys(rows: pa.Table) -> list[tuple[str, str, int]]:
    return list(zip(*rows.select(KEYS["evaluations"]).to_pydict().values(), strict=True))


def _sort_out(designs: dict[str, Design], finished: pa.Table, evaluations: pa.Table) -> Stored:
    loose = evaluations.filter(pc.invert(pc.is_in(evaluations["design_id"], finished["design_id"])))
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in loose.to_pylist():
        rows[row["design_id"]].append(row)
    return Stored(
        [(designs[row["design_id"]], row) for row in finished.to_pylist()],
        [(designs[design_id], its_rows) for design_id, its_rows in rows.items()],
    )
