"""Loops whose accesses lie at distances that data decides, whether or not they overlap."""

import random
from dataclasses import replace

import pytest
from support.agreement import write_kernel
from support.sources import load

from arch_space.build import build_array
from neura import flow
from neura.execution import control_flow
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions
from neura.passes.nests.promises import check_promises
from neura.passes.nests.rewrites import rewrites

ARRAY = build_array(config_words=24)


def shifted_loop(seed):
    """Accesses of any width and direction, round three places in one buffer."""
    rng = random.Random(seed)

    def element(place):
        type = rng.choice(["unsigned", "unsigned", "unsigned char"])
        return f"(({type} *)(a + {place}))[{rng.choice([1, 1, 1, 2, -1])} * i + {rng.randint(0, 1)}]"

    control = rng.choice(["int i = 0; i < n; i++", "int i = 0; i < n; i += 3", "int i = n - 1; i >= 0; i--"])
    guard = rng.choice(["", "", "if (i != 2)"])
    body = f"s += {element('q')}; {guard} {element('p')} = s * 3 + {element('r')};"
    signature = "unsigned kernel(unsigned a[600], int n, int p, int q, int r)"
    return f"{signature} {{ unsigned s = 1; for ({control}) {{ {body} }} return s; }}"


@pytest.mark.parametrize("seed", range(5))
def test_the_parallel_copy_runs_only_where_iterations_are_independent(seed, tmp_path):
    data = random.Random(seed).choices(range(1000), k=600)
    kernel = load_kernel(write_kernel(tmp_path, shifted_loop(seed), [data, 54, 60, 220, 380]))
    (checked,) = rewrites(kernel.function, kernel.inputs, kernel.block_counts)
    compiled = flow.compile_kernel(kernel, CompileOptions(unroll=3), flow.Target.of(ARRAY))
    compiled.partitions = compiled._partitions(compiled.rewritten[0])
    outcome = flow.evaluate(compiled, ARRAY, MapOptions(effort=0.25))
    assert outcome.evaluation.verified
    for trips in (0, 2, 7):
        for distance in range(-16, 17):
            inputs = replace(kernel.inputs, args=[kernel.inputs.args[0], trips, 100, 100 + distance, 300])
            check_promises(checked, inputs)
            expected = control_flow.interpret(kernel.function, inputs).state
            assert difference(expected, simulate(outcome.executable, inputs).state) is None


def test_arrays_behind_stored_pointers_are_processed_in_parallel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = load("""
        typedef struct { int n; float *data; } vector;
        void kernel(vector *x, vector *y) { for (int i = 0; i < x->n; i++) y->data[i] += 2 * x->data[i]; }
        int main() {
          static float a[256], b[256];
          for (int i = 0; i < 256; i++) a[i] = b[i] = i;
          kernel(&(vector){256, a}, &(vector){256, b});
        }""")
    row = flow.evaluate(
        flow.compile_kernel(kernel, CompileOptions(), flow.Target.of(ARRAY)), ARRAY, MapOptions()
    ).evaluation
    # In order, each element would wait for a load, a multiply-add and a store.
    assert row.verified and row.cycles < 256
