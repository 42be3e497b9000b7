"""The bundled C kernels. Those with no `NAME.inputs.json` are sized by defines, and generate inputs."""

from pathlib import Path

from neura.options import KernelSource
from userfiles.errors import InputError, unknown

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.c"))


def bundled(name: str) -> KernelSource:
    if name not in names():
        raise InputError(unknown("kernel", name, names()))
    inputs = _FOLDER / f"{name}.inputs.json"
    return KernelSource(_FOLDER / f"{name}.c", inputs=inputs if inputs.exists() else None)
