"""What a caller chooses. Light to import, so that commands and experiment files can be checked at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MAX_UNROLL = 256
MODEL_SUFFIXES = (".tflite", ".onnx")


@dataclass(frozen=True)
class KernelSource:
    path: Path
    function: str | None = None
    inputs: Path | None = None
    defines: tuple[str, ...] = ()
    """Each `NAME` or `NAME=VALUE`."""
    includes: tuple[Path, ...] = ()
    input_seed: int = 0
    others: tuple[Path, ...] = ()
    """Further source files, which are linked with the first."""
    arguments: tuple[str, ...] = ()
    """The command line of the program's `main`."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, *self.others)


@dataclass(frozen=True)
class CompileOptions:
    opt: Literal["baseline", "full"] = "full"
    unroll: int | Literal["auto"] = "auto"
    reassociate: bool = False


@dataclass(frozen=True)
class MapOptions:
    mapper: str = "anneal"
    """A built-in strategy, or a user's as `module:Class` or `path/to/file.py:Class`."""
    seed: int = 0
    effort: float = 1.0
    """Scales the work that any strategy spends on one II."""
    backtrack_config: str = "customized"
    mapping_mode: Literal["spatial-temporal", "spatial-only"] = "spatial-temporal"
    sort_strategy: Literal["topological", "critical-path"] = "critical-path"
