"""A refinement as a sweep whose space grows: each array that the descent tries is one more architecture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from arch_space.files import array_yaml
from arch_space.spec import Array
from dse.experiment.definition import Experiment
from dse.experiment.kernel_entries import KernelEntry
from dse.experiment.parameters import ARRAY
from dse.experiment.rows import Row
from dse.experiment.sections import AllowedRange, SearchSettings
from dse.experiment.space import Space
from dse.refine.descent import START, descend
from dse.refine.edits import Usage, usage_of
from dse.results.scored import stored_mapping, stored_rows
from dse.runtime.address import ray_address
from dse.runtime.sweep import sweep
from dse.storage.folder import Folder, Location
from dse.storage.store import METADATA, Store
from neura import kernels
from userfiles.errors import InputError


class RefineSettings(NamedTuple):
    keep: Sequence[KernelEntry] = ()
    """Kernels that must still run, at any speed."""
    slack: float = 0.05
    """How much longer the sweep's kernels may take."""
    rounds: int = 8
    survey: bool = True
    workers: int | None = None
    address: str | None = None


def survey_folder(out: Location) -> str:
    """Where the bundled kernels' results on the first array and the last are."""
    path, mark, options = str(out).partition("?") if "://" in str(out) else (str(out), "", "")
    return f"{path.rstrip('/')}/bundled{mark}{options}"


def refine(source: Store, row: Row, out: Location, settings: RefineSettings) -> tuple[Row, Row]:
    """The rows, in `out`, of the design that `row` is and of the best that came of it."""
    from dse.runtime.cluster import session  # Ray is slow to import

    if Folder.at(out).root == source.folder.root:
        raise InputError(f"{out}: holds the sweep itself; --out needs another folder")
    if row["time_us"] is None:
        raise InputError(
            f"design {row['design_id']} has no run time to keep: {row['message'] or 'run the sweep again'}"
        )
    design, limit = source.experiment.space.from_row(row), row["time_us"] * (1 + settings.slack)
    experiment = _experiment(source.experiment, row, limit, settings.keep)
    with session(ray_address(settings.address), settings.workers):
        sweeps = _GrowingSweep(experiment, out, settings.workers)
        if sweeps.measure({START: design.array})[START] is None:
            raise InputError(f"design {row['design_id']} cannot be refined: {sweeps.row(START)['message']}")
        table = experiment.hardware(design).table
        best = descend(design.array, table, limit, settings.rounds, sweeps.measure, sweeps.usage)
        if settings.survey:
            entries = (KernelEntry(name, 1, kernels.bundled(name)) for name in kernels.names())
            survey = replace(
                experiment, kernels=tuple(one for one in entries if one.source.inputs), constraints={}
            )
            ends = {name: sweeps.array(name) for name in (START, best)}
            _GrowingSweep(replace(survey, rate_hz=None), survey_folder(out), settings.workers).measure(ends)
    return sweeps.row(START), sweeps.row(best)


def _experiment(original: Experiment, row: Row, limit_us: float, keep: Sequence[KernelEntry]) -> Experiment:
    """With the design's compiler, mapper and technology, and no array yet."""
    axes: dict[str, tuple[Any, ...]] = {
        name: (row[name],) for name in original.space.axes if name not in (*ARRAY, "size", "architecture")
    }
    names = {kernel.name for kernel in original.kernels}
    own = original.constraints.get("time_us", AllowedRange.model_construct())
    return replace(
        original,
        name=f"{original.name}, refined from {row['design_id']}",
        kernels=(*original.kernels, *(replace(one, weight=0) for one in keep if one.name not in names)),
        space=Space(axes, {}, original.space.folder, original.space.defaults),
        constraints=original.constraints
        | {"time_us": AllowedRange(min=own.min, max=min(own.max or limit_us, limit_us))},
        search=SearchSettings(sampler="grid"),
    )


class _GrowingSweep:
    def __init__(self, experiment: Experiment, out: Location, workers: int | None) -> None:
        self._experiment, self._out, self._workers = experiment, out, workers
        self._texts: dict[str, str] = {}
        self._names: dict[str, str] = {}
        """For each name that was asked for, the one under which that array is stored."""
        self._is_current = False
        if Folder.at(out).read(METADATA) is not None and Store.open(out).experiment.name == experiment.name:
            self._texts = dict(Store.open(out).experiment.space.architectures)

    def measure(self, arrays: Mapping[str, Array]) -> dict[str, float | None]:
        for name, array in arrays.items():
            text = array_yaml(array)
            self._names[name] = next((known for known, same in self._texts.items() if same == text), name)
            self._is_current &= self._texts.get(self._names[name]) == text
            self._texts[self._names[name]] = text
        if not self._is_current:
            space = self._experiment.space
            space = replace(
                space,
                axes={"architecture": tuple(self._texts), **space.axes},
                architectures=dict(self._texts),
            )
            sweep(replace(self._experiment, space=space), self._out, workers=self._workers)
            self._is_current = True
        return {name: self.row(name)["time_us"] for name in arrays}

    def row(self, name: str) -> Row:
        return dict(Store.open(self._out).table("designs", architecture=[self._names[name]]).to_pylist()[0])

    def array(self, name: str) -> Array:
        return Store.open(self._out).experiment.space.from_row(self.row(name)).array

    def usage(self, name: str) -> Usage:
        """Each kernel counts equally, and each phase by its length."""
        store = Store.open(self._out)
        rows = stored_rows(store, self.row(name)["design_id"])
        executables = [stored_mapping(store, row).executable for row in rows if row["mapping"]]
        return usage_of(
            (phase, 1 / sum(one.ii for one in each.phases)) for each in executables for phase in each.phases
        )
