"""The viewer's page for a stored row, and where pages are written."""

import os
from dataclasses import fields
from pathlib import Path

from dashboards.page import is_page
from dse.storage.folder import Folder, Location
from dse.storage.store import Store
from neura.flow.evaluation import PhaseRow
from userfiles.errors import InputError


def mapping_page(
    store: Store, design_id: str, description: str, kernel: str, seed: int | None, phase: int | None
) -> str:
    """By default of the median seed, and opening at its longest phase."""
    from dashboards.viewer.page import Mapped, ShownPhase, viewer_html  # a report needs no compiler
    from dse.results.scored import choose_row, stored_mapping, stored_rows

    row = choose_row(stored_rows(store, design_id), kernel, seed)
    stored = stored_mapping(store, row)
    rows = store.table("phases", design_id=[design_id], kernel=[kernel], seed=[row["seed"]]).to_pylist()
    runs = {each["phase"]: PhaseRow(*(each[field.name] for field in fields(PhaseRow))) for each in rows}
    phases = [
        ShownPhase(graph, result.mapping, runs.get(at)) for at, (graph, result) in enumerate(stored.phases)
    ]
    return viewer_html(
        Mapped(kernel, phases, stored.executable.array, stored.source, row, description), phase
    )


def write_page(html: str, path: Location | None, folder: Folder, name: str) -> str:
    """Writes to `path` or, with none, to `name` in `folder`."""
    if path is None:
        shown = f"{folder.name.rstrip('/')}/{name}"
        _refuse_other_file(shown, folder.read(name))
        folder.write(name, html.encode())
        return shown
    file = Path(os.path.expanduser(path))
    try:
        _refuse_other_file(str(path), file.read_bytes() if file.is_file() else None)
        file.write_text(html, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    return str(path)


def _refuse_other_file(name: str, content: bytes | None) -> None:
    if content and not is_page(content):
        raise InputError(
            f"{name}: exists already and is not one of our pages; move it away, or write elsewhere"
        )
