"""Runs a kernel, or a stream of operations, on a netlist, for the energy of its switching."""

from typing import cast

import numpy as np

from arch_space.datapath import UnitBlock
from arch_space.instruction_format import SIZES
from neura.codegen.bitstream import assemble
from neura.errors import Mismatch
from neura.execution.image import Image
from neura.flow import Outcome
from neura.ir.encoding import Code
from neura.rtl.design import array_verilog
from neura.rtl.runner import Host, clock_limit, words_in_use
from neura.rtl.testbed import Testbed
from neura.synthesis.library import Library
from neura.synthesis.switching import GateSimulator

_OPERATIONS = 100


def run_on_netlist(blif: str, library: Library, outcome: Outcome) -> GateSimulator:
    """Counts from the end of the first filling. Raises `Mismatch` unless it takes the row's cycles."""
    array, executable, row = outcome.array, outcome.executable, outcome.evaluation
    assert executable and row.cycles
    image, gates = (
        Image(executable, outcome.kernel.inputs),
        GateSimulator(blif, library, array_verilog(array)),
    )
    lines = assemble(executable, image.word)
    host = Host(cast(Testbed, gates), array, lines, image.dram.data)
    host.write(image.scratchpad.view(f"<u{array.datapath_bits // 8}")[: words_in_use(image, array)].tolist())
    gates.count_after(row.first_filling_cycles or 0)
    if not host.run(clock_limit(row.cycles, lines)) or gates["cycles"] != row.cycles:
        raise Mismatch(f"the netlist took {gates['cycles']} cycles, and the simulator {row.cycles}")
    return gates


def operation_pj(blif: str, library: Library, block: UnitBlock) -> float:
    """The mean for the block's usual operation, with a pause after each. Integers are 8 to 12-bit samples,
    and floats are normally distributed."""
    gates, rng = GateSimulator(blif, library), np.random.default_rng(0)
    name = next(unit for unit in sorted(block.units) if unit != "add")
    bits = block.float_bits if name.startswith("f") else block.word_bits
    if name.startswith("f"):
        operands = rng.normal(size=(_OPERATIONS, 2)).astype(f"f{bits // 8}").view(f"i{bits // 8}")
    else:
        operands = rng.integers(-(2**11), 2**11, (_OPERATIONS, 2)) >> rng.integers(0, 5, (_OPERATIONS, 2))
    gates["opcode"], gates["size"] = Code[name.upper()], SIZES.index(bits)
    gates.count_after(1)
    for gates["a"], gates["b"] in operands.tolist():
        for cycle in range(block.cycles + 1):
            gates["start"] = cycle == 0
            gates.tick()
    return gates.switching_pj() / _OPERATIONS
