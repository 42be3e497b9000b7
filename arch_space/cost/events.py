"""What a run switches. An isolated block has its own energy for an operation; any other event switches
the logic that it passes, in proportion to that logic's area."""

from functools import lru_cache

from arch_space.activity import Activity
from arch_space.cost import bills
from arch_space.cost.bills import Terms
from arch_space.cost.logic import Logic
from arch_space.cost.pieces import priced
from arch_space.cost.steps import step_bills
from arch_space.custom_datapath import stages
from arch_space.custom_units import CUSTOM_UNITS, Body
from arch_space.spec import FILE_SIZE, OPERAND_PORTS
from arch_space.technology import CostTable

_ON_THE_OPERANDS = ("steering", "alu", "packed_alu", "float_comparator", "custom")
"""Parts that switch with any operation, since their operands are not held at zero."""


class Events:
    def __init__(self, logic: Logic) -> None:
        formats, table, areas = logic.formats, logic.table, logic.areas_um2
        tiles, ports = len(formats.tiles), max(formats.memory_ports, 1)
        files = sum(len(tile.files) for tile in formats.tiles)
        generators = sum(bool(tile.address_terms) for tile in formats.tiles) or 1
        self._multiplexer = areas["crossbar"] / (len(formats.array.links) + files + OPERAND_PORTS * tiles)
        self._link = priced(bills.stage_registers(formats.array.datapath_bits), table).area_um2
        self._register = areas["register_file"] / (files or 1) / FILE_SIZE
        self._issue = sum(areas[part] for part in _ON_THE_OPERANDS) / tiles
        self._address = areas["address_generator"] / generators
        self._access = (areas["memory_port"] + areas["arbiter"]) / ports
        self._beat = areas["dma"] / (formats.dma_lanes * formats.word_bytes or 1)
        self._operations: dict[str, float] = {}
        for block in logic.blocks:
            if operation_pj := priced(bills.block(block), table).energy_pj:
                for unit in block.units - {"add"}:
                    self._operations[unit] = max(operation_pj, self._operations.get(unit, 0))
        for name, (_, body) in zip(CUSTOM_UNITS, formats.array.custom_units, strict=False):
            self._operations[name] = _custom_pj(body, table)

    def terms(self, activity: Activity) -> dict[str, Terms]:
        """By heading: pJ for an `integer` and a `float` operation, and square micrometres for a `value`."""
        accesses = activity.loads + activity.stores
        issues, transfers = sum(activity.operations.values()) + accesses, sum(activity.link_transfers)
        units = {"integer": 0.0, "float": 0.0, "value": accesses * self._address}
        for (unit, bits), count in activity.operations.items():
            units["float" if unit.startswith("f") else "integer"] += count * self._operations.get(unit, 0)
            if bits > 1 and unit != "loop_control":  # flags, indices and addresses change few bits
                units["value"] += count * self._issue
        return {
            "units": units,
            "registers": {"value": (2 * activity.register_writes + activity.register_reads) * self._register},
            "crossbars": {"value": (2 * issues + transfers + activity.register_writes) * self._multiplexer},
            "links": {"value": transfers * self._link},
            "scratchpad": {"value": accesses * self._access},
            "control": {"value": activity.dram_bytes * self._beat},
        }


@lru_cache(maxsize=256)
def _custom_pj(body: Body, table: CostTable) -> float:
    """Each step takes its whole block's energy, for the share of that block's area which is left."""
    energy = 0.0
    for stage, bill in zip(stages(body, 1), step_bills(body), strict=True):
        if not stage.step.table and (whole := priced(bills.block(stage.block), table)).energy_pj:
            energy += whole.energy_pj * priced(bill, table).area_um2 / whole.area_um2
    return energy
