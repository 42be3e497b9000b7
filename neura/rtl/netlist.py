"""A Yosys netlist as LLVM IR that evaluates it once a clock, cell by cell in topological order.

This is levelised compiled simulation, as in Verilator and CXXRTL, for designs with one clock whose state
starts at zero. It goes to LLVM directly because their C++ takes minutes to compile for one array.

A module's functions take three areas: its registers, their next values, and all its other values.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from neura.rtl.cells import Bits, Instructions

_CELLS_IN_A_FUNCTION = 150  # LLVM's time grows faster than a function's length
_AREAS = "ptr noalias %registers, ptr noalias %next, ptr noalias %values"


class Slot(NamedTuple):
    area: str
    offset: int
    width: int

    @property
    def bytes(self) -> int:
        return -(-self.width // 64) * 8


class _Function(Instructions):
    def __init__(self) -> None:
        super().__init__()
        self.known: dict[object, Bits] = {}
        self.made: list[tuple[Slot, Bits]] = []

    def pointer(self, area: str, offset: int | Bits) -> str:
        return self.emit(
            f"getelementptr i8, ptr %{area}, {offset if isinstance(offset, Bits) else f'i64 {offset}'}", 0
        ).text

    def load(self, pointer: str, width: int) -> Bits:
        return self.resized(
            self.emit(f"load i{_padded(width)}, ptr {pointer}, align 8", _padded(width)), width
        )

    def store(self, value: Bits, pointer: str) -> None:
        self.lines.append(f"store {self.resized(value, _padded(value.width))}, ptr {pointer}, align 8")

    def put(self, value: Bits, slot: Slot) -> None:
        self.store(value, self.pointer(slot.area, slot.offset))


def _padded(width: int) -> int:
    return -(-width // 64) * 64


class CompiledModule:
    """`NAME.settle` computes outputs and next values. `NAME.write` writes the memories at a clock edge."""

    def __init__(
        self, name: str, netlist: Mapping[str, Any], children: Mapping[str, "CompiledModule"]
    ) -> None:
        """Each instance of one of `children` is one step, so none of its outputs may feed its inputs."""
        self.name, self._children = name, children
        self.sizes = {"registers": 0, "values": 0}
        self._drivers: dict[int, tuple[Slot, int]] = {}
        self._shared: set[Slot] = set()
        self.ports = {
            port: self._slot("values", len(about["bits"])) for port, about in netlist["ports"].items()
        }
        self._memories = {
            memory: (self._slot("values", _padded(about["width"]) * about["size"]), about)
            for memory, about in netlist.get("memories", {}).items()
        }
        inputs = [port for port, about in netlist["ports"].items() if about["direction"] == "input"]
        for port in inputs:
            self._drive(netlist["ports"][port]["bits"], self.ports[port])
        cells = [
            cell
            for cell in netlist["cells"].values()
            if not cell["type"].startswith(("$meminit", "$scopeinfo"))
        ]
        self._outputs = {id(cell): self._declare(cell) for cell in cells}
        outputs = [
            (about["bits"], self.ports[port])
            for port, about in netlist["ports"].items()
            if port not in inputs
        ]
        sinks = outputs + [
            (cell["connections"]["D"], self._outputs[id(cell)]["Q"]._replace(area="next"))
            for cell in cells
            if cell["type"] == "$dff"
        ]
        self._settling = self._functions([*self._in_order(cells), *sinks])
        writes = sorted(
            (cell for cell in cells if cell["type"] == "$memwr_v2"),
            key=lambda cell: int(cell["parameters"]["PORTID"], 2),
        )
        self._writing = self._functions(writes)

    def text(self) -> Iterator[str]:
        for kind, functions in (("settle", self._settling), ("write", self._writing)):
            calls = []
            for number, function in enumerate(functions):
                for slot, value in function.made:
                    if slot in self._shared:
                        function.put(value, slot)
                calls.append(f'call void @"{self.name}.{kind}{number}"({_AREAS})')
                yield from (
                    f'define internal void @"{self.name}.{kind}{number}"({_AREAS}) {{',
                    *function.lines,
                    "ret void }",
                )
            yield from (f'define void @"{self.name}.{kind}"({_AREAS}) {{', *calls, "ret void }")

    def _slot(self, area: str, width: int) -> Slot:
        slot = Slot(area, self.sizes[area], width)
        self.sizes[area] += slot.bytes
        return slot

    def _drive(self, bits: list[int], slot: Slot) -> Slot:
        self._drivers.update((bit, (slot, position)) for position, bit in enumerate(bits))
        return slot

    def _declare(self, cell: dict[str, Any]) -> dict[str, Slot]:
        area = "registers" if cell["type"] == "$dff" else "values"
        return {port: self._drive(bits, self._slot(area, len(bits))) for port, bits in _ports(cell, "output")}

    def _in_order(self, cells: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Depth first, so that most values are used in the function that makes them."""
        logic = [cell for cell in cells if cell["type"] not in ("$dff", "$memwr_v2")]
        makers = {bit: cell for cell in logic for _, bits in _ports(cell, "output") for bit in bits}
        finished: dict[int, bool] = {}
        pending = [(cell, False) for cell in logic]
        while pending:
            cell, is_ready = pending.pop()
            if is_ready:
                finished[id(cell)] = True
                yield cell
            elif id(cell) not in finished:
                finished[id(cell)] = False
                feeders = {
                    id(makers[bit]): makers[bit]
                    for _, bits in _ports(cell, "input")
                    for bit in bits
                    if bit in makers
                }
                if any(finished.get(key) is False for key in feeders):
                    raise ValueError(f"{self.name} has a combinational loop through a {cell['type']}")
                pending += [(cell, True), *((feeder, False) for feeder in feeders.values())]

    def _functions(self, steps: list[Any]) -> list[_Function]:
        functions = []
        for first in range(0, len(steps), _CELLS_IN_A_FUNCTION):
            functions.append(function := _Function())
            for step in steps[first : first + _CELLS_IN_A_FUNCTION]:
                if isinstance(step, tuple):
                    function.put(self._read(function, step[0]), step[1])
                else:
                    self._evaluate(function, step)
        return functions

    def _evaluate(self, function: _Function, cell: dict[str, Any]) -> None:
        if cell["type"] in self._children:
            results = self._call(function, cell)
        elif cell["type"].startswith("$mem"):
            results = self._access(function, cell)
        else:
            results = {"Y": function.cell(cell, lambda bits: self._read(function, bits))}
        for port, slot in self._outputs[id(cell)].items():
            function.known[slot] = results[port]
            function.made.append((slot, results[port]))

    def _call(self, function: _Function, cell: dict[str, Any]) -> dict[str, Bits]:
        child = self._children[cell["type"]]
        registers, values = (self._slot(area, 8 * size).offset for area, size in child.sizes.items())
        for port, bits in _ports(cell, "input"):
            function.store(
                self._read(function, bits), function.pointer("values", values + child.ports[port].offset)
            )
        areas = (
            function.pointer(*at)
            for at in (("registers", registers), ("next", registers), ("values", values))
        )
        function.lines.append(
            f'call void @"{child.name}.settle"({", ".join(f"ptr {area}" for area in areas)})'
        )
        return {
            port: function.load(function.pointer("values", values + child.ports[port].offset), len(bits))
            for port, bits in _ports(cell, "output")
        }

    def _access(self, function: _Function, cell: dict[str, Any]) -> dict[str, Bits]:
        """An address past the end reads the first word, and writes nothing."""
        (slot, about), ports = self._memories[cell["parameters"]["MEMID"].lstrip("\\")], cell["connections"]
        address = function.resized(self._read(function, ports["ADDR"]), 64)
        inside = function.binary("icmp ult", address, about["size"])
        offset = function.binary(
            "mul", function.select(inside, address, Bits("0", 64)), _padded(about["width"]) // 8
        )
        pointer = function.pointer("values", function.binary("add", offset, slot.offset))
        old = function.load(pointer, about["width"])
        if cell["type"] == "$memwr_v2":
            mask = function.select(inside, self._read(function, ports["EN"]), Bits("0", old.width))
            change = function.binary(
                "and", function.binary("xor", old, self._read(function, ports["DATA"])), mask
            )
            function.store(function.binary("xor", old, change), pointer)
        return {"DATA": old}

    def _read(self, function: _Function, bits: list[Any]) -> Bits:
        """A concatenation of constants, slices and repeated bits."""
        if (key := tuple(bits)) in function.known:
            return function.known[key]
        constant = sum(1 << position for position, bit in enumerate(bits) if bit == "1")
        total = Bits(str(constant), len(bits)) if constant else None
        for slot, first, count, repeats, position in self._runs(bits):
            if slot not in function.known:
                self._shared.add(slot)
                function.known[slot] = function.load(function.pointer(slot.area, slot.offset), slot.width)
            piece = function.binary("lshr", function.known[slot], first) if first else function.known[slot]
            piece = function.resized(function.resized(piece, count), count + repeats, signed=True)
            piece = function.resized(piece, len(bits))
            piece = function.binary("shl", piece, position) if position else piece
            total = function.binary("or", total, piece) if total else piece
        return function.known.setdefault(key, total or Bits("0", len(bits)))

    def _runs(self, bits: list[Any]) -> list[list[Any]]:
        """Each a slot, a slice's first bit and length, how often its last bit repeats, and its position."""
        runs: list[list[Any]] = []
        position = 0
        for bit, group in groupby(bits):
            repeats = len(list(group)) - 1
            if bit in self._drivers:
                slot, first = self._drivers[bit]
                last: list[Any] = runs[-1] if runs else [None, 0, 0, 0, 0]
                if (
                    last[0] is slot
                    and not last[3]
                    and (first - last[1], position - last[4]) == (last[2],) * 2
                ):
                    last[2:4] = last[2] + 1, repeats
                else:
                    runs.append([slot, first, 1, repeats, position])
            position += repeats + 1
        return runs


def _ports(cell: dict[str, Any], direction: str) -> Iterator[tuple[str, list[Any]]]:
    return (
        (port, bits)
        for port, bits in cell["connections"].items()
        if bits and cell["port_directions"][port] == direction
    )
