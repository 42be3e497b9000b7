"""What a run switches. An isolated block has its own energy for an operation; any other event switches
the logic that it passes, in proportion to that logic's area."""

from collections import defaultdict
from itertools import compress

from arch_space.activity import Activity
from arch_space.cost import bills
from arch_space.cost.bills import Terms
from arch_space.cost.logic import Logic, priced, step_price
from arch_space.custom_datapath import stages
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import FILE_SIZE, OPERAND_PORTS


class Events:
    def __init__(self, logic: Logic) -> None:
        formats, table = logic.formats, logic.table
        areas: dict[str, float] = defaultdict(float)
        for piece, count in logic.pieces:
            areas[piece.part] += count * piece.price.area_um2
        tiles, ports = len(formats.tiles), max(formats.memory_ports, 1)
        files = sum(len(tile.files) for tile in formats.tiles)
        generators = sum(bool(tile.address_terms) for tile in formats.tiles) or 1
        self._multiplexer = areas["crossbar"] / (len(formats.array.links) + files + OPERAND_PORTS * tiles)
        self._link = priced(bills.stage_registers(formats.array.datapath_bits), table).area_um2
        self._register = areas["register_file"] / (files or 1) / FILE_SIZE
        self._issue = (areas["steering"] + areas["alu"] + areas["float_comparator"]) / tiles
        self._address = areas["address_generator"] / generators
        self._access = (areas["memory_port"] + areas["arbiter"]) / ports
        self._decoding = (areas["steering"] + areas["alu"]) / tiles, areas["crossbar"] / tiles
        self._links = formats.array.links
        self._control = areas["sequencer"]
        self._beat = areas["dma"] / (formats.dma_lanes * formats.word_bytes or 1)
        self._operations: dict[str, float] = {}
        for block in logic.blocks:
            if operation_pj := priced(bills.block(block), table).energy_pj:
                self._operations |= dict.fromkeys(block.units - {"add"}, operation_pj)
        for name, (_, body) in zip(CUSTOM_UNITS, formats.array.custom_units, strict=False):
            self._operations[name] = sum(step_price(stage, table).energy_pj for stage in stages(body, 1))

    def terms(self, activity: Activity) -> dict[str, Terms]:
        """By heading: pJ for `operation`, and square micrometres for `event` and for `cycle`."""
        accesses, active = activity.loads + activity.stores, activity.cycles - activity.idle_cycles
        issues, transfers = sum(activity.operations.values()) + accesses, sum(activity.link_transfers)
        work = sum(count * self._operations.get(unit, 0) for (unit, _), count in activity.operations.items())
        # A tile that holds instructions switches as they change, even if its values are invalid.
        used = compress(self._links, activity.link_transfers)
        tile_cycles = active * (len({tile for link in used for tile in (link.source, link.target)}) or 1)
        routed = 2 * issues + transfers + activity.register_writes
        return {
            "units": {
                "operation": work,
                "event": issues * self._issue + accesses * self._address,
                "cycle": tile_cycles * self._decoding[0],
            },
            "registers": {"event": (2 * activity.register_writes + activity.register_reads) * self._register},
            "crossbars": {"event": routed * self._multiplexer, "cycle": tile_cycles * self._decoding[1]},
            "links": {"event": transfers * self._link},
            "scratchpad": {"event": accesses * self._access},
            "control": {"event": activity.dram_bytes * self._beat, "cycle": active * self._control},
        }
