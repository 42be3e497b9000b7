"""Inputs made up from a seed and the prototype."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from neura.frontend.hints import Hint
from neura.frontend.lengths import Length
from neura.ir import PTR, Global, Param
from neura.ir.records import columns
from neura.state import State
from userfiles.errors import InputError

MAX_GENERATED_BYTES = 1 << 30
_SIZE = 16
"""What an integer parameter is given, since most are sizes."""
_UNKNOWN_LENGTH = 1 << 16
"""Holds four dimensions of that size."""
_BY_NAME = {r"start|begin|first|from|lo|low|lower|offset": 0, r"stride|step|inc[xy]?|dilation": 1}
"""Given a size, these would leave a loop with one trip or none."""


@dataclass(frozen=True)
class _Recipe:
    scalar: int
    integers: Hint
    """For the elements of integer arrays."""
    exceptions: Mapping[str, int] = field(default_factory=dict)
    """Scalars that take another value."""

    def for_scalar(self, name: str, dtype: np.dtype) -> Hint:
        named = (
            value for words, value in _BY_NAME.items() if re.fullmatch(rf"(\w+_)?({words})(_\w+)?", name)
        )
        value = next(named, self.exceptions.get(name, self.scalar))
        return Hint() if dtype.kind == "b" else Hint((value, value))


class Generator:
    def __init__(
        self,
        params: Sequence[Param],
        seed: int,
        lengths: Sequence[Length] = (),
        hints: Mapping[str, Hint] | None = None,
        globals: Mapping[str, Global] | None = None,
        read_only: Collection[str] = (),
    ) -> None:
        """`read_only` names the globals that the kernel never writes."""
        self._params, self._seed, self._hints = params, seed % 2**64, hints or {}
        self._lengths = lengths or [declared_length(param) for param in params]
        self._globals = {
            name: np.frombuffer(variable.data, variable.dtype)
            for name, variable in (globals or {}).items()
            if name in self._hints or _awaits_data(name, variable, name in read_only)
        }

    def first(self) -> State:
        return self._state(self._recipes()[0])

    def best(self, runs: Callable[[State], bool]) -> State:
        """The first inputs that the kernel `runs` on, cut to what it needs; if there are none, the first."""
        recipe = next((recipe for recipe in self._recipes() if runs(self._state(recipe))), None)
        return self.first() if recipe is None else self._trimmed(self._state(self._grown(recipe, runs)), runs)

    def _grown(self, recipe: _Recipe, runs: Callable[[State], bool]) -> _Recipe:
        """One scalar that must be small, such as a mode, is no reason for the sizes to be."""
        size = self._recipes()[0].scalar
        for param in self._params if recipe.scalar < size else ():
            larger = replace(recipe, exceptions={**recipe.exceptions, param.name: size})
            if param.type.kind == "int" and runs(self._state(larger)):
                recipe = larger
        return recipe

    def _recipes(self) -> list[_Recipe]:
        """Integers may be indices, divisors or offsets, so later recipes make them safe for those."""
        sizes = [int(size) for length in self._lengths for size in length.factors if size.isdigit()]
        size = min([_SIZE, *(size for size in sizes if size > 1)])
        indices = 0, size - 1
        ranges = Hint(), Hint(indices), Hint((1, size - 1)), Hint(indices, sorted=True), Hint((1, 1))
        return [_Recipe(scalar, hint) for scalar in dict.fromkeys((size, size // 2, 1)) for hint in ranges]

    def _state(self, recipe: _Recipe) -> State:
        args, scalars = {}, {}
        for index, param in enumerate(self._params):
            if param.type != PTR:
                default = recipe.for_scalar(param.name, param.dtype)
                args[index] = self._draw(index, param.name, param.dtype, 1, default).reshape(())
                scalars[param.name] = int(args[index])
        for index, param in enumerate(self._params):
            if param.type == PTR:
                count = self._count(index, scalars)
                count = self._unknown_count(index) if count is None else count
                args[index] = self._draw(index, param.name, param.dtype, count, recipe.integers)
        globals = {}
        for index, (name, data) in enumerate(self._globals.items(), len(args)):
            is_scalar = data.size == 1 and data.dtype.names is None
            default = recipe.for_scalar(name, data.dtype) if is_scalar else recipe.integers
            globals[name] = self._draw(index, name, data.dtype, data.size, default)
        return State(tuple(args[index] for index in sorted(args)), globals)

    def _count(self, index: int, scalars: Mapping[str, int]) -> int | None:
        hinted = self._hints.get(self._params[index].name, Hint()).length
        return self._lengths[index].given(scalars) if hinted is None else hinted

    def _unknown_count(self, index: int) -> int:
        row = self._lengths[index].row
        return row * max(_SIZE, _UNKNOWN_LENGTH * 8 // max(8, row * self._params[index].dtype.itemsize))

    def _draw(self, stream: int, name: str, dtype: np.dtype, count: int, integers: Hint) -> np.ndarray:
        if count * dtype.itemsize > MAX_GENERATED_BYTES:
            raise InputError(f"'{name}' would take more than the limit of {MAX_GENERATED_BYTES >> 20} MB")
        random, array = np.random.default_rng([self._seed, stream]), np.zeros(count, dtype)
        for column in columns(array):
            hint = self._hints.get(name, Hint())
            hint = hint if hint.range or column.dtype.kind == "f" else integers
            column[:] = _numbers(random, column.dtype, count, hint.range)
            if hint.sorted:
                column.sort()
        return array

    def _trimmed(self, state: State, runs: Callable[[State], bool]) -> State:
        """Each buffer of unknown length keeps the fewest rows, a power of two, that the run stays inside."""
        pairs = list(zip(self._params, state.args, strict=True))
        scalars = {param.name: int(value) for param, value in pairs if param.type != PTR}
        for index, (param, whole) in enumerate(pairs):
            if param.type == PTR and self._count(index, scalars) is None:
                row = self._lengths[index].row
                parts = (
                    whole[: row << power].copy() for power in range((whole.size // row - 1).bit_length())
                )
                states = (
                    replace(state, args=(*state.args[:index], part, *state.args[index + 1 :]))
                    for part in parts
                )
                state = next(filter(runs, states), state)
        return state


def declared_length(param: Param) -> Length:
    """As far as the parameter itself tells: by its extent, or by the fixed sizes in `memref<?x8xf32>`."""
    if param.extent:
        return Length((str(param.extent // param.dtype.itemsize),))
    return Length(row=max(1, prod(map(int, re.findall(r"(?<=[<x])\d+(?=x)", param.type.spelling)))))


def _awaits_data(name: str, variable: Global, read_only: bool) -> bool:
    """A global with no initialiser is an input as much as a parameter is; a static local is not."""
    is_input = read_only or len(variable.data) > variable.dtype.itemsize
    is_static_local = "." in name or name.startswith("_ZZ")
    return variable.observable and is_input and not is_static_local and not variable.data.strip(b"\0")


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
