"""Operator fusion: a layer that is the only reader of another, element by element, becomes its epilogue.

This puts requantisation, activations and residual sums into the layer before them. It also removes copies,
since the producer then writes straight into a border, a concatenation or the model's output.
"""

from collections import defaultdict
from dataclasses import replace
from math import prod

from neura.models.expressions import Expression, Load
from neura.models.graph import Layer, LayerGraph
from neura.models.views import Buffer, Shape, TensorView

_MAX_NODES = 64
"""In a fused expression, so that its loop body still suits a small array."""


def fused_layers(graph: LayerGraph) -> list[Layer]:
    """Also drops the layers that no output needs."""
    layers = _needed(graph)
    while len(fewer := _fuse_once(layers)) < len(layers):
        layers = fewer
    return layers


def _needed(graph: LayerGraph) -> list[Layer]:
    wanted, kept = set(graph.outputs), []
    for layer in reversed(graph.layers):
        if layer.output.buffer in wanted:
            wanted.update(load.view.buffer for load in layer.loads)
            kept.append(layer)
    return kept[::-1]


def _fuse_once(layers: list[Layer]) -> list[Layer]:
    readers: dict[Buffer, set[int]] = defaultdict(set)
    writers: dict[Buffer, list[int]] = defaultdict(list)
    for at, layer in enumerate(layers):
        writers[layer.output.buffer].append(at)
        for load in layer.loads:
            readers[load.view.buffer].add(at)
    kept = dict(enumerate(layers))
    for at, layer in enumerate(layers):
        read = {load.view.buffer for load in layer.loads}
        alone = [writers[buffer][0] for buffer in read if len(writers[buffer]) == len(readers[buffer]) == 1]
        for producer in sorted(alone, reverse=True):
            if fused := _fuse(kept[producer], kept[at]):
                kept[at] = fused
                del kept[producer]
    return list(kept.values())


def _fuse(producer: Layer, consumer: Layer) -> Layer | None:
    buffer, reduction = producer.output.buffer, consumer.value.reduction
    reads = [load for load in consumer.loads if load.view.buffer is buffer]
    if reduction and (producer.value.reduction or any(load in reads for load in reduction.term.loads)):
        return None
    if any(load.along or load.view != reads[0].view for load in reads):
        return None
    first, second = _in_order_of(producer.output, producer), _in_order_of(reads[0].view, consumer)
    if not first or not second:
        return None

    def inlined(node: Expression) -> Expression:
        return first.value if isinstance(node, Load) and node.view.buffer is buffer else node

    fused = Layer(consumer.name if reduction else producer.name, second.output, second.value.rewrite(inlined))
    is_copy = consumer.value in reads
    return fused if fused.loop_extents() and (is_copy or len([*fused.value.walk()]) <= _MAX_NODES) else None


def _in_order_of(view: TensorView, layer: Layer) -> Layer | None:
    """The layer over the dimensions of `view`'s buffer, if `view` meets each element of that just once."""
    shape, loops = view.buffer.shape, layer.loop_extents()
    if not loops or prod(view.shape) != prod(shape):
        return None
    extents = loops[0]
    digits = view.regroup(extents).digits
    order = sorted(range(len(extents)), key=lambda axis: (digits[axis].dim, -digits[axis].step))

    def reordered(own: TensorView, reduced: Shape = ()) -> TensorView:
        split = own.regroup(extents + reduced)
        return split.transpose([*order, *range(len(order), split.rank)]).regroup(shape + reduced)

    if any(view.origin) or not all(digit.step > 0 for digit in digits):
        return None
    in_order = view.regroup(extents).transpose(order)
    if in_order.regroup((prod(shape),)) != TensorView.of(view.buffer).regroup((prod(shape),)):
        return None
    return replace(layer, output=reordered(layer.output), value=layer.value.with_views(reordered))
