"""A design as files: its architecture, and each kernel's mapping and instructions."""

from pathlib import Path

from arch_space.files import array_yaml
from dse.folder import Folder
from dse.replay import choose_row, replay_row, stored_rows
from dse.store import Store
from neura import flow

ARCHITECTURE = "architecture.yaml"


def export(store: Store, design_id: str, out: Path | None = None, seed: int | None = None) -> list[str]:
    """Into `out`, by default named as the design. Returns a line on each thing written or left out."""
    rows = stored_rows(store, design_id)
    chosen = [choose_row(rows, kernel, seed) for kernel in sorted({row["kernel"] for row in rows})]
    outcomes = {row["kernel"]: replay_row(store, row).outcome for row in chosen if row["status"] == "ok"}
    out = out or Path(rows[0]["design_id"])
    lines = [str(out / ARCHITECTURE)]
    with Folder.at(out).reporting("write"):
        out.mkdir(parents=True, exist_ok=True)
        (out / ARCHITECTURE).write_text(array_yaml(store.experiment.space.from_row(rows[0]).array), "utf-8")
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
