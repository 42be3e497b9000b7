"""A TFLite or ONNX model as a kernel: C generated from its layers, and what its own runtime gives."""

import hashlib
import tempfile
from math import prod
from pathlib import Path

import numpy as np

from neura import models
from neura.errors import CompileError
from neura.frontend.inputs import read_inputs
from neura.frontend.kernel import Kernel
from neura.frontend.translate import translate
from neura.ir import PTR, Function, Global, Param
from neura.models.expressions import held_as
from neura.models.generate.c_source import WIDE_WORDS, ModelSource, c_source
from neura.models.graph import LayerGraph
from neura.models.model import Model, shapes_of
from neura.models.views import Buffer, Shape
from neura.options import KernelSource
from neura.state import State
from userfiles.errors import InputError
from userfiles.text import suffix_of

MAX_MODEL_BYTES = 256 << 20
MAX_MULTIPLY_ADDS = 500_000_000


def load_model(source: KernelSource) -> Kernel:
    try:
        return _load(source, _open(source))
    except CompileError as error:
        raise CompileError(f"{source.path}: {error}") from None


def model_digest(source: KernelSource) -> str:
    try:
        model = _open(source)
        return _digest(source, model, _given_inputs(source, model))
    except CompileError as error:
        raise CompileError(f"{source.path}: {error}") from None


def _open(source: KernelSource) -> Model:
    if source.function or source.includes or source.others or source.arguments:
        raise CompileError("a model is one file, with no functions, headers or arguments to choose")
    try:
        if source.path.stat().st_size > MAX_MODEL_BYTES:
            raise CompileError(f"larger than the limit of {MAX_MODEL_BYTES >> 20} MB")
        if suffix_of(source.path) == ".onnx":
            from neura.models.onnx.reader import OnnxModel

            return OnnxModel(source.path)
        from neura.models.tflite.reader import TfliteModel

        return TfliteModel(source.path)
    except OSError as error:
        raise CompileError(str(error.strerror)) from None
    except ModuleNotFoundError:
        raise CompileError("reading models needs more packages: pip install 'neura-dse[models]'") from None


def _load(source: KernelSource, model: Model) -> Kernel:
    given = _given_inputs(source, model)
    shapes = _shapes(source, model, given)
    graph, tolerance = model.lower(shapes)
    if (count := sum(layer.multiply_adds for layer in graph.layers)) > MAX_MULTIPLY_ADDS:
        raise CompileError(f"it has {count:,} multiply-adds, and the limit is {MAX_MULTIPLY_ADDS:,}")
    inputs = given or _generated_inputs(model, graph, source.input_seed)
    fed = zip(inputs, shapes, model.inputs, strict=True)
    results = model.run([values.reshape(shape).astype(own.dtype) for values, shape, own in fed])
    outputs = [result.astype(own.dtype).ravel() for result, own in zip(results, graph.outputs, strict=True)]
    generated = c_source(graph)
    function = _function(generated, graph)

    from neura.execution.control_flow import interpret  # numba takes long to import

    before = State((*inputs, *map(np.zeros_like, outputs)))
    return Kernel(
        name=source.path.stem,
        function=function,
        inputs=before,
        inputs_origin=str(source.inputs or f"seed {source.input_seed}"),
        expected=State((*inputs, *outputs)),
        block_counts=interpret(function, before).block_counts,
        source_text=generated.text,
        digest=_digest(source, model, given),
        reference=model.reference,
        tolerance=tolerance,
        layers=generated.layers,
        outputs=len(outputs),
        wide_function=_function(generated, graph, WIDE_WORDS) if WIDE_WORDS in generated.text else None,
    )


def _function(generated: ModelSource, graph: LayerGraph, *defines: str) -> Function:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.c")
        path.write_text(generated.text, encoding="utf-8")
        try:
            function = translate(
                KernelSource(path, defines=defines, includes=(Path(models.__file__).parent,))
            ).function
        except CompileError as error:
            raise CompileError(str(error).replace(str(path), "generated code")) from None
    function.params = [
        Param(own, PTR, buffer.dtype, prod(buffer.shape) * buffer.dtype.itemsize)
        for buffer, own in (graph.inputs | graph.outputs).items()
    ]
    for key, variable in function.globals.items():
        data = generated.constants[key].tobytes() if key in generated.constants else variable.data
        function.globals[key] = Global(data, variable.dtype, observable=False)
    return function


def _given_inputs(source: KernelSource, model: Model) -> list[np.ndarray]:
    params = [Param(own.name, PTR, held_as(own.dtype)) for own in model.inputs]
    return list(read_inputs(source.inputs, params).args) if source.inputs else []


def _shapes(source: KernelSource, model: Model, given: list[np.ndarray]) -> list[Shape]:
    """Defines set free dimensions. Without one for it, a file of inputs sets the batch."""
    sizes = {}
    for name, _, size in (define.partition("=") for define in source.defines):
        if not size.isdecimal() or not int(size):
            raise CompileError(f"the size of '{name}' must be a whole number above 0, as in -D {name}=4")
        sizes[name] = int(size)
    shapes = shapes_of(model.inputs, sizes)
    batch = model.inputs[0].shape[:1] if given else ()
    if batch and isinstance(batch[0], str) and not sizes.keys() & {*batch, "batch"}:
        shapes = shapes_of(model.inputs, {**sizes, batch[0]: given[0].size // prod(shapes[0]) or 1})
    for values, shape, own in zip(given, shapes, model.inputs, strict=False):
        if values.size != prod(shape):
            wanted = f"{prod(shape):,} numbers ({'x'.join(map(str, shape))})"
            raise InputError(f"{source.inputs}: '{own.name}' needs {wanted}, not {values.size:,}")
    return shapes


def _generated_inputs(model: Model, graph: LayerGraph, seed: int) -> list[np.ndarray]:
    """Floats are from -1 to 1, and 8-bit numbers any. Others index a table, or else are 0 or 1."""
    rows: dict[Buffer, int] = {}
    for load in (load for layer in graph.layers for load in layer.loads if load.along):
        for index in load.operands[0].loads:
            assert load.along
            rows[index.view.buffer] = min(load.along.extent, rows.get(index.view.buffer, load.along.extent))
    random = np.random.default_rng(seed)

    def drawn(buffer: Buffer, dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "f":
            return random.uniform(-1, 1, buffer.shape)
        if dtype.kind != "b" and dtype.itemsize < 4:
            return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, buffer.shape)
        return random.integers(rows.get(buffer, 2), size=buffer.shape)

    pairs = zip(graph.inputs, model.inputs, strict=True)
    return [drawn(buffer, own.dtype).astype(buffer.dtype) for buffer, own in pairs]


def _digest(source: KernelSource, model: Model, given: list[np.ndarray]) -> str:
    hashed = hashlib.sha256(repr((source.defines, None if given else source.input_seed)).encode())
    for part in (model.content, *(values.tobytes() for values in given)):
        hashed.update(hashlib.sha256(part).digest())
    return hashed.hexdigest()
