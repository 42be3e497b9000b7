"""Describes logic once, as a series of steps, and puts any number of registers between the steps.

Each step states its delay, from which `arch_space.pipelines` places the registers.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value

from arch_space.pipelines import AFTER_RESULT, BEFORE_OPERANDS


class Scope:
    """Named values that stay in step: one that is read in a later stage has passed through registers."""

    def __init__(self, pipeline: "Pipeline", prefix: str) -> None:
        vars(self).update(_pipeline=pipeline, _prefix=prefix)

    def __setattr__(self, name: str, value: Value) -> None:
        self._pipeline.define(self._prefix + name, value)

    def __getattr__(self, name: str) -> Any:
        return self._pipeline.read(self._prefix + name)


class Pipeline:
    def __init__(self, stages: Sequence[int] = ()) -> None:
        """`stages` gives each step's stage. With none, there are no registers."""
        self.comb: list[Any] = []
        self.sync: list[Any] = []
        self.delays = [BEFORE_OPERANDS]
        self._stages = stages
        self._step = 0
        self._definitions: Counter[str] = Counter()
        self._copies: dict[str, dict[int, Signal]] = {}

    @property
    def stage(self) -> int:
        return self._stages[self._step] if self._stages else 0

    def scope(self, name: str) -> Scope:
        return Scope(self, f"{name}_")

    def define(self, name: str, value: Value) -> None:
        again = self._definitions[name]
        self._definitions[name] += 1
        signal = Signal(value.shape(), name=f"{name}_{again}" if again else name)
        self.comb.append(signal.eq(value))
        self._copies[name] = {self.stage: signal}

    def read(self, name: str) -> Signal:
        copies = self._copies[name]
        for stage in range(max(copies) + 1, self.stage + 1):
            first = copies[min(copies)]
            copies[stage] = Signal(first.shape(), name=f"{first.name}_stage{stage}", reset_less=True)
            self._load(copies[stage], copies[stage - 1])
        return copies[self.stage]

    def _load(self, register: Signal, value: Value) -> None:
        self.sync.append(register.eq(value))

    def step(self, delay: int) -> None:
        """Starts a step. Only what a `Scope` holds may be used after this."""
        self._step += 1
        self.delays[self._step : self._step + 1] = [max([delay, *self.delays[self._step : self._step + 1]])]

    def side_by_side(self, *branches: Callable[[], None]) -> None:
        """Each branch starts from this step, and all have ended by the next."""
        fork = join = self._step
        for branch in branches:
            self._step = fork
            branch()
            join = max(join, self._step)
        self._step = join

    def repetitions(self, least: int) -> int:
        """How often `repeat` runs a step that is needed so many times."""
        return least

    def repeat(self, least: int, delay: int, step: Callable[[], None]) -> None:
        for _ in range(least):
            self.step(delay)
            step()

    def finish(self, m: Module, result: Value, output: Signal) -> None:
        self.define("result", result)
        self.step(AFTER_RESULT)
        m.d.comb += [output.eq(self.read("result")), *self.comb]
        if self.sync:
            m.d.sync += self.sync


class Iteration(Pipeline):
    """For one operation at a time: a cycle before `repeat`, one after it, and a loop in the others."""

    def __init__(self, cycles: int, start: Signal) -> None:
        super().__init__()
        self._turns = cycles - 2
        self._start = start
        self._started = False
        self._loaded: dict[int, tuple[Signal, Value]] = {}
        self._turned: dict[int, Value] = {}

    @property
    def stage(self) -> int:
        return int(self._started)

    def _load(self, register: Signal, value: Value) -> None:
        self._loaded[id(register)] = register, value

    def repetitions(self, least: int) -> int:
        return -(-least // self._steps_a_turn(least)) * self._steps_a_turn(least)

    def _steps_a_turn(self, least: int) -> int:
        return -(-least // self._turns)

    def repeat(self, least: int, delay: int, step: Callable[[], None]) -> None:
        self._started = True
        before = dict(self._copies)
        for _ in range(self._steps_a_turn(least)):
            step()
        turns = self.repetitions(least) // self._steps_a_turn(least)
        left = Signal(range(turns + 1), name="turns_left", reset_less=True)
        self._loaded[id(left)] = left, Value.cast(turns)
        self._turned[id(left)] = Mux(left.any(), left - 1, left)
        for name, copies in before.items():
            if self._copies[name] is not copies:
                self._turned[id(copies[1])] = Mux(left.any(), self.read(name), copies[1])
                self._copies[name] = copies

    def finish(self, m: Module, result: Value, output: Signal) -> None:
        for key, (register, value) in self._loaded.items():
            self.sync.append(register.eq(Mux(self._start, value, self._turned.get(key, register))))
        super().finish(m, result, output)
