"""The measurements of a calibration. None depends on another, so they may run anywhere and in any order."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from amaranth.lib.wiring import Component

import arch_space
from arch_space.cost import bills
from arch_space.cost.bills import Bill
from arch_space.cost.steps import step_bills
from arch_space.custom_units import CustomUnit
from arch_space.datapath import UnitBlock, blocks_of
from arch_space.instruction_format import ArrayFormat, TileFormat
from arch_space.spec import Array
from neura import rtl
from neura.rtl.addressing import AddressGenerator, MemoryPort
from neura.rtl.counters import Counters
from neura.rtl.custom_unit import CustomDatapath
from neura.rtl.dma import DmaEngine
from neura.rtl.functional_unit import FunctionalUnit
from neura.rtl.register_file import RegisterFile
from neura.rtl.scratchpad import Scratchpad
from neura.rtl.sequencer import ArraySequencer
from neura.rtl.tile import TileLogic
from neura.rtl.units import unit_for
from neura.rtl.verilog import verilog_modules
from neura.synthesis import samples
from neura.synthesis.library import Library
from neura.synthesis.recipe import synthesize, synthesize_array

Result = dict[str, Any]
_MODEL = ("cost", "calibration")
_MEASURED_APART = (
    "unit_*",
    "counters*",
    "address_generator*",
    "memory_port*",
    "functional_unit*",
    "register_file*",
)


@dataclass(frozen=True)
class CalibrationJob:
    name: str
    part: str
    """`array` for a whole one."""
    sample: Any

    @property
    def digest(self) -> str:
        """Changes with anything that the result depends on, but the library."""
        return hashlib.sha256(_source_digest() + self.name.encode()).hexdigest()[:16]

    @property
    def bill(self) -> Bill:
        return _PARTS[self.part][1](self.sample)


@cache
def _source_digest() -> bytes:
    """Of all but the cost model and its fit, which no measurement depends on."""
    folders = [Path(file).parent for file in (__file__, rtl.__file__, arch_space.__file__)]
    paths = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    sources = [path.read_bytes() for path in paths if {path.stem, path.parent.name}.isdisjoint(_MODEL)]
    return hashlib.sha256(b"".join(sources)).digest()


def _middle(array: Array) -> tuple[TileFormat, tuple[UnitBlock, ...]]:
    tile = ArrayFormat.of(array).tiles[len(array.tiles) // 2]
    return tile, blocks_of(tile.units, array)


def _crossbar_bill(array: Array) -> Bill:
    tile, _ = _middle(array)
    return Bill("crossbar", {**bills.crossbar(tile).size, **bills.link_registers(tile).size})


_PARTS: dict[str, tuple[Callable[[Any], Component], Callable[[Any], Bill]]] = {
    "block": (unit_for, bills.block),
    "step": (
        lambda body: CustomDatapath(CustomUnit("sample", body), 1, 32),
        lambda body: step_bills(body)[0],
    ),
    "register_file": (lambda given: RegisterFile(*given), lambda given: bills.register_file(*given)),
    "counters": (lambda given: Counters(*given), lambda given: bills.counters(*given)),
    "memory_port": (lambda bits: MemoryPort(16, bits), bills.memory_port),
    "address_generator": (
        lambda array: AddressGenerator(_middle(array)[0]),
        lambda array: bills.address_generator(
            array.pointer_bits, array.word_bits, array.address_terms, array.address_multipliers
        ),
    ),
    "crossbar": (lambda array: TileLogic(*_middle(array)), _crossbar_bill),
    "steering": (
        lambda array: FunctionalUnit(*_middle(array)),
        lambda array: bills.steering(_middle(array)[0], len(_middle(array)[1])),
    ),
    "arbiter": (
        lambda array: Scratchpad(ArrayFormat.of(array), {}),
        lambda array: bills.arbiter(ArrayFormat.of(array)),
    ),
    "sequencer": (
        lambda array: ArraySequencer(ArrayFormat.of(array)),
        lambda array: bills.sequencer(ArrayFormat.of(array)),
    ),
    "dma": (lambda array: DmaEngine(ArrayFormat.of(array)), lambda array: bills.dma(ArrayFormat.of(array))),
}


def _jobs() -> Iterator[CalibrationJob]:
    groups: dict[str, Iterable[Any]] = {
        "array": samples.ARRAYS,
        "block": samples.blocks(),
        "arbiter": samples.ARBITERS,
        "address_generator": samples.ADDRESS_GENERATORS,
        "dma": samples.DMA_ENGINES,
        "crossbar": samples.CROSSBARS,
        "counters": samples.COUNTERS,
        "steering": samples.STEERING,
        "sequencer": samples.SEQUENCERS,
        "step": samples.steps(),
        "register_file": samples.REGISTER_FILES,
        "memory_port": samples.MEMORY_PORTS,
    }
    for part, some in groups.items():
        for number, sample in enumerate(some):
            yield CalibrationJob(f"{sample.kind if part == 'block' else part} {number + 1}", part, sample)


JOBS = tuple(_jobs())


def measure(job: CalibrationJob, library: Library) -> Result:
    """Plain data, as JSON can hold it."""
    if job.part != "array":
        return _measure_part(job, library)
    array, kernels = job.sample
    return _measure_array(array, kernels, library)


def _measure_part(job: CalibrationJob, library: Library) -> Result:
    from neura.synthesis.energy import operation_pj

    component = _PARTS[job.part][0](job.sample)
    verilog = verilog_modules(component, "part", getattr(component, "memories", {}))
    netlist = synthesize(verilog.values(), "part", library, relaxed=True, without=_MEASURED_APART)
    return {
        "area_um2": netlist.area_um2,
        "hurry_um2": max(netlist.hurried_area_um2 - netlist.area_um2, 0),
        "flip_flops": sum(count for name, count in netlist.cells.items() if library.is_flip_flop(name)),
        "delay_ns": netlist.path_ns,
        "gates_ns": netlist.gates_ns,
        "energy_pj": operation_pj(netlist.blif, library, job.sample) if job.bill.work else 0,
    }


def _measure_array(array: Array, kernels: tuple[str, ...], library: Library) -> Result:
    from neura.flow import run
    from neura.kernels import bundled
    from neura.synthesis.energy import run_on_netlist

    netlist, runs = synthesize_array(array, library), []
    for outcome in (run(bundled(kernel), array) for kernel in kernels):
        if outcome.evaluation.activity:
            activity = asdict(replace(outcome.evaluation.activity, phases=()))
            activity["operations"] = [[*kind, count] for kind, count in activity["operations"].items()]
            switching_pj = run_on_netlist(netlist.blif, library, outcome).switching_pj()
            runs.append({"activity": activity, "switching_pj": switching_pj})
    return {"area_um2": netlist.area_um2, "delay_ns": netlist.path_ns, "cells": netlist.cells, "runs": runs}
