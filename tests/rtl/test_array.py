"""The generated RTL runs the simulator's bitstream to native code's result, in the simulator's cycles."""

import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.agreement import write_kernel
from support.rtl_arrays import SMALL_ARRAYS, check_of

from arch_space.files import array_yaml
from arch_space.instruction_format import ArrayFormat
from neura import flow
from neura.codegen.bitstream import assemble
from neura.codegen.program import Layout
from neura.errors import Mismatch
from neura.execution.compare import difference
from neura.execution.image import Image
from neura.execution.simulator import simulate
from neura.ir import PTR, Address, Argument
from neura.ir.sequence import END, Await, Configure, RunPhase, Transfer
from neura.kernels import bundled
from neura.options import CompileOptions
from neura.rtl.check import RtlCheck
from neura.rtl.design import array_verilog
from neura.rtl.runner import run_on_rtl

BANKED, FLOATING = SMALL_ARRAYS["banked"], SMALL_ARRAYS["floating"]
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")

TWO_LOOPS = """
int kernel(const short x[40], unsigned char low[40], int sums[8]) {
  int total = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 40; i++) low[i] += x[i] >> round;
    for (int i = 0; i < 40; i++) if (low[i] & 1) total += sums[low[i] >> 5] += x[39 - i];
  }
  return total;
}"""
TWO_LOOPS_INPUTS = [[*range(-2000, 2000, 100)], [0] * 40, [0] * 8]
MATHS = """#include <math.h>
float kernel(float x[6]) {
  float sum = 0;
  for (int i = 0; i < 5; i++) sum += x[i] = expf(x[i]) / sqrtf(x[i] + 3);
  x[5] = x[5] / x[5];
  return sum;
}"""


def icarus(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text)
    done = subprocess.run(
        "iverilog -g2012 *.v && vvp a.out", shell=True, cwd=folder, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("array", "kernel"),
    [
        *(
            (name, kernel)
            for name in ("banked", "narrow", "slow")
            for kernel in ("fir", "histogram", "sobel")
        ),
        *(("floating", kernel) for kernel in ("gcd", "biquad", "normalize", "axpy")),
    ],
)
def test_a_kernel_gives_the_native_result_in_the_simulators_cycles(array, kernel):
    assert check_of(flow.run(bundled(kernel), SMALL_ARRAYS[array])).run().fault == ""


@pytest.mark.parametrize("opt", ["baseline", "full"])
@pytest.mark.parametrize("array", ["banked", "narrow"])
def test_narrow_data_and_several_loops(array, opt, tmp_path):
    source = write_kernel(tmp_path, TWO_LOOPS, TWO_LOOPS_INPUTS)
    assert check_of(flow.run(source, SMALL_ARRAYS[array], CompileOptions(opt))).run().fault == ""


def test_phases_that_are_reloaded(tmp_path):
    outcome = flow.run(write_kernel(tmp_path, TWO_LOOPS, TWO_LOOPS_INPUTS), replace(BANKED, config_words=5))
    assert outcome.evaluation.reconfiguration_cycles > 0
    assert check_of(outcome).run().fault == ""


def test_stalls_are_counted_as_the_banks_cause_them(tmp_path):
    """With one bank, every access after the first of its cycle waits, unless it shares a word."""
    text = "void kernel(int a[64], int b[64], int c[64]) { for (int i = 0; i < 64; i++) c[i] = a[i] + b[i]; }"
    source = write_kernel(tmp_path, text, [[*range(64)]] * 3)
    outcome = flow.run(source, replace(BANKED, banks=1), CompileOptions(unroll=1))
    accesses = [one.time for one in outcome.program.instructions if one.operation.name.endswith("_indexed")]
    busy = {time + wave * outcome.program.ii for time in accesses for wave in range(64)}
    assert outcome.evaluation.stall_cycles == 3 * 64 - len(busy) > 0


