"""The ONNX operators that only move elements. A quantised tensor stays so."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from neura.models import functions
from neura.models.expressions import expression, select
from neura.models.graph import UnsupportedUse
from neura.models.onnx.node import Lower, OnnxNode
from neura.models.tensor import Tensor
from neura.models.views import TensorView


def _moves(change: Callable[[OnnxNode, TensorView], TensorView]) -> Lower:
    def lower(node: OnnxNode) -> Tensor:
        tensor = node.movable()
        return tensor.over(change(node, tensor.view))

    return lower


def _dropout(node: OnnxNode) -> Tensor:
    if node.setting(2, "training_mode"):
        raise UnsupportedUse("in training mode")
    return node.input


def _reshape(node: OnnxNode, view: TensorView) -> TensorView:
    shape = [extent or view.shape[at] for at, extent in enumerate(node.setting(1, "shape"))]
    return node.graph.reshape(view, np.broadcast_to(False, view.shape).reshape(shape).shape)


def _flatten(node: OnnxNode, view: TensorView) -> TensorView:
    axis = node.get("axis", 1)
    return node.graph.reshape(view, (prod(view.shape[:axis]), prod(view.shape[axis:])))


def _squeeze(node: OnnxNode, view: TensorView) -> TensorView:
    axes = tuple(node.setting(1, "axes", ())) or None
    return view.regroup(np.broadcast_to(False, view.shape).squeeze(axes).shape)


def _unsqueeze(node: OnnxNode, view: TensorView) -> TensorView:
    return view.regroup(np.expand_dims(np.broadcast_to(False, view.shape), node.setting(1, "axes")).shape)


def _slice(node: OnnxNode, view: TensorView) -> TensorView:
    starts, ends = node.setting(1, "starts"), node.setting(2, "ends")
    axes, steps = node.setting(3, "axes", range(len(starts))), node.setting(4, "steps", [1] * len(starts))
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        view = node.graph.slice(view, axis, range(view.shape[axis])[slice(*bounds)])
    return view


def _split(node: OnnxNode) -> list[Tensor]:
    tensor, axis = node.movable(), node.axis(0)
    whole = range(tensor.shape[axis])
    sizes = node.setting(1, "split", [-(-len(whole) // node.output_count)] * node.output_count)
    ends = pairwise(accumulate(sizes, initial=0))
    return [tensor.over(node.graph.slice(tensor.view, axis, whole[start:end])) for start, end in ends]


def _concatenate(node: OnnxNode) -> Tensor:
    parts = [node.movable(position) for position in node.inputs]
    if any((part.scale, part.zero_point) != (parts[0].scale, parts[0].zero_point) for part in parts):
        parts = [node.floats(position) for position in node.inputs]
    return parts[0].over(node.graph.concatenate([part.view for part in parts], node.axis(0)))


def _pad(node: OnnxNode) -> Tensor:
    pads, fill = node.setting(1, "pads"), np.ravel(node.setting(2, "value", 0)).item()
    tensor, widths = node.floats() if fill else node.movable(), [(0, 0)] * node.rank
    for at, axis in enumerate(node.setting(3, "axes", range(node.rank))):
        widths[axis] = pads[at], pads[len(pads) // 2 + at]
    if (mode := node.get("mode", "constant")) == "constant":
        return tensor.over(node.graph.pad(tensor.view, widths, fill + tensor.zero_point.item()))
    if min(pads) < 0:
        raise UnsupportedUse(f"that crops in the mode '{mode}'")
    return tensor.over(functions.pad_from_contents(node.graph, tensor.view, widths, mode))


def _gather(node: OnnxNode, view: TensorView) -> TensorView:
    axis, indices = node.axis(0), node.inputs[1].view
    if not indices.is_constant:
        wrapped = select(expression(indices) < 0, expression(indices) + view.shape[axis], indices)
    elif (positions := indices.values() % view.shape[axis]).size == 1:
        shape = view.shape[:axis] + indices.shape + view.shape[axis + 1 :]
        return node.graph.slice(view, axis, range(positions.item(), positions.item() + 1)).regroup(shape)
    else:
        wrapped = expression(positions)
    return node.graph.compute(node.graph.gather(view, axis, wrapped), view.buffer.dtype)


def _depth_to_space(node: OnnxNode, view: TensorView) -> TensorView:
    (batch, depth, height, width), size = view.shape, node.get("blocksize")
    depth //= size * size
    if node.get("mode", "DCR") == "DCR":
        blocks = node.graph.reshape(view, (batch, size, size, depth, height, width)).to_end([4, 1, 5, 2])
    else:
        blocks = node.graph.reshape(view, (batch, depth, size, size, height, width)).to_end([4, 2, 5, 3])
    return blocks.regroup((batch, depth, height * size, width * size))


def _space_to_depth(node: OnnxNode, view: TensorView) -> TensorView:
    (batch, depth, height, width), size = view.shape, node.get("blocksize")
    blocks = node.graph.reshape(view, (batch, depth, height // size, size, width // size, size))
    blocks = blocks.to_end([1, 2, 4] if node.get("mode", "DCR") == "DCR" else [2, 4])
    return blocks.regroup((batch, depth * size * size, height // size, width // size))


def _source_positions(node: OnnxNode, old: int, new: int, scale: float) -> np.ndarray:
    mode = node.get("coordinate_transformation_mode", "half_pixel" if node.opset > 10 else "asymmetric")
    at = np.arange(new, dtype=np.float32)
    positions = {
        "half_pixel": (at + 0.5) / scale - 0.5,
        "pytorch_half_pixel": ((at + 0.5) / scale - 0.5) * (new > 1),
        "align_corners": at * (old - 1) / max(1, new - 1),
        "asymmetric": at / scale,
    }.get(mode)
    if positions is None:
        raise UnsupportedUse(f"with '{mode}' coordinates")
    if node.get("mode", "nearest") == "linear":
        return positions
    return {
        "round_prefer_floor": np.ceil(positions - 0.5),
        "round_prefer_ceil": np.floor(positions + 0.5),
        "floor": np.floor(positions),
        "ceil": np.ceil(positions),
    }[node.get("nearest_mode", "round_prefer_floor" if node.opset > 10 else "floor")]


def _resize(node: OnnxNode) -> Tensor:
    mode, stretches = (
        node.get("mode", "nearest"),
        node.get("keep_aspect_ratio_policy", "stretch") == "stretch",
    )
    if mode == "cubic" or node.get("antialias") or not stretches:
        raise UnsupportedUse("that is cubic, antialiased or keeps the aspect ratio")
    tensor = node.movable() if mode == "nearest" else node.floats()
    view, sizes = tensor.view, node.setting(3, "sizes")
    for at, axis in enumerate(node.get("axes", range(node.rank))):
        old = view.shape[axis]
        scale = sizes[at] / old if sizes else node.setting(2 if node.opset > 10 else 1, "scales")[at]
        positions = _source_positions(node, old, sizes[at] if sizes else int(old * scale), scale)
        view = functions.interpolate(node.graph, view, axis % node.rank, positions)
    return tensor.over(view)


MOVEMENT: dict[str, Lower] = {
    "Identity": lambda node: node.input,
    "Dropout": _dropout,
    "Reshape": _moves(_reshape),
    "Flatten": _moves(_flatten),
    "Squeeze": _moves(_squeeze),
    "Unsqueeze": _moves(_unsqueeze),
    "Transpose": _moves(lambda node, view: view.transpose(node.get("perm", range(view.rank)[::-1]))),
    "Expand": _moves(lambda node, view: view.broadcast(np.broadcast_shapes(view.shape, node.values(1)))),
    "Tile": _moves(lambda node, view: functions.tile(view, node.setting(1, "repeats"))),
    "Slice": _moves(_slice),
    "Split": _split,
    "Concat": _concatenate,
    "Pad": _pad,
    "Gather": _moves(_gather),
    "DepthToSpace": _moves(_depth_to_space),
    "SpaceToDepth": _moves(_space_to_depth),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
}
