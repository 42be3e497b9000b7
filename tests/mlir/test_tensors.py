"""`tosa`, `linalg` and `tensor` in the syntax of MLIR 20 and of today, against NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.sources import load, message, write

from neura.execution.control_flow import interpret
from neura.frontend.inputs import state_json
from neura.frontend.load import load_kernel
from neura.mlir.lowering import scalars

X = np.arange(-5, 7, dtype=np.float32).reshape(1, 3, 4) / 2
T = "tensor<1x3x4xf32>"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def forward(body, returns, x=X, takes=T, after=""):
    text = f"func.func @forward(%x: {takes}) -> {returns} {{\n{body}\n return %y : {returns}\n}}\n{after}"
    kernel = load(text, [x.ravel().tolist()], name="k.mlir")
    assert (kernel.reference, kernel.function.params[0].name) == ("the native run", "x")
    return state_json(kernel.expected)["return"]


def test_tosa_as_mlir_20_writes_it():
    body = f"""
      %order = "tosa.const"() <{{value = dense<[0, 2, 1]> : tensor<3xi32>}}> : () -> tensor<3xi32>
      %t = tosa.transpose %x, %order : ({T}, tensor<3xi32>) -> tensor<1x4x3xf32>
      %p = tosa.matmul %x, %t : ({T}, tensor<1x4x3xf32>) -> tensor<1x3x3xf32>
      %q = tosa.mul %p, %p {{shift = 0 : i8}} : (tensor<1x3x3xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
      %n = tosa.negate %q : (tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
      %r = tosa.reshape %n {{new_shape = array<i64: 9>}} : (tensor<1x3x3xf32>) -> tensor<9xf32>
      %s = tosa.slice %r {{size = array<i64: 5>, start = array<i64: 2>}} : (tensor<9xf32>) -> tensor<5xf32>
      %ends = "tosa.const"() {{value = dense<[[1, 2]]> : tensor<1x2xi32>}} : () -> tensor<1x2xi32>
      %z = tosa.pad %s, %ends : (tensor<5xf32>, tensor<1x2xi32>) -> tensor<8xf32>
      %y = tosa.clamp %z {{{LIMITS}}} : (tensor<8xf32>) -> tensor<8xf32>"""
    expected = np.pad(-((X[0] @ X[0].T) ** 2).ravel()[2:7], (1, 2)).clip(-99, 0)
    assert forward(body, "tensor<8xf32>") == expected.tolist()


LIMITS = "max_fp = 0.0 : f32, max_int = 0 : i64, min_fp = -99.0 : f32, min_int = -99 : i64"


def test_a_quantised_convolution_of_mlir_20():
    x, image = np.arange(-40, 50, 10, dtype=np.int8).reshape(3, 3), "tensor<1x3x3x1xi8>"
    window = "dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
    zeros = "acc_type = i32, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 0>"
    scale = "multiplier = array<i32: 1073741824>, shift = array<i8: 32>, scale32 = true, per_channel = false"
    scale += ", double_round = false, input_zp = 0 : i32, output_zp = 5 : i32"
    body = f"""
      %w = "tosa.const"() <{{value = dense<"0x01020304"> : tensor<1x2x2x1xi8>}}> : () -> tensor<1x2x2x1xi8>
      %b = "tosa.const"() <{{value = dense<6> : tensor<1xi32>}}> : () -> tensor<1xi32>
      %c = tosa.conv2d %x, %w, %b {{{window}, {zeros}}}
         : ({image}, tensor<1x2x2x1xi8>, tensor<1xi32>) -> tensor<1x2x2x1xi32>
      %y = tosa.rescale %c {{{scale}}} : (tensor<1x2x2x1xi32>) -> tensor<1x2x2x1xi8>"""
    sums = [((x[i : i + 2, j : j + 2] + 3).ravel() @ np.arange(1, 5)) + 6 for i in (0, 1) for j in (0, 1)]
    assert forward(body, "tensor<1x2x2x1xi8>", x, image) == [(total + 2) // 4 + 5 for total in sums]


def test_tosa_of_today():
    body = f"""
      %shift = "tosa.const"() <{{values = dense<0> : tensor<1xi8>}}> : () -> tensor<1xi8>
      %q = tosa.mul %x, %x, %shift : ({T}, {T}, tensor<1xi8>) -> {T}
      %y = tosa.reduce_max %q {{axis = 2 : i32}} : ({T}) -> tensor<1x3x1xf32>"""
    assert forward(body, "tensor<1x3x1xf32>") == (X * X).max(2).ravel().tolist()


@pytest.mark.parametrize("name", ["activations", "convolutions"])
def test_what_torch_mlir_exported_gives_pytorchs_result(name):
    """The first is `tosa`, with a normalisation in 64-bit floats, and the second `linalg`."""
    path = Path(__file__).with_name("exported") / f"{name}.mlir"
    run = json.loads(path.with_suffix(".json").read_text())
    kernel = load(path.read_text(), [run["input"]], name=path.name)
    assert state_json(kernel.expected)["return"] == pytest.approx(run["output"], abs=1e-6)


def test_linalg_as_torch_mlir_writes_it():
    weights = np.arange(8, dtype=np.float32).reshape(2, 4)
    same = "affine_map<(i, j) -> (i, j)>"
    body = f"""
      %w = arith.constant dense_resource<weights> : tensor<2x4xf32> loc("model.py":70:1)
      %zero = arith.constant 0.0 : f32
      %three = arith.constant 3 : i64
      %a = tensor.collapse_shape %x [[0, 1], [2]] : {T} into tensor<3x4xf32>
      %e = tensor.empty() : tensor<3x2xf32>
      %f = linalg.fill ins(%zero : f32) outs(%e : tensor<3x2xf32>) -> tensor<3x2xf32>
      %p = linalg.matmul_transpose_b ins(%a, %w : tensor<3x4xf32>, tensor<2x4xf32>)
             outs(%f : tensor<3x2xf32>) -> tensor<3x2xf32>
      %c = linalg.generic {{indexing_maps = [{same}, {same}], iterator_types = ["parallel", "parallel"]}}
             ins(%p : tensor<3x2xf32>) outs(%e : tensor<3x2xf32>) {{
        ^bb0(%in: f32, %out: f32):
          %cube = math.fpowi %in, %three : f32, i64
          linalg.yield %cube : f32
      }} -> tensor<3x2xf32>
      %y = tensor.concat dim(1) %c, %a : (tensor<3x2xf32>, tensor<3x4xf32>) -> tensor<3x6xf32>"""
    resources = (
        f'{{-# dialect_resources: {{ builtin: {{ weights: "0x04000000{weights.tobytes().hex()}" }} }} #-}}'
    )
    expected = np.hstack([(X[0] @ weights.T) ** 3, X[0]])
    assert forward(body, "tensor<3x6xf32>", after=resources) == expected.ravel().tolist()


def test_softmax():
    body = f"%e = tensor.empty() : {T}\n%y = linalg.softmax dimension(2) ins(%x : {T}) outs(%e : {T}) -> {T}"
    assert forward(body, T) == pytest.approx((np.exp(X) / np.exp(X).sum(2, keepdims=True)).ravel(), rel=1e-6)


def test_several_results_become_arguments():
    text = """func.func @f(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
                %a = arith.addi %x, %x : tensor<2xi32>
                %b = arith.muli %x, %x : tensor<2xi32>
                return %a, %b : tensor<2xi32>, tensor<2xi32> }"""
    assert state_json(load(text, [[3, 4], [0, 0], [0, 0]], name="k.mlir").expected)["args"][1:] == [
        [6, 8],
        [9, 16],
    ]


def test_an_error_has_its_line():
    text = f"func.func @f(%x: {T}) {{\n %y = tosa.exp %z : ({T}) -> {T}\n return }}"
    assert message(text, name="k.mlir") == "k.mlir:2: use of undeclared SSA value name"


DOUBLED = """
    func.func @forward(%x: memref<4xf32>) -> memref<4xf32> {{
      %y = memref.alloc() : memref<4xf32> loc("other.c":40:1)
      {loop} {{
        %v = memref.load %x[%i] : memref<4xf32> loc("other.c":41:1)
        %c = arith.addf %v, %v : f32 loc("other.c":42:1)
        memref.store %c, %y[%i] : memref<4xf32>
      }}
      return %{result} : memref<4xf32>
    }}"""


@pytest.mark.parametrize(("result", "expected"), [("y", [2, 4, 6, 8]), ("x", [1, 2, 3, 4])])
def test_a_returned_buffer_is_a_result(result, expected):
    kernel = load(DOUBLED.format(loop="affine.for %i = 0 to 4", result=result), [[1, 2, 3, 4]], name="k.mlir")
    assert state_json(kernel.expected) == {"return": expected, "args": [[1, 2, 3, 4]]}
    assert max(op.line for op in kernel.function.ops()) <= 8


@pytest.mark.parametrize(
    "loop",
    [
        "affine.parallel (%r, %i) = (0, max(0, -1)) to (2, 4)",
        "%0 = arith.constant 0 : index %1 = arith.constant 1 : index %4 = arith.constant 4 : index "
        "scf.parallel (%i) = (%0) to (%4) step (%1)",
    ],
)
def test_parallel_loops_are_marked(loop):
    kernel = load(DOUBLED.format(loop=loop, result="y"), [[1, 2, 3, 4]], name="k.mlir")
    assert state_json(kernel.expected)["return"] == [2, 4, 6, 8]
    assert {op.attrs["parallel"] for op in kernel.function.ops() if "parallel" in op.attrs} == {3}


def test_the_reference_does_not_share_a_fault_of_the_lowering(monkeypatch):
    monkeypatch.setitem(scalars._DIRECT, "fadd", "fmul")
    text = DOUBLED.format(loop="affine.for %i = 0 to 4", result="y")
    kernel = load_kernel(write(text, [[1, 2, 3, 4]], name="k.mlir"))
    assert state_json(kernel.expected)["return"] == [2, 4, 6, 8]
    assert state_json(interpret(kernel.function, kernel.inputs).state)["return"] == [1, 4, 9, 16]
