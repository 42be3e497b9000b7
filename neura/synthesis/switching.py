"""Energy from switching: a levelised simulation of a mapped netlist that counts each net's transitions.

Gates have no delay, so glitches are not counted. A net's load is its pins, with no wire.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from neura.jit import entry
from neura.synthesis.liberty import truth_table
from neura.synthesis.library import Library

_truth_table = cache(truth_table)
_SRAM_INPUTS = ("address", "write", "write_data")


class _Gate(NamedTuple):
    inputs: list[int]
    table: np.ndarray


class _Sram(NamedTuple):
    pins: dict[str, np.ndarray]
    lanes: list[int]
    """A mask for each part of a word that can be written apart."""
    words: dict[int, int]


class _Gates(NamedTuple):
    """In the order of evaluation. Gate `n` reads `inputs[starts[n] : starts[n + 1]]`."""

    outputs: np.ndarray
    starts: np.ndarray
    inputs: np.ndarray
    table_starts: np.ndarray
    tables: np.ndarray


@entry
def _evaluate(gates: _Gates, values: np.ndarray) -> None:
    for number, net in enumerate(gates.outputs):
        row = 0
        for pin in range(gates.starts[number + 1] - 1, gates.starts[number] - 1, -1):
            row = 2 * row + values[gates.inputs[pin]]
        values[net] = gates.tables[gates.table_starts[number] + row]


class GateSimulator:
    """It is driven as an `rtl.testbed.Testbed` is. `verilog` has the text of each `sram_*` module."""

    def __init__(self, blif: str, library: Library, verilog: Mapping[str, str] = {}) -> None:
        self._library = library
        self._aliases = {target: source for source, target in re.findall(r"^\.conn (\S+) (\S+)", blif, re.M)}
        self._nets: dict[str, int] = {"$false": 0, "$undef": 0, "$true": 1}
        self._gates: dict[int, _Gate] = {}
        self._stored: list[tuple[int, int]] = []
        self._loads_ff: dict[int, float] = defaultdict(float)
        self._internal_pj: dict[int, float] = defaultdict(float)
        self._drivers: list[tuple[int, np.ndarray, np.ndarray]] = []
        self._srams: list[_Sram] = []
        self.clock_pj = self.leakage_mw = 0.0
        names = " ".join(re.findall(r"^\.(?:inputs|outputs) (.*)", blif, re.M)).split()
        self._ports = _buses({name: self._net(name) for name in names})
        for kind, connections in re.findall(r"^\.subckt (\S+) (.*)", blif, re.M):
            pins = {pin: self._net(net) for pin, net in (one.split("=", 1) for one in connections.split())}
            if kind in library.cells:
                self._add_cell(kind, pins)
            else:
                lanes = dict.fromkeys(re.findall(r"<= write_data\d*\[(\d+):(\d+)\]", verilog[f"{kind}.v"]))
                masks = [(2 << int(high)) - (1 << int(low)) for high, low in lanes]
                self._srams.append(_Sram(_buses(pins), masks, defaultdict(int)))
        self._values = np.zeros(len(self._nets), np.uint8)
        self._values[1] = 1
        self._earlier, self._is_settled = self._values.copy(), False
        self._transitions = np.zeros(len(self._nets), np.uint32)
        self._states, self._next_states = np.array(self._stored, int).reshape(-1, 2).T
        self._levelised = _levelised(self._gates)
        self.flip_flops, self.cycles = len(self._stored), 0

    def _net(self, name: str) -> int:
        while name in self._aliases:
            name = self._aliases[name]
        return self._nets.setdefault(name, len(self._nets))

    def _add_cell(self, kind: str, pins: dict[str, int]) -> None:
        cell = self._library.cells[kind]
        self.leakage_mw += cell.leakage_mw
        inputs = {pin: pins.get(pin, 0) for pin in cell.capacitances_ff if pin != cell.clock}
        for pin, net in inputs.items():
            self._loads_ff[net] += cell.capacitances_ff[pin]
            self._internal_pj[net] += cell.input_energies_pj[pin]
        if cell.clock:
            state, complement, following = (self._net(f"{len(self._stored)} {n}") for n in range(3))
            self._stored.append((state, following))
            self._gates[complement] = _Gate([state], _truth_table("!Q", ("Q",)))
            inputs |= zip(cell.states, (state, complement), strict=True)
            self._gates[following] = _Gate(
                list(inputs.values()), _truth_table(cell.next_state, tuple(inputs))
            )
            inputs = dict(zip(cell.states, (state, complement), strict=True))
            self.clock_pj += self._library.clock_pj(cell)
        for pin, output in cell.outputs.items():
            if pin in pins:
                self._gates[pins[pin]] = _Gate(
                    list(inputs.values()), _truth_table(output.function, tuple(inputs))
                )
                self._drivers.append((pins[pin], output.loads_ff, output.energies_pj))

    def __getitem__(self, port: str) -> int:
        self._settle()
        return self._read(self._ports[port])

    def __setitem__(self, port: str, number: int) -> None:
        if self._read(self._ports[port]) != number:
            self._write(self._ports[port], number)

    def _read(self, bus: np.ndarray) -> int:
        return int.from_bytes(np.packbits(self._values[bus], bitorder="little").tobytes(), "little")

    def _write(self, bus: np.ndarray, number: int) -> None:
        data = np.frombuffer((number % 2 ** len(bus)).to_bytes(-(-len(bus) // 8), "little"), np.uint8)
        self._values[bus], self._is_settled = np.unpackbits(data, count=len(bus), bitorder="little"), False

    def _settle(self) -> None:
        if not self._is_settled:
            _evaluate(self._levelised, self._values)
            self._is_settled = True

    def tick(self) -> None:
        """One rising edge of the clock."""
        self._settle()
        if self.cycles >= 0:
            self._transitions += self._values ^ self._earlier
        self._earlier[:], self.cycles = self._values, self.cycles + 1
        following = self._values[self._next_states]
        for bus, word in [read for sram in self._srams for read in self._access(sram)]:
            self._write(bus, word)
        self._values[self._states], self._is_settled = following, False

    def _access(self, sram: _Sram) -> Iterator[tuple[np.ndarray, int]]:
        for suffix in [pin.removeprefix("enable") for pin in sram.pins if pin.startswith("enable")]:
            if self._values[sram.pins["enable" + suffix][0]]:
                address, write, data = (self._read(sram.pins[pin + suffix]) for pin in _SRAM_INPUTS)
                mask = sum(lane for number, lane in enumerate(sram.lanes) if write >> number & 1)
                yield sram.pins["read_data" + suffix], sram.words[address]
                sram.words[address] = sram.words[address] & ~mask | data & mask

    def count_after(self, cycles: int) -> None:
        """Forgets the transitions so far, and those of so many more cycles."""
        self._transitions[:], self.cycles = 0, -cycles

    def switching_pj(self) -> float:
        """Without the clock's."""
        energies = np.zeros(len(self._values))
        for net, load in self._loads_ff.items():
            energies[net] = self._library.switching_pj(load) + self._internal_pj[net]
        for net, loads, internal in self._drivers:
            energies[net] += np.interp(self._loads_ff.get(net, 0), loads, internal)
        return float(energies @ self._transitions)


def _buses(bits: dict[str, int]) -> dict[str, np.ndarray]:
    found: dict[str, dict[int, int]] = defaultdict(dict)
    for name, net in bits.items():
        stem, _, index = name.partition("[")
        found[stem][int(index.rstrip("]") or 0)] = net
    return {stem: np.array([nets[at] for at in sorted(nets)]) for stem, nets in found.items()}


def _levelised(gates: dict[int, _Gate]) -> _Gates:
    sorter = TopologicalSorter({net: gate.inputs for net, gate in gates.items()})
    order = [net for net in sorter.static_order() if net in gates]
    tables = {id(gate.table): gate.table for gate in gates.values()}
    table_starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
    return _Gates(
        np.array(order, np.uint32),
        np.cumsum([0, *(len(gates[net].inputs) for net in order)]).astype(np.int32),
        np.array([pin for net in order for pin in gates[net].inputs], np.uint32),
        np.array([table_starts[id(gates[net].table)] for net in order], np.uint32),
        np.concatenate([np.zeros(0), *tables.values()]).astype(np.uint8),
    )
