"""The layers that fill a buffer's border. Buffers share space, so it does not stay filled between runs."""

from neura.models.expressions import constant, expression
from neura.models.graph import Layer
from neura.models.views import Digit, TensorView


def border_layers(producer: Layer) -> list[Layer]:
    buffer = producer.output.buffer
    slabs, rest = [], TensorView.of(buffer)
    for dim, (before, after) in buffer.border.items():
        rest = rest.slice(dim, range(-before, buffer.shape[dim] + after))
    for dim, (before, after) in sorted(buffer.border.items()):
        far = before + buffer.shape[dim]
        sides = [rest.slice(dim, range(before)), rest.slice(dim, range(far, far + after))]
        if before == after:
            sides = [TensorView(buffer, (*sides[0].axes, (Digit(2, dim, far),)), sides[0].origin)]
        slabs += [side for side in sides if all(side.shape)]
        rest = rest.slice(dim, range(before, far))
    fill = constant(buffer.dtype.type(buffer.fill or 0))
    return [Layer(producer.name, slab, expression(fill.broadcast(slab.shape))) for slab in slabs]
