"""Whether the RTL agrees with a simulated run, and the files with which anyone can see that."""

from typing import NamedTuple

from neura.codegen.program import Executable
from neura.errors import Mismatch
from neura.execution.compare import difference
from neura.rtl.design import array_verilog
from neura.rtl.runner import MathCalls, run_on_rtl
from neura.rtl.testbench import bench_files
from neura.state import State


class RtlCheck(NamedTuple):
    """A run that the simulator has made, for the RTL to repeat."""

    executable: Executable
    inputs: State
    expected: State
    cycles: int

    @staticmethod
    def of(executable: Executable, inputs: State, native: State, simulated: State, cycles: int) -> "RtlCheck":
        """For a verified run. One that is only within a tolerance must repeat its own bits."""
        return RtlCheck(executable, inputs, simulated if difference(native, simulated) else native, cycles)

    def run(self) -> "RtlVerdict":
        try:
            run = run_on_rtl(self.executable, self.inputs, self.cycles)
        except Mismatch as error:
            return RtlVerdict(self, str(error), None, {})
        fault = f"the RTL takes {run.cycles:,} cycles, and the simulator {self.cycles:,}" * (
            run.cycles != self.cycles
        )
        if cause := difference(self.expected, run.state):
            fault = f"on the RTL, {cause}"
        return RtlVerdict(self, fault, run.cycles, run.math_calls)

    def files(self, math_calls: MathCalls | None = None) -> dict[str, str]:
        """The array's Verilog and the test bench, by name."""
        return array_verilog(self.executable.array) | bench_files(*self, math_calls)


class RtlVerdict(NamedTuple):
    check: RtlCheck
    fault: str
    """Empty if memory, result and cycles all agree."""
    cycles: int | None
    math_calls: MathCalls

    def files(self) -> dict[str, str]:
        return self.check.files(self.math_calls)
