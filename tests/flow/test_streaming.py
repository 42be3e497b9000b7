"""Buffers share the scratchpad over time, and what does not fit streams from DRAM."""

from pathlib import Path

import pytest
from support.rtl_arrays import SMALL_ARRAYS, check_of
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.driver.interpreter import jobs_in, run_job
from neura.execution.compare import difference
from neura.options import CompileOptions, KernelSource, MapOptions

NESTS = {
    "sum": "int kernel(short x[3001]) { int s = 0; for (int i = 0; i < 3001; i++) s += x[i]; return s; }",
    "backwards, by a run-time count": """void kernel(const char x[5000], char y[5000], int n) {
      for (int i = n - 1; i >= 0; i -= 3) y[i] = x[4999 - i]; }""",
    "product": """void kernel(const short a[36][40], const short b[40][29], short c[36][29]) {
      for (int i = 0; i < 36; i++) for (int j = 0; j < 29; j++) {
        short s = 0; for (int k = 0; k < 40; k++) s += a[i][k] * b[k][j]; c[i][j] = s; } }""",
    "padded filter": """void kernel(const char in[50][51], char out[50][51]) {
      for (int y = 0; y < 50; y++) for (int x = 0; x < 51; x++)
        out[y][x] = in[y][x] + (y ? in[y - 1][x] : 0) + (x < 50 ? in[y][x + 1] : 0); }""",
    "stencil in place": """void kernel(unsigned a[30][30]) {
      for (int i = 1; i < 29; i++) for (int j = 1; j < 29; j++)
        a[i][j] += a[i - 1][j + 1] + a[i + 1][j - 1]; }""",
    "transpose": """void kernel(const int a[32][24], int b[24][32]) {
      for (int i = 0; i < 32; i++) for (int j = 0; j < 24; j++) b[j][i] = a[i][j]; }""",
    "tables in turn": """void kernel(unsigned short at[64], char t[1400], char u[1400], char y[64]) {
      for (int i = 0; i < 64; i++) y[i] = t[at[i] % 1400];
      for (int i = 0; i < 64; i++) y[i] += u[(at[i] + y[63 - i] + 128) % 1400]; }""",
}
CHAIN = """void kernel(const int x[100], int y[100]) { int a[100], b[100], c[100], d[100];
  for (int i = 0; i < 100; i++) a[i] = x[99 - i] + 1;
  for (int i = 0; i < 100; i++) b[i] = a[(7 * i) % 100] ^ 5;
  for (int i = 0; i < 100; i++) c[i] = b[(3 * i) % 100] + 2;
  for (int i = 0; i < 100; i++) d[i] = c[(9 * i) % 100] ^ 3;
  for (int i = 0; i < 100; i++) y[i] = d[(11 * i) % 100]; }"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(kernel, array, unroll=1):
    return flow.evaluate(
        flow.Compiled(kernel, CompileOptions(unroll=unroll), flow.Target.of(array)), array, MapOptions()
    )


@pytest.mark.parametrize("name", NESTS)
def test_data_larger_than_the_scratchpad_streams(name):
    outcome = run(load(NESTS[name]), build_array(memory_bytes=2048, banks=4))
    row = outcome.evaluation
    assert (row.status, row.message) == ("ok", "")
    assert row.footprint_bytes > 2048 and outcome.executable.layout.remote and row.dram_bytes > 1000


@pytest.mark.parametrize("stop", [0, 255, 256, 1999, 2999, None])
def test_a_loop_that_leaves_early_streams_in_tiles(stop):
    source = """int kernel(const int x[3000], int y[3000]) { int i, s = 0;
      for (i = 0; i < 3000 && x[i] >= 0; i++) y[i] = s += x[i];
      return s + 1000 * i; }"""
    x = [-1 if i == stop else i % 7 for i in range(3000)]
    row = run(load(source, [x, [9] * 3000]), build_array(memory_bytes=4200)).evaluation
    assert (row.status, row.message) == ("ok", "")
    # A transfer for each element would wait 100 cycles for it.
    assert row.cycles < 3000 + 10 * (3000 if stop is None else stop)


def test_the_mapped_file_of_a_streamed_kernel_runs_without_its_source():
    kernel = load(NESTS["transpose"], [list(range(768)), [0] * 768])
    flow.write_outputs(outcome := run(kernel, build_array(memory_bytes=2048)), Path("out"))
    (job,) = jobs_in(KernelSource(Path("out/mapped.mlir"), inputs=Path("in.json")))
    interpreted = run_job(job, in_waves=True)
    assert (difference(kernel.expected, interpreted.state), interpreted.waves) == (
        None,
        outcome.evaluation.waves,
    )


@pytest.mark.parametrize("width", [32, 33])
def test_a_stencil_fetches_the_rows_that_tiles_share_once(width):
    source = f"""void kernel(const int in[68][{width}], int out[64][{width}]) {{
      for (int y = 0; y < 64; y++) for (int x = 0; x < 15; x++) out[y][x] = in[y][x] ^ in[y + 4][x + 1]; }}"""
    row = run(load(source), build_array(memory_bytes=3072, dram_bandwidth=1)).evaluation
    assert (row.status, row.dram_bytes) == ("ok", 4 * (68 * 16 + 64 * 15))


@pytest.mark.parametrize("start", ["0.5f", "c[i][j]"])
@pytest.mark.parametrize("depth", [96, 101])
def test_a_long_reduction_is_tiled_too_and_keeps_its_order(start, depth):
    source = f"""void kernel(const float a[16][{depth}], const float b[{depth}][16], float c[16][16]) {{
      for (int i = 0; i < 16; i++) for (int j = 0; j < 16; j++) {{
        float s = {start}; for (int k = 0; k < {depth}; k++) s += a[i][k] * b[k][j]; c[i][j] = s; }} }}"""
    row = run(load(source), build_array(memory_bytes=2560, dram_bandwidth=1, dram_latency=9)).evaluation
    assert row.verified and row.dram_bytes < 2 * row.footprint_bytes


def test_transfers_hide_behind_the_work():
    source = """void kernel(const unsigned x[4096], unsigned y[4096]) {
      for (int i = 0; i < 4096; i++) {
        unsigned a = x[i]; for (int r = 0; r < 16; r++) a = a * a + r; y[i] = a; } }"""
    kernel = load(source)
    free, small = (run(kernel, build_array(memory_bytes=size), 16).evaluation for size in (None, 8192))
    assert small.dram_bytes == 2 * 4 * 4096
    assert small.dma_wait_cycles < small.dram_bytes / 8 / 4 and small.cycles < 1.3 * free.cycles


def test_a_nests_data_is_fetched_while_the_nest_before_runs():
    loops = (f"for (int i = 0; i < 400; i++) y[i] = y[i] * y[i] + {name}[i];" for name in "abcdef")
    tables = ", ".join(f"const unsigned {name}[400]" for name in "abcdef")
    kernel = load(
        f"void kernel({tables}, unsigned y[400]) {{ {' '.join(loops)} }}".replace("y[i] *", "y[399 - i] *")
    )
    row = run(kernel, build_array(memory_bytes=8192)).evaluation
    assert row.verified and row.dram_bytes >= 3 * 1600 and row.dma_wait_cycles < 100


def test_a_slower_dram_takes_longer():
    kernel = load(NESTS["sum"].replace("3001", "3072"))
    fast, slow = (
        run(kernel, build_array(memory_bytes=2048, dram_bandwidth=rate), 16).evaluation for rate in (8, 1)
    )
    assert slow.limit == "dram"
    assert slow.cycles > slow.dram_bytes >= 6144 > fast.cycles * 2


def test_local_buffers_whose_lives_do_not_overlap_share_space():
    outcome = run(load(CHAIN), build_array(memory_bytes=1700))
    row, addresses = outcome.evaluation, outcome.executable.layout.addresses
    assert (row.status, row.dram_bytes, row.footprint_bytes) == ("ok", 0, 2400)
    assert len({addresses[name] for name in "abcd"}) == 2


def test_a_buffer_that_can_neither_fit_nor_be_tiled_is_named():
    row = run(load(NESTS["tables in turn"]), build_array(memory_bytes=1024)).evaluation
    assert row.status == "unmappable"
    assert row.message.endswith("a scratchpad of 1,024, and 't' (1,400 bytes) can neither fit nor be tiled")


def test_the_rtl_streams_in_the_simulators_cycles():
    outcome = run(load(NESTS["padded filter"]), SMALL_ARRAYS["banked"])
    assert outcome.evaluation.dram_bytes and check_of(outcome).run().fault == ""
