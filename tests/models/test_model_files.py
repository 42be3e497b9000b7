"""Models as users bring them: their inputs, their sizes, and what is wrong with them."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from support import SHARED, needs_shared
from support.model_runs import agreeing_kernel
from support.onnx_models import OnnxWriter
from support.tflite_models import TfliteWriter, keyword_model

from neura.frontend.load import digest, load_kernel
from neura.kernels import bundled
from neura.options import KernelSource
from userfiles.errors import InputError


def refusal(path, **source):
    with pytest.raises(InputError) as raised:
        load_kernel(KernelSource(path, **source))
    return str(raised.value).replace(f"{path.parent}/", "")


@pytest.fixture
def summing(tmp_path):
    w = OnnxWriter()
    w.ReduceSum(w.input("rows", "columns"), [1], keepdims=0)
    return w.save(tmp_path / "sum.onnx")


@needs_shared
@pytest.mark.parametrize(
    ("name", "multiply_adds"),
    [("kws_ref_model", 2_656_768), ("pretrainedResnet_quant", 12_501_632), ("ad01_int8", 264_192)],
)
def test_mlperf_tiny_equals_litert_without_floats(name, multiply_adds):
    kernel = agreeing_kernel(SHARED / f"models/{name}.tflite", input_seed=1)
    assert (kernel.tolerance, sum(layer.multiply_adds for layer in kernel.layers)) == (0, multiply_adds)
    assert all(result.type.kind != "float" for op in kernel.function.ops() for result in op.results)


def test_the_bundled_model_is_what_its_generator_writes(tmp_path):
    keyword_model(writer := TfliteWriter(np.int8))
    assert writer.save(tmp_path / "new.tflite").read_bytes() == bundled("keyword_model").path.read_bytes()


def test_one_message_names_every_unsupported_tflite_operator(tmp_path):
    w = TfliteWriter(np.float32)
    w.op("RELU", w.op("ATAN2", w.op("ZEROS_LIKE", x := w.input(4)), x))
    w.op("TANH", w.input(4, dtype=np.float16), dtype=np.float16)
    message = refusal(w.save(tmp_path / "m.tflite"))
    assert message == "m.tflite: unsupported operators: ATAN2; TANH on float16; ZEROS_LIKE"
    w.op("CUSTOM", x, custom="Mine")
    assert "ZEROS_LIKE; custom Mine" in refusal(w.save(tmp_path / "m.tflite"))


def test_a_bias_with_the_channel_axis_of_its_weights_means_the_same(tmp_path):
    w = TfliteWriter(np.int8)
    w.conv(w.input(1, 4, 4, 8), (1, 3, 3, 8), depthwise=True)
    right = load_kernel(KernelSource(w.save(tmp_path / "right.tflite")))
    w.graph.tensors[w.graph.operators[0].inputs[2]].quantization.quantizedDimension = 3
    early = load_kernel(KernelSource(w.save(tmp_path / "early.tflite")))
    assert early.source_text == right.source_text
    assert np.array_equal(early.expected.args[-1], right.expected.args[-1])


def test_one_message_names_every_unsupported_onnx_operator(tmp_path):
    w = OnnxWriter()
    w.Mine(w.Relu(w.Det(x := w.input(2, 3, 3))), domain="custom")
    w.Reshape(x, w.input(2, dtype=np.int64))
    message = "m.onnx: unsupported operators: Det; Reshape whose operand 2 is not constant; custom.Mine"
    assert refusal(w.save(tmp_path / "m.onnx")) == message


@pytest.mark.parametrize("name", ["m.tflite", "m.onnx", "M.ONNX"])
def test_a_file_that_is_no_whole_model_is_named(name, summing, tmp_path):
    assert refusal(tmp_path / name) == f"{name}: No such file or directory"
    whole = (bundled("keyword_model").path if "tflite" in name else summing).read_bytes()
    for content in (b"", b"version https://git-lfs.github.com/spec/v1\n", whole[: len(whole) // 2]):
        (tmp_path / name).write_bytes(content)
        assert re.match(
            rf"{name}: .*(not a\w? (valid )?(TFLite|ONNX) model|cannot read it)", refusal(tmp_path / name)
        )


def test_shapes_that_do_not_agree_get_the_runtimes_message(tmp_path):
    w = OnnxWriter()
    w.Add(w.input("batch", 3), w.weight(2, 4))
    assert "onnxruntime cannot run it" in refusal(w.save(tmp_path / "m.onnx"))


def test_free_dimensions_come_from_defines_and_the_batch_also_from_the_inputs(summing, tmp_path):
    assert refusal(summing).endswith("give each a size, as in -D columns=16")
    assert refusal(summing, defines=("columns=2", "row=2")).endswith(
        "no free dimension 'row'; it has columns, rows"
    )
    assert "whole number above 0" in refusal(summing, defines=("columns=0",))
    assert agreeing_kernel(summing, defines=("columns=3",)).inputs.args[0].size == 3
    assert agreeing_kernel(summing, defines=("columns=3", "batch=4")).inputs.args[0].size == 12
    np.savez(inputs := tmp_path / "in.npz", x0=[[1, 2], [3, 4], [5, 6]])
    assert agreeing_kernel(summing, defines=("columns=2",), inputs=inputs).expected.args[1].tolist() == [
        3,
        7,
        11,
    ]
    (inputs := tmp_path / "in.json").write_text(json.dumps({"args": [[1, 2, 3]]}))
    assert (
        refusal(summing, defines=("columns=2",), inputs=inputs)
        == "in.json: 'x0' needs 2 numbers (1x2), not 3"
    )


def test_a_tflite_batch_may_be_given(tmp_path):
    w = TfliteWriter(np.int8)
    w.dense(x := w.input(1, 20), (3, 20))
    w.graph.tensors[x].shapeSignature = [-1, 20]
    assert agreeing_kernel(w.save(tmp_path / "m.tflite"), defines=("batch=5",)).expected.args[1].size == 15


def test_the_digest_follows_weights_in_another_file(tmp_path):
    w = OnnxWriter()
    w.MatMul(w.input(1, 32), w.weight(32, 32))
    source = KernelSource(w.save(tmp_path / "m.onnx", save_as_external_data=True, location="m.data"))
    before = digest(source)
    assert agreeing_kernel(source.path).digest == before
    (tmp_path / "m.data").write_bytes(bytes(4096))
    assert digest(source) != before
    (tmp_path / "m.data").unlink()
    assert "m.data" in refusal(source.path)


def test_names_in_a_model_stay_text(tmp_path):
    w = OnnxWriter()
    w.Relu(w.input(4), name="*/\n#error here \\")
    assert agreeing_kernel(w.save(tmp_path / "m.onnx")).layers[0].name == "*/\n#error here \\"


def test_onnxruntime_is_told_not_to_report_before_it_is_imported():
    code = """
import os, sys
seen = []
sys.addaudithook(lambda _, args: args[:1] == ("onnxruntime",) and seen.append(dict(os.environ)))
import neura.models.onnx.reader
assert seen[0]["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"})
