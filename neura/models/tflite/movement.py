"""The TFLite operators that only move elements, of any type."""

from itertools import accumulate, pairwise

import numpy as np
from ai_edge_litert.schema_py_generated import MirrorPadMode

from neura.models import functions
from neura.models.expressions import Expression
from neura.models.graph import UnsupportedUse
from neura.models.tflite.operator import Lower, Operator
from neura.models.views import TensorView


def _concatenation(op: Operator) -> TensorView:
    same = [(part.scale, part.zero_point) == (op.output.scale, op.output.zero_point) for part in op.inputs]
    if not all(same) or op.option("fusedActivationFunction"):
        raise UnsupportedUse("that changes its values")
    return op.graph.concatenate([part.view for part in op.inputs], op.option("axis"))


def _parts(op: Operator, whole: TensorView, axis: int, sizes: list[int]) -> list[TensorView]:
    return [op.graph.slice(whole, axis, range(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


def _split(op: Operator, whole: int, axis_operand: int) -> list[TensorView]:
    axis = np.ravel(op.known(axis_operand)).item()
    return _parts(op, op.inputs[whole].view, axis, [part.shape[axis] for part in op.outputs])


def _slice(op: Operator) -> TensorView:
    view = op.input.view
    for axis, (start, size) in enumerate(zip(op.known(1), op.output.shape, strict=True)):
        view = op.graph.slice(view, axis, range(start, start + size))
    return view


def _strided_slice(op: Operator) -> TensorView:
    def flag(mask: str, position: int) -> bool:
        return bool(op.option(f"{mask}Mask") >> position & 1)

    view, axis = op.input.view, 0
    entries = list(zip(op.known(1), op.known(2), op.known(3), strict=True))
    for at, (start, stop, step) in enumerate(entries):
        if flag("ellipsis", at):
            axis = view.rank - sum(not flag("newAxis", later) for later in range(at + 1, len(entries)))
        elif not flag("newAxis", at):
            stop += start * op.option("offset")
            wanted = slice(None if flag("begin", at) else start, None if flag("end", at) else stop, step)
            positions = range(view.shape[axis])
            positions = positions[wanted.start :][:1] if flag("shrinkAxis", at) else positions[wanted]
            view, axis = op.graph.slice(view, axis, positions), axis + 1
    return view


def _reverse(op: Operator) -> TensorView:
    view = op.input.view
    for axis in op.axes():
        view = op.graph.slice(view, axis, range(view.shape[axis])[::-1])
    return view


def _pad(op: Operator) -> TensorView:
    fill = np.ravel(op.known(2)).item() if len(op.inputs) > 2 else op.output.zero_point.item()
    return op.graph.pad(op.input.view, op.known(1), fill)


def _mirror_pad(op: Operator) -> TensorView:
    mode = "reflect" if op.option("mode") == MirrorPadMode.REFLECT else "symmetric"
    return functions.pad_from_contents(op.graph, op.input.view, op.known(1), mode)


def _gather(op: Operator) -> Expression:
    if op.option("batchDims"):
        raise UnsupportedUse("with batch dimensions")
    return op.graph.gather(op.input.view, op.option("axis") % op.input.view.rank, op.inputs[1].view)


def _embedding_lookup(op: Operator) -> Expression:
    indices, table = op.inputs
    rows = op.graph.gather(table.view, 0, indices.view)
    if table.dtype == op.output.dtype:
        return rows
    return rows * (
        op.graph.gather(TensorView.constant(table.step), 0, indices.view) if table.step.ndim else table.step
    )


def _resize(op: Operator, is_nearest: bool) -> TensorView:
    view = op.input.view
    if not is_nearest and view.buffer.dtype.kind != "f":
        raise UnsupportedUse("on integers")
    for axis in (1, 2):
        old, new, corners = view.shape[axis], op.output.shape[axis], op.option("alignCorners")
        scale = np.float32((old - 1) / (new - 1) if corners and new > 1 else old / new)
        centre = np.float32(0.5 * op.option("halfPixelCenters"))
        positions = (np.arange(new, dtype=np.float32) + centre) * scale
        positions = np.floor(positions + 0.5 * corners) if is_nearest else positions - centre
        view = functions.interpolate(op.graph, view, axis, positions)
    return view


def _space_to_depth(op: Operator) -> TensorView:
    (batch, height, width, depth), size = op.input.shape, op.options.blockSize
    blocks = op.graph.reshape(op.input.view, (batch, height // size, size, width // size, size, depth))
    return blocks.transpose((0, 1, 3, 2, 4, 5))


def _depth_to_space(op: Operator) -> TensorView:
    size = op.options.blockSize
    blocks = op.graph.reshape(op.input.view, (*op.input.shape[:3], size, size, op.output.shape[3]))
    return blocks.transpose((0, 1, 3, 2, 4, 5))


def _space_to_batch(op: Operator) -> TensorView:
    """With its inverse, how converters write a dilated convolution."""
    sizes, (batch, *_, depth) = op.known(1), op.input.shape
    view = op.graph.pad(op.input.view, [(0, 0), *op.known(2), (0, 0)], op.output.zero_point.item())
    pairs = [extent for pair in zip(op.output.shape[1:], sizes, strict=False) for extent in pair]
    view = op.graph.reshape(view, (batch, *pairs, depth))
    return view.to_end([0, *range(1, len(pairs), 2), -1])


def _batch_to_space(op: Operator) -> TensorView:
    sizes, (_, *space, depth), batch = op.known(1), op.input.shape, op.output.shape[0]
    view = op.graph.reshape(op.input.view, (*sizes, batch, *space, depth))
    rank = len(sizes)
    view = view.to_end([axis for at in range(rank) for axis in (rank + 1 + at, at)] + [-1])
    view = view.regroup((batch, *np.multiply(space, sizes).tolist(), depth))
    return op.graph.pad(view, [(0, 0), *((-before, -after) for before, after in op.known(2)), (0, 0)], 0)


MOVEMENT: dict[str, Lower] = {
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), lambda op: op.input.view),
    "TRANSPOSE": lambda op: op.input.view.transpose(op.known(1)),
    "BROADCAST_TO": lambda op: op.input.view.broadcast(op.output.shape),
    "TILE": lambda op: functions.tile(op.input.view, op.known(1)),
    "CONCATENATION": _concatenation,
    "PACK": lambda op: op.graph.concatenate(
        [part.view.insert(op.option("axis")) for part in op.inputs], op.option("axis")
    ),
    "UNPACK": lambda op: _parts(op, op.input.view, op.option("axis"), [1] * len(op.outputs)),
    "SPLIT": lambda op: _split(op, whole=1, axis_operand=0),
    "SPLIT_V": lambda op: _split(op, whole=0, axis_operand=2),
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "REVERSE_V2": _reverse,
    "PAD": _pad,
    "PADV2": _pad,
    "MIRROR_PAD": _mirror_pad,
    "GATHER": _gather,
    "EMBEDDING_LOOKUP": _embedding_lookup,
    "RESIZE_NEAREST_NEIGHBOR": lambda op: _resize(op, is_nearest=True),
    "RESIZE_BILINEAR": lambda op: _resize(op, is_nearest=False),
    "SPACE_TO_DEPTH": _space_to_depth,
    "DEPTH_TO_SPACE": _depth_to_space,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "BATCH_TO_SPACE_ND": _batch_to_space,
}
