"""Loops take turns on the array, and code that is too long for it is cut."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from support import SHARED, needs_shared
from support.random_applications import disagreement
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.driver.interpreter import jobs_in, run_job
from neura.execution.compare import difference
from neura.flow.sizing import fitted_array
from neura.options import CompileOptions, KernelSource, MapOptions
from userfiles.errors import InputError

MESH = build_array()
SCALE = "for (int i = 0; i < 512; i++) y[i] = 3 * x[i];"
SCRAMBLE = (
    f"for (int i = 0; i < 16; i++) {{ unsigned a = x[i]; {'a ^= a << 13; a += a >> 7; ' * 12} z[i] = a; }}"
)
TIME_STEPS = """void kernel(int a[256], int b[256]) {
  for (int t = 0; t < 6; t++) {
    for (int i = 1; i < 255; i++) b[i] = (a[i - 1] + a[i] + a[i + 1] + t) >> 2;
    for (int i = 1; i < 255; i++) a[i] = (b[i - 1] ^ b[i + 1]) & 1023;
  }
}"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(kernel, array=MESH, **options):
    compiled = flow.Compiled(kernel, CompileOptions(**options), flow.Target.of(array))
    outcome = flow.evaluate(compiled, array, MapOptions())
    row = outcome.evaluation
    assert (row.status, row.message) == ("ok", "")
    assert flow.bound(compiled, array).cycles <= row.cycles == sum(phase.cycles for phase in row.phases)
    return outcome


def of_loops(*loops):
    body = "\n".join(loops)
    return load(f"void kernel(const unsigned x[512], unsigned y[512], unsigned z[16]) {{\n{body}\n}}")


def test_two_loops_take_the_sum_of_their_cycles():
    alone = sum(run(of_loops(loop)).evaluation.cycles for loop in (SCALE, SCRAMBLE))
    row = run(of_loops(SCALE, SCRAMBLE)).evaluation
    assert [(phase.first_line, phase.last_line) for phase in row.phases] == [(2, 2), (3, 3)]
    assert row.cycles <= 1.1 * alone
    assert row.ii == max(row.phases, key=lambda phase: phase.cycles).ii


def test_short_loops_stay_together():
    loops = "for (int i = 0; i < 3; i++) y[i] = x[i] + 1;", "for (int i = 0; i < 3; i++) z[i] = x[i] * 5;"
    assert len(run(of_loops(*loops)).phases) == 1


def test_the_phases_of_an_outer_loop_are_loaded_once():
    row = run(load(TIME_STEPS)).evaluation
    repeated = [phase for phase in row.phases if phase.runs == 6]
    assert len(repeated) >= 2 and sum(phase.ii for phase in repeated) <= MESH.config_words
    assert row.activity.config_loads <= sum(phase.ii for phase in row.phases)


@pytest.mark.parametrize("opt", ["full", "baseline"])
def test_code_that_is_too_long_is_slower_but_runs(opt):
    kernel = of_loops(SCRAMBLE)
    roomy, tight = (run(kernel, build_array(2, 2, config_words=words), opt=opt) for words in (64, 4))
    assert len(roomy.phases) == 1 and len(tight.phases) > 4
    assert tight.evaluation.cycles > tight.evaluation.reconfiguration_cycles > roomy.evaluation.cycles
    assert tight.evaluation.ii <= 4 and tight.evaluation.limit == "config_words"


def test_a_long_phase_that_fills_the_registers_is_cut_though_it_has_words_to_spare():
    rounds = range(28)
    there = "".join(f"unsigned v{n + 1} = (v{n} >> 3) ^ (v{n} + {n + 3}); " for n in rounds)
    back = "".join(f"s = (s ^ s >> 5) + v{n}; " for n in reversed(rounds))
    kernel = load(f"unsigned kernel(unsigned v0) {{ {there} unsigned s = v28; {back} return s; }}")
    roomy, tight = (run(kernel, build_array(2, 2, registers=n, config_words=256)) for n in (32, 3))
    assert len(roomy.phases) == 1 < len(tight.phases)


def test_a_thicket_of_branches_is_cut_where_the_optimiser_can_follow_it():
    """As software floating point has. In one phase, its predicates would pass the limit on operations."""
    steps = (
        f"s{n}: if (x[{n}] >> (v & 7) & 1) {{ v += x[{n * 7 % 128}]; goto s{n + 2 + n * n % 5}; }}x[{n}] = v;"
        for n in range(128)
    )
    ends = "".join(f"s{n}: v++;" for n in range(128, 135))
    outcome = run(load(f"int kernel(unsigned x[128], unsigned v) {{ {''.join(steps)} {ends} return v; }}"))
    assert len(outcome.phases) > 1


def test_a_recurrence_that_is_too_long_goes_through_memory():
    chain = "s = s * s + x[i]; s ^= s >> 3; " * 4
    kernel = load(
        f"int kernel(unsigned x[8], unsigned s) {{ for (int i = 0; i < 8; i++) {{ {chain} }} return s; }}"
    )
    assert max(phase.runs for phase in run(kernel, build_array(config_words=6)).evaluation.phases) == 8


