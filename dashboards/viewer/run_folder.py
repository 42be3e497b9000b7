"""Reading the folder that `neura run --out` writes."""

from pathlib import Path

from arch_space.files import load_array
from dashboards.viewer.page import Mapped, choose_phase
from neura.mapping.legality import faults
from neura.mlir.mapped import read_mapped
from userfiles.errors import InputError


def read_run(folder: Path, phase: int = 0) -> Mapped:
    mlir, source = folder / "mapped.mlir", folder / "source.txt"
    if not mlir.is_file():
        raise InputError(
            f"{folder}: no {mlir.name} here; give the folder of `neura run --out`, "
            "or a sweep's folder with a design and a kernel"
        )
    phases = len(list(folder.glob("phases/*.mlir")))
    if choose_phase(phase, phases or 1) < phases:
        mlir = folder / f"phases/{phase}.mlir"
    array = load_array(folder / "architecture.yaml")
    graph, mapping = read_mapped(mlir, array)
    if found := faults(graph, array, mapping):
        raise InputError(f"{mlir}: not a mapping for architecture.yaml: {found[0]}")
    text = source.read_text(encoding="utf-8-sig", errors="replace") if source.is_file() else ""
    return Mapped(graph.function.name, graph, mapping, array, text, phase=(phase, phases or 1))
