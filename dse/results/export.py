"""A design as files: its architecture, and each kernel's mapping and instructions."""

from pathlib import Path

from arch_space.files import array_yaml
from dse.experiment.parameters import COMPILER, MAPPER
from dse.results.scored import choose_row, stored_mapping, stored_rows, why_no_mapping
from dse.storage.store import Store
from neura.flow.outcome import mapping_texts
from userfiles.outputs import write_files

ARCHITECTURE = "architecture.yaml"


def export(store: Store, design_id: str, out: Path, seed: int | None) -> list[str]:
    """Returns a line on each thing written or left out."""
    rows = stored_rows(store, design_id)
    settings = ", ".join(f"{name} {rows[0][name]}" for name in (*COMPILER, *MAPPER))
    array = store.experiment.space.from_row(rows[0]).array
    files = {ARCHITECTURE: f"# Exported design {design_id}.\n# Scored with {settings}.\n{array_yaml(array)}"}
    lines = [str(out / ARCHITECTURE)]
    for kernel in sorted({row["kernel"] for row in rows}):
        row, folder = choose_row(rows, kernel, seed), _folder_name(kernel)
        if row["status"] != "ok" or not row["mapping"]:
            lines.append(f"nothing for {kernel}: {why_no_mapping({**row, 'mapping': None})}")
            continue
        phases, executable, source, _ = stored_mapping(store, row)
        texts = mapping_texts(phases, executable, row["mapping_mode"]) | {"source.txt": source}
        files |= {f"{folder}/{name}": text for name, text in texts.items()}
        lines.append(f"{out / folder}: II {row['ii']}, {row['cycles']} cycles, as in the sweep")
    write_files(out, files, "dse export")
    return lines


def _folder_name(kernel: str) -> str:
    """One step below the design's folder, whatever the kernel is called."""
    return "".join(f"%{ord(letter):02X}" if letter in "%./\\" else letter for letter in kernel)
