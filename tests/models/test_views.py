"""Random chains of movement and arithmetic, which borders, copies and fusion must all get right."""

import numpy as np
import pytest
from support.model_runs import agreeing_kernel
from support.onnx_models import OnnxWriter


def random_step(w, random, name, values):
    axis = int(random.integers(values.ndim))
    extent = values.shape[axis]
    match random.integers(8):
        case 0:
            order = random.permutation(values.ndim).tolist()
            return w.Transpose(name, perm=order), values.transpose(order)
        case 1:
            divisors = [factor for factor in range(1, values.size + 1) if values.size % factor == 0]
            values = values.reshape(random.choice(divisors), -1)
            values = values.reshape(-1, 2, values.shape[1] // 2) if values.shape[1] % 2 == 0 else values
            return w.Reshape(name, values.shape), values
        case 2:
            start, step = int(random.integers(extent)), int(random.choice([-2, -1, 1, 1, 2]))
            sliced = values.take(range(extent)[start::step], axis)
            return w.Slice(name, [start], [99 * values.size * step], [axis], [step]), sliced
        case 3:
            widths, fill = random.integers(3, size=(values.ndim, 2)), float(random.integers(2))
            widths *= random.integers(2, size=(values.ndim, 1))
            return w.Pad(name, widths.T.ravel(), fill), np.pad(values, widths, constant_values=fill)
        case 4:
            return w.Concat(name, w.Neg(name), axis=axis), np.concatenate([values, -values], axis)
        case 5:
            return w.Sub(name, w.ReduceMax(name, [axis])), values - values.max(axis, keepdims=True)
        case 6:
            indices = random.integers(extent, size=3)
            return w.Gather(name, indices, axis=axis), values.take(indices, axis)
    offsets = w.weight(*values.shape[axis:])
    return w.Add(name, offsets), values + offsets


@pytest.mark.parametrize("seed", range(4))
def test_random_chains_of_views_agree_with_onnxruntime(seed, tmp_path):
    w, random = OnnxWriter(), np.random.default_rng(seed)
    start = random.uniform(-1, 1, (4, 6, 2)).astype(np.float32)
    tensors = [(w.input(*start.shape), start)]
    for _ in range(40):
        small = [tensor for tensor in tensors[-3:] if tensor[1].size < 400] or tensors[:1]
        tensors.append(random_step(w, random, *small[random.integers(len(small))]))
    np.savez(tmp_path / "in.npz", start)
    kernel = agreeing_kernel(w.save(tmp_path / "m.onnx"), inputs=tmp_path / "in.npz")
    assert np.array_equal(kernel.expected.args[-1], tensors[-1][1].ravel())
