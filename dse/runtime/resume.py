"""Making a folder's tables those of today's experiment, and finding what is left to do.

A row that no longer belongs is moved to `set-aside/`, and is used again if its inputs come back.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dashboards.measures import count
from dse.experiment.design import Design
from dse.experiment.parameters import PARAMETERS
from dse.experiment.rows import Row
from dse.runtime.inputs import SweepInputs
from dse.storage.folder import Folder
from dse.storage.schema import KEYS, RUN, SCHEMAS, TableName
from dse.storage.store import METADATA, SET_ASIDE, Store
from dse.storage.writer import Writer
from dse.version import digest

log = logging.getLogger("dse")
Judge = Callable[[pa.Table], list[bool]]
"""Says of each row whether it belongs in the table."""
_ORIGIN = [*RUN, "fingerprint"]
"""What ties a phase to its evaluation."""
_JUDGED = [*_ORIGIN, "mapper", "technology", "status", "mapping"]


class Stored(NamedTuple):
    finished: list[tuple[Design, Row]]
    """Designs with their rows of the designs table, in the order of that table."""
    unfinished: list[tuple[Design, list[Row]]]
    """Designs without one, with the evaluations that they have."""


def resume(folder: Folder, inputs: SweepInputs, writer: Writer) -> Stored:
    """Each step leaves tables that are right, so the driver may be killed at any point."""
    experiment = inputs.experiment
    held, aside = _read(folder, "evaluations")
    held_phases, aside_phases = _read(folder, "phases")
    designs = _designs_in_space(inputs, pa.concat_tables([held, aside]))
    with_phases = {*_values(held_phases, _ORIGIN), *_values(aside_phases, _ORIGIN)}

    def is_whole(row: Row) -> bool:
        """Not so after a damaged file of phases or mappings was removed."""
        texts = (row["mapping"] or "").split()
        return tuple(row[name] for name in _ORIGIN) in with_phases and writer.text_ids.issuperset(texts)

    def judge_evaluations(rows: pa.Table) -> list[bool]:
        return [
            row["design_id"] in designs
            and row["seed"] < experiment.seeds
            and row["fingerprint"] == inputs.evaluation_fingerprint(row)
            and (row["status"] != "ok" or is_whole(row))
            for row in rows.select(_JUDGED).to_pylist()
        ]

    kept = _where(held, judge_evaluations(held))
    counts = pc.value_counts(kept["design_id"]).to_pylist()
    runs = len(experiment.kernels) * experiment.seeds
    complete = {each["values"] for each in counts if each["counts"] == runs}

    def judge_designs(rows: pa.Table) -> list[bool]:
        return [
            row["design_id"] in complete and row["fingerprint"] == inputs.design_fingerprint(row)
            for row in rows.select(["design_id", "mapper", "technology", "fingerprint"]).to_pylist()
        ]

    scored = folder.read_rows(folder.parts("designs"))
    finished = _where(scored, judge_designs(scored))
    if len(finished) < len(scored):
        _set_aside(folder, "designs", judge_designs)
    if len(kept) < len(held):
        _set_aside(folder, "evaluations", judge_evaluations)
        _explain(folder, inputs, len(held) - len(kept))
    inputs.save(folder)
    restored = _absent_from(kept, _where(aside, judge_evaluations(aside)), KEYS["evaluations"])
    evaluations = pa.concat_tables([kept, restored])
    _align_phases(folder, writer, evaluations, held_phases, aside_phases)
    if restored:
        writer.write("evaluations", restored)
        log.warning("%s: took %s back from %s/", folder.name, count(len(restored), "evaluation"), SET_ASIDE)
    return _sort_out(designs, finished, evaluations)


def _read(folder: Folder, table: TableName) -> list[pa.Table]:
    """The rows in the table, and those set aside."""
    places = map(folder.parts, (table, f"{SET_ASIDE}/{table}"))
    return [folder.read_rows(parts) if parts else SCHEMAS[table].empty_table() for parts in places]


def _where(rows: pa.Table, flags: list[bool]) -> pa.Table:
    return rows.filter(pa.array(flags, pa.bool_()))


def _values(rows: pa.Table, columns: list[str]) -> Iterable[tuple[Any, ...]]:
    return zip(*rows.select(columns).to_pydict().values(), strict=True)


def _designs_in_space(inputs: SweepInputs, evaluations: pa.Table) -> dict[str, Design]:
    space = inputs.experiment.space
    distinct = evaluations.group_by(["design_id", *PARAMETERS], use_threads=False).aggregate([])
    rebuilt = ((row["design_id"], space.from_row(row)) for row in distinct.to_pylist())
    return {stored_id: design for stored_id, design in rebuilt if design.id == stored_id and design in space}


def _align_phases(
    folder: Folder, writer: Writer, evaluations: pa.Table, held: pa.Table, aside: pa.Table
) -> None:
    """Leaves in the table the phases of these evaluations, and no others."""
    wanted = set(_values(evaluations, _ORIGIN))

    def judge(rows: pa.Table) -> list[bool]:
        return [origin in wanted for origin in _values(rows, _ORIGIN)]

    if len(kept := _where(held, judge(held))) < len(held):
        _set_aside(folder, "phases", judge)
    if restored := _absent_from(kept, _where(aside, judge(aside)), KEYS["phases"]):
        writer.write("phases", restored)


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


def _absent_from(table: pa.Table, candidates: pa.Table, keys: list[str]) -> pa.Table:
    """The candidates, one for each key that the table lacks."""
    present, wanted = set(_values(table, keys) if candidates else ()), []
    for key in _values(candidates, keys):
        wanted.append(key not in present)
        present.add(key)
    return _where(candidates, wanted)


def _sort_out(designs: dict[str, Design], finished: pa.Table, evaluations: pa.Table) -> Stored:
    loose = evaluations.filter(pc.invert(pc.is_in(evaluations["design_id"], finished["design_id"])))
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in loose.to_pylist():
        rows[row["design_id"]].append(row)
    return Stored(
        [(designs[row["design_id"]], row) for row in finished.to_pylist()],
        [(designs[design_id], its_rows) for design_id, its_rows in rows.items()],
    )
