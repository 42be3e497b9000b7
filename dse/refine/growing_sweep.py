"""A sweep whose space grows: each array that is tried is one more architecture."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from arch_space.files import array_yaml
from arch_space.spec import Array
from dse.experiment.definition import Experiment
from dse.experiment.rows import Row
from dse.refine.demand import Demand, ScoredRun
from dse.results.scored import choose_row, stored_data, stored_mapping, stored_rows
from dse.runtime.inputs import SweepInputs
from dse.runtime.scheduler import Scheduler
from dse.runtime.sweep import lazy_scheduler, sweep
from dse.storage.folder import Folder, Location
from dse.storage.mappings import StoredMapping
from dse.storage.store import METADATA, Store
from neura.state import buffer_sizes


class GrowingSweep:
    """Its workers, and the kernels that they compile, last until `stack` closes."""

    def __init__(
        self,
        experiment: Experiment,
        out: Location,
        stack: ExitStack,
        address: str | None,
        workers: int | None,
    ) -> None:
        self._experiment, self._out, self._cluster = experiment, out, (stack, address, workers)
        self._scheduler: Scheduler | None = None
        self._texts: dict[str, str] = {}
        self._names: dict[str, str] = {}
        """For each name that was asked for, the one under which that array is stored."""
        self._demands: dict[str, Demand] = {}

    def adopt_stored(self) -> None:
        """Keeps the arrays that an earlier run of this refinement tried."""
        if Folder.at(self._out).read(METADATA) is not None:
            earlier = Store.open(self._out).experiment
            self._texts = dict(earlier.space.architectures if earlier.name == self._experiment.name else {})

    def measure(self, arrays: Mapping[str, Array]) -> dict[str, float | None]:
        """Each one's time."""
        known = dict(self._texts)
        for name, array in arrays.items():
            text = array_yaml(array)
            self._names[name] = next((other for other, same in self._texts.items() if same == text), name)
            self._texts[self._names[name]] = text
        if self._texts != known or not self._scheduler:
            self._sweep()
        return {name: self.row(name)["time_us"] for name in arrays}

    def row(self, name: str) -> Row:
        return dict(Store.open(self._out).table("designs", architecture=[self._names[name]]).to_pylist()[0])

    def demand(self, name: str) -> Demand:
        if name not in self._demands:
            self._demands = {name: _stored_demand(Store.open(self._out), self.row(name))}
        return self._demands[name]

    def _sweep(self) -> None:
        space = self._experiment.space
        space = replace(
            space, axes={"architecture": tuple(self._texts), **space.axes}, architectures=dict(self._texts)
        )
        experiment = replace(self._experiment, space=space)
        self._scheduler = self._scheduler or lazy_scheduler(SweepInputs(experiment), *self._cluster)
        sweep(experiment, self._out, scheduler=self._scheduler)


def _stored_demand(store: Store, design: Row) -> Demand:
    experiment, all_rows = store.experiment, stored_rows(store, design["design_id"])
    rows = [choose_row(all_rows, kernel.name, None) for kernel in experiment.kernels]
    weights = [
        kernel.weight * (row["cycles"] if experiment.combine == "sum" else 1)
        for kernel, row in zip(experiment.kernels, rows, strict=True)
    ]
    runs = []
    for row, weight in zip(rows, weights, strict=True):
        phases = store.table("phases", **{key: [row[key]] for key in ("design_id", "kernel", "seed")})
        stored = stored_mapping(store, row)
        size = _scratchpad_bytes(store, row, stored)
        runs.append(ScoredRun(weight / sum(weights), stored, row, phases.sort_by("phase").to_pylist(), size))
    return Demand.of(experiment.space.from_row(design).array, runs)


def _scratchpad_bytes(store: Store, row: Row, stored: StoredMapping) -> int:
    """As far as the buffers reach."""
    layout = stored.executable.layout
    if (data := stored_data(store, row)) is None:
        return stored.executable.array.memory_bytes or 0
    sizes = buffer_sizes(stored.executable.interface, data[0])
    return max(
        (at + sizes[key] for key, at in layout.addresses.items() if key not in layout.remote), default=0
    )
