"""The last, optional stage of the flow: a verified run is repeated on the array's RTL."""

from dataclasses import replace

from neura.flow.outcome import Outcome
from neura.rtl.check import RtlCheck


def rtl_check(outcome: Outcome) -> RtlCheck:
    """Of an outcome that is verified."""
    kernel, cycles = outcome.kernel, outcome.evaluation.cycles
    assert outcome.executable and outcome.state and cycles
    return RtlCheck.of(outcome.executable, kernel.inputs, kernel.expected, outcome.state, cycles)


def with_rtl_run(outcome: Outcome) -> Outcome:
    """If the RTL's memory, result or cycles differ, the row becomes a `mismatch`."""
    if not (row := outcome.evaluation).verified:
        return outcome
    verdict = rtl_check(outcome).run()
    if verdict.fault:
        row = replace(row, status="mismatch", verified=False, message=verdict.fault)
    return replace(outcome, evaluation=row, rtl=verdict)
