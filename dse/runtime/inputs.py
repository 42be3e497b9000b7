"""Everything that a sweep reads from a user's files, and the fingerprints that tie rows to it."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dse.experiment.definition import Experiment
from dse.runtime.plugins import Plugin
from dse.storage.folder import Folder
from dse.storage.store import METADATA, Metadata, Store, json_bytes
from dse.version import compiler_version, digest, versions
from neura.frontend.load import Kernel, load_kernel
from userfiles.errors import InputError

_LIMITED = ("timeout", "crashed")


@dataclass(frozen=True)
class SweepInputs:
    experiment: Experiment
    kernels: dict[str, Kernel]
    plugins: dict[str, Plugin]
    """By the value of the parameter `mapper`."""

    @staticmethod
    def read(experiment: Experiment) -> "SweepInputs":
        """Raises InputError for a kernel, its inputs or a mapper that cannot be read."""
        mappers = map(str, experiment.space.axes.get("mapper", ()))
        plugins = {name: plugin for name in mappers if (plugin := Plugin.of(name, experiment.space.folder))}
        return SweepInputs(
            experiment, {entry.name: load_kernel(entry.source) for entry in experiment.kernels}, plugins
        )

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {
            "compiler": compiler_version(),
            "cost": digest(self.experiment.to_json()["cost"]),
            **{f"kernel:{name}": digest(kernel.digest, kernel.name) for name, kernel in self.kernels.items()},
            **{f"mapper:{name}": plugin.digest for name, plugin in self.plugins.items()},
            **{
                f"architecture:{name}": digest(text)
                for name, text in self.experiment.space.architectures.items()
            },
        }

    def evaluation_fingerprint(self, row: Mapping[str, Any]) -> str:
        """Of all that decides a row beside its seed and `design_id`, which covers an architecture file."""
        names = ("compiler", "cost", f"kernel:{row['kernel']}", f"mapper:{row['mapper']}")
        limits = self.experiment.limits
        allowed = (limits.seconds, limits.memory) if row["status"] in _LIMITED else ()
        return digest(*map(self.hashes.get, names), *allowed)

    def design_fingerprint(self, row: Mapping[str, Any]) -> str:
        return digest(self._scoring, self.hashes.get(f"mapper:{row['mapper']}"))

    @cached_property
    def _scoring(self) -> str:
        settings = self.experiment.to_json()
        kernels = [
            (each.name, each.weight, self.hashes[f"kernel:{each.name}"]) for each in self.experiment.kernels
        ]
        judged_by = [settings[key] for key in ("combine", "seeds", "constraints", "cost")]
        return digest(compiler_version(), kernels, judged_by)

    def save(self, folder: Folder) -> None:
        """Keeps enough beside the tables to compute any row again."""
        for kind, values in (("kernel", self.kernels), ("mapper", self.plugins)):
            for name, value in values.items():
                folder.write(_file(self.hashes, f"{kind}:{name}"), pickle.dumps(value))
        folder.write(METADATA, json_bytes(Metadata(self.experiment.to_json(), versions(), self.hashes)))


def stored_input(store: Store, key: str) -> Any:
    """The kernel or plug-in that `SweepInputs.save` kept under a key of the hashes, if there is that key."""
    if key not in store.metadata.hashes:
        return None
    file = _file(store.metadata.hashes, key)
    try:
        return pickle.loads(store.folder.read(file) or b"")
    except (EOFError, pickle.UnpicklingError, ImportError, AttributeError):
        raise InputError(
            f"{store.folder.name}: {file} is missing, or from another version; `dse run` makes it again"
        ) from None


def _file(hashes: dict[str, str], key: str) -> str:
    return f"inputs/{digest(hashes['compiler'], hashes[key])}.pickle"
