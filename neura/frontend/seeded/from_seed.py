"""Inputs from a seed: what may be generated for a kernel, and whether it then does its work."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neura.errors import Trap
from neura.execution import control_flow
from neura.frontend.seeded.coverage import Coverage
from neura.frontend.seeded.generate import Generator
from neura.frontend.seeded.hints import Hint, read_hints
from neura.frontend.seeded.sizes import Work
from neura.frontend.translate import Translation
from neura.frontend.trial import Trial, try_inputs
from neura.ir import PTR, Address, Argument, Global
from neura.llvm.memory.address_space import HEAP, Buffer
from neura.llvm.memory.pointers import Pointers
from neura.state import State
from userfiles.errors import InputError

ADVICE = "give inputs in a file, or their ranges in an '// inputs:' comment"
_TRIAL_ITERATIONS = 20_000_000


class Generated(NamedTuple):
    state: State
    trial: Trial | None
    remark: str = ""


def generated_inputs(translation: Translation, seed: int, constructed: Mapping[str, np.ndarray]) -> Generated:
    """`constructed` are the globals that C++ has initialised. Raises InputError if the kernel stays idle."""
    generator = _generator(translation, seed, constructed)
    coverage = Coverage(translation.function, _declared_arrays(translation, generator))
    limit = control_flow.MAX_ITERATIONS
    latest: tuple[State, Trial] | None = None

    def completed(state: State) -> State:
        return replace(state, globals={**constructed, **state.globals})

    def trial(state: State) -> Work | None:
        nonlocal limit, latest
        latest = None
        try:
            latest = state, try_inputs(translation, coverage.function, completed(state), limit)
        except Trap:
            return None
        finally:
            limit = min(limit, _TRIAL_ITERATIONS)  # only the first choice is worth a long wait
        return coverage.work(latest[1].interpreted.state, latest[1].interpreted.block_counts)

    try:
        state, work = generator.best(trial, coverage.dimensions)
    except InputError as error:
        raise InputError(f"{translation.source.file}: {error}") from None
    done = latest[1] if latest and _same(latest[0], state) else None
    if not work or not work.idle_loops:
        return Generated(completed(state), done)
    idle = max(work.idle_loops, key=coverage.depth)
    loop = f"the loop at line {line}" if (line := coverage.line(idle)) else "a loop"
    has_inputs = bool(generator.params or generator.globals)
    if has_inputs and coverage.depth(idle) >= work.depth and not (generator.hints and work.depth):
        raise InputError(f"{translation.source.file}: {loop} does not run on any generated inputs; {ADVICE}")
    return Generated(completed(state), done, f", on which {loop} does not run")


def _same(first: State, second: State) -> bool:
    arrays = ([*state.args, *state.globals.values()] for state in (first, second))
    return all(
        a is b or (a.shape == b.shape and a.tobytes() == b.tobytes()) for a, b in zip(*arrays, strict=True)
    )


def _generator(translation: Translation, seed: int, constructed: Mapping[str, np.ndarray]) -> Generator:
    function, source = translation.function, translation.source
    shapes = {
        function.params[buffer.index].name if isinstance(buffer, Argument) else buffer.name: shape
        for buffer, shape in translation.shapes.items()
        if translation.pointees
    }
    variables = {
        name: data for name, data in function.globals.items() if data.observable and name != HEAP.name
    }
    dtypes = {name: data.dtype for name, data in variables.items()} | {
        p.name: p.dtype for p in function.params
    }
    dtypes |= {name: pointee.dtype for name, shape in shapes.items() if (pointee := shape.links[0][1])}
    hints: dict[str, Hint] = read_hints(source.file, source.text, dtypes)
    read_only = Pointers(function).unwritten_globals()
    is_called = function.name != "main"  # nothing runs before `main` that could set a global
    globals = {
        name: np.frombuffer(data.data, data.dtype)
        for name, data in variables.items()
        if name not in constructed
        and (name in hints or (is_called and _awaits_data(name, data, name in read_only)))
    }
    heap = function.globals[HEAP.name].dtype if HEAP in translation.pointees else None
    return Generator(function.params, seed, source.prototype.lengths, hints, globals, shapes, heap)


def _awaits_data(name: str, variable: Global, read_only: bool) -> bool:
    """A global with no initialiser is an input as much as a parameter is; a static local is not."""
    is_input = read_only or len(variable.data) > variable.dtype.itemsize
    is_static_local = "." in name or name.startswith("_ZZ")
    return is_input and not is_static_local and not variable.data.strip(b"\0")


def _declared_arrays(translation: Translation, generator: Generator) -> dict[Buffer, int]:
    """The bytes of each whose length is fixed; none if there are no scalars to choose."""
    function, arrays = translation.function, dict[Buffer, int]()
    if not generator.free_scalars():
        return arrays
    for index, param in enumerate(function.params):
        if param.type == PTR and (count := generator.count(index, {})):
            arrays[Argument(PTR, index)] = count * param.dtype.itemsize
    for name, data in function.globals.items():
        if data.observable and len(data.data) > data.dtype.itemsize and name != HEAP.name:
            arrays[Address(name)] = len(data.data)
    return arrays
