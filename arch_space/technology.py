"""A technology table: the prices that `dse calibrate` fits to synthesis of the RTL in one library."""

import logging
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import yaml

from userfiles.documents import BYTES, Mistake, Section, clip, load_document, number, one_of, within
from userfiles.errors import unknown

TECHNOLOGIES = ("asap7", "sky130")
"""The shipped tables. The first is the default."""
_SHIPPED = Path(__file__).with_name("technologies")
DEFAULT_TABLE = _SHIPPED / f"{TECHNOLOGIES[0]}.yaml"
SYNTHESISED, ESTIMATED = "synthesised", "estimated"

_Figure = Annotated[float, number(0, 1e12)]
Prices = dict[str, _Figure]
_NONE: Prices = {}


class PartPrices(Section):
    """By the terms of `cost.bills`."""

    area_um2: Prices = _NONE
    """When the part is far from the longest path."""
    hurry_um2: Prices = _NONE
    """More, when it is on that path."""
    flip_flops: Prices = _NONE
    delay_ns: Prices = _NONE
    gates_ns: Prices = _NONE
    """The same, if no gate had a load. The mapper saves area by this."""
    energy_pj: Prices = _NONE


class ArrayPrices(Section):
    """How the parts combine, fitted to whole arrays."""

    area: Prices
    delay: Prices
    energy: Prices


class CostTable(Section):
    name: str = ""
    basis: Annotated[str, one_of("basis", (SYNTHESISED, ESTIMATED))] = SYNTHESISED
    volts: _Figure
    flip_flop_ns: Annotated[float, number(1e-6, 1e6)]
    """Its delay and set-up time."""
    clock_pj: _Figure
    """For one flip-flop in one cycle, with its share of the clock tree."""
    leakage_mw_per_mm2: _Figure
    sram_bit_um2: _Figure
    sram_leakage_mw_per_mm2: _Figure
    wire_ff_per_um: _Figure = 0.2
    wire_ns_per_mm: _Figure
    dram_pj_per_byte: _Figure = 64.0
    unsized_memory_bytes: Annotated[int, BYTES] = 32 << 10
    """What a scratchpad with no stated capacity is priced as."""
    array: ArrayPrices
    parts: dict[str, PartPrices]

    def __hash__(self) -> int:
        return hash((self.name, self.clock_pj))


def load_table(technology: Path | str) -> CostTable:
    """A shipped table by its name, or the user's own file."""
    return _shipped(technology) if technology in TECHNOLOGIES else load_document(Path(technology), read_table)


def default_table() -> CostTable:
    return _shipped(TECHNOLOGIES[0])


@cache
def _shipped(name: str) -> CostTable:
    return load_document(_SHIPPED / f"{name}.yaml", CostTable.model_validate)


def read_table(written: Any) -> CostTable:
    """A table never borrows from another technology's, so it must price every term."""
    if isinstance(written, dict) and "clock_ns" in written:
        return _upgraded(written)
    wanted = default_table().model_dump(include={"array", "parts"})
    for key in wanted if isinstance(written, dict) else ():
        with within(key):
            _check_keys(written.get(key), wanted[key])
    return CostTable.model_validate(written)


def _check_keys(written: Any, wanted: Any) -> None:
    """Before the values, of which a wrong file could have very many."""
    if not isinstance(written, dict) or not isinstance(wanted, dict):
        return
    for key, value in written.items():
        if key not in wanted:
            raise Mistake(unknown("key", clip(key), wanted), key)
        with within(key):
            _check_keys(value, wanted[key])
    for key, value in wanted.items():
        if value != {} and written.get(key) is None:
            raise Mistake(f"key '{key}' is missing")


def table_yaml(table: CostTable) -> str:
    def given(value: Any) -> Any:
        return (
            {key: given(one) for key, one in value.items() if one != {}} if isinstance(value, dict) else value
        )

    text = yaml.safe_dump(given(table.model_dump()), sort_keys=False, default_flow_style=None, width=110)
    return f"# Made by `dse calibrate`. docs/cost.md explains the figures.\n{text}"


class _FirstPart(Section):
    area_um2: _Figure = 0.0
    energy_pj: _Figure = 0.0
    leakage_mw: _Figure = 0.0
    source: str = ""


class _FirstTable(Section):
    """The form of release 0.1: published figures for a few parts, and one clock for every design."""

    name: str = ""
    clock_ns: Annotated[float, number(0.001, 1e6)]
    unsized_memory_bytes: Annotated[int, BYTES]
    parts: dict[str, Any]

    def part(self, name: str) -> _FirstPart:
        with within("parts"):
            if name not in self.parts:
                raise Mistake(f"part '{name}' is missing")
            with within(name):
                return _FirstPart.model_validate(self.parts[name] or {})


_COUNTERPARTS = {
    "int_multiply": ("multiplier", "32_bits"),
    **{
        f"fp{n}_{kind}": ("float_arithmetic", f"{kind}_{n}") for n in (32, 64) for kind in ("add", "multiply")
    },
}


def _upgraded(written: dict[str, Any]) -> CostTable:
    """The default table, scaled so that the arithmetic parts which both forms have cost the same in sum."""
    old, default = _FirstTable.model_validate(written), default_table()
    theirs, sram = [old.part(name) for name in _COUNTERPARTS], old.part("sram_kb")

    def ratio(figure: str) -> float:
        ours = (getattr(default.parts[part], figure)[term] for part, term in _COUNTERPARTS.values())
        return float(sum(getattr(part, figure) for part in theirs) / sum(ours))

    def density(*parts: _FirstPart) -> float:
        return 1e6 * sum(part.leakage_mw for part in parts) / (sum(part.area_um2 for part in parts) or 1)

    area, energy = ratio("area_um2"), ratio("energy_pj")
    delay = old.clock_ns / default.parts["multiplier"].delay_ns["32_bits"]
    scales = {"area_um2": area, "hurry_um2": area, "flip_flops": 1, "energy_pj": energy}
    scales |= dict.fromkeys(("delay_ns", "gates_ns"), delay)
    parts = {
        name: {
            figure: {term: price * scales[figure] for term, price in terms.items()} for figure, terms in part
        }
        for name, part in default.parts.items()
    }
    switching = default.array.energy | {"value": default.array.energy["value"] * energy / (area or 1)}
    logging.getLogger("neura").warning(
        "The cost table '%s' has the form of release 0.1, so its figures only scale those of %s. "
        "`dse calibrate` makes a table from Liberty files.",
        *(clip(old.name), default.name),
    )
    changes = {
        "name": old.name,
        "basis": ESTIMATED,
        "volts": 1.0,
        "flip_flop_ns": default.flip_flop_ns * delay,
        "clock_pj": default.clock_pj * energy,
        "leakage_mw_per_mm2": density(*theirs),
        "sram_bit_um2": sram.area_um2 / 8192,
        "sram_leakage_mw_per_mm2": density(sram),
        "unsized_memory_bytes": old.unsized_memory_bytes,
        "array": default.array.model_dump() | {"energy": switching},
        "parts": parts,
    }
    return CostTable.model_validate(default.model_dump() | changes)
