"""Packed arithmetic: vectorised loops give native code's results, in the simulator and on the RTL."""

from collections import Counter

import pytest

from arch_space.build import build_array
from neura import flow
from neura.flow.on_rtl import with_rtl_run
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, KernelSource, MapOptions

EACH = "for (int i = 0; i < 32; i++)"
PACKED = build_array(word_bits=32, lanes=4)
EVERYTHING = f"""
int f(int8_t a[32], uint8_t b[32], int16_t c[32], uint16_t d[32], int8_t k) {{
  int s = 0; unsigned t = 0;
  {EACH} s += a[i] * b[i] + a[i] * a[i];
  {EACH} {{ int8_t v = a[i] - (b[i] ^ 0x55); a[i] = v > k ? v : k; }}
  {EACH} {{ uint8_t v = a[i] + b[i]; b[i] = v < 200 ? v : 200; }}
  {EACH} t += (unsigned)d[i] * d[i] + c[i] * d[i];
  {EACH} {{ int16_t v = c[i] + d[i]; c[i] = v < -7 ? v : -7; }}
  {EACH} {{ uint16_t v = d[i] - c[i]; d[i] = v > 40000 ? v : 40000; }}
  return s ^ t;
}}"""


def run(tmp_path, source, array, unroll=1):
    (tmp_path / "k.c").write_text(f"#include <stdint.h>\n// inputs: a=-128..127\n{source}\n")
    kernel = load_kernel(KernelSource(tmp_path / "k.c"))
    compiled = flow.compile_kernel(kernel, CompileOptions(unroll=unroll), flow.Target.of(array))
    outcome = flow.evaluate(compiled, array, MapOptions())
    assert (outcome.evaluation.message, outcome.evaluation.verified) == ("", True)
    return outcome


@pytest.mark.parametrize(
    ("body", "lanes"),
    [
        (f"{EACH} s += a[i] * b[i];", 4),
        (f"{EACH} s += a[i];", 4),
        (f"{EACH} s += a[i] * -3 + b[i + 4] * (int8_t)n;", 4),
        (f"{EACH} s -= (a[i] + n) * (b[i] - 128);", 4),
        (f"{EACH} s += c[i] * c[i + 2];", 2),
        (f"int64_t w = n; {EACH} w += a[i] * b[i]; s = w >> 3;", 4),
        (f"{EACH} s += a[i + 2] * b[i];", 2),
        ("for (int i = 0; i < 30; i++) s += a[i] * b[i];", 4),
        ("for (int i = 0; i < 6; i++) s += a[i] * b[i];", 2),
        ("for (int i = 0; i < 39; i++) { a[i] += b[i]; s += b[i]; }", 4),
        ("if (n & 1) for (int i = 4; i < 37; i++) a[i] ^= b[i];", 4),
        ("if (~n & 1) for (int i = 4; i < 37; i++) a[i] ^= b[i];", 4),
        ("for (int j = 0; j < 4 + (n & 4); j += 4) for (int i = 0; i < 27; i++) s = s + a[j + i] * b[i];", 4),
        (f"{EACH} a[i] = a[i] + b[i] - n;", 4),
        (f"{EACH} a[i] = a[i] < 0 ? 0 : a[i];", 4),
        (f"{EACH} s += a[i + 1] * b[i];", 1),
        (f"{EACH} s += a[i + (n & 3)];", 1),
        (f"{EACH} s += (int8_t)(a[i] * b[i]);", 1),
        (f"{EACH} a[i + 4] = a[i] + 1;", 1),
        (f"{EACH} a[i] = a[0] + b[i];", 1),
        (f"{EACH} a[i] = s += b[i];", 1),
        (f"{EACH} a[i] = (a[i] + b[i]) >> 1;", 1),
        (f"{EACH} if (b[i] & 1) a[i] = 0;", 1),
    ],
)
def test_a_wave_does_as_many_trips_as_alignment_and_dependences_allow(tmp_path, body, lanes):
    source = f"int f(int8_t a[40], uint8_t b[40], int16_t c[40], int n) {{ int s = 0; {body} return s; }}"
    assert run(tmp_path, source, PACKED).evaluation.unroll_factor == lanes


def test_a_matrix_product_of_bytes_takes_under_half_the_cycles(tmp_path):
    source = f"""void f(int8_t a[8][32], int8_t b[8][32], int c[8][8]) {{
      for (int y = 0; y < 8; y++) for (int x = 0; x < 8; x++) {{
        int s = 0; {EACH} s += a[y][i] * b[x][i]; c[y][x] = s; }} }}"""
    packed, plain = (run(tmp_path, source, array, "auto") for array in (PACKED, build_array(word_bits=32)))
    assert 2 * packed.evaluation.cycles < plain.evaluation.cycles


def test_the_rtl_runs_every_packed_operation(tmp_path):
    omitted = dict.fromkeys(("dividers", "floating_point"), "none")
    array = build_array(2, 2, word_bits=32, lanes=4, config_words=32, latencies="realistic", **omitted)
    outcome = with_rtl_run(run(tmp_path, EVERYTHING, array))
    ops = [op for phase in outcome.phases for op in phase.graph.ops if "lane_bits" in op.attrs]
    used = Counter(op.attrs.get("lane_operation", "dot") for op in ops)
    assert used.keys() == {"dot", "add", "sub", "smin", "smax", "umin", "umax"}
    assert (outcome.rtl.fault, outcome.rtl.cycles) == ("", outcome.evaluation.cycles)
