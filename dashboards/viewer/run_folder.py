"""Reading the folder that `neura run --out` writes, or one kernel's of `dse export`."""

import json
from pathlib import Path
from typing import Any

from arch_space.files import load_array
from arch_space.spec import Array
from dashboards.viewer.page import Mapped, ShownPhase
from neura.flow.evaluation import PhaseRow
from neura.mapping.legality import faults
from neura.mlir.mapped import read_mapped
from userfiles.errors import InputError


def read_run(folder: Path) -> Mapped:
    mlir, source = folder / "mapped.mlir", folder / "source.txt"
    if not mlir.is_file():
        raise InputError(
            f"{folder}: no {mlir.name} here; give the folder of `neura run --out`, "
            "or a sweep's folder with a design and a kernel"
        )
    array = load_array(folder / "architecture.yaml")
    files = [folder / f"phases/{number}.mlir" for number, _ in enumerate(folder.glob("phases/*.mlir"))]
    name, runs, totals = _summary(folder)
    phases = [_phase(file, array, runs.get(number)) for number, file in enumerate(files or [mlir])]
    text = source.read_text(encoding="utf-8-sig", errors="replace") if source.is_file() else ""
    return Mapped(name, phases, array, text, totals)


def _summary(folder: Path) -> tuple[str, dict[int, PhaseRow], dict[str, Any]]:
    """An export has none, and its folder is named after the kernel."""
    if not (file := folder / "summary.json").is_file():
        return folder.resolve().name, {}, {}
    try:
        summary = json.loads(file.read_bytes())
        return summary["kernel"], {at: PhaseRow(**row) for at, row in enumerate(summary["phases"])}, summary
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{file}: is not as `neura run` wrote it; remove it, or run again") from None


def _phase(file: Path, array: Array, run: PhaseRow | None) -> ShownPhase:
    graph, mapping = read_mapped(file, array)
    if found := faults(graph, array, mapping):
        raise InputError(f"{file}: not a mapping for architecture.yaml: {found[0]}")
    return ShownPhase(graph, mapping, run)
