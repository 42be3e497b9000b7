"""Architecture files whose custom units may be C, which `arch_space` cannot compile."""

from pathlib import Path

from arch_space.custom_units import Body
from arch_space.files import load_array
from arch_space.spec import Array


def load_architecture(path: Path | str) -> Array:
    return load_array(path, compile_unit)


def compile_unit(path: Path, function: str) -> Body:
    from neura.frontend import unit_source  # most files name no C, and the compiler is slow to import

    return unit_source.compile_unit(path, function)