def with_transfers(array, draw, tmp_path):
    """A phase works on `busy` while random windows move between `near` and `far`. NumPy says what results."""
    word, size, count = ArrayFormat.of(array).word_bytes, 768, 11
    near, far = (np.array([draw.randrange(256) for _ in range(size)], np.uint8) for _ in range(2))
    windows, moved = [], [near.copy(), far.copy()]
    for number in range(count):
        lead, length, rows = draw.randrange(word), draw.choice([0, 1, 3, 8, 29, 64]), draw.randrange(4)
        starts, pitches = (
            [word * draw.randrange(72 // word, 160 // word) for _ in range(2)] for _ in range(2)
        )
        windows += [starts[1] + lead, starts[0] + lead, length, rows, pitches[1], pitches[0]]
        for row in range(rows):
            source, target = (
                moved[n][starts[n] + lead + row * pitches[n] :][:length] for n in (1 - number % 2, number % 2)
            )
            target[:] = source
    text = f"""int windows[] = {{{", ".join(map(str, windows))}}};
        void kernel(unsigned char near[{size}], unsigned char far[{size}], short busy[96]) {{
          for (int i = 0; i < 95; i++) busy[i] += busy[i + 1] + windows[0];
        }}"""
    check = check_of(
        flow.run(write_kernel(tmp_path, text, [near.tolist(), far.tolist(), [*range(96)]]), array)
    )
    ends = Argument(PTR, 1), Argument(PTR, 0), Address("windows")
    sequence = [Configure(0, 1), *(Transfer(n % 2 == 1, *ends, n, n + 2) for n in range(count))]
    sequence += [Await(7, count + 2), RunPhase(0, count + 3), Await(0, END)]
    assert len(check.executable.phases) == 1
    layout = Layout({**check.executable.layout.addresses, 1: 64}, frozenset({1}))
    executable = replace(check.executable, sequence=tuple(sequence), layout=layout)
    expected = replace(check.expected, args=(*moved, check.expected.args[2]))
    simulation = simulate(executable, check.inputs)
    assert difference(expected, simulation.state) is None
    sizes = [windows[n + 2] * windows[n + 3] for n in range(0, 6 * count, 6)]
    assert simulation.activity.dram_bytes == sum(sizes)
    reads = sum(size > 0 for size in sizes[::2])
    assert simulation.cycles >= reads * array.dram_latency + sum(sizes) // array.dram_bandwidth
    return RtlCheck(executable, check.inputs, expected, simulation.cycles)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("array", ["banked", "narrow", "slow"])
def test_transfers_move_their_windows_while_a_phase_runs(array, seed, tmp_path):
    assert with_transfers(SMALL_ARRAYS[array], random.Random(seed), tmp_path).run().fault == ""


@needs_icarus
def test_icarus_agrees_on_banks_and_transfers(tmp_path):
    check = with_transfers(BANKED, random.Random(5), tmp_path)
    assert icarus(check.files(), tmp_path) == f"PASS {check.cycles} cycles\n"


@needs_icarus
def test_the_command_writes_a_test_bench_that_passes_and_can_fail(tmp_path):
    source = write_kernel(tmp_path, MATHS, [[0.5, -1.25, 2.0, 1e-3, -2.5, 0.0]])
    (tmp_path / "array.yaml").write_text(array_yaml(FLOATING))
    neura = [Path(sys.executable).with_name("neura"), "run", source.path, "--inputs", source.inputs]
    done = subprocess.run(
        [*neura, "--arch", "array.yaml", "--rtl", "--out", ".", "--json"], cwd=tmp_path, capture_output=True
    )
    row, folder = json.loads(done.stdout), tmp_path / "rtl"
    assert (done.returncode, row["rtl_verified"], row["rtl_cycles"]) == (0, True, row["cycles"])
    assert icarus({}, folder) == f"PASS {row['cycles']} cycles\n"

    expected, lines = (folder / "expected.hex").read_text(), (folder / "config.hex").read_text().splitlines()
    first = expected.split()[0]
    assert icarus(
        {"expected.hex": expected.replace(first, f"{int(first, 16) ^ 1:016x}", 1)}, folder
    ).startswith("FAIL word 0")
    idle = "\n".join([*lines[:3], *["0"] * (len(lines) - 3)])
    assert icarus({"expected.hex": expected, "config.hex": idle}, folder).startswith(
        "FAIL the array has not ended"
    )


@pytest.mark.skipif(not shutil.which("verilator"), reason="Verilator is not installed")
@pytest.mark.parametrize("array", SMALL_ARRAYS)
def test_the_verilog_is_clean_and_memories_hold_nothing_else(array, tmp_path):
    files = array_verilog(SMALL_ARRAYS[array])
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        ["verilator", "--lint-only", "--top-module", "cgra", *files], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert not any(
        re.search(r"assign|[+*&|^]", text) for name, text in files.items() if name.startswith("sram_")
    )


def verdict(check, **damage):
    try:
        run = run_on_rtl(check.executable, check.inputs, check.cycles, **damage)
    except Mismatch as fault:
        return str(fault)
    return difference(check.expected, run.state)


def test_a_flipped_bit_of_the_bitstream_is_caught():
    check = check_of(flow.run(bundled("fir"), BANKED, CompileOptions(unroll=1)))
    lines, formats = (
        assemble(check.executable, Image(check.executable, check.inputs).word),
        ArrayFormat.of(BANKED),
    )
    assert verdict(check, lines=lines) is None
    (program,) = check.executable.phases
    for instruction in program.instructions:
        bit = formats.words[instruction.tile].offset + formats.tiles[instruction.tile].fields["issue"].offset
        beat, bit = divmod(bit, BANKED.config_bandwidth)
        line = len(check.executable.sequence) + 1 + instruction.time % program.ii * formats.beats + beat
        assert verdict(check, lines=[*lines[:line], lines[line] ^ 1 << bit, *lines[line + 1 :]])


def test_a_damaged_unit_is_caught():
    check, files = check_of(flow.run(bundled("fir"), BANKED)), array_verilog(BANKED)
    assert " * " in files["unit_multiplier.v"]
    damaged = files | {"unit_multiplier.v": files["unit_multiplier.v"].replace(" * ", " + ")}
    assert verdict(check, verilog=damaged).startswith("the return value is")


def test_other_cycles_are_a_fault():
    check = check_of(flow.run(bundled("fir"), BANKED))
    assert (
        check._replace(cycles=check.cycles + 1).run().fault.startswith(f"the RTL takes {check.cycles} cycles")
    )
