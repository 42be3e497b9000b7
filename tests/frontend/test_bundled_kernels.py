import json
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import SHARED, needs_shared
from support.sources import checked

from neura.frontend.inputs import state_json
from neura.ir import Value
from neura.ir.opcodes import UNITS
from neura.kernels import bundled, names
from userfiles.errors import InputError

WITH_INPUTS = [name for name in names() if bundled(name).inputs]


@cache
def loaded(name):
    return checked(bundled(name))


def inputs_and_output(name, *defines):
    kernel = checked(replace(bundled(name), defines=defines))
    return *(array.astype(np.int64) for array in kernel.inputs.args[:-1]), kernel.expected.args[-1]


@pytest.mark.parametrize("name", names())
def test_graph_is_plain_and_pickles(name):
    kernel = pickle.loads(pickle.dumps(loaded(name)))
    function = kernel.function
    targets = {jump.label for op in function.ops() for jump in op.jumps}
    assert targets == set(list(function.blocks)[1:])
    assert not function.entry.params
    assert {op.name for op in function.ops()} <= {*UNITS, "br", "cond_br"} - {"constant", "alloca", "memset"}
    made = {value for block in function.blocks.values() for value in block.params}
    made |= {value for op in function.ops() for value in op.results}
    assert made >= {value for op in function.ops() for value in op.operands if isinstance(value, Value)}
    assert kernel.name == name
    assert kernel.block_counts.keys() == function.blocks.keys()


@needs_shared
@pytest.mark.parametrize("name", WITH_INPUTS)
def test_native_result_equals_gcc(name):
    expected = json.loads((SHARED / "kernels" / f"{name}.expected.json").read_text())
    assert state_json(loaded(name).expected) == expected


@pytest.mark.parametrize("name", WITH_INPUTS)
def test_runs_on_generated_inputs(name):
    kernel = checked(replace(bundled(name), inputs=None, input_seed=3))
    assert [array.shape for array in kernel.inputs.args] == [
        array.shape for array in loaded(name).inputs.args
    ]


def test_gemm_int8():
    a, b, bias, c = inputs_and_output("gemm_int8", "M=5", "N=7", "K=33")
    expected = np.clip((a.reshape(5, 33) @ b.reshape(33, 7) + bias + 512) >> 10, -128, 127)
    assert c.tolist() == expected.ravel().tolist()


def test_conv_int8():
    image, weights, bias, out = inputs_and_output(
        "conv_int8", "HEIGHT=4", "WIDTH=5", "CHANNELS=6", "FILTERS=2"
    )
    windows = sliding_window_view(image.reshape(6, 7, 6), (3, 3), axis=(0, 1))
    sums = np.einsum("yxcij,fijc->yxf", windows, weights.reshape(2, 3, 3, 6))
    assert out.tolist() == np.clip((sums + bias + 512) >> 10, 0, 127).ravel().tolist()


def test_dsp_chain():
    x, cosine, sine, taps, envelope = inputs_and_output("dsp_chain", "SAMPLES=128")
    i, q = (np.correlate(x * np.tile(wave, 2) >> 15, taps)[::4] >> 17 for wave in (cosine, sine))
    levels = [0]
    for power in i * i + q * q:
        levels.append(levels[-1] + (power - levels[-1] >> 3))
    assert envelope.tolist() == levels[1:]
    assert levels[-1] > 0


def test_unknown_name():
    with pytest.raises(InputError, match=r"^unknown kernel 'gem'; did you mean 'gemv'\?$"):
        bundled("gem")
