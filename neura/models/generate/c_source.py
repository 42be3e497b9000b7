"""Writes a model as one C function. Its buffers are globals, and the weights stay out of the text."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, product
from math import prod

import numpy as np

from neura.models.expressions import FLOAT, Expression, Load, Reduction, expression, maximum, minimum
from neura.models.fusion import fused_layers
from neura.models.generate.blocking import Blocking, blocking, weights_outermost
from neura.models.generate.borders import border_layers
from neura.models.generate.nest import Loop, Nest, Start, coalesced, lay_out
from neura.models.graph import Graph, Layer
from neura.models.span import LayerSpan
from neura.models.views import Buffer, View

Indices = Mapping[Loop, str | int]


@dataclass(frozen=True)
class ModelSource:
    text: str
    """It includes `arithmetic.h`. Its function, `kernel`, takes the inputs and then the outputs."""
    constants: dict[str, np.ndarray]
    """The contents of the globals that hold weights and tables."""
    layers: tuple[LayerSpan, ...]


def c_source(graph: Graph) -> ModelSource:
    arguments = {buffer: f"input{at}" for at, buffer in enumerate(graph.inputs)}
    arguments |= {buffer: f"output{at}" for at, buffer in enumerate(graph.outputs)}
    writer, spans, bordered = _Writer(arguments), [], set()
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


class _Writer:
    def __init__(self, arguments: Mapping[Buffer, str]) -> None:
        self.names, self.lines = dict(arguments), list[str]()
        self._depth = 1
        self._starts: dict[Load, Start] = {}

    def write(self, line: str) -> None:
        self.lines.append("  " * self._depth + line)

    def layer(self, layer: Layer) -> None:
        nest = Nest(layer)
        self._starts = nest.starts
        if blocked := blocking(nest):
            self._blocked(nest, blocked)
            return
        loops = weights_outermost(nest)
        nest.pack_constants(loops + nest.reduced)
        with self._loops(loops, {}) as indices:
            known: dict[Expression, str] = {}
            if reduction := nest.value.reduction:
                [known[reduction]] = self._accumulate(reduction, nest.reduced, indices, [{}])
            self._assign(nest.store, indices, self._value(nest.value, indices, known))

    def _blocked(self, nest: Nest, blocked: Blocking) -> None:
        reduction, (outer, strip, block) = nest.value.reduction, blocked
        assert reduction
        nest.pack_constants([*outer, *strip, *nest.reduced, *block])
        # The epilogue's own constants, such as the bias, then stay the same through its inner loops.
        tables = [load for load in nest.value.loads if load.view.is_constant]
        finishing = sorted(strip + block, key=lambda loop: _finishing_order(loop, tables, nest.store))
        sums = expression(View.empty((prod(loop.extent for loop in finishing),), reduction.dtype))
        assert isinstance(sums, Load)
        self._starts[sums] = Start(sums.view.buffer)
        lay_out(sums, finishing)
        positions = product(*(range(loop.extent) for loop in block))
        lanes = [dict(zip(block, position, strict=True)) for position in positions]
        with self._loops(outer, {}) as strip_indices:
            with self._loops(strip, strip_indices) as indices:
                totals = self._accumulate(reduction, nest.reduced, indices, lanes)
                for lane, total in zip(lanes, totals, strict=True):
                    self._assign(sums, {**indices, **lane}, total)
            used = {sums, nest.store, *nest.value.loads}
            with self._loops(coalesced([loop.only(used) for loop in finishing]), strip_indices) as indices:
                known: dict[Expression, str] = {reduction: self._element(sums, indices)}
                self._assign(nest.store, indices, self._value(nest.value, indices, known))

    def _accumulate(
        self, reduction: Reduction, loops: list[Loop], indices: Indices, lanes: Sequence[Indices]
    ) -> list[str]:
        """Returns the accumulator of each lane."""
        totals = [f"total{at}" for at in range(len(lanes))]
        total = Expression("", (), reduction.dtype)
        limit = np.inf if reduction.dtype == FLOAT else np.iinfo(reduction.dtype).max
        identity, step = {
            "sum": (0, total + reduction.term),
            "product": (1, total * reduction.term),
            "max": (-limit, maximum(total, reduction.term)),
            "min": (limit, minimum(total, reduction.term)),
        }[reduction.combiner]
        initial = _number(reduction.dtype.type(identity))
        self.write(f"{_type(reduction.dtype)} {', '.join(f'{name} = {initial}' for name in totals)};")
        with self._loops(loops, indices) as inner:
            for name, lane in zip(totals, lanes, strict=True):
                self.write(f"{name} = {self._value(step, {**inner, **lane}, {total: name})};")
        return totals

    @contextmanager
    def _loops(self, loops: Sequence[Loop], around: Indices) -> Iterator[Indices]:
        indices = dict(around)
        heads = []
        for loop in loops:
            indices[loop] = name = f"i{len(indices)}"
            heads.append(f"for (int {name} = 0; {name} < {loop.extent}; {name}++)")
        for head in [*heads[:-1], " ".join([*heads[-1:], "{"])]:
            self.write(head)
        self._depth += 1
        yield indices
        self._depth -= 1
        self.write("}")

    def _assign(self, access: Load, indices: Indices, text: str) -> None:
        self.write(f"{self._element(access, indices)} = {text};")

    def _value(self, value: Expression, indices: Indices, known: Mapping[Expression, str]) -> str:
        """What is used twice gets a variable."""
        texts = dict(known)
        uses = Counter(operand for node in value.walk() for operand in node.operands)
        for node in (node for node in value.walk() if node not in known):
            operands = [texts[operand] for operand in node.operands]
            is_load = isinstance(node, Load)
            texts[node] = self._element(node, indices, *operands) if is_load else node.form.format(*operands)
            if uses[node] > 1 and not is_load:
                name = f"value{len(self.lines)}"
                self.write(f"{_type(node.dtype)} {name} = {texts[node]};")
                texts[node] = name
        return texts[value]

    def _element(self, access: Load, indices: Indices, looked_up: str = "") -> str:
        buffer, offset = self._starts[access]
        if buffer.data is not None and buffer.data.size == 1:
            return _number(buffer.data.flat[0])
        terms = [(at, loop.strides[access]) for loop, at in indices.items() if access in loop.strides]
        terms += [(looked_up, access.view.stride(access.along))] if access.along else []
        offset += sum(at * stride for at, stride in terms if isinstance(at, int))
        parts = [at if stride == 1 else f"{stride} * {at}" for at, stride in terms if isinstance(at, str)]
        kind = "tensor" if buffer.data is None else "constant"
        name = self.names.setdefault(buffer, f"{kind}{len(self.names)}")
        return f"{name}[{' + '.join(parts + [str(offset)] * (offset != 0 or not parts))}]"


def _finishing_order(loop: Loop, tables: list[Load], store: Load) -> tuple[bool, int]:
    return not any(load in loop.strides for load in tables), -abs(loop.strides[store])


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
