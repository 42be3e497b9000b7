"""Turns a nest into one dataflow block, with a predicate only where an effect or a merge needs one."""

from dataclasses import replace

from neura.ir import Block, Function, Op, Ordering, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.optimise.bindings import Binding, Bindings
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.graph_builder import GraphBuilder, Wire
from neura.passes.optimise.if_conversion import Unstructured
from neura.passes.optimise.loop_control import LoopControl
from neura.passes.optimise.nest import Guard, Item, Loop, Step, Test, tested
from neura.passes.optimise.timeline import Moment, Region, Timeline
from neura.passes.optimise.wave_sets import WaveSet

_MAX_SELECTS = 2


def to_dataflow(function: Function, body: list[Item], operations: frozenset[str]) -> Function:
    """The dataflow form of `body`, with `function`'s name, parameters and globals."""
    analysis = Dependences(body)
    dependences = analysis.all()
    # A load can be repeated in every wave of its iteration unless a store of that iteration may touch it.
    volatile = {
        step
        for dependence in dependences
        for step in (dependence.first, dependence.second)
        if dependence.depth >= len(analysis.accesses[step].path)
    }
    try:
        lowering = _Lowering(body, operations, volatile)
        lowering.body(body, lowering.top)
    except RecursionError:  # a condition that depends on hundreds of others
        raise Unstructured from None
    made = lowering.accesses
    return replace(
        function,
        blocks={0: Block([], [*lowering.builder.finish(), Op("yield")])},
        predicated=True,
        dataflow=True,
        orderings=[Ordering(made[d.first], made[d.second], d.distance) for d in dependences],
    )


class _Lowering:
    def __init__(self, body: list[Item], operations: frozenset[str], volatile: set[Step]) -> None:
        self.volatile = volatile
        self.timeline = Timeline(body)
        self.builder = GraphBuilder(self.timeline.conditions, self.timeline.first_wave, operations)
        start = Moment(self.timeline.first_wave, (self.builder.once,))
        waits = self.timeline.waits(body, None)
        self.top = Region(None, None, self.builder.always, (), waits, start, steady=True, segments=[start])
        self.bindings = Bindings(self.builder, self.timeline, self.top)
        self.accesses: dict[Step, Op] = {}

    def body(self, body: list[Item], region: Region) -> None:
        for item in body:
            self.builder.line = item.line or self.builder.line
            if isinstance(item, Loop):
                control = LoopControl(item, region, self.bindings)
                self.body(item.body, control.region)
                self.builder.line = item.line
                region.segments.append(control.close())
            elif item.name == "return":
                self._return(item, region)
            elif item.name == "merge":
                self._merge(item, region)
            elif item.name == "delay":
                self._delay(item, region)
            else:
                self._operation(item, region)

    def _operation(self, step: Step, region: Region) -> None:
        builder = self.builder
        operands = [self.bindings.use(operand, region) for operand in step.operands]
        wires = [operand.wire for operand in operands]
        stable = self._is_stable(step, region) and step.name not in STORES and step not in self.volatile
        if step.needs_guard:
            stable = stable and region.now == 0 and region.running is not None
            moment = Moment(region.active, region.running or ()) if stable else region.segments[-1]
            factors = moment.factors + self.bindings.factors(step.guard, region, moment.waves)
            self._guard(step, wires, factors)
        types = [step.result.type] if step.result else []
        if step.touches_memory:
            op = self.accesses[step] = builder.add(step.name, types, wires, step.attrs)
            if not step.result:
                return
            wire = builder.output(op.result, wires)
        else:
            wire = builder.op(step.name, types[0], wires, **step.attrs)
        defined = self.timeline.holds(step.guard)
        for operand in operands:
            defined &= operand.defined
        pure = not step.needs_guard and step.name not in LOADS
        fixed = stable and (region is self.top or (pure and all(operand.fixed for operand in operands)))
        self.bindings.bind(step.value, Binding(wire, defined, region, region.now, stable, fixed))

    def _guard(self, step: Step, wires: list[Wire], factors: tuple[Wire, ...]) -> None:
        """Gates one operand. An index is the best one, since other accesses may share it."""
        routed = [position for position, wire in enumerate(wires) if isinstance(wire.operand, Value)]
        needed = self.builder.needed(factors, self.builder.all_valid(wires))
        position = routed[-1] if routed else len(wires) - 1
        if needed:
            wires[position] = self.builder.gate(wires[position], needed, self.builder.always)

    def _is_stable(self, step: Step, region: Region) -> bool:
        uses = (*step.operands, *tested(sum(step.arms, () if step.name == "merge" else step.guard)))
        return all(self.bindings.use(operand, region).stable for operand in uses)

    def _merge(self, step: Step, region: Region) -> None:
        builder, stable = self.builder, self._is_stable(step, region)
        reached = self.timeline.holds(step.guard)
        cares = [reached & (region.onward(region.now) if stable else region.segments[-1].waves)]
        for arm in step.arms:
            cares.append(cares[-1] & ~self.timeline.holds(arm))
        # Each `sel` in a row adds a cycle, whereas one `phi` takes several granted values at once.
        selects = "sel" in builder.operations and len(step.arms) <= _MAX_SELECTS
        default = self.bindings.use(step.operands[-1], region, None if stable else cares[-1])
        wire, defined = default.wire, default.defined
        for arm, operand, care in reversed(list(zip(step.arms, step.operands, cares, strict=False))):
            chosen, taken = self.bindings.use(operand, region), self.timeline.holds(arm)
            defined = taken & chosen.defined | ~taken & defined
            factors = self.bindings.factors(arm, region, care)
            needed = builder.needed(factors, care & chosen.wire.valid)
            if needed and selects and care <= builder.all_valid([chosen.wire, wire]):
                selected = self._select(arm, chosen.wire, wire, region, care)
                if care <= selected.valid:
                    wire = selected
                    continue
            wire = builder.phi([builder.gate(chosen.wire, factors, care), wire])
        self.bindings.bind(step.value, Binding(wire, reached & defined, region, region.now, stable))

    def _select(self, arm: Guard, then: Wire, otherwise: Wire, region: Region, care: WaveSet) -> Wire:
        if len(arm) == 1 and isinstance(arm[0], Test) and not arm[0].wanted:
            arm, then, otherwise = (Test(arm[0].value),), otherwise, then
        signal = self.builder.signal(self.bindings.factors(arm, region, care), care)
        return self.builder.op("sel", then.operand.type, [signal, then, otherwise])

    def _delay(self, step: Step, region: Region) -> None:
        source = self.bindings.use(step.operands[0], region)
        filled = self.timeline.holds(step.guard)
        valid = region.active & filled | self.timeline.conditions.unknown()
        wire = Wire(self.builder.delay(source.wire, step.attrs["distance"]), valid, valid)
        self.bindings.bind(step.value, Binding(wire, filled, region, region.now))

    def _return(self, step: Step, region: Region) -> None:
        builder, factors = self.builder, region.segments[-1].factors
        if step.operands:
            wire = builder.gate(self.bindings.use(step.operands[0], region).wire, factors, builder.always)
        else:
            wire = builder.token(builder.signal(factors, builder.always), builder.always)
        builder.add("return_value" if step.operands else "return_void", [], [wire], {})
