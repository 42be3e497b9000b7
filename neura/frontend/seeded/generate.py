"""Inputs made up from a seed and the prototype."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neura.frontend.lengths import Length, declared_length
from neura.frontend.seeded.hints import Hint
from neura.frontend.seeded.sizes import USUAL_SIZE, Scalars, Work, covering_sizes
from neura.ir import PTR, Param
from neura.ir.records import columns
from neura.llvm.memory.address_space import HEAP, HeapImage
from neura.llvm.structure.debug import Shape
from neura.state import State
from userfiles.errors import InputError

MAX_GENERATED_BYTES = 1 << 30
_UNKNOWN_LENGTH = 1 << 16
"""Holds four dimensions of the usual size."""
_CHUNK = 1 << 20
_BY_NAME = {r"start|begin|first|from|lo|low|lower|offset": 0, r"stride|step|inc[xy]?|dilation": 1}
"""Given a size, these would leave a loop with one trip or none."""
TryInputs = Callable[[State], Work | None]
"""Gives None if the kernel traps."""


@dataclass(frozen=True)
class _Recipe:
    scalars: Scalars
    """The integers that neither a hint nor their name decides."""
    integers: Hint
    """For the elements of integer arrays."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Elements of the buffers whose length is not declared."""


@dataclass(frozen=True)
class Generator:
    params: Sequence[Param]
    seed: int
    lengths: Sequence[Length] = ()
    hints: Mapping[str, Hint] = field(default_factory=dict)
    globals: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Those to fill."""
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    """By name, for the arguments and globals whose pointers need something to point to."""
    heap_dtype: np.dtype | None = None
    _drawn: dict[int, tuple[object, np.ndarray]] = field(default_factory=dict)

    def first(self) -> State:
        return self._state(self._recipes()[0])

    def best(self, trial: TryInputs, dimensions: Collection[int] = ()) -> tuple[State, Work | None]:
        """Inputs on which the kernel does its work, cut to what it needs. If it traps on all, the first."""
        found: dict[Hint, tuple[_Recipe, Work]] = {}
        for recipe in self._recipes():
            if recipe.integers not in found and (work := trial(self._state(recipe))):
                found[recipe.integers] = self._sized(recipe, work, dimensions, trial)
                if not found[recipe.integers][1].idle_loops:
                    break
        if not found:
            return self.first(), None
        recipe, work = self._trimmed(*min(found.values(), key=lambda one: len(one[1].idle_loops)), trial)
        return self._state(recipe), work

    def free_scalars(self) -> dict[str, np.dtype]:
        dtypes = {param.name: param.dtype for param in self.params if param.type != PTR}
        dtypes |= {
            name: data.dtype
            for name, data in self.globals.items()
            if data.size == 1 and name not in self.shapes
        }
        return {
            name: dtype
            for name, dtype in dtypes.items()
            if dtype.kind in "iu" and _named_value(name) is None and not self.hints.get(name, Hint()).range
        }

    def count(self, index: int, scalars: Mapping[str, int]) -> int | None:
        """The elements of a buffer argument, if its declaration or a hint gives them."""
        hinted = self.hints.get(self.params[index].name, Hint()).length
        return self._length(index).given(scalars) if hinted is None else hinted

    def _length(self, index: int) -> Length:
        return self.lengths[index] if self.lengths else declared_length(self.params[index])

    def _recipes(self) -> list[_Recipe]:
        """Integers may be indices, divisors or offsets, so later recipes make them safe for those."""
        factors = (factor for index in range(len(self.params)) for factor in self._length(index).factors)
        size = min([USUAL_SIZE, *(int(factor) for factor in factors if factor.isdigit() and int(factor) > 1)])
        indices, names = (0, size - 1), self.free_scalars()
        ranges = Hint(), Hint(indices), Hint((1, size - 1)), Hint(indices, sorted=True), Hint((1, 1))
        values = dict.fromkeys((size, size // 2, 1)) if names else [size]
        return [_Recipe(dict.fromkeys(names, value), hint) for value in values for hint in ranges]

    def _sized(
        self, recipe: _Recipe, work: Work, dimensions: Collection[int], trial: TryInputs
    ) -> tuple[_Recipe, Work]:
        dtypes = self.free_scalars()

        def with_scalars(scalars: Scalars) -> Work | None:
            fits = all(0 <= value <= np.iinfo(dtypes[name]).max for name, value in scalars.items())
            return trial(self._state(replace(recipe, scalars=scalars))) if fits else None

        scalars, work = covering_sizes(recipe.scalars, work, dimensions, with_scalars)
        return replace(recipe, scalars=scalars), work

    def _trimmed(self, recipe: _Recipe, work: Work, trial: TryInputs) -> tuple[_Recipe, Work]:
        """Each buffer of unknown length keeps the fewest rows, a power of two, that the run stays inside."""
        pairs = list(zip(self.params, self._state(recipe).args, strict=True))
        scalars = {param.name: int(value) for param, value in pairs if param.type.kind == "int"}
        for index, (param, whole) in enumerate(pairs):
            if param.type == PTR and self.count(index, scalars) is None:
                row = self._length(index).row
                for power in range((whole.size // row - 1).bit_length()):
                    shorter = replace(recipe, counts={**recipe.counts, param.name: row << power})
                    if (done := trial(self._state(shorter))) and len(done.idle_loops) <= len(work.idle_loops):
                        recipe, work = shorter, done
                        break
        return recipe, work

    def _state(self, recipe: _Recipe) -> State:
        args, scalars, heap = {}, {}, HeapImage()
        for index, param in enumerate(self.params):
            if param.type != PTR:
                args[index] = self._draw(
                    index, param.name, param.dtype, 1, _for_scalar(recipe, param.name)
                ).reshape(())
                scalars[param.name] = int(args[index])
        size = max([USUAL_SIZE, *scalars.values(), *recipe.scalars.values()])
        for index, param in enumerate(self.params):
            if param.type == PTR:
                count = recipe.counts.get(param.name, self.count(index, scalars))
                count = self._unknown_count(index, size) if count is None else count
                args[index] = self._draw(index, param.name, param.dtype, count, recipe.integers)
        globals = {}
        for index, (name, data) in enumerate(self.globals.items(), len(args)):
            is_scalar = data.size == 1 and data.dtype.names is None
            default = _for_scalar(recipe, name) if is_scalar else recipe.integers
            globals[name] = self._draw(index, name, data.dtype, data.size, default)
        arrays = {**globals, **{param.name: args[index] for index, param in enumerate(self.params)}}
        if self.heap_dtype is not None:
            filler = _Pointees(np.random.default_rng(self.seed % 2**64), heap, size, recipe.integers)
            for name in (name for name in arrays if name in self.shapes):
                filler.link(name, arrays[name], self.shapes[name], self.hints.get(name, Hint()))
            globals[HEAP.name] = heap.array(self.heap_dtype)
        return State(tuple(args[index] for index in sorted(args)), globals)

    def _unknown_count(self, index: int, size: int) -> int:
        row, param = self._length(index).row, self.params[index]
        if param.name in self.shapes:
            return row * size
        return row * max(2 * size, _UNKNOWN_LENGTH * 8 // max(8, row * param.dtype.itemsize))

    def _draw(self, stream: int, name: str, dtype: np.dtype, count: int, integers: Hint) -> np.ndarray:
        """The search for sizes asks for the same array again and again."""
        if name in self.shapes or self._drawn.get(stream, [None])[0] != (count, integers):
            random = np.random.default_rng([self.seed % 2**64, stream])
            hint = Hint() if name in self.shapes else self.hints.get(name, Hint())
            self._drawn[stream] = (count, integers), _array(random, name, dtype, count, hint, integers)
        return self._drawn[stream][1]


@dataclass(frozen=True)
class _Pointees:
    """Gives each pointer an array of its own: a row for one of an array of pointers, else a square."""

    random: np.random.Generator
    heap: HeapImage
    size: int
    integers: Hint

    def link(self, name: str, array: np.ndarray, shape: Shape, hint: Hint) -> None:
        elements = array.view(np.uint8)[: array.nbytes - array.nbytes % shape.size].reshape(-1, shape.size)
        for element in elements:
            for offset, pointee in shape.links:
                if pointee is None:
                    raise InputError(
                        f"'{name}' is a linked structure, which only the program's main can build"
                    )
                is_row = pointee.links or (shape.size == 8 and len(elements) > 1)
                count = self.size ** (1 if is_row else 2) * pointee.size // pointee.dtype.itemsize
                _check_size(name, self.heap.size)
                block = _array(
                    self.random, name, pointee.dtype, count, Hint() if pointee.links else hint, self.integers
                )
                if pointee.links:
                    self.link(name, block, pointee, hint)
                element[offset : offset + 8].view(np.uint64)[0] = (
                    self.heap.place(block.tobytes()) if count else 0
                )


def _named_value(name: str) -> int | None:
    named = (value for words, value in _BY_NAME.items() if re.fullmatch(rf"(\w+_)?({words})(_\w+)?", name))
    return next(named, None)


def _for_scalar(recipe: _Recipe, name: str) -> Hint:
    value = recipe.scalars.get(name, _named_value(name))
    return Hint() if value is None else Hint((value, value))


def _check_size(name: str, size: int) -> None:
    if size > MAX_GENERATED_BYTES:
        raise InputError(f"'{name}' would take more than the limit of {MAX_GENERATED_BYTES >> 20} MB")


def _array(
    random: np.random.Generator, name: str, dtype: np.dtype, count: int, hint: Hint, integers: Hint
) -> np.ndarray:
    _check_size(name, count * dtype.itemsize)
    array = np.zeros(count, dtype)
    for column in columns(array):
        chosen = hint if hint.range or column.dtype.kind == "f" else integers
        for start in range(0, count, _CHUNK):
            part = column[start : start + _CHUNK]
            part[:] = _numbers(random, column.dtype, part.size, chosen.range)
        if chosen.sorted:
            column.sort()
    return array


def _numbers(
    random: np.random.Generator, dtype: np.dtype, count: int, bounds: tuple[float, float] | None
) -> np.ndarray:
    if dtype.kind == "f":
        low, high = bounds or (-1, 1)
        return random.uniform(low, high, count)
    low, high = bounds or {"i": (-99, 99), "u": (0, 255), "b": (0, 1)}[dtype.kind]
    return random.integers(
        int(low), int(high), count, np.uint64 if high >= 2**63 else np.int64, endpoint=True
    )
