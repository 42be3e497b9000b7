"""The loop of a sweep: ask for designs, have them evaluated, store the rows, tell the search."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

from dse.experiment.design import Design
from dse.experiment.rows import Row, design_row, evaluation_row
from dse.experiment.space import Point
from dse.runtime.inputs import SweepInputs
from dse.runtime.jobs import Evaluated
from dse.runtime.resume import Stored
from dse.runtime.scheduler import Request, Scheduler
from dse.search import Search
from dse.storage.schema import RUN
from dse.storage.writer import Writer
from neura import flow
from neura.errors import CompileError, Trap, Unmappable
from neura.flow.evaluation import Bound, Evaluation

TURN_SECONDS = 0.2
"""The longest that one step of the loop keeps the others waiting."""
_LOOK_AHEAD = 50


class Tally(NamedTuple):
    designs: int
    """Finished, in this run or before it."""
    new_evaluations: int
    cores: int


class Driver:
    def __init__(
        self, inputs: SweepInputs, scheduler: Scheduler, writer: Writer, on_turn: Callable[[Tally], None]
    ) -> None:
        """`on_turn` may raise to end the sweep."""
        self._inputs, self._scheduler, self._writer, self._on_turn = inputs, scheduler, writer, on_turn
        self._experiment = inputs.experiment
        self._runs = list(product(inputs.notes, range(self._experiment.seeds)))
        self._search: Search | None = None
        self._backlog: deque[tuple[Design, list[Row]]] = deque()
        self._open: dict[Design, list[Row]] = {}
        self._complete: deque[Design] = deque()
        self._upcoming: Iterator[Point] = iter(())
        self._starved = False
        self.designs = self._evaluations = 0
        self._deadline = time.monotonic() + (self._experiment.search.seconds or math.inf)
        self._turned = time.monotonic()

    def search(self, stored: Stored) -> bool:
        """Finishes the stored designs, and evaluates what the sampler proposes. False if time ran out."""
        self._search = Search(self._experiment, self._bound, self._deadline)
        self._upcoming = self._search.bounding_order()
        for design, row in stored.finished:
            self._search.tell(design, row)
        for design, _ in stored.unfinished:
            self._search.adopt(design)
        self.evaluate(stored, ())
        return time.monotonic() < self._deadline

    def evaluate(self, stored: Stored, designs: Iterable[Design]) -> None:
        """Finishes the stored designs, and evaluates those given."""
        known = {design for design, _ in (*stored.finished, *stored.unfinished)}
        self.designs = len(stored.finished)
        self._backlog += stored.unfinished
        self._backlog += [(design, []) for design in dict.fromkeys(designs) if design not in known]
        try:
            while self._start_designs():
                self._turn(0 if self._complete else TURN_SECONDS)
                self._finish_designs()
        finally:
            self._writer.flush()

    def _start_designs(self) -> bool:
        """Returns whether any design is under way."""
        until = time.monotonic() + TURN_SECONDS
        while self._scheduler.has_room() and (entry := self._next_design()):
            design, rows = entry
            self._open[design] = rows
            have = {(row["kernel"], row["seed"]) for row in rows}
            for run in self._runs:
                if run not in have:
                    self._scheduler.submit(Request(design, *run))
            if len(have) == len(self._runs):
                self._complete.append(design)
            if time.monotonic() > until:
                break
        return bool(self._open)

    def _next_design(self) -> tuple[Design, list[Row]] | None:
        if self._backlog:
            return self._backlog.popleft()
        is_late = time.monotonic() > self._deadline and (
            self._open or self._evaluations
        )  # each run does something
        if self._search is None or self._starved or is_late:
            return None
        design = self._search.ask()
        self._starved = design is None
        return None if design is None else (design, [])

    def _turn(self, patience: float) -> None:
        for request, evaluated in self._scheduler.collect(patience):
            self._record(request, evaluated)
        self._writer.flush_if_due()
        self._on_turn(Tally(self.designs, self._evaluations, self._scheduler.cores))
        self._turned = time.monotonic()

    def _record(self, request: Request, evaluated: Evaluated) -> None:
        evaluation, texts = evaluated
        row = evaluation_row(self._experiment, *request, evaluation)
        row["fingerprint"] = self._inputs.evaluation_fingerprint(row)
        row |= {
            "inputs_from": self._inputs.notes[request.kernel]["inputs_from"],
            "mapping": " ".join(texts) or None,
        }
        self._writer.add_texts(texts)
        hardware, run = (
            self._experiment.hardware(request.design),
            {key: row[key] for key in (*RUN, "fingerprint")},
        )
        activities = evaluation.activity.by_phase if evaluation.activity else ()
        for number, (phase, activity) in enumerate(zip(evaluation.phases, activities, strict=False)):
            cost = {
                "time_us": hardware.time_us(phase.cycles),
                "energy_nj": sum(hardware.energy(activity).values()),
            }
            self._writer.add("phases", run | {"phase": number} | vars(phase) | cost)
        self._writer.add("evaluations", row)
        self._evaluations += 1
        rows = self._open[request.design]
        rows.append(row)
        if len(rows) == len(self._runs):
            self._complete.append(request.design)

    def _finish_designs(self) -> None:
        while self._complete:
            design = self._complete.popleft()
            row = design_row(self._experiment, design, self._open.pop(design), self._bound)
            row["fingerprint"] = self._inputs.design_fingerprint(row)
            self._writer.add("designs", row)
            self.designs += 1
            if self._search:
                self._search.tell(design, row)
                self._starved = False

    def _bound(self, design: Design, kernel: str) -> Bound:
        compilation = self._scheduler.compilations(design, self._inputs.notes)[kernel]
        # While the search waits or thinks, rows are stored and Ctrl-C is heard. It learns of them later.
        if time.monotonic() - self._turned > TURN_SECONDS:
            self._turn(0)
        while compilation.result is None:
            self._compile_ahead()
            self._turn(TURN_SECONDS)
        if isinstance(compilation.result, Evaluation):
            raise Unmappable(compilation.result.message)
        try:
            return flow.bound(compilation.result.unpack(self._inputs.kernel(kernel)), design.array)
        except (CompileError, Trap) as error:  # in a part that only this array asks for
            raise Unmappable(str(error)) from None

    def _compile_ahead(self) -> None:
        """The search bounds one design at a time, which would leave all cores but a few idle."""
        for point in islice(self._upcoming, _LOOK_AHEAD if self._scheduler.has_idle_core() else 0):
            self._scheduler.compilations(self._experiment.space.design(point), self._inputs.notes)
            if not self._scheduler.has_idle_core():
                break
