"""Figures as files, drawn by Kaleido in the machine's Chrome."""

import os
from pathlib import Path
from typing import Any

from userfiles.errors import InputError, unknown

FORMATS = ("svg", "pdf", "png")
WIDTH = 800


def save_figure(figure: Any, path: str | os.PathLike[str], width: int = WIDTH) -> None:
    """Writes a Plotly figure in the format that the file's name ends in."""
    file = Path(path).expanduser()
    if (kind := file.suffix[1:].lower()) not in FORMATS:
        raise InputError(f"{path}: {unknown('format', kind, FORMATS)}")
    try:
        import kaleido
    except ImportError:
        raise InputError("saving figures needs Kaleido: pip install 'neura-dse[figures]'") from None
    try:
        # By default Kaleido fetches MathJax from the network.
        image = kaleido.calc_fig_sync(figure, {"format": kind, "width": width}, kopts={"mathjax": False})
        file.write_bytes(image)
    except kaleido.errors.ChromeNotFoundError:
        raise InputError("saving figures needs Chrome or Chromium, on PATH or in BROWSER_PATH") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
