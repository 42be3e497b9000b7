"""The table of parts that area and energy come from."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import field_validator

from userfiles.documents import BYTES, Mistake, Section, clip, load_document, number
from userfiles.errors import unknown

DEFAULT_TABLE = Path(__file__).with_name("technology.yaml")
TECHNOLOGIES = ("asap7", "sky130")
"""The shipped tables. The first is the default."""
PARTS = (
    *("int_add", "int_multiply", "int_divide", "logic", "shift", "compare", "counter", "convert"),
    *(f"fp{bits}_{kind}" for bits in (32, 64) for kind in ("add", "multiply", "divide", "math")),
    *("register_bit", "crossbar", "wire", "sram_bank", "sram_kb", "sram_read", "sram_write", "config_read"),
)
_Figure = Annotated[float, number(0, 1e9)]


class Part(Section):
    area_um2: _Figure = 0.0
    energy_pj: _Figure = 0.0
    leakage_mw: _Figure = 0.0
    source: str = ""


class CostTable(Section):
    name: str = ""
    clock_ns: Annotated[float, number(0.001, 1e6)]
    unsized_memory_bytes: Annotated[int, BYTES]
    parts: dict[str, Part]

    def __hash__(self) -> int:
        return hash((self.name, self.clock_ns))

    @field_validator("parts", mode="before")
    @classmethod
    def _names_parts(cls, written: Any) -> Any:
        """Before the values, of which a wrong file could have very many."""
        for name in written if isinstance(written, dict) else ():
            if name not in PARTS:
                raise Mistake(unknown("part", clip(name), PARTS), name)
        return written

    @field_validator("parts")
    @classmethod
    def _is_complete(cls, parts: dict[str, Part]) -> dict[str, Part]:
        """A table never borrows from another technology's."""
        if missing := [name for name in PARTS if name not in parts]:
            raise Mistake(f"part '{missing[0]}' is missing")
        return parts


def load_table(technology: Path | str) -> CostTable:
    """A shipped table by its name, or the user's own file."""
    if technology in TECHNOLOGIES:
        return default_table()
    return load_document(Path(technology), CostTable.model_validate)


@cache
def default_table() -> CostTable:
    return load_table(DEFAULT_TABLE)
