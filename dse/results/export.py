"""A design as files: its architecture, and each kernel's mapping and instructions."""

from pathlib import Path

from arch_space.files import array_yaml
from dse.experiment.parameters import COMPILER, MAPPER
from dse.results.replay import choose_row, replay_row, stored_rows
from dse.storage.folder import Folder
from dse.storage.store import Store
from neura import flow
from userfiles.errors import InputError

ARCHITECTURE = "architecture.yaml"
_HEADING = "# Exported design"


def export(store: Store, design_id: str, out: Path, seed: int | None) -> list[str]:
    """Returns a line on each thing written or left out."""
    with Folder.at(out).reporting("write"):
        if (file := out / ARCHITECTURE).is_file() and not file.read_bytes().startswith(_HEADING.encode()):
            raise InputError(f"{file}: exists already and is not an export; move it away, or write elsewhere")
    rows = stored_rows(store, design_id)
    chosen = [choose_row(rows, kernel, seed) for kernel in sorted({row["kernel"] for row in rows})]
    outcomes = {row["kernel"]: replay_row(store, row).outcome for row in chosen if row["status"] == "ok"}
    settings = ", ".join(f"{name} {rows[0][name]}" for name in (*COMPILER, *MAPPER))
    array = store.experiment.space.from_row(rows[0]).array
    lines = [str(file)]
    with Folder.at(out).reporting("write"):
        out.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{_HEADING} {design_id}.\n# Scored with {settings}.\n{array_yaml(array)}", "utf-8")
        for row in chosen:
            if outcome := outcomes.get(row["kernel"]):
                flow.write_outputs(outcome, folder := out / _folder_name(row["kernel"]))
                lines.append(f"{folder}: II {row['ii']}, {row['cycles']} cycles, as in the sweep")
            else:
                lines.append(f"nothing for {row['kernel']}: {row['status']}: {row['message']}")
    return lines


def _folder_name(kernel: str) -> str:
    """One step below the design's folder, whatever the kernel is called."""
    return "".join(f"%{ord(letter):02X}" if letter in "%./\\" else letter for letter in kernel)
