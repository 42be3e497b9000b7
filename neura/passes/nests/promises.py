"""Checks on the inputs what `ivdep`, `assume_safety`, `omp simd` and `affine.parallel` promise.

We take the weakest of their meanings, that iterations may run in step as the lanes of a vector do: no access
depends on itself, or on one further down the body, in an earlier iteration.
"""

from contextlib import suppress
from typing import NamedTuple

from neura.errors import CompileError
from neura.execution import control_flow
from neura.ir import I1, PTR, Const, Function, Op, Value
from neura.ir.opcodes import STORES
from neura.passes.optimise.if_conversion import Unstructured, if_convert
from neura.passes.optimise.linear import access_type
from neura.passes.optimise.nest import Item, Loop, Step, bodies, walk
from neura.passes.optimise.to_cfg import to_cfg
from neura.state import State

_MAX_WATCHED = 300_000
"""Operations, at a few microseconds each. A promise that fails only later shows as a mismatch."""


class _Probe(NamedTuple):
    """Marks an access, or else the start of a loop or of one of its iterations."""

    loops: list[Loop]
    access: Step | None = None
    position: int = 0
    entering: bool = False


class _Enough(Exception):
    pass


def check_promises(function: Function, inputs: State) -> None:
    """Raises `CompileError`, with the lines of the loop and of two accesses that break its promise."""
    if not any("parallel" in op.attrs for op in function.ops()):
        return
    with suppress(Unstructured, _Enough):
        control_flow.interpret(to_cfg(function, _with_probes(if_convert(function))), inputs, _Watcher().see)


def _with_probes(body: list[Item]) -> list[Item]:
    def marker(probe: _Probe) -> Step:
        return Step("constant", [Const(I1, 0)], Value(I1), {"probe": probe})

    before: dict[Item, Step] = {}
    for position, (item, path) in enumerate(list(walk(body))):
        promised = [loop for loop in path if loop.promise is not None]
        if isinstance(item, Loop) and item.promise is not None:
            before[item] = marker(_Probe([item], entering=True))
            item.body.insert(0, marker(_Probe([item])))
        elif isinstance(item, Step) and item.touches_memory and promised:
            attrs = {"strides": (), **item.attrs, "probe": _Probe(promised, item, position)}
            before[item] = Step("gep", item.operands[item.name in STORES :], Value(PTR), attrs, item.guard)
    for items in bodies(body):
        items[:] = [each for item in items for each in (before.get(item), item) if each]
    return body


class _Watcher:
    def __init__(self) -> None:
        self.operations = 0
        self.earlier: dict[Loop, dict[tuple[int, bool], _Probe]] = {}
        """By byte and by whether it wrote, the access of an earlier iteration that stands furthest down."""
        self.current: dict[Loop, list[tuple[tuple[int, bool], _Probe]]] = {}

    def see(self, _: int, op: Op, results: list[Const | None]) -> None:
        self.operations += 1
        if self.operations > _MAX_WATCHED:
            raise _Enough
        probe: _Probe | None = op.attrs.get("probe")
        for loop in probe.loops if probe else ():
            assert probe and results[0]
            if probe.access:
                self._access(loop, probe, probe.access, results[0].word)
            elif probe.entering:
                self.earlier[loop], self.current[loop] = {}, []
            else:
                for key, done in self.current[loop]:
                    if done.position >= self.earlier[loop].get(key, done).position:
                        self.earlier[loop][key] = done
                self.current[loop] = []

    def _access(self, loop: Loop, probe: _Probe, access: Step, address: int) -> None:
        writes = access.name in STORES
        for byte in range(address, address + access_type(access).size):
            for wrote in (True, not writes):
                other = self.earlier[loop].get((byte, wrote))
                if other and other.access and other.position >= probe.position:
                    raise CompileError(
                        f"line {loop.promise or loop.line}: the loop is marked as parallel, but on these"
                        f" inputs line {access.line} {'writes' if writes else 'reads'} what line"
                        f" {other.access.line} {'wrote' if wrote else 'read'} in an earlier iteration"
                    )
            self.current[loop].append(((byte, writes), probe))
