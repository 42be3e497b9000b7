"""The code that a model gets, and its way through the flow."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support.model_runs import agreeing_kernel
from support.onnx_models import OnnxWriter
from support.rtl_arrays import SMALL_ARRAYS, check_of
from support.tflite_models import RELU, VALID, TfliteWriter

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.technology import default_table
from neura import flow
from neura.flow.layers import layer_rows
from neura.ir.opcodes import STORES
from neura.options import CompileOptions, KernelSource


def stored_elements(kernel):
    blocks = kernel.function.blocks.items()
    return sum(kernel.block_counts[label] for label, block in blocks for op in block.ops if op.name in STORES)


def test_padding_reshaping_activations_and_sums_store_nothing_of_their_own(tmp_path):
    w = TfliteWriter(np.int8)
    x = w.input(1, 6, 6, 4)
    padded = w.move(
        "PAD",
        w.op("RELU", w.op("ADD", w.conv(x, (4, 1, 1, 4)), x, options="Add")),
        [[0, 0], [1, 1], [1, 1], [0, 0]],
    )
    y = w.conv(padded, (1, 3, 3, 4), padding=VALID, depthwise=True, depthMultiplier=1)
    w.move("RESHAPE", w.move("TRANSPOSE", y, [0, 3, 1, 2]), [2, 72])
    kernel = agreeing_kernel(w.save(tmp_path / "m.tflite"))
    assert [(layer.name, layer.multiply_adds) for layer in kernel.layers] == [
        ("conv_2d_0", 6 * 6 * 4 * 4),
        ("depthwise_conv_2d_4", 6 * 6 * 4 * 9),
    ]
    assert stored_elements(kernel) == 8 * 8 * 4 + 6 * 6 * 4


def test_parts_are_computed_in_their_place_in_a_concatenation(tmp_path):
    w = OnnxWriter()
    w.Concat(w.Gelu(w.MatMul(x := w.input(3, 4), w.weight(4, 5))), w.Neg(x), axis=1)
    assert stored_elements(agreeing_kernel(w.save(tmp_path / "m.onnx"))) <= 2 * 3 * 9


@pytest.mark.parametrize(("depth", "is_packed"), [(516, True), (517, False)])
@pytest.mark.parametrize("x", [-128, 127])
def test_weights_share_a_word_as_long_as_the_greatest_sums_fit(depth, is_packed, x, tmp_path):
    w = OnnxWriter()
    extremes = np.array([127, -127, -127, 127, 127, 127, -127, -127, 0, 1, -1], np.int8)
    w.MatMulInteger(w.input(1, depth, dtype=np.int8), np.tile(extremes, (depth, 1)))
    (tmp_path / "in.json").write_text(json.dumps({"args": [[x] * depth]}))
    kernel = agreeing_kernel(w.save(tmp_path / "m.onnx"), inputs=tmp_path / "in.json")
    assert kernel.expected.args[-1].tolist() == [x * depth * int(weight) for weight in extremes]
    assert bool(kernel.wide_function) == is_packed


def test_a_dense_layer_on_64_bit_words_loads_eight_weights_at_once(tmp_path):
    w = TfliteWriter(np.int8)
    w.dense(w.input(1, 96), (48, 96))
    row = flow.run(
        KernelSource(w.save(tmp_path / "m.tflite")), build_array(), CompileOptions(unroll=1)
    ).evaluation
    assert row.verified and row.activity.loads < 48 * 96


def test_an_int8_model_streams_its_weights_on_a_32_bit_array_and_its_rtl(tmp_path):
    w = TfliteWriter(np.int8)
    x = w.conv(w.input(1, 4, 4, 2), (8, 3, 3, 2), fusedActivationFunction=RELU)
    w.op("SOFTMAX", w.dense(x, (40, 128)), options="Softmax", beta=1.0, quantisation=(1 / 256, -128))
    array = SMALL_ARRAYS["banked"]
    outcome = flow.run(KernelSource(w.save(tmp_path / "m.tflite")), array, CompileOptions(unroll=2))
    assert not check_of(outcome).run().fault
    row, hardware = outcome.evaluation, Hardware(array, default_table())
    layers = {layer.name: layer for layer in layer_rows(row, hardware)}
    assert [layers[name].multiply_adds for name in ("conv_2d_0", "fully_connected_1")] == [128 * 18, 40 * 128]
    assert layers["fully_connected_1"].dram_bytes >= 40 * 128
    assert sum(layer.cycles for layer in layers.values()) == row.cycles
    assert sum(layer.dram_bytes for layer in layers.values()) == row.dram_bytes
    energy = sum(hardware.energy(row.activity).values())
    assert sum(layer.energy_nj for layer in layers.values()) == pytest.approx(energy, rel=1e-4)


def test_neura_run_takes_input_tensors_and_gives_output_tensors(tmp_path):
    w = OnnxWriter()
    w.Relu(w.MatMul(w.input("batch", 2), [[1.0, -1.0, 2.0], [3.0, -4.0, 0.5]]))
    (tmp_path / "in.json").write_text('{"args": [[[1, 2], [-2, 0]]]}')
    command = ["-c", "from neura.cli import main; main()", "run", w.save(tmp_path / "m.onnx"), "--json"]
    done = subprocess.run([sys.executable, *command, "--inputs", tmp_path / "in.json"], capture_output=True)
    report = json.loads(done.stdout)
    assert (report["verified"], report["outputs"]) == (True, [[7, 0, 3, 0, 2, 0]])
    assert [(layer["name"], layer["multiply_adds"]) for layer in report["layers"]] == [("MatMul_0", 12)]
    assert report["inferences_per_second"] == pytest.approx(1e6 / report["time_us"])
