"""What `neura run` prints: a summary to read, or every figure as JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

from arch_space.cost import Hardware
from arch_space.spec import Array
from arch_space.units import BASIC
from neura.cli.rtl import MATH_NOTICE
from neura.flow.evaluation import Evaluation, PhaseRow
from neura.flow.layers import layer_rows
from neura.flow.outcome import Outcome
from neura.frontend.inputs import state_json

_SHOWN_PHASES = 12
_FITTED = (
    *("word_bits", "float_bits", "memory_bytes", "banks", "config_words"),
    *("constants", "counters", "address_terms", "address_multipliers"),
)
_COSTLY_UNITS = ("mul", "div", "fadd", "fmul", "fdiv", "fmath")


def json_report(outcome: Outcome, hardware: Hardware) -> dict[str, Any]:
    row, kernel = outcome.evaluation, outcome.kernel
    figures = asdict(replace(row, activity=None))
    del figures["activity"]
    results = state_json(outcome.state) if outcome.state else {"return": None, "args": None}
    if kernel.outputs:
        results["outputs"] = results["args"] and results["args"][-kernel.outputs :]
    if kernel.layers and row.activity:
        figures["layers"] = list(map(asdict, layer_rows(row, hardware)))
        figures["inferences_per_second"] = 1e6 / hardware.time_us(row.activity.cycles)
    if outcome.rtl:
        figures |= {"rtl_verified": not outcome.rtl.fault, "rtl_cycles": outcome.rtl.cycles}
    return (
        figures
        | _costs(row, hardware)
        | {"inputs_from": kernel.inputs_origin, "array": _array_report(outcome.array)}
        | results
    )


def stored_summary(outcome: Outcome, hardware: Hardware) -> str:
    """What the viewer shows beside the mapping, as JSON. It is the same for each run of one command."""
    row = outcome.evaluation
    figures = {"kernel": outcome.kernel.name, "cycles": row.cycles, **_costs(row, hardware)}
    verified = not outcome.rtl.fault if outcome.rtl else None
    return json.dumps(figures | {"rtl_verified": verified, "phases": list(map(asdict, row.phases))}, indent=2)


def summary(outcome: Outcome, hardware: Hardware) -> str:
    row, kernel, array = outcome.evaluation, outcome.kernel, outcome.array
    verdict = f"verified against {kernel.reference}" if row.verified else f"{row.status}: {row.message}"
    lines = [
        f"{kernel.name} on {array.rows}x{array.columns}: {verdict}",
        f"  inputs   from {kernel.inputs_origin}",
    ]
    if kernel.sizes:
        lines.append(f"           with {kernel.sizes}")
    lines += _array_lines(array)
    if row.fallback:
        lines.append(f"  note     {row.fallback}")
    if row.cycles:
        lines += _totals(row, _costs(row, hardware))
    if outcome.rtl and not outcome.rtl.fault:
        lines.append(f"  RTL      the same result, in the same {outcome.rtl.cycles:,} cycles")
        lines += [f"           {MATH_NOTICE}"] * bool(outcome.rtl.math_calls)
    if kernel.layers and row.activity:
        lines += _layer_table(row, hardware)
    elif len(row.phases) > 1:
        lines += _phase_table(row)
    if len(row.phases) > 1:
        lines += [f"  phase {outcome.hottest}, {row.phases[outcome.hottest].name}:"]
    return "\n".join(lines + (_hottest_phase(outcome) if outcome.phases else []))


def _array_report(array: Array) -> dict[str, Any]:
    """The values that are fitted to the kernel when no file gives them."""
    units = Counter(unit for tile in array.tiles for unit in sorted(tile.units - BASIC))
    return {name: getattr(array, name) for name in _FITTED} | {"tiles_with": dict(units)}


def _array_lines(array: Array) -> list[str]:
    floats = f", {array.float_bits}-bit floats" * array.has_floats
    memory = f"{array.memory_bytes:,} bytes" if array.memory_bytes else "memory of any size"
    banks = f" in {array.banks} bank{'s' * (array.banks != 1)}" if array.banks else ""
    tiles = _array_report(array)["tiles_with"]
    sizes = f"{array.word_bits}-bit words{floats}, {memory}{banks}"
    costly = ", ".join(f"{unit} on {tiles[unit]}" for unit in _COSTLY_UNITS if unit in tiles)
    return [
        f"  array    {sizes}, {array.config_words} configuration words",
        *([f"           {costly} of {len(array.tiles)} tiles"] if costly else []),
    ]


def _costs(row: Evaluation, hardware: Hardware) -> dict[str, float | None]:
    costs: dict[str, float | None] = {"clock_ns": hardware.clock_ns, "area_mm2": hardware.area_mm2}
    if not row.activity:
        return costs | dict.fromkeys(("time_us", "energy_nj", "power_mw"))
    time, energy = hardware.time_us(row.activity.cycles), sum(hardware.energy(row.activity).values())
    return costs | {"time_us": time, "energy_nj": energy, "power_mw": hardware.power_mw(energy, time)}


def _totals(row: Evaluation, costs: dict[str, Any]) -> list[str]:
    lost = {
        "stalled on banks": row.stall_cycles,
        "reconfiguring": row.reconfiguration_cycles,
        f"waiting for DMA, which moves {row.dram_bytes or 0:,} bytes": row.dma_wait_cycles,
    }
    return [
        f"  cycles   {row.cycles:,} in {row.waves:,} wave{'s' * (row.waves != 1)}",
        *(f"           {cycles:,} of them {cause}" for cause, cycles in lost.items() if cycles),
        "  cost     {time_us:,.4g} us at {clock_ns:.3g} ns, {area_mm2:.3g} mm2, {power_mw:.3g} mW".format(
            **costs
        ),
    ]


def _phase_table(row: Evaluation) -> list[str]:
    """The phases with most cycles, in the order of the program."""
    ran = [number for number, phase in enumerate(row.phases) if phase.runs]
    shown = sorted(sorted(ran, key=lambda number: -row.phases[number].cycles)[:_SHOWN_PHASES])
    heading = ("phase", "", "II", "runs", "cycles", "share", "stalls", "reconfiguring", "DMA", "limit")
    cells = (_phase_cells(number, row.phases[number], row.cycles or 1) for number in shown)
    lines = _aligned([heading, *cells], "<<>>>>>>><")
    if rest := [number for number in ran if number not in shown]:
        lines.append(
            f"  and {len(rest)} more, of {sum(row.phases[n].cycles for n in rest):,} cycles together"
        )
    if idle := len(row.phases) - len(ran):
        lines.append(f"  and {idle} that these inputs do not reach")
    return lines


def _layer_table(row: Evaluation, hardware: Hardware) -> list[str]:
    layers, total = layer_rows(row, hardware), row.cycles or 1
    table = [("layer", "cycles", "share", "multiply-adds a cycle", "energy (nJ)", "DRAM bytes")]
    for name, cycles, multiply_adds, energy, moved in map(astuple, layers):
        rate = f"{multiply_adds / cycles:.2f}" if multiply_adds else ""
        table.append((name, f"{cycles:,}", f"{cycles / total:.0%}", rate, f"{energy:,.1f}", f"{moved:,}"))
    rate = f"{sum(layer.multiply_adds for layer in layers) / total:.2f} multiply-adds a cycle"
    speed = f"  speed    {1e6 / hardware.time_us(total):,.0f} inferences a second, {rate}"
    return [speed, *_aligned(table, "<>>>>>")]


def _aligned(table: Sequence[Sequence[str]], aligns: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map("{:{}{}}".format, cells, aligns, widths)).rstrip() for cells in table]


def _phase_cells(number: int, phase: PhaseRow, total: int) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (phase.ii, phase.runs, phase.cycles))
    waits = (
        f"{count:,}" for count in (phase.stall_cycles, phase.reconfiguration_cycles, phase.dma_wait_cycles)
    )
    return str(number), phase.name, *counts, f"{phase.cycles / total:.0%}", *waits, _limit_text(phase.limit)


def _hottest_phase(outcome: Outcome) -> list[str]:
    row, source = outcome.evaluation, outcome.kernel.source_text.splitlines()
    involved = outcome.phases[outcome.hottest].limiting_lines()
    return [
        f"  II       {row.ii} (RecMII {row.rec_mii}, ResMII {row.res_mii}), "
        f"{row.ii_per_iteration:.3g} an iteration",
        f"  graph    {row.ops} operations, unrolled by {row.unroll_factor}, "
        f"mapped in {row.map_seconds:.2f} s",
        f"  in use   {row.fu_utilization:.0%} of tile slots, {row.link_utilization:.0%} of link slots",
        f"  limit    {_limit_text(str(row.limit))}: {row.limit_detail}",
        *(f"  {number:6} | {source[number - 1].strip()}" for number in involved if number <= len(source)),
    ]


def _limit_text(limit: str) -> str:
    return limit.replace("_", " ").replace("+", " and ")
