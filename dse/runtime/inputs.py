"""Everything that a sweep reads from a user's files, and the fingerprints that tie rows to it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

from arch_space.custom_entries import UnitEntry
from dse.experiment.custom_units import wide_enough
from dse.experiment.definition import Experiment
from dse.experiment.rows import Row
from dse.experiment.space import Space
from dse.runtime.plugins import Plugin
from dse.storage.folder import Folder
from dse.storage.kernel_data import is_kept, save_kernel_data, stored_hashes
from dse.storage.store import METADATA, Metadata, json_bytes
from dse.version import compiler_version, digest, versions
from neura.flow.needs import Needs
from neura.frontend.load import Kernel, load_kernel
from neura.frontend.load import digest as source_digest
from userfiles.errors import InputError

_LIMITED = ("timeout", "crashed")


class SweepInputs:
    """Raises InputError for a kernel, its inputs or a mapper that cannot be read."""

    def __init__(self, experiment: Experiment, earlier: Metadata | None = None) -> None:
        """A kernel that `earlier` describes, and that has not changed since, is loaded only when needed."""
        mappers = map(str, experiment.space.axes.get("mapper", ()))
        self.plugins = {name: each for name in mappers if (each := Plugin.of(name, experiment.space.folder))}
        """By the value of the parameter `mapper`."""
        self._sources = {entry.name: entry.source for entry in experiment.kernels}
        self._loaded: dict[str, Kernel] = {}
        unchanged = self._unchanged(earlier) if earlier else {}
        self.notes = {name: unchanged.get(name) or self._load(name) for name in self._sources}
        """By kernel: its `digest`, `data_kept`, `inputs_from` and, once `auto` has asked, its `needs`."""
        self.experiment = experiment
        """With what its kernels decide: its `auto` values and its found units."""
        self._mining, self._forecasts = "", list[dict[str, float]]()
        space = experiment.space
        to_find = max(int(count or 0) for count in space.values_of("custom_units"))
        if space.has_auto or to_find:
            needs = reduce(or_, map(self._needs, self._sources))
            space = replace(space, needs=wide_enough(needs, space.units))
        if to_find:
            space = replace(space, found_units=self._found_units(space, to_find, earlier))
        self.experiment = replace(experiment, space=space)

    def kernel(self, name: str) -> Kernel:
        if name not in self._loaded and self._load(name)["digest"] != self.notes[name]["digest"]:
            raise InputError(f"{self._sources[name].path}: changed while the sweep ran; run it again")
        return self._loaded[name]

    @cached_property
    def hashes(self) -> dict[str, str]:
        tables = self.experiment.to_json()["cost_tables"]
        architectures = self.experiment.space.architectures
        return {
            "compiler": compiler_version(),
            **{_table_key(name): digest(table) for name, table in tables.items()},
            **{f"kernel:{name}": digest(notes["digest"]) for name, notes in self.notes.items()},
            **{f"mapper:{name}": plugin.digest for name, plugin in self.plugins.items()},
            **{f"architecture:{name}": digest(text) for name, text in architectures.items()},
        }

    def evaluation_fingerprint(self, row: Row) -> str:
        """Of all that decides a row beside its seed and `design_id`, which covers an architecture file."""
        limits = self.experiment.limits
        allowed = (limits.seconds, limits.memory) if row["status"] in _LIMITED else ()
        return digest(*self._of_design(row), self.hashes.get(f"kernel:{row['kernel']}"), *allowed)

    def design_fingerprint(self, row: Row) -> str:
        return digest(*self._of_design(row), self._scoring)

    def conclusion(self, designs: int) -> str:
        """If a search ended by itself with these inputs and so many designs, it would again."""
        return digest(self.experiment.to_json(), self.hashes, designs)

    def save(self, folder: Folder) -> None:
        stored = stored_hashes(folder)
        for name, notes in self.notes.items():
            if notes["data_kept"] and (key := self.hashes[f"kernel:{name}"]) not in stored:
                save_kernel_data(folder, key, self.kernel(name))
        mined = self._mining, self._forecasts
        metadata = Metadata(self.experiment.to_json(), versions(), self.hashes, self.notes, *mined)
        folder.write(METADATA, json_bytes(metadata))

    def _of_design(self, row: Row) -> list[str | None]:
        keys = "compiler", _table_key(row["technology"]), f"mapper:{row['mapper']}"
        return [self.hashes.get(key) for key in keys]

    @cached_property
    def _scoring(self) -> str:
        settings = self.experiment.to_json()
        kernels = [(k.name, k.weight, self.hashes[f"kernel:{k.name}"]) for k in self.experiment.kernels]
        return digest(kernels, [settings[key] for key in ("combine", "seeds", "constraints", "rate_hz")])

    def _needs(self, name: str) -> Needs:
        if "needs" not in self.notes[name]:
            from neura.flow.sizing import needs_of

            self.notes[name]["needs"] = asdict(needs_of([self.kernel(name)]))
        return Needs(**self.notes[name]["needs"])

    def _found_units(self, space: Space, count: int, earlier: Metadata | None) -> tuple[UnitEntry, ...]:
        """They are chosen once for all designs, on a 4x4 mesh that fits the kernels."""
        self._mining = digest(self.hashes, space.units, count)
        if earlier and earlier.mining == self._mining:
            self._forecasts = earlier.forecasts
            return tuple(map(UnitEntry.model_validate, earlier.experiment["space"]["found_units"]))
        from neura.flow.mining import find_units

        array = Space({}, needs=space.needs, units=space.units).design(()).array
        table = next(iter(self.experiment.cost_tables.values()))
        found = find_units([*map(self.kernel, self._sources)], array, count, table)
        self._forecasts = [{"time": 1 - one.time_saved, "area": 1 + one.added_area} for one in found]
        return tuple(one.entry for one in found)

    def _unchanged(self, earlier: Metadata) -> dict[str, dict[str, Any]]:
        if earlier.hashes["compiler"] != compiler_version():
            return {}
        names = [name for name in self._sources if name in earlier.kernels]
        with ThreadPoolExecutor() as pool:  # each waits for the preprocessor
            now = pool.map(source_digest, map(self._sources.__getitem__, names))
        pairs = zip(names, now, strict=True)
        return {
            name: earlier.kernels[name] for name, found in pairs if earlier.kernels[name]["digest"] == found
        }

    def _load(self, name: str) -> dict[str, Any]:
        source = self._sources[name]
        self._loaded[name] = kernel = load_kernel(source)
        origin = kernel.inputs_origin
        for path in filter(None, (source.inputs, source.path)):  # rows are the same wherever the files are
            origin = origin.replace(str(path), path.name)
        return {
            "digest": kernel.digest,
            "data_kept": is_kept(kernel),
            "inputs_from": ": ".join(filter(None, [origin, kernel.sizes])),
        }


def _table_key(technology: str | None) -> str:
    return f"technology:{technology}" if technology else "cost"