def test_a_branch_that_the_inputs_do_not_take_displaces_nothing():
    source = f"""void kernel(const unsigned x[512], unsigned y[512], unsigned z[16], int rare) {{
      if (rare) {{ {SCRAMBLE} }}\n {SCALE} }}"""
    arguments = [list(range(512)), [0] * 512, [0] * 16]
    outcome = run(load(source, [*arguments, 0]), build_array(2, 2, config_words=6))
    row = outcome.evaluation
    taken, untaken = (sum(one.ii for one in row.phases if bool(one.runs) == ran) for ran in (True, False))
    assert untaken > 6 and row.activity.config_loads == max(0, taken - 6)
    other = load(source, [*arguments, 1])
    flow.write_outputs(outcome, Path("out"))
    (job,) = jobs_in(KernelSource(Path("out/mapped.mlir"), inputs=Path("in.json")))
    assert difference(other.expected, run_job(job, in_waves=True).state) is None


@needs_shared
def test_the_files_of_a_phased_kernel_hold_what_was_scored():
    kernel = load(TIME_STEPS, [list(range(256)), [0] * 256])
    outcome = run(kernel)
    flow.write_outputs(outcome, Path("out"))
    (job,) = jobs_in(KernelSource(Path("out/mapped.mlir"), inputs=Path("in.json")))
    interpreted = run_job(job, in_waves=True)
    assert (difference(kernel.expected, interpreted.state), interpreted.waves) == (
        None,
        outcome.evaluation.waves,
    )
    listed = yaml.safe_load(Path("out/instructions.yaml").read_text())["phases"]
    for number, (phase, entry) in enumerate(zip(outcome.evaluation.phases, listed, strict=True)):
        assert (
            yaml.safe_load(Path("out", entry["instructions"]).read_text())["array_config"]["compiled_ii"]
            == phase.ii
        )
        referee = [sys.executable, SHARED / "tools" / "check_mapping.py", f"out/phases/{number}.mlir"]
        verdict = subprocess.run([*referee, SHARED / "arch" / "mesh4x4.yaml"], capture_output=True, text=True)
        assert verdict.stdout == f"II {phase.ii}: legal\n"


@pytest.mark.parametrize(
    "damage", [('"run"', '"walk"'), ("next = -1", "next = 99"), ("phase = 1 :", "phase = 9 :")]
)
def test_a_damaged_sequence_is_refused(damage):
    text = flow.output_texts(run(of_loops(SCALE, SCRAMBLE), unroll=1))["mapped.mlir"]
    Path("bad.mlir").write_text(text.replace(*damage))
    with pytest.raises(InputError, match=r"bad\.mlir: the attribute 'neura\.kernel' is malformed"):
        jobs_in(KernelSource(Path("bad.mlir")))


def test_a_row_says_when_it_is_flattened_plainly():
    source = """int kernel(const int a[8], int odd) { int i = 0, s = 0; if (odd) goto second;
      first: s += a[i++]; if (i >= 8) return s;
      second: s ^= a[i++]; if (i < 8) goto first; return s; }"""
    kernel = load(source, [list(range(8)), 1])
    assert "irreducible" in run(kernel).evaluation.fallback
    assert run(kernel, opt="baseline").evaluation.fallback == ""


def test_a_row_does_not_depend_on_what_was_compiled_before():
    tight = build_array(2, 2, config_words=4)
    compiled = flow.compile_kernel(of_loops(SCALE, SCRAMBLE), CompileOptions(), flow.Target.of(tight))
    fresh = pickle.loads(pickle.dumps(compiled))
    flow.evaluate(compiled, build_array(2, 2, config_words=7), MapOptions())
    rows = [
        replace(flow.evaluate(one, tight, MapOptions()).evaluation, map_seconds=0)
        for one in (compiled, fresh)
    ]
    assert rows[0] == rows[1] and rows[0].verified


@pytest.mark.parametrize("seed", [3, 5, 9, 28])
def test_a_random_application_runs_on_small_memories(seed, tmp_path):
    assert disagreement(seed, tmp_path) is None


def test_a_wave_after_the_return_does_not_load_by_an_index_that_has_run_out():
    """The last phase of the loop over `k` stores 32 for it while later waves are under way."""
    kernel = load("""#include <math.h>
        void kernel(double a[32][32], int p[32]) {
          for (int i = 0; i < 32; i++) p[i] = i;
          for (int k = 0; k < 32; k++) {
            int m = k;
            for (int i = k; i < 32; i++) if (fabs(a[p[i]][k]) > fabs(a[p[m]][k])) m = i;
            int t = p[k]; p[k] = p[m]; p[m] = t;
            for (int i = k + 1; i < 32; i++) {
              double f = a[p[i]][k] / a[p[k]][k];
              for (int j = 0; j < 32; j++) a[p[i]][j] -= f * a[p[k]][j];
            }
          }
        }""")
    array = fitted_array(kernel, CompileOptions())
    row = flow.evaluate(
        flow.Compiled(kernel, CompileOptions(), flow.Target.of(array)), array, MapOptions()
    ).evaluation
    assert (row.status, row.message) == ("ok", "")
