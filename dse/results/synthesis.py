"""A stored design's logic area and clock, by synthesis of its whole RTL and by the cost model."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dse.results.scored import stored_rows
from dse.storage.store import Store
from neura.synthesis.library import Library
from neura.synthesis.recipe import synthesize_array
from userfiles.errors import InputError


class SynthesisComparison(NamedTuple):
    technology: str
    libraries: tuple[str, ...]
    model: dict[str, float]
    synthesized: dict[str, float]


def synthesis_against_model(store: Store, design_id: str, liberty: Sequence[Path]) -> SynthesisComparison:
    if not store.experiment.cost_tables:
        raise InputError(f"{store.folder.name}: its cost model was not of the RTL; `dse run` prices it again")
    design = store.experiment.space.from_row(stored_rows(store, design_id)[0])
    hardware, library = store.experiment.hardware(design), Library.of(liberty)
    netlist = synthesize_array(design.array, library)
    return SynthesisComparison(
        hardware.table.name,
        library.names,
        {name: getattr(hardware, name) for name in ("logic_area_mm2", "memory_area_mm2", "clock_ns")},
        {name: getattr(netlist, name) for name in ("logic_area_mm2", "clock_ns")},
    )
