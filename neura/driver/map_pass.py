"""`--map-to-accelerator`, and its options."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass

from arch_space.spec import Array
from arch_space.topology import Position, grid
from neura.driver.session import FLATTEN, MAP, MOVE, Session
from neura.driver.settings import PassSettings
from neura.ir import Function
from neura.ir.opcodes import WIRING
from neura.options import MapOptions
from neura.passes.rewrite import producers_of
from userfiles.errors import InputError

_FIELDS = {
    "mapping-strategy": "mapper",
    "mapping-mode": "mapping_mode",
    "backtrack-config": "backtrack_config",
    "sort-strategy": "sort_strategy",
}
MAP_KEYS = (*_FIELDS, "seed", "dump-mapping-table", "x-tiles", "y-tiles", "valid-tiles")


@dataclass(frozen=True)
class MapPass:
    options: MapOptions
    dumps_table: bool
    columns: int
    rows: int
    """With `columns`, 0 for the array's own."""
    valid_tiles: frozenset[Position]
    """Empty for all."""

    @staticmethod
    def of(settings: PassSettings) -> "MapPass":
        from neura.mapping.strategy import check_options

        chosen: dict = {field: settings[key] for key, field in _FIELDS.items() if key in settings}
        if chosen.keys() & {"backtrack_config", "sort_strategy"}:
            chosen.setdefault("mapper", "heuristic")  # upstream's default, and the one that reads them
        check_options(options := MapOptions(**chosen, seed=settings.number("seed")))
        columns, rows = settings.number("x-tiles"), settings.number("y-tiles")
        valid = frozenset(map(_position, filter(None, settings.get("valid-tiles", "").split(","))))
        if (columns or rows or valid) and not (columns and rows):
            raise InputError(f"{MAP}: a shape needs both x-tiles and y-tiles")
        if outside := [f"{x}_{y}" for x, y in sorted(valid) if x >= columns or y >= rows]:
            raise InputError(f"{MAP}: valid-tiles: {outside[0]} is outside x-tiles and y-tiles")
        return MapPass(options, settings.is_on("dump-mapping-table"), columns, rows, valid)

    def __call__(self, session: Session) -> None:
        from neura.mapping.graph import Graph
        from neura.mapping.mapper import map_graph
        from neura.mlir.mapped import mapped_function
        from neura.passes.order_memory import order_memory

        if self.rows:
            session.array = _reshaped(session.array, self.rows, self.columns, self.valid_tiles)
        for source, function in zip(session.marked(), session.required(FLATTEN, MOVE), strict=True):
            session.need(function.name, [MOVE] * _lacks_moves(function))
            if function.orderings is None:
                order_memory(function, is_whole_kernel=True)
            graph = Graph.of(function)
            result = map_graph(graph, session.array, self.options)
            mapped = mapped_function(graph, result, session.array, self.options.mapping_mode)
            session.converted[source] = mapped
            if self.dumps_table:
                print(_table(mapped, result.mapping.ii), file=sys.stderr)


def _position(written: str) -> Position:
    if not (found := re.fullmatch(r"(\d+)_(\d+)", written)):
        raise InputError(f"{MAP}: valid-tiles lists tiles as X_Y, not '{written}'")
    return int(found[1]), int(found[2])


def _lacks_moves(function: Function) -> bool:
    producers = producers_of(function)
    operands = (x for op in function.ops() if op.name not in WIRING for x in op.operands)
    return any(x in producers and producers[x].name not in WIRING for x in operands)


def _reshaped(array: Array, rows: int, columns: int, valid: Collection[Position]) -> Array:
    """The array's file with another size: tiles and links keep their overrides, and new ones get defaults."""
    from arch_space.files import array_content, parse_array
    from arch_space.schema import MAX_SIDE

    def is_kept(change: dict, *ends: str) -> bool:
        return all((change[f"{end}tile_x"], change[f"{end}tile_y"]) in kept for end in ends)

    if max(rows, columns) > MAX_SIDE:
        raise InputError(f"{MAP}: x-tiles and y-tiles are at most {MAX_SIDE}")
    content, kept = array_content(array), set(valid or grid(rows, columns))
    content["per_cgra_defaults"] |= {"rows": rows, "columns": columns}
    content["link_overrides"] = [one for one in content["link_overrides"] if is_kept(one, "src_", "dst_")]
    content["tile_overrides"] = [one for one in content["tile_overrides"] if is_kept(one, "")] + [
        {"tile_x": x, "tile_y": y, "existence": False} for x, y in grid(rows, columns) if (x, y) not in kept
    ]
    for unit in content.get("custom_units", ()):
        unit["tiles"] = [position for position in unit["tiles"] if position in kept]
    try:
        return parse_array(content)
    except ValueError as mistake:
        raise InputError(f"{MAP}: with {columns} by {rows} tiles, {mistake}") from None


def _table(function: Function, ii: int) -> str:
    """A row for each tile in use, and a column for each slot of the II."""
    rows: dict[Position, list[str]] = {}
    for op in function.ops():
        if op.name not in WIRING:
            start = op.attrs["mapping_locs"][0]
            slots = rows.setdefault((start["x"], start["y"]), ["."] * ii)
            slots[start["time_step"] % ii] = f"{op.name}#{op.attrs['dfg_id']}"
    lines = [["tile", *(f"slot {slot}" for slot in range(ii))]]
    lines += [[f"({x},{y})", *rows[x, y]] for x, y in sorted(rows)]
    width = max(len(cell) for line in lines for cell in line)
    text = ("  ".join(cell.ljust(width) for cell in line).rstrip() for line in lines)
    return "\n".join((f"{function.name}: II {ii}", *text))
