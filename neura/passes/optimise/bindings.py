"""Keeps values live across waves: one that is used after an inner loop is recomputed, or held on a `phi`."""

from dataclasses import dataclass

from neura.ir import Operand, Value
from neura.passes.optimise.graph_builder import GraphBuilder, Wire
from neura.passes.optimise.nest import Guard, Test
from neura.passes.optimise.timeline import Region, Timeline
from neura.passes.optimise.wave_sets import WaveSet


@dataclass(eq=False)
class Binding:
    """`wire` has the value in the waves that run `segment` of `region`, provided that it is `defined`."""

    wire: Wire
    defined: WaveSet
    region: Region
    segment: int
    stable: bool = False
    """It stays right until the region's iteration ends, as do a counter's index and what follows from it."""
    fixed: bool = False
    """It is the same for the whole run."""
    held: "Binding | None" = None

    @property
    def right(self) -> WaveSet:
        region = self.region
        return self.defined & (
            region.onward(self.segment) if self.stable else region.segments[self.segment].waves
        )


class Bindings:
    def __init__(self, builder: GraphBuilder, timeline: Timeline, top: Region) -> None:
        self.builder, self.timeline, self.top = builder, timeline, top
        self._bindings: dict[Operand, Binding] = {}
        self._signals: dict[tuple[Binding, bool], Wire] = {}

    def bind(self, value: Value, binding: Binding) -> None:
        self._bindings[value] = binding

    def bind_signal(self, value: Value, wire: Wire, region: Region) -> None:
        """For a condition that is invalid, not false, where it does not hold."""
        self._bindings[value] = binding = Binding(wire, wire.true, region, 0, stable=True)
        self._signals[binding, True] = wire

    def use(self, operand: Operand, region: Region, care: WaveSet | None = None) -> Binding:
        """The value, as the segment of `region` that is being built sees it, at least in `care`."""
        if not isinstance(operand, Value):
            return Binding(
                self.builder.immediate(operand), self.builder.always, self.top, 0, stable=True, fixed=True
            )
        binding = self._bindings[operand]
        while not region.is_within(binding.region):
            binding = self._bindings[operand] = self._after_its_loop(binding)
        if care and binding.region is region and care <= binding.right:
            return binding
        return self._in_segment(binding) if binding.region is region else self._hold(binding)

    def factors(self, guard: Guard, region: Region, care: WaveSet) -> tuple[Wire, ...]:
        """Signals that tell whether `guard` holds, in the waves of `care`."""
        factors = []
        for position, part in enumerate(guard):
            if isinstance(part, Test):
                factors.append(self._signal(part, region))
            else:
                reached = care & self.timeline.holds(guard[:position])
                options = [self.factors(option, region, reached) for option in self._loosen(part.options)]
                factors.append(self.builder.either(options, reached))
        return tuple(factors)

    def _loosen(self, options: tuple[Guard, ...]) -> list[Guard]:
        """`a or (not a and b)` is `a or b`."""
        looser = list(options)
        union = self.timeline.conditions.never
        for option in options:
            union |= self.timeline.holds(option)
        for position, option in enumerate(options):
            for part in option:
                without = tuple(other for other in looser[position] if other is not part)
                if self.timeline.holds(without) <= union:
                    looser[position] = without
        return list(dict.fromkeys(looser))

    def _signal(self, test: Test, region: Region) -> Wire:
        binding = self.use(test.value, region)
        if (binding, test.wanted) not in self._signals:
            wire = binding.wire if test.wanted else self.builder.opposite(binding.wire)
            right = binding.right if isinstance(test.value, Value) else self.builder.always
            true = wire.valid & self.timeline.conditions.only_in(right, self.timeline.holds((test,)))
            self._signals[binding, test.wanted] = wire._replace(true=true)
        return self._signals[binding, test.wanted]

    def _after_its_loop(self, binding: Binding) -> Binding:
        inner = binding.region
        assert inner.loop and inner.parent
        final = self._in_segment(binding)
        entered = self.timeline.holds(inner.loop.guard + inner.loop.nonempty)
        around = inner.parent
        return Binding(final.wire, final.defined & entered, around, inner.follows + 1)

    def _in_segment(self, binding: Binding) -> Binding:
        region = binding.region
        if binding.stable or binding.segment == region.now:
            return binding
        if region.loop and region.loop.pause and binding.segment == region.now - 1 == len(region.waits) - 1:
            return self._relay(
                binding, self.builder.delay(binding.wire, region.loop.pause), region.now, stable=False
            )
        return self._hold(binding)

    def _hold(self, binding: Binding) -> Binding:
        if binding.stable:
            return binding
        if not binding.held:
            region, builder = binding.region, self.builder
            fresh = builder.gate(
                binding.wire, region.segments[binding.segment].factors, region.onward(binding.segment)
            )
            earlier = builder.reserve(fresh.operand.type)
            held = builder.phi([fresh, earlier])
            builder.carry(held, earlier)
            binding.held = self._relay(binding, held.operand, binding.segment, stable=True)
        return binding.held

    def _relay(self, binding: Binding, operand: Operand, segment: int, stable: bool) -> Binding:
        """The same value on another wire, about whose other waves nothing is known."""
        region = binding.region
        relayed = Binding(
            binding.wire, binding.defined, region, segment, stable, fixed=stable and region is self.top
        )
        valid = relayed.right | self.timeline.conditions.unknown()
        relayed.wire = Wire(operand, valid, valid, binding.wire.depth + 2 if stable else 0)
        return relayed
