"""The bundled kernels. Those in C with no `NAME.inputs.json` are sized by defines, and generate inputs."""

from pathlib import Path

from neura.options import KernelSource
from userfiles.errors import InputError, unknown

_FOLDER = Path(__file__).parent
MODELS = {
    "keyword_model": "An int8 TFLite model with the layers of MLPerf Tiny's keyword spotter, untrained."
}


def names(with_models: bool = False) -> list[str]:
    return sorted([*(path.stem for path in _FOLDER.glob("*.c")), *(MODELS if with_models else ())])


def bundled(name: str) -> KernelSource:
    if name in MODELS:
        return KernelSource(_FOLDER / f"{name}.tflite")
    if name not in names():
        raise InputError(unknown("kernel", name, names(with_models=True)))
    inputs = _FOLDER / f"{name}.inputs.json"
    return KernelSource(_FOLDER / f"{name}.c", inputs=inputs if inputs.exists() else None)
