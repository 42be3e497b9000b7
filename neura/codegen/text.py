"""A program in upstream's YAML and assembly formats. docs/machine.md lists the fields that we add."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from neura.codegen.ports import port_names
from neura.codegen.program import Instruction, Place, Program
from neura.ir import Address, Argument, Const, Immediate, Type
from neura.mapping.timing import latency

_ADDED_ATTRS = {
    "cast_type": "cast_type",
    "nan_semantic": "nan_semantic",
    **{key: key for key in ("lane_bits", "lane_signs", "lane_operation")},
    "strides": "strides",
    "offset": "offset",
    "iterationType": "iteration_type",
    "restart": "restart",
}
_UPSTREAM_CASTS = {"fpext": "extf"}


class _Operand(NamedTuple):
    name: str
    is_link: bool = False
    result: int = 0


class _Line(NamedTuple):
    opcode: str
    id: int
    time: int
    sources: list[_Operand]
    targets: list[_Operand]
    added: dict[str, Any]


def yaml_text(program: Program) -> str:
    """Written line by line, as a YAML library would take longer than compiling and mapping together."""
    array = program.array
    text = ["array_config:", f"  columns: {array.columns}", f"  rows: {array.rows}"]
    text += [f"  compiled_ii: {program.ii}", "  cores:"]
    for (y, x), slots in _lines_by_tile(program):
        text += [f"    - column: {x}", f"      row: {y}", f'      core_id: "{y * array.columns + x}"']
        text += ["      entries:", '        - entry_id: "entry0"', "          instructions:"]
        for slot, lines in slots:
            text += [f"            - index_per_ii: {slot}", "              operations:"]
            text += [" " * 16 + row for line in lines for row in _yaml_rows(line, program.ii)]
    return "\n".join(text) + "\n"


def _yaml_rows(line: _Line, ii: int) -> Iterator[str]:
    yield f'- opcode: "{line.opcode}"'
    fields = {"id": line.id, "time_step": line.time, "invalid_iterations": line.time // ii} | line.added
    yield from (f"  {key}: {json.dumps(value)}" for key, value in fields.items())
    for key, operands in (("src_operands", line.sources), ("dst_operands", line.targets)):
        if operands:
            yield f"  {key}:"
        for operand in operands:
            yield f"    - operand: {json.dumps(operand.name, ensure_ascii=False)}"
            yield '      color: "RED"'
            if operand.result:
                yield f"      result: {operand.result}"


def assembly_text(program: Program) -> str:
    text = [f"# Compiled II: {program.ii}", ""]
    for (y, x), slots in _lines_by_tile(program):
        text.append(f"PE({x},{y}):")
        for slot, lines in slots:
            text += ["{", *(_assembly_row(line, program.ii) for line in lines), f"}} (idx_per_ii={slot})"]
        text.append("")
    return "\n".join(text) + "\n"


def _assembly_row(line: _Line, ii: int) -> str:
    row = ", ".join([line.opcode, *map(_assembly_operand, line.sources)])
    if line.targets:
        row += " -> " + ", ".join(map(_assembly_operand, line.targets))
    added = "".join(f" {key}={value}".replace(", ", ",") for key, value in line.added.items())
    return f"  {row} (t={line.time}, inv_iters={line.time // ii}){added and ' #' + added}"


def _assembly_operand(operand: _Operand) -> str:
    return f"[{operand.name}{', RED' * operand.is_link}]{f'.{operand.result}' if operand.result else ''}"


def _lines_by_tile(program: Program) -> list[tuple[tuple[int, int], list[tuple[int, list[_Line]]]]]:
    """For each (row, column) in use, the lines of each slot in use."""
    ports, is_upstream = port_names(program.array), program.array.instruction_set == "upstream"
    # Upstream has no name for a global, so there each is a further argument.
    symbols = {
        name: f"arg{number}" if is_upstream else f"@{name}"
        for number, name in enumerate(program.interface.globals, start=len(program.interface.params))
    }

    def named(place: Place | Immediate, enters: bool, result: int = 0) -> _Operand:
        if isinstance(place, Address):
            return _Operand(symbols[place.name])
        if not isinstance(place, Place):
            return _Operand(_immediate_name(place))
        return _Operand(
            ports[place.number][enters] if place.is_link else f"${place.number}", place.is_link, result
        )

    placed = []
    for one in program.instructions:
        sources = [named(source, True) for source in one.sources]
        targets = [
            named(place, False, result) for result, places in enumerate(one.targets) for place in places
        ]
        added = {} if is_upstream else _added(one, program)
        placed.append((one.tile, _Line(_opcode(one), one.id, one.time, sources, targets, added)))
    for number, move in enumerate(program.moves, start=len(placed)):
        opcode = "CTRL_MOV" if move.crosses_waves else "DATA_MOV"
        line = _Line(
            opcode,
            number,
            move.time,
            [named(move.source, True)],
            [named(move.target, False)],
            {"bypass": True} if move.bypasses else {},
        )
        placed.append((move.tile, line))
    tiles: dict[tuple[int, int], dict[int, list[_Line]]] = defaultdict(lambda: defaultdict(list))
    for position, line in placed:
        tile = program.array.tiles[position]
        tiles[tile.y, tile.x][line.time % program.ii].append(line)
    return [(key, sorted(tiles[key].items())) for key in sorted(tiles)]


def _opcode(instruction: Instruction) -> str:
    name, attrs = instruction.operation.name, instruction.operation.attrs
    variant = attrs.get("cmpType") or attrs.get("cast_type")
    return (f"{name}_{_UPSTREAM_CASTS.get(variant, variant)}" if variant else name).upper()


def _added(instruction: Instruction, program: Program) -> dict[str, Any]:
    """What a tile must know to run an operation, and upstream's format leaves out."""
    operation = instruction.operation
    added: dict[str, Any] = {}
    if types := operation.result_types or operation.operand_types:
        added["type"] = _type_name(types[0])
    if operation.name in ("cast", "sext", "zext", "icmp", "fcmp", "dot", "dot_add"):
        added["source_type"] = _type_name(operation.operand_types[0])
    for key, field in _ADDED_ATTRS.items():
        if value := operation.attrs.get(key):
            added[field] = list(value) if key == "strides" else value
    if (cycles := latency(operation.name, program.array)) > 1:
        added["latency"] = cycles
    return added


def _type_name(type: Type) -> str:
    scalar = "ptr" if type.kind == "ptr" else f"{type.kind[0]}{type.bits}"
    return f"vector<{type.lanes}x{scalar}>" if type.lanes else scalar


def _immediate_name(immediate: Argument | Const) -> str:
    if isinstance(immediate, Argument):
        return immediate.name
    is_single = immediate.type.kind == "float" and immediate.type.bits == 32
    return f"#{np.float32(immediate.number) if is_single else immediate.number!s}"
