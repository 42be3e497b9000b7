"""Many kernels on many arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dse.experiment.definition import Experiment, load_experiment
    from dse.results import Results, load
    from dse.runtime.sweep import run

__all__ = ["Experiment", "Results", "load", "load_experiment", "run"]

_MODULES = {
    "Experiment": "experiment.definition",
    "load_experiment": "experiment.definition",
    "Results": "results",
    "load": "results",
    "run": "runtime.sweep",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Imports on first use, so that commands and workers load only what they need."""
    if name not in _MODULES:
        raise AttributeError(f"module 'dse' has no attribute '{name}'")
    return getattr(import_module(f"dse.{_MODULES[name]}"), name)
