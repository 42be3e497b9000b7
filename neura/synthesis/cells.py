"""What a Liberty file says of each cell: its area, logic, capacitances, energies and leakage."""

import re
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from neura.synthesis.liberty import Group

_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
_NOMINAL_TRANSITION = 2
"""The position among a table's input transitions at which it is read."""


class Output(NamedTuple):
    function: str
    loads_ff: np.ndarray
    energies_pj: np.ndarray
    """Inside the cell, for one transition at each of those loads."""


@dataclass(frozen=True)
class Cell:
    area_um2: float
    leakage_mw: float
    capacitances_ff: dict[str, float]
    input_energies_pj: dict[str, float]
    """Inside the cell, for a transition of an input."""
    outputs: dict[str, Output]
    clock: str = ""
    """The clock pin of a flip-flop."""
    states: tuple[str, ...] = ()
    """The names that its functions give to the stored bit and its complement."""
    next_state: str = ""
    overhead_ns: float = 0.0
    """From its clock to its output, plus its set-up time."""

    @property
    def is_buffer(self) -> bool:
        functions = [output.function.strip("() ") for output in self.outputs.values()]
        return len(functions) == 1 and functions == list(self.capacitances_ff)


class CellReader:
    """Converts from the units of one library."""

    def __init__(self, library: Group) -> None:
        self._library = library
        self.volts = float(library.attributes["nom_voltage"]) * self._unit("voltage_unit", "1V")
        self._ff = self._unit("capacitive_load_unit", "1pf") * 1e15
        self._pj = self._ff / 1000 * self._unit("voltage_unit", "1V") ** 2
        self._ns = self._unit("time_unit", "1ns") * 1e9
        self._mw = self._unit("leakage_power_unit", "1nW") * 1e3

    def _unit(self, name: str, default: str) -> float:
        written = self._library.attributes.get(name, default).lower()
        found = re.fullmatch(r'([\d.]+)[\s,"]*([fpnum]?)[fsvw]', written)
        if not found:
            raise ValueError(f"'{written}' is no {name}")
        return float(found[1]) * _PREFIXES[found[2]]

    @cached_property
    def _templates(self) -> dict[str, Group]:
        return {group.name: group for group in self._library.groups if group.kind.endswith("_template")}

    def cell(self, group: Group) -> Cell:
        pins: dict[str, list[Group]] = {"input": [], "output": []}
        for pin in group.each("pin"):
            pins.get(pin.attributes.get("direction", ""), []).append(pin)
        flip_flop = next(iter(group.each("ff")), Group("ff", ""))
        return Cell(
            area_um2=float(group.attributes.get("area", 0)),
            leakage_mw=_leakage(group) * self._mw,
            capacitances_ff={
                pin.name: float(pin.attributes.get("capacitance", 0)) * self._ff for pin in pins["input"]
            },
            input_energies_pj={pin.name: float(self._energies(pin)[1][0]) for pin in pins["input"]},
            outputs={
                pin.name: Output(pin.attributes.get("function", ""), *self._energies(pin))
                for pin in pins["output"]
            },
            clock=flip_flop.attributes.get("clocked_on", ""),
            states=tuple(re.findall(r"\w+", flip_flop.name)),
            next_state=flip_flop.attributes.get("next_state", ""),
            overhead_ns=self._slowest(group, "rising_edge") + self._slowest(group, "setup_rising"),
        )

    def _energies(self, pin: Group) -> tuple[np.ndarray, np.ndarray]:
        """The mean of both edges and of all conditions, summed over the supplies."""
        curves: dict[tuple[str, str], list[tuple[np.ndarray, np.ndarray]]] = {}
        for power in pin.each("internal_power"):
            for table in power.groups:
                # A table of zeros stands for a case that another pin's table covers.
                if (curve := self._by_load(table))[1].any():
                    curves.setdefault((power.attributes.get("related_pg_pin", ""), table.kind), []).append(
                        curve
                    )
        loads = max((curve[0] for each in curves.values() for curve in each), key=len, default=np.zeros(1))
        total = np.zeros(len(loads))
        for (_, edge), each in curves.items():
            total += np.mean([np.interp(loads, *curve) for curve in each], axis=0) / (1 + (edge != "power"))
        return loads * self._ff, total * self._pj

    def _slowest(self, cell: Group, timing_type: str) -> float:
        arcs = [arc for pin in cell.each("pin") for arc in pin.each("timing")]
        tables = [
            table for arc in arcs if arc.attributes.get("timing_type") == timing_type for table in arc.groups
        ]
        curves = [self._by_load(table)[1] for table in tables if "transition" not in table.kind]
        return max((float(curve[min(2, len(curve) - 1)]) for curve in curves), default=0) * self._ns

    def _by_load(self, table: Group) -> tuple[np.ndarray, np.ndarray]:
        template = self._templates.get(table.name, table)
        axes = [n for n in (1, 2, 3) if f"variable_{n}" in template.attributes]
        points = [
            (table if f"index_{n}" in table.attributes else template).numbers(f"index_{n}") for n in axes
        ]
        values, loads = table.numbers("values").reshape([len(each) for each in points]), np.zeros(1)
        position: list[int | slice] = []
        for n, each in zip(axes, points, strict=True):
            if template.attributes[f"variable_{n}"] == "total_output_net_capacitance":
                position.append(slice(None))
                loads = each
            else:  # constraints are tabulated far more coarsely than delays
                position.append(0 if "constraint" in table.kind else min(_NOMINAL_TRANSITION, len(each) - 1))
        return loads, np.atleast_1d(values[tuple(position)])


def _leakage(cell: Group) -> float:
    if "cell_leakage_power" in cell.attributes:
        return float(cell.attributes["cell_leakage_power"])
    by_supply: dict[str, list[float]] = {}
    for state in cell.each("leakage_power"):
        by_supply.setdefault(state.attributes.get("related_pg_pin", ""), []).append(
            float(state.attributes["value"])
        )
    return sum(map(fmean, by_supply.values()))
