"""A design as files: its architecture and Verilog, and each kernel's mapping, instructions and bitstream."""

from collections.abc import Mapping
from pathlib import Path

from arch_space.custom_text import c_files
from arch_space.files import OUR_UNITS, array_yaml
from dse.experiment.parameters import COMPILER, MAPPER
from dse.experiment.rows import Row
from dse.results.scored import choose_row, rtl_check, stored_data, stored_mapping, stored_rows, why_no_mapping
from dse.storage.mappings import StoredMapping
from dse.storage.store import Store
from neura.flow.outcome import mapping_texts
from neura.rtl.design import array_verilog
from userfiles.errors import InputError
from userfiles.outputs import write_files

ARCHITECTURE, FOR_UPSTREAM = "architecture.yaml", "upstream.yaml"


def export(store: Store, design_id: str, out: Path, seed: int | None, rtl: bool) -> list[str]:
    """Returns a line on each thing written or left out."""
    rows = stored_rows(store, design_id)
    chosen = [choose_row(rows, kernel, seed) for kernel in sorted({row["kernel"] for row in rows})]
    mapped = {
        row["kernel"]: stored_mapping(store, row)
        for row in chosen
        if row["status"] == "ok" and row["mapping"]
    }
    settings = ", ".join(f"{name} {rows[0][name]}" for name in (*COMPILER, *MAPPER))
    array = store.experiment.space.from_row(rows[0]).array
    heading = f"# Exported design {design_id}.\n# Scored with {settings}.\n"
    files, lines = {ARCHITECTURE: heading + array_yaml(array, portable=True)}, [str(out / ARCHITECTURE)]
    if ours := sorted(OUR_UNITS & {unit for tile in array.tiles for unit in tile.units}):
        # No one file can list a unit for those who know it, and hide it from upstream, which aborts on it.
        files = {ARCHITECTURE: heading + array_yaml(array), FOR_UPSTREAM: files[ARCHITECTURE]}
        lines.append(f"{out / FOR_UPSTREAM}: the same for upstream Neura, which lacks {' and '.join(ours)}")
    for name, text in c_files(array.custom_units).items():
        files[name] = text
        lines.append(f"{out / name}: the custom units, as C")
    try:
        if rtl:
            files |= _within("rtl", array_verilog(array))
            lines.append(f"{out / 'rtl'}: the array's Verilog, with `cgra` at the top")
    except InputError as error:
        rtl = False
        lines.append(f"no Verilog: {error}")
    for row in chosen:
        if not (stored := mapped.get(kernel := row["kernel"])):
            lines.append(f"nothing for {kernel}: {why_no_mapping({**row, 'mapping': None})}")
            continue
        texts = mapping_texts(stored.phases, stored.executable, row["mapping_mode"]) | {
            "source.txt": stored.source
        }
        lines.append(f"{out / _folder_name(kernel)}: II {row['ii']}, {row['cycles']} cycles, as in the sweep")
        try:
            texts |= _within("rtl", _test_bench(store, row, stored)) if rtl else {}
        except InputError as error:
            lines.append(f"no bitstream for {kernel}: {error}")
        files |= _within(_folder_name(kernel), texts)
    write_files(out, files, "dse export")
    return lines


def _test_bench(store: Store, row: Row, stored: StoredMapping) -> dict[str, str]:
    if (data := stored_data(store, row)) is None:
        raise InputError("its inputs are not in the results; `neura run --rtl --out` writes one")
    return rtl_check(row, stored, data).files()


def _within(folder: str, files: Mapping[str, str]) -> dict[str, str]:
    return {f"{folder}/{name}": text for name, text in files.items()}


def _folder_name(kernel: str) -> str:
    """One step below the design's folder, and not the Verilog's, whatever the kernel is called."""
    escaped = "".join(f"%{ord(letter):02X}" if letter in "%./\\" else letter for letter in kernel)
    return "%72tl" if escaped == "rtl" else escaped
