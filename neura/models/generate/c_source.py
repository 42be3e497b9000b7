"""Writes a model as one C function. Its buffers are globals, and the weights stay out of the text."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from math import ceil, prod

import numpy as np

from neura.models.expressions import FLOAT, INT, Expression, Load, Reduction, load, maximum, minimum
from neura.models.fusion import fused_layers
from neura.models.generate.borders import border_layers
from neura.models.generate.nest import AffineLoop, Nest, Start, coalesced, lay_out
from neura.models.generate.strips import Strips, strips, weights_outermost, word_of_steps
from neura.models.generate.word_packing import CHANNELS, PackedProduct, packed_product
from neura.models.graph import Layer, LayerGraph
from neura.models.span import LayerSpan
from neura.models.views import Buffer, TensorView

Indices = Mapping[AffineLoop, str]

WIDE_WORDS = "WIDE_WORDS"
"""The macro that selects the code for 64-bit words, where a layer has such."""


@dataclass(frozen=True)
class ModelSource:
    text: str
    """It includes `arithmetic.h`. Its function, `kernel`, takes the inputs and then the outputs."""
    constants: dict[str, np.ndarray]
    """The contents of the globals that hold weights and tables."""
    layers: tuple[LayerSpan, ...]


def c_source(graph: LayerGraph) -> ModelSource:
    arguments = {buffer: f"input{at}" for at, buffer in enumerate(graph.inputs)}
    arguments |= {buffer: f"output{at}" for at, buffer in enumerate(graph.outputs)}
    writer, spans, bordered = _NestWriter(arguments), [], set()
    for name, group in groupby(fused_layers(graph), lambda layer: layer.name):
        start, layers = len(writer.lines), list(group)
        writer.write(f"// {json.dumps(name)}")
        for layer in layers:
            borders = [] if layer.output.buffer in bordered else border_layers(layer)
            bordered.add(layer.output.buffer)
            for part in (*borders, layer):
                writer.layer(part)
        spans.append((name, start, len(writer.lines), sum(layer.multiply_adds for layer in layers)))
    own = {buffer: name for buffer, name in writer.names.items() if buffer not in arguments}
    head = [
        '#include "arithmetic.h"',
        *(f"{_declaration(buffer, name)};" for buffer, name in own.items()),
        f"void kernel({', '.join(_declaration(*argument) for argument in arguments.items())}) {{",
    ]
    first = len(head) + 1
    return ModelSource(
        "\n".join([*head, *writer.lines, "}", ""]),
        {name: buffer.data for buffer, name in own.items() if buffer.data is not None},
        tuple(LayerSpan(name, range(first + start, first + end), count) for name, start, end, count in spans),
    )


class _NestWriter:
    def __init__(self, arguments: Mapping[Buffer, str]) -> None:
        self.names, self.lines = dict(arguments), list[str]()
        self._depth = 1
        self._starts: dict[Load, Start] = {}

    def write(self, line: str) -> None:
        self.lines.append("  " * self._depth + line)

    def layer(self, layer: Layer) -> None:
        nest = Nest(layer)
        if not (packed := packed_product(nest)):
            self._plain(nest)
            return
        self.write(f"#ifdef {WIDE_WORDS}")
        self._packed(nest, packed)
        self.write("#else")
        self._plain(Nest(layer))
        self.write("#endif")

    def _plain(self, nest: Nest) -> None:
        self._starts = nest.starts
        if tiled := strips(nest):
            self._strips(nest, tiled)
            return
        loops = weights_outermost(nest)
        nest.pack_constants(loops + nest.reduced)
        with self._loops(loops, {}) as indices:
            self._finish(nest, indices, self._accumulate(nest, indices) if nest.value.reduction else "")

    def _strips(self, nest: Nest, tiled: Strips) -> None:
        assert nest.value.reduction
        outer, inner = tiled
        steps, word = word_of_steps(nest)
        nest.reduced = [*steps, *word]
        nest.pack_constants([*outer, *inner[:-1], *steps, inner[-1], *word])
        sums = load(TensorView.empty((prod(loop.extent for loop in inner),), nest.value.reduction.dtype))
        self._starts[sums] = Start(sums.view.buffer)
        lay_out(sums, inner)
        with self._loops(outer, {}) as strip:
            with self._loops(inner, strip) as indices:
                self.write(f"{self._element(sums, indices)} = {self._accumulate(nest, indices)};")
            used = {sums, nest.store, *nest.value.loads}
            with self._loops(coalesced([loop.only(used) for loop in inner]), strip) as indices:
                self._finish(nest, indices, self._element(sums, indices))

    def _packed(self, nest: Nest, packed: PackedProduct) -> None:
        (channels,), (vector, weights, words), self._starts = nest.parallel, packed, nest.starts
        groups = AffineLoop(ceil(channels.extent / CHANNELS), {})
        sums = load(TensorView.empty((groups.extent * CHANNELS,), INT))
        self._starts |= {weights: Start(words), sums: Start(sums.view.buffer)}
        lay_out(weights, [groups, *nest.reduced])
        groups.strides[sums], channels.strides[sums] = CHANNELS, 1
        with self._loops([], {}):
            self.write("int32_t total = 0;")
            with self._loops(nest.reduced, {}) as indices:
                self.write(f"total += {self._element(vector, indices)};")
            with self._loops([groups], {}) as group:
                self.write("packed_sums sums = no_products(total);")
                with self._loops(nest.reduced, group) as indices:
                    factors = (self._element(factor, indices) for factor in (weights, vector))
                    self.write(f"sums = add_products(sums, {', '.join(factors)});")
                self.write(f"store_sums(sums, &{self._element(sums, group)});")
        with self._loops([channels], {}) as indices:
            self._finish(nest, indices, f"({self._element(sums, indices)} - SUM_BIAS)")

    def _accumulate(self, nest: Nest, indices: Indices) -> str:
        """Returns the accumulator."""
        reduction = nest.value.reduction
        assert reduction
        total = Expression("total", (), reduction.dtype)
        lowest, highest = (-np.inf, np.inf) if total.dtype == FLOAT else (-(2**31), 2**31 - 1)
        identity, step = {
            "sum": (0, total + reduction.term),
            "product": (1, total * reduction.term),
            "max": (lowest, maximum(total, reduction.term)),
            "min": (highest, minimum(total, reduction.term)),
        }[reduction.combiner]
        self.write(f"{_type(total.dtype)} total = {_number(total.dtype.type(identity))};")
        with self._loops(nest.reduced, indices) as inner:
            self.write(f"total = {self._value(step, inner)};")
        return "total"

    def _finish(self, nest: Nest, indices: Indices, total: str) -> None:
        self.write(f"{self._element(nest.store, indices)} = {self._value(nest.value, indices, total)};")

    @contextmanager
    def _loops(self, loops: Sequence[AffineLoop], around: Indices) -> Iterator[Indices]:
        indices = dict(around)
        heads = []
        for loop in (loop for loop in loops if loop.extent > 1):
            indices[loop] = name = f"i{len(indices)}"
            heads.append(f"for (int {name} = 0; {name} < {loop.extent}; {name}++)")
        for head in [*heads[:-1], " ".join([*heads[-1:], "{"])]:
            self.write(head)
        self._depth += 1
        yield indices
        self._depth -= 1
        self.write("}")

    def _value(self, value: Expression, indices: Indices, total: str = "") -> str:
        """`total` stands for its reduction. What is used twice gets a variable."""
        texts: dict[Expression, str] = {}
        uses = Counter(operand for node in value.walk() for operand in node.operands)
        for node in value.walk():
            operands = [texts[operand] for operand in node.operands]
            if isinstance(node, Load | Reduction):
                texts[node] = self._element(node, indices, *operands) if isinstance(node, Load) else total
            elif uses[node] > 1:
                texts[node] = f"value{len(self.lines)}"
                self.write(f"{_type(node.dtype)} {texts[node]} = {node.form.format(*operands)};")
            else:
                texts[node] = node.form.format(*operands)
        return texts[value]

    def _element(self, access: Load, indices: Indices, looked_up: str = "") -> str:
        buffer, offset = self._starts[access]
        if buffer.data is not None and buffer.data.size == 1:
            return _number(buffer.data.flat[0])
        terms = [(at, loop.strides[access]) for loop, at in indices.items() if access in loop.strides]
        terms += [(looked_up, access.view.stride(access.along))] if access.along else []
        parts = [at if stride == 1 else f"{stride} * {at}" for at, stride in terms]
        kind = "tensor" if buffer.data is None else "constant"
        name = self.names.setdefault(buffer, f"{kind}{len(self.names)}")
        return f"{name}[{' + '.join(parts + [str(offset)] * (offset != 0 or not parts))}]"


def _declaration(buffer: Buffer, name: str) -> str:
    return f"{_type(buffer.dtype)} {name}[{prod(buffer.padded_shape)}]"


def _type(dtype: np.dtype) -> str:
    return "float" if dtype == FLOAT else f"{dtype}_t"


def _number(number: np.generic) -> str:
    text = str(number)
    if isinstance(number, np.floating):
        text = f"{text}f" if np.isfinite(number) else text.replace("inf", "INFINITY").replace("nan", "NAN")
    text = text.replace("-2147483648", "INT32_MIN") if isinstance(number, np.integer) else text
    return f"({text})" if text.startswith("-") else text
