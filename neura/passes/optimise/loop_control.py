"""Lowers a loop to dataflow: its counters, its loop-carried values, and its entry and exit predicates."""

from neura.ir import I1, I64, Const, Value
from neura.passes.optimise.bindings import Binding, Bindings
from neura.passes.optimise.graph_builder import Factors, Wire
from neura.passes.optimise.nest import Carried, Counter, Guard, Loop, Test, negate, tested
from neura.passes.optimise.timeline import Moment, Region
from neura.passes.optimise.wave_sets import WaveSet

_LAST_OF_ALL = 1000
"""A depth for a signal on a recurrence, so that it joins a conjunction after everything else."""


class LoopControl:
    """Make one before flattening the loop's body into `region`, and `close` it afterwards."""

    def __init__(self, loop: Loop, parent: Region, bindings: Bindings) -> None:
        self.loop, self.parent, self.bindings = loop, parent, bindings
        self.builder, self.timeline = bindings.builder, bindings.timeline
        self.conditions = self.timeline.conditions
        self.counts_alone = bool(loop.counter and not loop.proceed)

        self.before = parent.segments[-1]
        self.tests = bindings.factors(loop.guard, parent, self.before.waves)
        self.tried = Moment(
            self.before.waves & self.timeline.holds(loop.guard), self.before.factors + self.tests
        )
        entered = self.tried.waves & self.timeline.holds(loop.nonempty)
        self.inside = self.timeline.inside[loop]
        self.begins = entered | self.timeline.repeating[loop]
        waits = self.timeline.waits(loop.body, loop)
        entry = Moment(entered, self.tried.factors)
        self.region = Region(
            loop, parent, entered | self.inside, None, waits, entry, self._is_steady(), parent.now
        )

        self.again = self.builder.reserve(I1)
        """Holds in the wave after an iteration; unless a counter tells, only after one that goes on."""
        self.final = Value(I1)
        if loop.counter:
            self._start_counter(loop.counter)
        self.region.segments.append(self._first_segment())
        self._start_lanes()
        self.returning = [self._start_carrying(carried) for carried in loop.carried]

    def close(self) -> Moment:
        """Closes the recurrences, and gives the moment after the loop."""
        loop, region, builder = self.loop, self.region, self.builder
        if loop.pause:
            signal = builder.delay(builder.signal(region.segments[-1].factors, builder.always), loop.pause)
            waking = self.timeline.waking[loop]
            region.segments.append(
                Moment(waking, (Wire(signal, waking | self.conditions.unknown(), waking),))
            )
        end = region.segments[-1]
        proceed: Guard = loop.proceed + ((Test(self.final, False),) if loop.counter else ())
        if self.counts_alone:
            going_on = end.factors
            builder.carry(builder.signal(going_on, region.active), self.again)
        else:
            going_on = end.factors + self.bindings.factors(proceed, region, end.waves)
            builder.carry(builder.signal(going_on, builder.always), self.again)
        for carried, reserved in zip(loop.carried, self.returning, strict=True):
            following = self.bindings.use(carried.next, region).wire
            if self._is_exact(carried):
                following = builder.gate(following, going_on, builder.always, urgent=True)
            elif region.waits:
                following = builder.gate(following, end.factors, region.active)
            builder.carry(following, reserved)
        return self._after(end, negate(proceed))

    def _is_steady(self) -> bool:
        parent = self.parent
        if parent.loop is None:
            return parent.now == 0
        bounds = [bound for counter in self.loop.counters[:1] for bound in (counter.start, counter.end)]
        fixed = all(self.bindings.use(use, parent).fixed for use in (*bounds, *tested(self.loop.guard)))
        return (
            parent.steady
            and parent.running is not None
            and len(parent.waits) == 1
            and self.counts_alone
            and fixed
        )

    def _counter(self, counter: Counter, go: Wire, restart: bool, advance: Factors) -> list[Value]:
        bounds = [self.bindings.use(bound, self.parent).wire for bound in (counter.start, counter.end)]
        step = self.builder.immediate(Const(I64, counter.step))
        attrs = {"iterationType": "increment" if counter.step > 0 else "decrement"} | (
            {"restart": True} if restart else {}
        )
        self.depth = 1 + max(wire.depth for wire in (go, *bounds))
        return self.builder.add(
            "loop_control", [counter.index.type, I1, I1], [go, *bounds, step, *advance], attrs
        ).results

    @property
    def _runs_once_from_the_start(self) -> bool:
        return self.parent.loop is None and self.region.steady and not self.loop.guard

    def _start_counter(self, counter: Counter) -> None:
        """A steady inner counter runs freely, so that it waits for nothing and closes no recurrence."""
        region, builder, conditions = self.region, self.builder, self.conditions
        free = region.steady and self.parent.loop is not None
        outer = self.parent.running or ()
        unprompted = free or self._runs_once_from_the_start
        go = builder.true if unprompted else builder.signal(outer + self.tried.factors, ~self.inside)
        advance = [self.again] if region.waits else []
        index, flag, last = self._counter(counter, go, not self._runs_once_from_the_start, advance)

        asked = self.tried.waves | self.inside
        ending = region.active & self.timeline.truth(self.final) | self.tried.waves & ~region.active

        def described(waves: WaveSet) -> WaveSet:
            return conditions.only_in(asked, waves) if free or self.loop.proceed else waves

        indexed = described(region.active)
        self.flag = Wire(flag, asked | indexed | conditions.unknown(), indexed, self.depth)
        self.last = Wire(
            last, asked | (reported := described(ending)) | described(asked), reported, self.depth
        )
        self._bind(counter.index, Wire(index, indexed, indexed, self.depth))
        self._bind(self.final, self.last)
        self.enclosing = outer + self.tests if free else ()
        if self.counts_alone:
            region.running = (*outer, *(self.tests if free else ()), self.flag)
            region.entry = Moment(region.entry.waves, (*self.tried.factors, self.flag))

    def _start_lanes(self) -> None:
        builder, running = self.builder, self.builder.always
        for lane in self.loop.lanes:
            once = self._runs_once_from_the_start
            go = builder.true if once else builder.signal(self.tried.factors, builder.always)
            index, flag, _ = self._counter(lane.counter, go, not once, [])
            running &= self.timeline.truth(lane.running)
            indexed = self.region.active & running
            self._bind(lane.counter.index, Wire(index, indexed, indexed, self.depth), running)
            self.bindings.bind_signal(
                lane.running,
                Wire(flag, indexed | self.conditions.unknown(), indexed, self.depth),
                self.region,
            )

    def _first_segment(self) -> Moment:
        region, builder = self.region, self.builder
        if region.running is not None and not region.waits:
            return Moment(self.begins, region.running)
        if region.running is None:
            care, entry = builder.always, builder.signal(region.entry.factors, builder.always)
        else:
            care = region.active
            entry = builder.signal(self._origin().entry.factors, care)
        started = builder.phi([builder.token(entry, self.timeline.repeating[self.loop]), self.again])
        true = self.conditions.only_in(care, self.begins)
        depth = _LAST_OF_ALL if self.loop.counter and self.loop.proceed else started.depth
        begin = Wire(started.operand, true | self.conditions.unknown(), true, depth)
        return Moment(self.begins, (*(region.running or ()), begin))

    def _origin(self) -> Region:
        """The outermost counted loop that this one fills: after its entry, `again` marks every iteration."""
        region = self.region
        while (
            (parent := region.parent)
            and parent.loop
            and parent.running is not None
            and parent.active is region.active
        ):
            region = parent
        return region

    def _is_exact(self, carried: Carried) -> bool:
        """Without a counter, an index that is valid only while its loop runs spares the accesses a grant."""
        return not self.loop.counter and not self.region.waits and carried.value.type.kind != "float"

    def _start_carrying(self, carried: Carried) -> Wire:
        builder, region = self.builder, self.region
        origin = region
        for _ in range(carried.reach):
            assert origin.parent
            origin = origin.parent
        assert origin.parent
        exact = self._is_exact(carried)
        init = self.bindings.use(carried.init, origin.parent).wire
        care = builder.always if exact else region.active
        # Inside another loop, entering one that has no counter is on the outer loop's recurrence.
        inputs = [builder.gate(init, origin.entry.factors, care, urgent=exact and bool(self.parent.loop))]
        inputs += [builder.reserve(carried.value.type) for _ in range(2 if region.waits else 1)]
        wire = builder.phi(inputs)
        if region.waits:
            builder.carry(wire, inputs[2])
        valid = region.active if exact else region.active | self.conditions.unknown()
        self._bind(carried.value, Wire(wire.operand, valid, valid, wire.depth))
        return inputs[1]

    def _bind(self, value: Value, wire: Wire, defined: WaveSet | None = None) -> None:
        self.bindings.bind(value, Binding(wire, defined or self.builder.always, self.region, 0, stable=True))

    def _after(self, end: Moment, stop: Guard) -> Moment:
        loop, builder = self.loop, self.builder
        finished = end.waves & self.timeline.holds(stop)
        empty = self.tried.waves & ~self.region.active
        skipped = self.before.waves & ~self.tried.waves
        if not self.counts_alone:
            ways = [end.factors + self.bindings.factors(stop, self.region, end.waves)]
        elif not self.region.waits:
            ways = [(*self.enclosing, self.last)]
        else:
            ways = [(*end.factors, self.last)]
            if loop.nonempty:
                no_trips = builder.opposite(self.flag)
                ways.append(
                    (*self.enclosing, self.last, no_trips._replace(true=self.flag.valid & ~self.flag.true))
                )
        if loop.guard:
            ways.append(
                self.before.factors
                + self.bindings.factors(negate(loop.guard), self.parent, self.before.waves)
            )
        outer = self.parent.running or ()
        care = self.parent.active if outer else builder.always
        factors = ways[0] if len(ways) == 1 else (builder.either(ways, care),)
        return Moment(finished | empty | skipped, outer + factors)
